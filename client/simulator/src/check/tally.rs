//! Counting pods as they change, so that no write needs a pass over all of them.

use std::collections::BTreeMap;

use crate::Seconds;

#[derive(Default)]
pub(super) struct Tally {
    pub live: usize,
    pub ready: usize,
    /// How many of the ready pods turned ready at each time.
    ready_by_time: BTreeMap<Seconds, usize>,
}

impl Tally {
    /// Adds a live pod if `sign` is 1, and removes it if that is -1.
    pub fn count(&mut self, ready_since: Option<Seconds>, sign: isize) {
        self.live = self.live.saturating_add_signed(sign);
        let Some(since) = ready_since else { return };
        self.ready = self.ready.saturating_add_signed(sign);
        match self.ready_by_time.remove(&since).unwrap_or(0).saturating_add_signed(sign) {
            0 => None,
            pods => self.ready_by_time.insert(since, pods),
        };
    }

    fn too_fresh(&self, min_ready: Seconds, now: Seconds) -> impl Iterator<Item = (&Seconds, &usize)> {
        let first = now.saturating_sub(min_ready).saturating_add(1);
        self.ready_by_time.range(first..).filter(move |_| min_ready > 0)
    }

    pub fn available(&self, min_ready: Seconds, now: Seconds) -> usize {
        self.ready - self.too_fresh(min_ready, now).map(|(_, pods)| pods).sum::<usize>()
    }

    /// When time next makes a pod available.
    pub fn next_available(&self, min_ready: Seconds, now: Seconds) -> Option<Seconds> {
        self.too_fresh(min_ready, now).next().map(|(since, _)| since.saturating_add(min_ready))
    }
}
