//! Why a decision leaves work undone.

use std::collections::BTreeMap;

use super::{Counts, Decision, Health, Hold, Method, Pace, Pod, RollingUpdate};
use crate::{Blocker, Code, Time, Verdict, Wait, count_of};

/// What only the caller knows about a pod, by its position in the rollout's pods.
pub trait Diagnose {
    /// The pod's cause for a wait with this code.
    fn describe(&self, pod: usize, wait: Code) -> Blocker;

    /// Whether this unavailable pod is unlikely to recover by itself.
    fn is_stuck(&self, pod: usize) -> bool;

    /// When time alone makes this pod stuck, if it is not so yet.
    fn turns_stuck(&self, pod: usize) -> Option<Time>;
}

impl Decision {
    /// The waits, the main obstacle first. A pod with [`Hold::ForNow`] is for the caller to explain.
    pub fn waits(&self, rollout: &RollingUpdate<'_>, diagnose: &impl Diagnose) -> Vec<Wait> {
        let explainer = Explainer { decision: self, rollout, diagnose };
        let mut waits = Vec::new();
        waits.extend(explainer.availability());
        waits.extend(explainer.slots());
        waits.extend(explainer.other_limits());
        waits.extend(explainer.untouchable());
        waits.extend(explainer.on_purpose());
        if waits.is_empty() {
            waits.extend(explainer.stable_floor());
        }
        waits
    }
}

struct Explainer<'e, D> {
    decision: &'e Decision,
    rollout: &'e RollingUpdate<'e>,
    diagnose: &'e D,
}

impl<D: Diagnose> Explainer<'_, D> {
    /// Pods that a step takes are left out: nothing waits for them.
    fn pods_where(&self, wanted: impl Fn(&Pod<'_>) -> bool) -> Vec<usize> {
        self.rollout.untouched_where(&self.decision.untouched, wanted)
    }

    fn count(&self, indexes: &[usize]) -> usize {
        indexes.iter().fold(0, |count, &index| count.saturating_add(self.decision.untouched[index] as usize))
    }

    /// Attaches the pods, those that are stuck first, then by name.
    fn about(&self, wait: Wait, mut indexes: Vec<usize>) -> Wait {
        let (pods, code) = (&self.rollout.pods, wait.code);
        let count = self.count(&indexes);
        indexes.sort_by_cached_key(|&index| (!self.diagnose.is_stuck(index), pods[index].name));
        wait.about(count, indexes.into_iter().map(|index| self.diagnose.describe(index, code)))
    }

    fn availability(&self) -> Option<Wait> {
        let Counts { available, ready, floor, replicas, .. } = self.decision.counts;
        let unavailable = self.pods_where(|pod| pod.is_live() && !pod.excused && pod.serving() != Health::Available);

        let wait = if self.decision.obstacles.floor {
            let also_ready = if ready > available { format!(" ({ready} ready)") } else { String::new() };
            let spent = if self.decision.is_empty() { "" } else { " beyond this plan" };
            let limit = self.rollout.limits.max_unavailable;
            let message = format!(
                "no more pods can be taken{spent}: {available} available{also_ready}, floor {floor} \
                 (replicas {replicas}, maxUnavailable {limit})"
            );
            Wait::new(Code::BudgetSpent, self.outlook(&unavailable), message)
        } else if unavailable.is_empty() {
            return None;
        } else {
            let count = self.count(&unavailable);
            Wait::new(
                Code::PodsUnavailable,
                self.outlook(&unavailable),
                format!("{} not available", count_of(count, "pod")),
            )
        };
        let available_at = unavailable.iter().filter_map(|&index| self.rollout.pods[index].available_at());
        // The verdict turns once the last of them is stuck.
        let given_up = unavailable.iter().filter_map(|&index| self.diagnose.turns_stuck(index)).max();
        let until = available_at.chain(given_up).min();
        Some(self.about(wait.until(until), unavailable))
    }

    /// Stuck unless something is under way that frees the budget by itself.
    fn outlook(&self, unavailable: &[usize]) -> Verdict {
        let makes_room = (self.rollout.counts_terminating && self.decision.counts.terminating > 0)
            || !self.decision.obstacles.lingering.is_empty();
        let recovers = unavailable.iter().any(|&index| !self.diagnose.is_stuck(index));
        if recovers || makes_room || !self.decision.is_empty() { Verdict::Progressing } else { Verdict::Stuck }
    }

    fn slots(&self) -> Vec<Wait> {
        let (obstacles, pods) = (&self.decision.obstacles, &self.rollout.pods);
        let kept = if self.rollout.slots.is_some() { self.left_in_excess() } else { Vec::new() };
        let (lingering, mut waits) = (&obstacles.lingering, Vec::new());
        if !lingering.is_empty() {
            let message = format!("{} must be gone first", count_of(lingering.len(), "terminating pod"));
            let is_stuck = lingering.iter().all(|&index| self.diagnose.is_stuck(index));
            let wait =
                Wait::new(Code::PodsTerminating, if is_stuck { Verdict::Stuck } else { Verdict::Progressing }, message);
            let given_up = lingering.iter().filter_map(|&index| self.diagnose.turns_stuck(index)).max();
            waits.push(self.about(wait.until(given_up), lingering.clone()));
        }
        if obstacles.slot_order {
            // Whether the pod that it waits for will ever come is for the other waits to say.
            let is_moving = !lingering.is_empty() || pods.iter().any(|pod| pod.hold == Hold::ForNow);
            let verdict = if is_moving { Verdict::Progressing } else { Verdict::Held };
            waits.push(Wait::new(Code::SlotOrder, verdict, "the next slot waits until an earlier one is done"));
        }
        if !kept.is_empty() {
            let message =
                format!("{} left alone in a slot that is not wanted, or has another", count_of(kept.len(), "pod"));
            waits.push(self.about(Wait::new(Code::LeftAlone, Verdict::Held, message), kept));
        }
        waits
    }

    fn left_in_excess(&self) -> Vec<usize> {
        let mut occupants = BTreeMap::<u32, u32>::new();
        for index in self.pods_where(|pod| pod.is_staying()) {
            *occupants.entry(self.rollout.pods[index].slot).or_default() += 1;
        }
        let is_excess = |slot: u32| slot >= self.decision.counts.replicas || occupants.get(&slot) > Some(&1);
        self.pods_where(|pod| pod.is_staying() && pod.hold == Hold::LeftAlone && is_excess(pod.slot))
    }

    fn other_limits(&self) -> Vec<Wait> {
        let obstacles = &self.decision.obstacles;
        let mut waits = Vec::new();
        let mut add = |code: Code, message: String| waits.push(Wait::new(code, Verdict::Progressing, message));
        if let Some(budget) = obstacles.disruption_budget.and_then(|budget| self.rollout.budgets.get(budget)) {
            add(
                Code::DisruptionBudget,
                format!("{} allows {}", budget.name, count_of(budget.disruptions_allowed, "disruption")),
            );
        }
        if let (Some(domain), Some(topology)) = (&obstacles.domain, &self.rollout.one_domain_at_a_time) {
            add(
                Code::DomainInProgress,
                format!("one {} is updated at a time, and {domain:?} is not finished", topology.key),
            );
        }
        if obstacles.layout {
            add(Code::Layout, "only pods of overfull subsets may go now, and the limits keep those".to_owned());
        }
        if obstacles.step_limit {
            add(Code::OperationLimit, "the limits allow more than one plan may hold".to_owned());
        }
        waits.extend(self.surge_full());
        if let Some(limit) = self.rollout.max_starting.filter(|_| obstacles.throttle) {
            let verdict = if limit == 0 { Verdict::Stuck } else { Verdict::Progressing };
            let message = format!("no pod is created while {} unavailable", count_of(limit, "pod"));
            waits.push(Wait::new(Code::CreationThrottled, verdict, message));
        }
        waits
    }

    fn surge_full(&self) -> Option<Wait> {
        let Decision { obstacles, counts, .. } = self.decision;
        // Where the floor blocks too, it is the cause, and a full surge its consequence.
        if !obstacles.ceiling || obstacles.floor {
            return None;
        }
        let terminating = if self.rollout.counts_terminating { counts.terminating } else { 0 };
        let message = format!(
            "no room for more pods: {} live and {terminating} terminating pods count, ceiling {}",
            counts.live, counts.ceiling
        );
        // If no room is being made, the other waits say whether it ever will be.
        let verdict = if terminating > 0 || !self.decision.is_empty() { Verdict::Progressing } else { Verdict::Held };
        Some(Wait::new(Code::SurgeFull, verdict, message))
    }

    fn untouchable(&self) -> Vec<Wait> {
        let left = &self.decision.left;
        if self.rollout.pace != Pace::Rolling || left.excess() == 0 {
            return Vec::new();
        }
        let is_due = |pod: &Pod<'_>| pod.is_staying() && left.own(pod).excess > 0;
        let impossible =
            self.pods_where(|pod| is_due(pod) && pod.hold == Hold::None && pod.method == Method::Impossible);
        let left_alone = self.pods_where(|pod| is_due(pod) && pod.hold == Hold::LeftAlone);
        let others = left.old.leaving() + left.new.leaving();
        if others >= left.old.excess + left.new.excess {
            return Vec::new();
        }
        // While other pods still move, these are a note and not yet the obstacle.
        let verdict = if others == 0 { Verdict::Stuck } else { Verdict::Held };
        [
            (impossible, Code::NotUpdatable, verdict, "cannot be updated in place"),
            (left_alone, Code::LeftAlone, Verdict::Held, "left alone"),
        ]
        .into_iter()
        .filter(|(pods, ..)| !pods.is_empty())
        .map(|(pods, code, verdict, what)| {
            self.about(
                Wait::new(code, verdict, format!("{} {what}", count_of(self.count(&pods), "outdated pod"))),
                pods,
            )
        })
        .collect()
    }

    fn stable_floor(&self) -> Option<Wait> {
        let old = self.decision.left.old;
        let kept = (old.have - old.excess).min(self.rollout.stable_floor().into());
        let message = format!("{} kept on the stable revision until the new one is available", count_of(kept, "pod"));
        (kept > 0).then(|| Wait::new(Code::StableGrows, Verdict::Held, message))
    }

    fn on_purpose(&self) -> Option<Wait> {
        let left = &self.decision.left;
        let outdated = count_of(left.excess(), "pod");
        let (code, message) = match self.rollout.pace {
            Pace::Paused if left.excess() > 0 => (Code::Paused, format!("paused with {outdated} left to update")),
            Pace::Manual if left.excess() > 0 => {
                (Code::ManualUpdate, format!("{outdated} left to update; the strategy leaves that to you"))
            }
            _ => {
                let kept = left.old.have.min(self.decision.counts.partition.into());
                if kept == 0 {
                    return None;
                }
                (Code::Partition, format!("the partition keeps {} on an old revision", count_of(kept, "pod")))
            }
        };
        Some(Wait::new(code, Verdict::Held, message))
    }
}
