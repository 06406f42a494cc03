//! A controller is bound only by what it has had time to see.

use crate::Seconds;

/// A value that users change, with the versions that a lagging view may still hold.
pub(super) struct Recent<T> {
    /// Each with the time at which it has left every view.
    earlier: Vec<(Seconds, T)>,
    pub current: T,
}

impl<T> Recent<T> {
    pub fn new(current: T) -> Self {
        Self { earlier: Vec::new(), current }
    }

    pub fn replace(&mut self, value: T, moment: Moment) {
        self.earlier.retain(|(until, _)| *until > moment.now);
        self.earlier.push((moment.seen_at(), std::mem::replace(&mut self.current, value)));
    }

    pub fn visible(&self, now: Seconds) -> impl Iterator<Item = &T> + Clone {
        self.earlier.iter().filter(move |(until, _)| *until > now).map(|(_, value)| value).chain([&self.current])
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Moment {
    pub now: Seconds,
    pub lag: Seconds,
}

impl Moment {
    /// When the controller sees what someone else writes now.
    pub fn seen_at(self) -> Seconds {
        self.now.saturating_add(self.lag)
    }
}

/// The changes of pods that the controller did not make, and has yet to see.
#[derive(Default)]
pub(super) struct Surprises(Vec<(Seconds, crate::Key)>);

impl Surprises {
    pub fn add(&mut self, pod: &crate::Key, moment: Moment) {
        self.0.retain(|(until, known)| *until > moment.now && known != pod);
        self.0.push((moment.seen_at(), pod.clone()));
    }

    pub fn pods(&self, now: Seconds) -> impl Iterator<Item = &crate::Key> {
        self.0.iter().filter(move |(until, _)| *until > now).map(|(_, pod)| pod)
    }
}
