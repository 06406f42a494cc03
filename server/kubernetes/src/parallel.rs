//! Reading the parts of a large request on several threads.

use std::{
    ops::Range,
    sync::{Mutex, PoisonError},
    thread,
};

/// Cuts `count` items into a part for each of up to `threads`. `start_up` items are read in the time that a thread takes
/// to start, so the first part, which is the caller's own, has that many more.
pub fn parts(count: usize, threads: usize, start_up: usize) -> Vec<Range<usize>> {
    let threads = threads.min(count / (3 * start_up).max(1)).max(1);
    let share = count.saturating_sub(start_up) / threads;
    let end_of = |part: usize| count - (threads - part) * share;
    (1..=threads).map(|part| if part == 1 { 0 } else { end_of(part - 1) }..end_of(part)).collect()
}

/// The results in the order of the jobs. The caller does whatever no other thread has begun.
pub fn each<Job: Send, T: Send>(jobs: Vec<Job>, work: impl Fn(Job) -> T + Sync) -> Vec<T> {
    if jobs.len() <= 1 {
        return jobs.into_iter().map(work).collect();
    }
    let mut results: Vec<Option<T>> = jobs.iter().map(|_| None).collect();
    let (others, queue) = (jobs.len() - 1, Mutex::new(jobs.into_iter().zip(&mut results)));
    let take = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
    let work_from = |first: Option<_>| {
        for (job, result) in first.into_iter().chain(std::iter::from_fn(take)) {
            *result = Some(work(job));
        }
    };
    // Unlike a join, the end of the scope does not wait for a thread to give its memory back.
    thread::scope(|scope| {
        let own = take();
        for _ in 0..others {
            let _ = thread::Builder::new().spawn_scoped(scope, || work_from(None));
        }
        work_from(own);
    });
    results.into_iter().flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_item_is_read_once_and_in_order() {
        for (count, threads) in (0..40).flat_map(|count| (0..5).map(move |threads| (count, threads))) {
            let parts = parts(count, threads, 2);
            assert_eq!(parts.len(), threads.min(count / 6).max(1));
            assert_eq!(each(parts, Vec::from_iter).concat(), Vec::from_iter(0..count));
        }
    }
}
