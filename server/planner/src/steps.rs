//! The steps of a release: how many pods each wants, and when the next begins.

use crate::{Amount, Round, Time, names::digest};

/// Fewer than [`Progress::unchecked`] has bits, with one more for the pods after the last step.
pub const MOST_STEPS: usize = 50;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Step {
    /// The updated pods at its end, those of earlier steps included.
    pub size: Amount,
    /// `None`: it waits for approval.
    pub pause_seconds: Option<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Steps {
    pub steps: Vec<Step>,
    /// Updated pods that may be unavailable when a step ends.
    pub failure_threshold: Amount,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Upgrading,
    Pausing,
    Approved,
    /// The last step is over, and the remaining pods follow.
    Completed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    /// From 0.
    pub index: usize,
    pub state: State,
    pub since: Time,
}

/// The workload's pods, as far as steps care.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    pub replicas: u32,
    /// The most replicas that the release has had. Scaling in never makes a step cover all pods.
    pub most_replicas: u32,
    /// Pods that had the revision before the first step. The steps divide the others.
    pub head_start: u32,
    pub updated: u32,
    pub updated_available: u32,
    /// The steps that metric checks keep from ending, as bits.
    pub unchecked: u64,
    /// The steps whose traffic is not in place, as bits.
    pub unrouted: u64,
    /// The last step pauses even if it has as many pods as there are replicas.
    pub pauses_last: bool,
    /// The user has approved every step, and waived the timed pauses.
    pub is_approved: bool,
}

impl Step {
    /// The error says what the size must be.
    pub fn check_size(size: Option<Amount>, earlier: Option<&Self>) -> Result<Amount, String> {
        let is_in_range = |size: &Amount| !size.is_zero() && !size.exceeds(Amount::ALL);
        let size = size.filter(is_in_range).ok_or("must be above 0, and at most 100%")?;
        let larger = earlier.map(|step| step.size).filter(|earlier| earlier.exceeds(size));
        larger.map_or(Ok(size), |earlier| Err(format!("counts all updated pods, so it must be at least {earlier}")))
    }
}

impl Position {
    pub fn start_of(index: usize, now: Time) -> Self {
        Self { index, state: State::Upgrading, since: now }
    }
}

impl Progress {
    /// The updated pods that a step of this size ends with.
    pub fn wanted(&self, size: Amount) -> u32 {
        let head_start = self.head_start.min(self.replicas);
        head_start + size.part_of(self.replicas - head_start)
    }

    /// The same release at its most replicas.
    #[must_use]
    pub fn at_full_size(&self) -> Self {
        Self { replicas: self.replicas.max(self.most_replicas), ..*self }
    }

    pub fn is_unchecked(&self, step: usize) -> bool {
        has_bit(self.unchecked, step)
    }

    pub fn is_unrouted(&self, step: usize) -> bool {
        has_bit(self.unrouted, step)
    }

    pub fn is_covered_by(&self, size: Amount) -> bool {
        let full = self.at_full_size();
        full.wanted(size) == full.replicas
    }
}

impl Steps {
    pub fn last(&self) -> usize {
        self.steps.len().saturating_sub(1)
    }

    /// Changes with the sizes of the steps, and with nothing else.
    pub fn hash(&self) -> String {
        hash_of(self.steps.iter().map(|step| step.size))
    }

    /// The hash that they would have if one step had this size.
    pub(crate) fn hash_with(&self, index: usize, size: Amount) -> String {
        hash_of(self.steps.iter().enumerate().map(|(at, step)| if at == index { size } else { step.size }))
    }

    pub fn size_at(&self, position: Position) -> Amount {
        let step = self.steps.get(position.index).filter(|_| position.state != State::Completed);
        step.map_or(Amount::ALL, |step| step.size)
    }

    /// When the step's timed pause ends, if it has one.
    pub fn pause_ends(&self, position: Position) -> Option<Time> {
        Some(position.since.plus(self.steps.get(position.index)?.pause_seconds?))
    }

    /// Never without replicas, since no pod has then tried the revision.
    pub fn has_its_pods(&self, position: Position, progress: &Progress) -> bool {
        let Progress { updated, updated_available, .. } = *progress;
        let wanted = progress.wanted(self.size_at(position));
        let tolerated = self.failure_threshold.of(updated, Round::Up);
        updated >= wanted && updated_available.saturating_add(tolerated) >= wanted && updated_available > 0
    }

    /// Goes as far as the pods, the clock and approval allow.
    pub fn advance(&self, mut position: Position, progress: &Progress, now: Time) -> Position {
        while let Some((index, state)) = self.next(position, progress, now) {
            position = Position { index, state, since: now };
        }
        position
    }

    fn next(&self, position: Position, progress: &Progress, now: Time) -> Option<(usize, State)> {
        let Position { index, state, .. } = position;
        let is_last = index >= self.last();
        match state {
            State::Completed => None,
            State::Upgrading | State::Approved if progress.is_unchecked(index) => None,
            State::Upgrading if progress.is_unrouted(index) => None,
            State::Approved if is_last => Some((index, State::Completed)),
            State::Approved => Some((index + 1, State::Upgrading)),
            // The clock alone never widens a release whose pods have failed since.
            _ if !self.has_its_pods(position, progress) => None,
            State::Upgrading if is_last && !progress.pauses_last && progress.is_covered_by(self.size_at(position)) => {
                Some((index, State::Completed))
            }
            State::Upgrading => Some((index, State::Pausing)),
            State::Pausing if progress.is_approved => Some((index, State::Approved)),
            State::Pausing => self.pause_ends(position).filter(|&end| end <= now).map(|_| (index, State::Approved)),
        }
    }

    /// Where a release with `released` pods goes on after its steps were edited. Every later step is yet to be approved.
    pub fn after_edit(&self, index: usize, released: u32, progress: &Progress) -> usize {
        let wanted = |index: &usize| self.steps.get(*index).map(|step| progress.wanted(step.size));
        let is_same = |index: &usize| wanted(index) == Some(released);
        // Steps of one size may differ in their traffic.
        let in_place = [index].into_iter().chain(0..self.steps.len()).filter(|&index| !progress.is_unrouted(index));
        let same = in_place.chain(0..self.steps.len()).find(is_same);
        let passed = (0..self.steps.len()).take_while(|index| wanted(index) < Some(released)).last();
        same.or(passed).unwrap_or(0)
    }
}

fn has_bit(bits: u64, step: usize) -> bool {
    u32::try_from(step).ok().and_then(|step| bits.checked_shr(step)).is_some_and(|bits| bits & 1 == 1)
}

fn hash_of(sizes: impl Iterator<Item = Amount>) -> String {
    let sizes: Vec<String> = sizes.map(|size| size.to_string()).collect();
    format!("{:x}", digest(&[&sizes.join(",")]))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn steps(sizes: &[(u32, Option<u32>)], tolerated: u32) -> Steps {
        let steps = sizes.iter().map(|&(size, pause_seconds)| Step { size: Amount::Pods(size), pause_seconds });
        Steps { steps: steps.collect(), failure_threshold: Amount::Pods(tolerated) }
    }

    fn of_ten(updated: u32, updated_available: u32) -> Progress {
        Progress { replicas: 10, most_replicas: 10, updated, updated_available, ..Progress::default() }
    }

    #[test]
    fn a_timed_pause_ends_on_time_and_only_with_healthy_pods() {
        let steps = steps(&[(2, Some(60)), (10, None)], 0);
        let pausing = steps.advance(Position::start_of(0, Time(0)), &of_ten(2, 2), Time(5));
        assert_eq!(pausing, Position { index: 0, state: State::Pausing, since: Time(5) });
        assert_eq!(steps.advance(pausing, &of_ten(2, 2), Time(64)), pausing);
        assert_eq!(steps.advance(pausing, &of_ten(2, 1), Time(65)), pausing);
        assert_eq!(steps.advance(pausing, &of_ten(2, 2), Time(65)), Position::start_of(1, Time(65)));
    }

    #[test]
    fn the_threshold_tolerates_some_pods_but_never_all() {
        let (steps, first) = (steps(&[(3, None)], 3), Position::start_of(0, Time(0)));
        let done = [(3, 1), (3, 0), (2, 2)].map(|(updated, up)| steps.has_its_pods(first, &of_ten(updated, up)));
        assert_eq!(done, [true, false, false]);
    }

    #[test]
    fn edited_steps_go_on_at_the_last_one_that_asks_for_no_more_pods() {
        let steps = steps(&[(1, None), (4, None), (6, None)], 0);
        let found =
            [(2, 3), (0, 4), (7, 1), (0, 9), (1, 0)].map(|(at, pods)| steps.after_edit(at, pods, &of_ten(0, 0)));
        assert_eq!(found, [0, 1, 0, 2, 0]);
    }
}
