//! The trial of a revision: from its first pod until it is the stable one, or is aborted.

mod checks;
mod gates;
mod judge;

pub use checks::Due;
pub use gates::{Check, Gates, Measurement, Range, Trouble};
pub use judge::{Evidence, Judgement, Stage};

use crate::Time;

/// More than the usual `revisionHistoryLimit`.
const PROVED_REMEMBERED: usize = 16;

/// All that a trial must remember. The caller stores it on the workload.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Trial {
    pub revision: String,
    /// The revision to go back to. Once the trial is passed, that is `revision`.
    pub stable: String,
    pub since: Time,
    pub ruling: Option<Ruling>,
    /// Whether gates keep the revision from becoming the stable one until the trial is passed.
    pub is_gated: bool,
    /// The step that the tallies are about, from 0.
    pub step: usize,
    /// Since when a new pod is available, and since when the step has its pods. Checks begin then.
    pub serving_since: Option<Time>,
    pub settled_since: Option<Time>,
    /// When the gates on crashes first saw the revision run. A pod's own age would not do: it may be short-lived, or
    /// have been ready since before its update in place.
    pub watched_since: Option<Time>,
    /// While the deadline runs: the most new pods that were available, and since when.
    pub best: Option<(u32, Time)>,
    pub tallies: Vec<Tally>,
    /// Revisions that have been the stable one, the latest last.
    pub proved: Vec<String>,
}

/// What the user, or a gate, has decided about a revision.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ruling {
    /// Its steps need no approval, and have no pause.
    Approved,
    /// It has been stable before, so it takes no steps and passes no gates.
    Undone,
    /// The user has asked for an abort, which no plan has announced yet.
    Aborting,
    Aborted {
        reason: String,
    },
    /// It stays aborted until the release is back at its first step, and then starts again.
    Retrying,
}

/// The results of one check.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// The check's name, and a digest of its query and its range.
    pub key: String,
    /// In the current step.
    pub passed: u32,
    pub failed: u32,
    /// In a row, without a value.
    pub missed: u32,
    pub measured_at: Option<Time>,
    /// The last value, or why there was none.
    pub last: String,
}

impl Trial {
    /// The stored trial if it is this revision's, and otherwise a new one.
    pub fn open(stored: Option<&Self>, revision: &str, stable: &str, now: Time) -> Self {
        match stored {
            Some(stored) if stored.revision == revision => stored.clone(),
            _ => Self::anew(stored, revision, stable, now),
        }
    }

    /// It keeps nothing of `earlier` but the revisions that were stable.
    pub fn anew(earlier: Option<&Self>, revision: &str, stable: &str, now: Time) -> Self {
        let stable = if stable.is_empty() { revision } else { stable };
        let mut proved = earlier.map(|earlier| earlier.proved.clone()).unwrap_or_default();
        proved.retain(|known| known != stable);
        proved.push(stable.to_owned());
        proved.drain(..proved.len().saturating_sub(PROVED_REMEMBERED));
        Self { revision: revision.to_owned(), stable: stable.to_owned(), since: now, proved, ..Self::default() }
    }

    pub fn is_passed(&self) -> bool {
        self.stable == self.revision
    }

    pub fn is_aborted(&self) -> bool {
        matches!(self.ruling, Some(Ruling::Aborting | Ruling::Aborted { .. } | Ruling::Retrying))
    }

    /// The revision to run in the place of this one, if this one is aborted.
    pub fn stand_in_for(&self, revision: &str) -> Option<&str> {
        (self.revision == revision && self.is_aborted() && !self.is_passed()).then_some(&self.stable)
    }

    /// Whether this revision must not become the stable one yet.
    pub fn holds_back(&self, revision: &str) -> bool {
        self.revision == revision && self.is_gated && !self.is_passed()
    }

    /// The same trial, ended in the revision's favour.
    #[must_use]
    pub fn passed(self) -> Self {
        let Self { revision, since, proved, .. } = self;
        Self { stable: revision.clone(), revision, since, proved, ..Self::default() }
    }

    /// Whether the last measurement of a check had no value.
    pub fn lacks_data(&self) -> bool {
        self.tallies.iter().any(|tally| tally.missed > 0)
    }

    pub fn tally(&self, check: &Check) -> Option<&Tally> {
        let key = check.key();
        self.tallies.iter().find(|tally| tally.key == key)
    }

    fn clears(&self, check: &Check) -> bool {
        self.tally(check).is_some_and(|tally| tally.clears(check))
    }

    /// The steps that checks keep from ending, as bits. Those before the trial's own are behind it.
    pub fn unchecked_steps(&self, gates: &Gates) -> u64 {
        if gates.checks.is_empty() || self.is_passed() || self.ruling == Some(Ruling::Undone) {
            return 0;
        }
        let is_open = |step: usize, check: &Check| check.applies_to(step) && (step > self.step || !self.clears(check));
        let steps = (self.step..u64::BITS as usize).filter(|&step| gates.checks.iter().any(|it| is_open(step, it)));
        steps.fold(0, |bits, step| bits | 1 << step)
    }
}

impl Tally {
    pub fn clears(&self, check: &Check) -> bool {
        self.passed >= check.count && self.missed == 0
    }
}
