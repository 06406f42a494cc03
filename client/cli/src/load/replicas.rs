//! Keeps connections to every server, and hands out those that are healthy and take calls.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
    time::Duration,
};

use bytes::{Buf, BytesMut};
use prost::Message;
use tokio::{sync::Notify, task::spawn_local, time};
use tonic::{Code, Status};
use tonic_health::pb::{HealthCheckRequest, HealthCheckResponse, health_check_response::ServingStatus};

use super::{
    connection::{self, Connection, Failure, Server},
    mix::{Encoded, FRAME_HEAD},
};
use crate::{error::Error, remote::CONNECT_TIMEOUT};

const RECONNECT_AFTER: Duration = Duration::from_millis(200);
/// How soon an idle connection notices a GOAWAY. The server cannot close it while its health is being watched.
const GOAWAY_POLL: Duration = Duration::from_millis(100);
const LONGEST_HEALTH_MESSAGE: usize = 1024;

enum State {
    /// Calls wait for it, if there is no other.
    Connecting,
    Ready(Connection),
    NotServing,
    Unreachable(String),
}

/// The place of one connection, through its successors.
struct Slot {
    server: usize,
    state: RefCell<State>,
    /// A call has found that the connection takes no more.
    spent: Notify,
}

pub struct Replicas {
    pub servers: Vec<Server>,
    /// One for each server, then a second for each, and so on.
    slots: Vec<Slot>,
    changed: Notify,
    /// Spreads the turns of slots that are out over all the others.
    detours: Cell<usize>,
    health: Encoded,
}

impl Replicas {
    /// Fails unless every server answers, and one is serving.
    pub async fn connect(servers: Vec<Server>, connections: u32) -> Result<Rc<Self>, Error> {
        let slot = |server| Slot { server, state: State::Connecting.into(), spent: Notify::new() };
        let slots = (0..connections).flat_map(|_| 0..servers.len()).map(slot).collect();
        let health = Encoded::new("/grpc.health.v1.Health/Watch", &HealthCheckRequest::default())?;
        let replicas = Rc::new(Self { servers, slots, changed: Notify::new(), detours: Cell::new(0), health });
        for position in 0..replicas.slots.len() {
            let replicas = replicas.clone();
            spawn_local(async move { replicas.keep(&replicas.slots[position]).await });
        }
        while replicas.slots.iter().any(|slot| matches!(*slot.state.borrow(), State::Connecting)) {
            replicas.changed.notified().await;
        }
        for slot in &replicas.slots {
            if let State::Unreachable(cause) = &*slot.state.borrow() {
                return Err(Error::failed(format!("cannot reach the server at {}", replicas.name(slot)), cause));
            }
        }
        replicas.pick(0).await.map_err(|status| Error::Failed(status.message().to_owned()))?;
        Ok(replicas)
    }

    fn name(&self, slot: &Slot) -> &str {
        &self.servers[slot.server].name
    }

    /// A connection for the call with this number, and the position of its server.
    pub async fn pick(&self, number: usize) -> Result<(usize, Connection), Status> {
        let first = &self.slots[number % self.slots.len()];
        loop {
            if let Some(found) = Self::usable(first) {
                return Ok(found);
            }
            let detour = self.detours.replace(self.detours.get().wrapping_add(1));
            let mut others: Vec<_> = self.slots.iter().filter_map(Self::usable).collect();
            if !others.is_empty() {
                return Ok(others.swap_remove(detour % others.len()));
            }
            if !self.slots.iter().any(|slot| matches!(*slot.state.borrow(), State::Connecting)) {
                return Err(Status::unavailable(match &*first.state.borrow() {
                    State::Unreachable(cause) => format!("cannot reach the server at {}: {cause}", self.name(first)),
                    _ => format!("the server at {} says that it is not serving", self.name(first)),
                }));
            }
            self.changed.notified().await;
        }
    }

    fn usable(slot: &Slot) -> Option<(usize, Connection)> {
        let mut state = slot.state.borrow_mut();
        let State::Ready(connection) = &*state else { return None };
        if connection.takes_calls() {
            return Some((slot.server, connection.clone()));
        }
        *state = State::Connecting;
        slot.spent.notify_waiters();
        None
    }

    fn set(&self, slot: &Slot, state: State) {
        slot.state.replace(state);
        self.changed.notify_waiters();
    }

    async fn keep(&self, slot: &Slot) {
        loop {
            let answered = Cell::new(false);
            let silence = async {
                time::sleep(CONNECT_TIMEOUT).await;
                if answered.get() {
                    std::future::pending::<()>().await;
                }
            };
            let cause = tokio::select! {
                cause = self.use_one_connection(slot, &answered) => cause,
                () = silence => format!("no answer in {} seconds", CONNECT_TIMEOUT.as_secs()),
            };
            if answered.get() && !matches!(*slot.state.borrow(), State::NotServing) {
                self.set(slot, State::Connecting);
                continue;
            }
            if !answered.get() {
                self.set(slot, State::Unreachable(cause));
            }
            time::sleep(RECONNECT_AFTER).await;
        }
    }

    /// Ends, with the cause, when the connection is of no more use. Calls that it still carries go on.
    async fn use_one_connection(&self, slot: &Slot, answered: &Cell<bool>) -> String {
        let connection = match self.servers[slot.server].connect().await {
            Ok(connection) => connection,
            Err(error) => return error.to_string(),
        };
        let report = |serving: bool| {
            answered.set(true);
            self.set(slot, if serving { State::Ready(connection.clone()) } else { State::NotServing });
        };
        let watch = async {
            let ending = self.watch_health(connection.clone(), &report).await.err().map(Failure::into_status);
            match ending {
                // As gRPC has it, a server without a health service is healthy.
                Some(status) if status.code() == Code::Unimplemented => report(true),
                ending => {
                    // A server that ends every watch at once must not be asked again and again without a pause.
                    if answered.get() && connection.takes_calls() {
                        time::sleep(RECONNECT_AFTER).await;
                    }
                    let cause = ending.map_or_else(|| "its health is unknown".into(), |it| it.message().to_owned());
                    return format!("{cause}; is it a podplan-server, and do the --tls flags fit it?");
                }
            }
            std::future::pending().await
        };
        let spent = async {
            while !answered.get() || connection.takes_calls() {
                let _ = time::timeout(GOAWAY_POLL, slot.spent.notified()).await;
            }
        };
        tokio::select! {
            cause = watch => cause,
            () = spent => "it closed the connection".into(),
        }
    }

    async fn watch_health(&self, connection: Connection, report: &impl Fn(bool)) -> Result<(), Failure> {
        let mut body = connection::messages(connection.start(&self.health, None)?).await?;
        let mut received = BytesMut::new();
        while let Some(chunk) = body.data().await {
            received.extend_from_slice(&chunk?);
            while let Some(message) = take_message(&mut received) {
                report(HealthCheckResponse::decode(message).is_ok_and(|it| it.status() == ServingStatus::Serving));
            }
            if received.len() > LONGEST_HEALTH_MESSAGE {
                return Err(Failure::Final(Status::internal("its answer is not gRPC")));
            }
        }
        connection::status_in(&body.trailers().await?.unwrap_or_default())
    }
}

fn take_message(received: &mut BytesMut) -> Option<BytesMut> {
    let length = usize::try_from(received.get(1..FRAME_HEAD)?.get_u32()).ok()?;
    (received.len() - FRAME_HEAD >= length).then(|| received.split_to(FRAME_HEAD + length).split_off(FRAME_HEAD))
}
