//! Keeps channels to every server, and hands out those that are healthy.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
    time::Duration,
};

use tokio::{sync::Notify, task::spawn_local, time};
use tonic::{
    Code, Status,
    transport::{Channel, Endpoint},
};
use tonic_health::pb::{HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient};

use super::call::Failure;
use crate::{
    error::Error,
    remote::{CONNECT_TIMEOUT, Tls},
};

const WATCH_AGAIN_AFTER: Duration = Duration::from_millis(200);
/// Large enough that flow control never holds an answer back.
const WINDOW_BYTES: u32 = 1 << 30;
const FRAME_BYTES: u32 = 1 << 20;

pub struct Server {
    /// As typed.
    name: String,
    endpoint: Endpoint,
}

impl Server {
    pub fn new(name: &str, tls: &Tls) -> Result<Self, Error> {
        let endpoint = tls.endpoint(name)?.max_frame_size(FRAME_BYTES);
        let endpoint = endpoint.initial_stream_window_size(WINDOW_BYTES).initial_connection_window_size(WINDOW_BYTES);
        Ok(Self { name: name.to_owned(), endpoint })
    }
}

#[derive(PartialEq)]
enum Health {
    Unknown,
    Serving,
    NotServing,
    Unreachable(String),
}

/// One connection to one server. Its channel connects again after a GOAWAY or a failure.
struct Slot {
    server: usize,
    channel: Channel,
    health: RefCell<Health>,
}

pub struct Replicas {
    servers: Vec<Server>,
    /// One for each server, then a second for each, and so on.
    slots: Vec<Slot>,
    changed: Notify,
    /// Spreads the turns of slots that are out over all the others.
    detours: Cell<usize>,
}

impl Replicas {
    /// Fails unless every server answers, and one is serving.
    pub async fn connect(servers: Vec<Server>, connections: u32) -> Result<Rc<Self>, Error> {
        let slot = |(server, Server { endpoint, .. }): (usize, &Server)| Slot {
            server,
            channel: endpoint.connect_lazy(),
            health: Health::Unknown.into(),
        };
        let slots = (0..connections).flat_map(|_| servers.iter().enumerate()).map(slot).collect();
        let replicas = Rc::new(Self { servers, slots, changed: Notify::new(), detours: Cell::new(0) });
        for position in 0..replicas.slots.len() {
            let replicas = replicas.clone();
            spawn_local(async move { replicas.follow_health(&replicas.slots[position]).await });
        }
        while replicas.slots.iter().any(|slot| *slot.health.borrow() == Health::Unknown) {
            replicas.changed.notified().await;
        }
        if let Some(slot) = replicas.slots.iter().find(|slot| matches!(*slot.health.borrow(), Health::Unreachable(_))) {
            let advice = "is it a podplan-server, and do the --tls flags fit it?";
            return Err(Error::Failed(format!("{}; {advice}", replicas.complaint(slot))));
        }
        replicas.pick(0).map_err(|status| Error::Failed(status.message().to_owned()))?;
        Ok(replicas)
    }

    /// A channel for the call with this number, and the position of its server.
    pub fn pick(&self, number: usize) -> Result<(usize, Channel), Status> {
        let is_serving = |slot: &&Slot| *slot.health.borrow() == Health::Serving;
        let first = &self.slots[number % self.slots.len()];
        let detour = || {
            let others: Vec<&Slot> = self.slots.iter().filter(is_serving).collect();
            let turn = self.detours.replace(self.detours.get().wrapping_add(1));
            turn.checked_rem(others.len()).map(|position| others[position])
        };
        let slot = Some(first).filter(is_serving).or_else(detour);
        slot.map(|slot| (slot.server, slot.channel.clone())).ok_or_else(|| Status::unavailable(self.complaint(first)))
    }

    fn complaint(&self, slot: &Slot) -> String {
        let name = &self.servers[slot.server].name;
        match &*slot.health.borrow() {
            Health::Unreachable(cause) => format!("cannot reach the server at {name}: {cause}"),
            _ => format!("the server at {name} says that it is not serving"),
        }
    }

    fn set(&self, slot: &Slot, health: Health) {
        slot.health.replace(health);
        self.changed.notify_waiters();
    }

    async fn follow_health(&self, slot: &Slot) {
        loop {
            match self.watch(slot).await {
                Ok(()) => {}
                // As gRPC has it, a server without a health service is healthy.
                Err(status) if status.code() == Code::Unimplemented => return self.set(slot, Health::Serving),
                Err(status) => {
                    self.set(slot, Health::Unreachable(Failure::from(status).into_status().message().into()))
                }
            }
            time::sleep(WATCH_AGAIN_AFTER).await;
        }
    }

    /// Fails only if no first answer comes. A watch also ends when its connection is retired for its age.
    async fn watch(&self, slot: &Slot) -> Result<(), Status> {
        let opening = async {
            let mut client = HealthClient::new(slot.channel.clone());
            let mut watch = client.watch(HealthCheckRequest::default()).await?.into_inner();
            let first = watch.message().await?.ok_or_else(|| Status::unknown("its health is unknown"))?;
            Ok::<_, Status>((watch, first))
        };
        let silence = |_| Status::unavailable(format!("no answer in {} seconds", CONNECT_TIMEOUT.as_secs()));
        let (mut watch, mut latest) = time::timeout(CONNECT_TIMEOUT, opening).await.map_err(silence)??;
        loop {
            self.set(
                slot,
                if latest.status() == ServingStatus::Serving { Health::Serving } else { Health::NotServing },
            );
            let Ok(Some(next)) = watch.message().await else { return Ok(()) };
            latest = next;
        }
    }
}
