//! Capacity. Each class of call has a lane with workers, calls and bytes of its own, so none can crowd out another.

use std::{
    io,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use podplan_service::Share;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    task::JoinHandle,
};

use crate::{
    Settings,
    limit::{Exceeded, Limit},
    pool::{Pool, Priority},
};

/// Only reading is shared out, so more would gain little.
const MOST_THREADS_FOR_A_CALL: usize = 4;
/// A heavy call may take far more memory than its size, so few run at once.
const WORKERS_FOR_EACH_HEAVY_ONE: usize = 4;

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
    pool: Pool,
    /// For calls that need more than an ordinary share of their limits, so that they hold up only each other.
    heavy_pool: Arc<Pool>,
    /// Half of the lane's calls may be heavy ones.
    heavy_places: Arc<Semaphore>,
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
        let heavy_pool = |name, workers: usize| {
            Pool::new(name, workers.div_ceil(WORKERS_FOR_EACH_HEAVY_ONE), Priority::Low).map(Arc::new)
        };
        let (heavy, heavy_admissions) = (heavy_pool("heavy", workers)?, heavy_pool("heavy-adm", admission_workers)?);
        Ok(Self([
            Lane::new(Class::Large, workers, large, Arc::clone(&heavy))?,
            Lane::new(Class::Small, workers, small, heavy)?,
            Lane::new(Class::Admission, admission_workers, admission, heavy_admissions)?,
        ]))
    }

    pub fn of(&self, class: Class) -> &Arc<Lane> {
        &self.0[class as usize]
    }
}

impl Lane {
    fn new(class: Class, workers: usize, most: Load, heavy_pool: Arc<Pool>) -> io::Result<Arc<Self>> {
        let priority = if class == Class::Large { Priority::Low } else { Priority::Normal };
        let pool = Pool::new(class.name(), workers, priority)?;
        let heavy_places = Arc::new(Semaphore::new(most.calls.div_ceil(2).min(Semaphore::MAX_PERMITS)));
        Ok(Arc::new(Self { class, workers, most, load: Mutex::default(), pool, heavy_pool, heavy_places }))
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

    /// A place among the heavy calls, for one that already has its reservation.
    pub fn heavy_place(&self) -> Result<OwnedSemaphorePermit, Exceeded> {
        let full = |_| Exceeded { limit: Limit::Calls(self.class), value: self.most.calls };
        Arc::clone(&self.heavy_places).try_acquire_owned().map_err(full)
    }

    /// Work that finds every worker busy waits in order. Reservations bound how much of it there is.
    pub fn run<T: Send + 'static>(&self, share: Share, work: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
        if share == Share::Whole { self.heavy_pool.run(work) } else { self.pool.run(work) }
    }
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
