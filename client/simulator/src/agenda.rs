//! What is due when.

use std::collections::{BTreeMap, BTreeSet};

use crate::{Key, Seconds};

/// The objects that one component has to look at, each at the earliest time asked for.
#[derive(Default)]
pub(crate) struct Agenda {
    queue: BTreeSet<(Seconds, Key)>,
    due: BTreeMap<Key, Seconds>,
}

impl Agenda {
    pub fn add(&mut self, key: &Key, time: Seconds) {
        if self.due.get(key).is_some_and(|&due| due <= time) {
            return;
        }
        self.cancel(key);
        self.due.insert(key.clone(), time);
        self.queue.insert((time, key.clone()));
    }

    pub fn cancel(&mut self, key: &Key) {
        if let Some(time) = self.due.remove(key) {
            self.queue.remove(&(time, key.clone()));
        }
    }

    pub fn next_time(&self) -> Option<Seconds> {
        self.queue.first().map(|(time, _)| *time)
    }

    /// Takes the first of the objects that are due for which `wanted` holds.
    pub fn take_due_where(&mut self, now: Seconds, wanted: impl Fn(&Key) -> bool) -> Option<Key> {
        let (_, key) = self.queue.iter().take_while(|(time, _)| *time <= now).find(|(_, key)| wanted(key))?.clone();
        self.cancel(&key);
        Some(key)
    }

    pub fn take_due(&mut self, now: Seconds) -> Option<Key> {
        if self.next_time()? > now {
            return None;
        }
        let (_, key) = self.queue.pop_first()?;
        self.due.remove(&key);
        Some(key)
    }
}
