//! What a release wants of its traffic, and what its traffic allows its pods.

use super::{Aim, Endpoints, Leave, Network, Split, Steering, steer};
use crate::{
    Round,
    release::{Course, ReleaseLimit, ReleaseState, Running, Status, Strategy, Style},
    steps::{Position, Progress, State},
};

/// The steps whose traffic is not in place, as bits.
pub fn unrouted_steps(
    strategy: &Strategy,
    progress: &Progress,
    network: &Network<'_>,
    endpoints: &Endpoints<'_>,
) -> u64 {
    let has_old_pods = !network.pins || endpoints.besides(&[endpoints.new]).ready > 0;
    let is_in_place = |index: usize| match split_of(strategy, index, progress) {
        Some(_) if network.is_blocked => false,
        Some(split) if has_old_pods => {
            let is_pinned = network.is_pinned_to(network.pin.filter(|&pin| pin != endpoints.new).unwrap_or_default());
            is_pinned
                && (!network.has_canary || network.canary == Some(endpoints.new))
                && network.has_taken(split.if_any())
        }
        _ => network.follows_pods(),
    };
    (0..strategy.steps.steps.len()).filter(|&index| !is_in_place(index)).fold(0, |bits, index| bits | 1 << index)
}

/// Finds the next moves, and holds the release back until they have been made. `stored` is the limit on the workload.
pub fn steer_release(
    (strategy, status, state): (&Strategy, &Status<'_>, &mut ReleaseState),
    stored: Option<&ReleaseLimit>,
    network: &Network<'_>,
    endpoints: &Endpoints<'_>,
) -> Steering {
    let ReleaseState::Running(running) = state else {
        if !network.is_clear() {
            *state = ReleaseState::Unknown;
        }
        return steer(Aim::Follow, network, endpoints);
    };
    let scene = Scene { strategy, running, stored, network, endpoints };
    let mut steering = scene.steer();
    let restores = scene.restores(&steering);
    if scene.takes_last_stable(&steering) {
        steering = Steering { spares_last_stable: true, ..steering.without_new_pods() };
    }
    if is_ahead(running, status) {
        steering.moves.clear();
    }
    running.is_over &= network.is_clear();
    let limit = &mut running.limit;
    limit.stable.clone_from(&running.stable);
    (limit.is_routed, limit.restores) = (steering.is_routed, restores);
    if steering.leave != Leave::ToMove {
        limit.capped_at = Some(if restores { 0 } else { running.progress.updated });
        // The stable Service may be pinned to the old pods.
        limit.keeps_old |= stored.is_some_and(|stored| stored.keeps_old);
    }
    if steering.leave == Leave::None {
        limit.is_still = true;
        limit.is_routed |= stored.is_some_and(|stored| stored.is_routed);
        limit.keeps_old = stored.map_or(limit.keeps_old, |stored| stored.keeps_old);
    }
    steering
}

/// Whether the status is yet to record the step. Its moves would undo the step before, which the next plan would redo.
fn is_ahead(running: &Running, status: &Status<'_>) -> bool {
    let stage = |position: Position| (position.index, position.state == State::Completed);
    running.course == Course::Steps && !running.is_fresh && stage(running.position) != stage(status.position)
}

/// `None` for a step that routes nothing, or that leaves no old pod to route around.
fn split_of(strategy: &Strategy, index: usize, progress: &Progress) -> Option<Split> {
    let takes_all = progress.wanted(strategy.steps.steps.get(index)?.size) >= progress.replicas;
    strategy
        .splits
        .get(index)
        .copied()?
        .filter(|_| progress.replicas > 0 && (!takes_all || strategy.style != Style::Partition))
}

struct Scene<'s> {
    strategy: &'s Strategy,
    running: &'s Running,
    stored: Option<&'s ReleaseLimit>,
    network: &'s Network<'s>,
    endpoints: &'s Endpoints<'s>,
}

impl Scene<'_> {
    fn steer(&self) -> Steering {
        let Self { running, network, endpoints, .. } = *self;
        match self.aim() {
            // Without its pin, the stable Service would give an abandoned version more than it was ever allowed.
            Aim::Follow if self.has_spare_pods() => {
                steer(Aim::Only(&running.stable), network, endpoints).without_new_pods()
            }
            aim @ Aim::Only(revision) if revision != running.stable => {
                Steering { is_routed: true, ..steer(aim, network, endpoints) }
            }
            aim @ Aim::Split { split, .. } if self.is_stepping_back() && !network.has_taken(split) => {
                Steering { leave: Leave::None, ..steer(aim, network, endpoints) }
            }
            aim => steer(aim, network, endpoints),
        }
    }

    /// A stable revision none of whose pods is ready may be the broken one, and is given no more.
    fn restores(&self, steering: &Steering) -> bool {
        let Running { stable, limit, .. } = self.running;
        let is_sound = self.endpoints.revisions.get(&**stable).is_none_or(|pool| pool.ready > 0);
        steering.lacks_stable
            && steering.leave == Leave::ToClear
            && self.strategy.style == Style::Partition
            && limit.paused_at.is_none()
            && (is_sound || self.stored.is_some_and(|stored| stored.restores))
    }

    /// Whether the step's pods would leave the stable revision none that is ready.
    fn takes_last_stable(&self, steering: &Steering) -> bool {
        let Running { limit, progress, course, .. } = self.running;
        let is_beyond = |most: u32| most.max(progress.updated) < limit.wanted(progress.replicas);
        let is_moving = *course == Course::Steps && steering.leave == Leave::ToMove;
        is_moving && steering.is_routed && self.endpoints.before_last_stable.is_some_and(is_beyond)
    }

    fn aim(&self) -> Aim<'_> {
        let Self { strategy, running, .. } = *self;
        let is_blue_green = strategy.style == Style::BlueGreen && running.course == Course::Steps;
        match running.position.state {
            _ if running.course == Course::Back || running.is_rollback() => Aim::Only(&running.stable),
            State::Completed if !is_blue_green => Aim::Follow,
            State::Completed if running.limit.keeps_old => self.aim_of_step(strategy.steps.last()),
            State::Completed if self.network.follows_pods() => Aim::Follow,
            State::Completed => Aim::Only(self.endpoints.new),
            _ => self.aim_of_step(running.position.index),
        }
    }

    fn aim_of_step(&self, index: usize) -> Aim<'_> {
        let Some(full) = split_of(self.strategy, index, &self.running.progress) else { return Aim::Follow };
        // Once that is stored, the workload's controller leaves the new pods alone until the routes have left them.
        // The limit of an abort allows no pod.
        let is_its = |it: &ReleaseLimit| it.revision == self.running.limit.revision && !it.size.is_zero();
        let may_open = self.stored.is_some_and(|it| it.is_routed && is_its(it));
        Aim::Split { stable: &self.running.stable, split: self.split_so_far(full), may_open }
    }

    /// While a step gets its pods, the split of the one before stays. Where old pods go meanwhile, the weight grows
    /// with the new ones.
    fn split_so_far(&self, full: Split) -> Option<Split> {
        let (earned, progress) = (self.earned(full), &self.running.progress);
        let own = earned.and_then(|split| self.within_pause(split));
        let is_reached = match self.running.position.state {
            State::Pausing => true,
            State::Upgrading => self.has_pods_for(full) && own == earned,
            State::Approved | State::Completed => own == earned,
        };
        if is_reached {
            return earned;
        }
        let earlier = full.step.checked_sub(1).and_then(|index| self.earned(split_of(self.strategy, index, progress)?));
        let most = if full.has_matches { u32::MAX } else { full.weight };
        let earlier = earlier.and_then(|split| Split { weight: split.weight.min(most), ..split }.if_any());
        let growing = own.filter(|_| self.strategy.style == Style::Partition && !full.has_matches);
        growing.into_iter().chain(earlier).max_by_key(|split| split.weight)
    }

    /// A paused release gives the new version no more than it has.
    fn within_pause(&self, split: Split) -> Option<Split> {
        if self.running.limit.paused_at.is_none() || (self.network.carries)(split) {
            return Some(split);
        }
        Split { weight: split.weight.min(self.network.open?), ..split }.if_any().filter(|_| !split.has_matches)
    }

    /// As much of a step's split as its available pods are enough for.
    fn earned(&self, split: Split) -> Option<Split> {
        let (available, wanted) = self.pods_for(split);
        let share = u64::from(split.weight) * u64::from(available.min(wanted)) / u64::from(wanted.max(1));
        let weight = if self.has_pods_for(split) { split.weight } else { u32::try_from(share).unwrap_or(0) };
        Split { weight, ..split }.if_any().filter(|_| available > 0)
    }

    fn has_pods_for(&self, split: Split) -> bool {
        let ((available, wanted), updated) = (self.pods_for(split), self.running.progress.updated);
        let tolerated = self.strategy.steps.failure_threshold.of(updated, Round::Up);
        updated >= wanted && available.saturating_add(tolerated) >= wanted
    }

    /// The pods that are available, and those that its step asks for.
    fn pods_for(&self, split: Split) -> (u32, u32) {
        let (progress, step) = (&self.running.progress, self.strategy.steps.steps.get(split.step));
        (progress.updated_available.min(self.endpoints.new_ready), step.map_or(0, |step| progress.wanted(step.size)))
    }

    fn is_stepping_back(&self) -> bool {
        let Running { limit, progress, .. } = self.running;
        limit.steps_back && progress.updated > progress.wanted(limit.size)
    }

    /// Whether an abandoned version has pods beside a full stable one, and a pin keeps traffic off them.
    fn has_spare_pods(&self) -> bool {
        let Self { running, network, endpoints, .. } = *self;
        self.strategy.style != Style::Partition
            && network.pin == Some(&running.stable)
            && endpoints.besides(&[&running.stable, endpoints.new]).live > 0
            && endpoints.besides(&[endpoints.new]).live > endpoints.replicas
    }
}
