//! Capacity. Each class of call has a lane with workers, calls and bytes of its own, so none can crowd out another.

use std::{
    io,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use tokio::{
    runtime::{Builder, Handle, Runtime},
    task::JoinHandle,
};

use crate::{
    Settings,
    limit::{Exceeded, Limit},
};

/// Only reading is shared out, so more would gain little.
const MOST_THREADS_FOR_A_CALL: usize = 4;
/// An idle worker ends after this long, and gives back its stack.
const WORKER_IDLE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Large,
    Small,
    Admission,
}

impl Class {
    pub const ALL: [Self; 3] = [Self::Large, Self::Small, Self::Admission];

    pub fn name(self) -> &'static str {
        match self {
            Self::Large => "large",
            Self::Small => "small",
            Self::Admission => "admission",
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Load {
    pub calls: usize,
    pub bytes: usize,
}

#[derive(Debug)]
pub struct Lane {
    pub class: Class,
    pub workers: usize,
    pub most: Load,
    load: Mutex<Load>,
    /// A runtime used for its pool of blocking threads alone, which starts and ends them as needed.
    pool: Handle,
    pool_owner: Option<Runtime>,
}

#[derive(Clone, Debug)]
pub struct Lanes([Arc<Lane>; 3]);

impl Lanes {
    pub fn new(settings: &Settings) -> io::Result<Self> {
        let Settings { workers, admission_workers, .. } = *settings;
        let large = Load { calls: settings.large_calls(), bytes: settings.max_large_bytes_in_flight };
        let small = Load { calls: settings.max_small_calls_in_flight, bytes: settings.max_small_bytes_in_flight };
        let admission =
            Load { calls: settings.max_admission_calls_in_flight, bytes: settings.max_admission_bytes_in_flight };
        Ok(Self([
            Lane::new(Class::Large, workers, large)?,
            Lane::new(Class::Small, workers, small)?,
            Lane::new(Class::Admission, admission_workers, admission)?,
        ]))
    }

    pub fn of(&self, class: Class) -> &Arc<Lane> {
        &self.0[class as usize]
    }
}

impl Lane {
    fn new(class: Class, workers: usize, most: Load) -> io::Result<Arc<Self>> {
        let mut builder = Builder::new_current_thread();
        builder.max_blocking_threads(workers.max(1)).thread_keep_alive(WORKER_IDLE);
        if class == Class::Large {
            builder.on_thread_start(lower_priority);
        }
        let runtime = builder.thread_name(format!("plan-{}", class.name())).build()?;
        let pool = runtime.handle().clone();
        Ok(Arc::new(Self { class, workers, most, load: Mutex::default(), pool, pool_owner: Some(runtime) }))
    }

    pub fn load(&self) -> Load {
        *self.lock()
    }

    /// A call may start threads in place of workers that are idle.
    pub fn threads_for_each(&self) -> usize {
        (self.workers / self.load().calls.max(1)).clamp(1, MOST_THREADS_FOR_A_CALL)
    }

    fn lock(&self) -> MutexGuard<'_, Load> {
        self.load.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// An empty lane takes a call of any size, so that whatever is within the size limit can be served.
    pub fn reserve(self: &Arc<Self>, bytes: usize) -> Result<Reservation, Exceeded> {
        self.reserve_if(bytes, |load| {
            if load.calls >= self.most.calls {
                Err(Exceeded { limit: Limit::Calls(self.class), value: self.most.calls })
            } else if load.calls > 0 && load.bytes.saturating_add(bytes) > self.most.bytes {
                Err(Exceeded { limit: Limit::Bytes(self.class), value: self.most.bytes })
            } else {
                Ok(())
            }
        })
    }

    /// For a call that may turn out not to belong here: half of the lane stays free for those that do.
    pub fn lend(self: &Arc<Self>, bytes: usize) -> Option<Reservation> {
        let fits =
            |load: &Load| load.calls < self.most.calls / 2 && load.bytes.saturating_add(bytes) <= self.most.bytes / 2;
        self.reserve_if(bytes, |load| if fits(load) { Ok(()) } else { Err(()) }).ok()
    }

    /// For memory that is already in use, so that refusing would save nothing.
    pub fn charge(self: &Arc<Self>, bytes: usize) -> Reservation {
        let Ok(reservation) = self.reserve_if(bytes, |_| Ok::<(), std::convert::Infallible>(()));
        reservation
    }

    fn reserve_if<E>(self: &Arc<Self>, bytes: usize, check: impl Fn(&Load) -> Result<(), E>) -> Result<Reservation, E> {
        let mut load = self.lock();
        check(&load)?;
        *load = Load { calls: load.calls + 1, bytes: load.bytes + bytes };
        Ok(Reservation { lane: Arc::clone(self), bytes })
    }

    /// Work that finds every worker busy waits in order. Reservations bound how much of it there is.
    pub fn run<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
        self.pool.spawn_blocking(work)
    }
}

impl Drop for Lane {
    fn drop(&mut self) {
        // A plain drop would wait for the workers, and may be running on one of them.
        if let Some(runtime) = self.pool_owner.take() {
            runtime.shutdown_background();
        }
    }
}

/// Where cores are short, large plans give way to admissions and I/O. Only Linux keeps a priority for each thread.
fn lower_priority() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::nice(5);
}

/// One call's share of a lane, until it is dropped.
#[derive(Debug)]
pub struct Reservation {
    lane: Arc<Lane>,
    bytes: usize,
}

impl Reservation {
    pub fn lane(&self) -> &Arc<Lane> {
        &self.lane
    }

    /// The call now holds its answer in place of its request.
    pub fn resize(&mut self, bytes: usize) {
        let mut load = self.lane.lock();
        load.bytes = load.bytes - self.bytes + bytes;
        self.bytes = bytes;
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        let mut load = self.lane.lock();
        *load = Load { calls: load.calls - 1, bytes: load.bytes - self.bytes };
    }
}
