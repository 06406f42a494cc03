//! Memory for large requests.
//!
//! Touching fresh pages costs more than receiving into them, so a buffer is reused while calls keep coming. Buffers are
//! mapped straight from the system, since an allocator would keep them long after a burst.

use std::{
    io,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use memmap2::MmapMut;
use tokio::sync::Notify;

const KEEP: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Buffers {
    /// With the time of their last use, oldest first.
    spare: Mutex<Vec<(MmapMut, Instant)>>,
    returned: Notify,
}

/// It goes back to its pool when dropped. It holds an earlier request until it is overwritten.
pub struct Buffer {
    memory: Option<MmapMut>,
    length: usize,
    pool: Arc<Buffers>,
}

impl Buffers {
    pub fn take(self: &Arc<Self>, length: usize) -> io::Result<Buffer> {
        let memory = self.reuse(length).map_or_else(|| MmapMut::map_anon(capacity_for(length)), Ok)?;
        Ok(Buffer { memory: Some(memory), length, pool: Arc::clone(self) })
    }

    /// Where none fits, as many spare bytes go as will be mapped, so the pool adds nothing to the peak.
    fn reuse(&self, length: usize) -> Option<MmapMut> {
        let mut spare = self.lock();
        let fitting = length..=capacity_for(length.saturating_add(length / 4));
        if let Some(latest) = spare.iter().rposition(|(memory, _)| fitting.contains(&memory.len())) {
            return Some(spare.remove(latest).0);
        }
        let mut freed = 0;
        let oldest = spare.extract_if(.., |(memory, _)| {
            let is_needed = freed < length;
            freed += memory.len();
            is_needed
        });
        let _unmapped_outside_the_lock: Vec<_> = oldest.collect();
        drop(spare);
        None
    }

    /// Never returns.
    pub async fn release_when_idle(self: Arc<Self>) {
        loop {
            self.returned.notified().await;
            while !self.lock().is_empty() {
                tokio::time::sleep(KEEP / 2).await;
                let _unmapped_outside_the_lock: Vec<_> =
                    self.lock().extract_if(.., |(_, used)| used.elapsed() >= KEEP).collect();
            }
        }
    }

    fn lock(&self) -> MutexGuard<'_, Vec<(MmapMut, Instant)>> {
        self.spare.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Rounded up, so that the next request for the same subject fits too.
fn capacity_for(length: usize) -> usize {
    length.checked_next_multiple_of(if length < 4 << 20 { 64 << 10 } else { 2 << 20 }).unwrap_or(length)
}

impl AsRef<[u8]> for Buffer {
    fn as_ref(&self) -> &[u8] {
        self.memory.as_ref().map_or(&[], |memory| &memory[..self.length])
    }
}

impl AsMut<[u8]> for Buffer {
    fn as_mut(&mut self) -> &mut [u8] {
        self.memory.as_mut().map_or(&mut [], |memory| &mut memory[..self.length])
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.pool.lock().extend(self.memory.take().map(|memory| (memory, Instant::now())));
        self.pool.returned.notify_one();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_buffer_of_about_the_same_size_is_reused_and_others_make_way() {
        let pool = Arc::new(Buffers::default());
        pool.take(1_000_000).unwrap().as_mut()[0] = 7;
        let again = pool.take(1_000_100).unwrap();
        assert_eq!((again.as_ref()[0], again.as_ref().len()), (7, 1_000_100));
        drop(again);
        let smaller = pool.take(100_000).unwrap();
        assert_eq!((smaller.as_ref()[0], pool.lock().len()), (0, 0));
    }
}
