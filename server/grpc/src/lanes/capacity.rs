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

use super::pool::{Pool, Priority};
use crate::{
    limit::{Class, Exceeded, Limit},
    settings::Settings,
};

/// Only reading is shared out, so more would gain little.
const MOST_THREADS_FOR_A_CALL: usize = 4;
/// A heavy call may take far more memory than its size, so few run at once.
const WORKERS_FOR_EACH_HEAVY_ONE: usize = 4;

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
pub struct Lanes {
    by_class: [Arc<Lane>; 3],
    /// Bytes for reading requests that may turn out to be admissions, while the large lane is full.
    unclassified: Arc<Semaphore>,
}

/// The right to hold a request in memory while it is read.
#[derive(Debug)]
pub enum Room {
    Reserved(Reservation),
    Unclassified(#[expect(dead_code, reason = "it is held until it is dropped")] OwnedSemaphorePermit),
}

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
        let by_class = [
            Lane::new(Class::Large, workers, large, Arc::clone(&heavy))?,
            Lane::new(Class::Small, workers, small, heavy)?,
            Lane::new(Class::Admission, admission_workers, admission, heavy_admissions)?,
        ];
        Ok(Self { by_class, unclassified: Arc::new(Semaphore::new(admission.bytes.min(Semaphore::MAX_PERMITS))) })
    }

    pub fn of(&self, class: Class) -> &Arc<Lane> {
        &self.by_class[class as usize]
    }

    /// Room for a request of this class, or of one that only its end will show.
    pub fn room(&self, class: Option<Class>, bytes: usize) -> Result<Room, Exceeded> {
        match self.of(class.unwrap_or(Class::Large)).reserve(bytes) {
            Err(full) if class.is_none() => {
                let permit = Arc::clone(&self.unclassified).try_acquire_many_owned(bytes.try_into().map_err(|_| full)?);
                permit.map(Room::Unclassified).map_err(|_| full)
            }
            reserved => reserved.map(Room::Reserved),
        }
    }

    /// Moves a request that has been read to the lane of its class.
    pub fn settle(&self, room: Room, class: Class, bytes: usize) -> Result<Reservation, Exceeded> {
        match room {
            Room::Reserved(reservation) if reservation.lane.class == class => Ok(reservation),
            _ => self.of(class).reserve(bytes),
        }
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
        let mut load = self.lock();
        if load.calls >= self.most.calls {
            return Err(Exceeded { limit: Limit::Calls(self.class), value: self.most.calls });
        }
        if load.calls > 0 && load.bytes.saturating_add(bytes) > self.most.bytes {
            return Err(Exceeded { limit: Limit::Bytes(self.class), value: self.most.bytes });
        }
        Ok(self.add(&mut load, bytes))
    }

    /// For memory that is already in use, so that refusing would save nothing.
    pub fn charge(self: &Arc<Self>, bytes: usize) -> Reservation {
        self.add(&mut self.lock(), bytes)
    }

    fn add(self: &Arc<Self>, load: &mut Load, bytes: usize) -> Reservation {
        *load = Load { calls: load.calls + 1, bytes: load.bytes + bytes };
        Reservation { lane: Arc::clone(self), bytes }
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
