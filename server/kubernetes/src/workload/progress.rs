//! What counts as progress against `progressDeadlineSeconds`: getting further than ever before with this revision. So a
//! pod that turns ready again and again is progress once.
//!
//! The marks end the message of a condition. The `lastUpdateTime` of `Progressing` is when they last moved.

use std::fmt;

const OPENING: &str = "at best ";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Marks {
    pub updated: u32,
    pub ready: u32,
    pub available: u32,
    pub replicas: u32,
    pub old: u32,
}

impl Marks {
    pub fn in_message(message: &str) -> Option<Self> {
        let words = message.rsplit_once(OPENING)?.1.split(' ');
        let numbers: Vec<u32> = words.filter_map(|word| word.parse().ok()).collect();
        let [updated, ready, available, replicas, old] = numbers.try_into().ok()?;
        Some(Self { updated, ready, available, replicas, old })
    }

    /// The marks once the pods are as `now`, and whether that is progress. A change of the replicas sets them anew.
    pub fn advance(self, now: Self) -> (Self, bool) {
        let best = Self {
            updated: self.updated.max(now.updated),
            ready: self.ready.max(now.ready),
            available: self.available.max(now.available),
            old: self.old.min(now.old),
            ..self
        };
        (if now.replicas == self.replicas { best } else { now }, best != self)
    }
}

impl fmt::Display for Marks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { updated, ready, available, replicas, old } = self;
        write!(f, "{OPENING}{updated} updated, {ready} ready and {available} available of {replicas} wanted, {old} old")
    }
}
