//! A SidecarSet's newest revision on trial. It answers for its own containers alone.

use std::collections::BTreeMap;

use podplan_planner::{
    as_count,
    rollout::{Hold, Pace, RollingUpdate},
    steps::Progress,
    trial::Stage,
};

use super::member::Member;
use crate::{
    Result,
    input::{Pod, parse_time},
    kinds::sidecar_set::{
        marks::{self, UpdateState},
        revisions::Revisions,
        spec::Set,
    },
    plan::{Draft, Planning},
    workload::{
        keys::short_hash,
        trial::{self, Candidate, record, troubles::Suspects},
    },
};

pub struct Upgrade<'u, 'a> {
    pub set: &'u Set<'a>,
    pub revisions: &'u Revisions<'a>,
    /// The name of the spec's revision.
    pub declared: &'u str,
    pub members: &'u [Member<'u>],
}

impl Upgrade<'_, '_> {
    /// Whether a pod has the spec's sidecars.
    pub fn is_updated(&self, member: &Member<'_>) -> bool {
        if self.set.is_aborted {
            self.revision_of(member) == Some(short_hash(self.declared))
        } else {
            member.is_updated
        }
    }

    fn revision_of(&self, member: &Member<'_>) -> Option<&str> {
        Some(short_hash(self.revisions.name(member.revision?)))
    }

    /// An abort takes pods back, and moves none forward that a partition or a selector had kept.
    pub fn keep_older_pods(&self, rollout: &mut RollingUpdate<'_>) {
        let stable = self.set.last_good.filter(|_| self.set.is_aborted);
        let Some(stable) = stable.and_then(|name| self.revisions.history.0.iter().position(|it| it.name() == name))
        else {
            return;
        };
        let older = self
            .members
            .iter()
            .zip(&mut rollout.pods)
            .filter(|(it, _)| it.revision < Some(stable) && !self.is_updated(it));
        older.for_each(|(_, pod)| pod.hold = Hold::LeftAlone);
    }

    /// Pauses the rollout where the gates say so.
    pub fn try_out(&self, rollout: &mut RollingUpdate<'_>, draft: &mut Draft, plan: &mut Planning<'_>) -> Result<()> {
        let (revision, stored) = (short_hash(self.declared), record::read(self.set.object));
        let stable = match &stored {
            Some(trial) if trial.revision == revision || !trial.is_passed() => trial.stable.as_str(),
            _ => self.most_common_other().unwrap_or(revision),
        };
        let pods_of = |hash: &str| {
            let has_it = |it: &&Member<'_>| {
                if hash == revision { self.is_updated(it) } else { self.revision_of(it) == Some(hash) }
            };
            self.members.iter().filter(has_it).map(|member| member.pod).collect()
        };
        let count = |counts: fn(&Member<'_>) -> bool| {
            as_count(self.members.iter().filter(|it| self.is_updated(it) && counts(it)).count())
        };
        let (replicas, updated, updated_available) =
            (as_count(self.members.len()), count(|_| true), count(|it| it.is_ready()));
        let progress = Progress { replicas, updated, updated_available, ..Progress::default() };
        let suspects = |pod: &Pod<'_>| self.suspects(pod);
        let candidate =
            Candidate { workload: self.set.object, revision, stable, progress, pods_of: &pods_of, suspects: &suspects };
        if !trial::is_recorded(self.set.object) || plan.is_salvaging() {
            plan.outline = Some(candidate.outline(stored.clone()));
        } else if candidate.try_out(self.stage(rollout, progress), draft, plan)? && !self.set.is_aborted {
            plan.halt(&mut rollout.pace);
        }
        Ok(())
    }

    /// The revision with the most pods besides the spec's. A few old pods that no upgrade can reach make no release.
    fn most_common_other(&self) -> Option<&str> {
        let others = || self.members.iter().filter(|member| !member.is_updated);
        let mut pods = BTreeMap::<usize, usize>::new();
        others().filter_map(|member| member.revision).for_each(|position| *pods.entry(position).or_default() += 1);
        let (position, _) = pods.into_iter().max_by_key(|&(position, pods)| (pods, position))?;
        let is_under_way =
            others().any(|member| member.obstacle.is_none()) || 2 * others().count() >= self.members.len();
        is_under_way.then(|| short_hash(self.revisions.name(position)))
    }

    fn stage(&self, rollout: &RollingUpdate<'_>, progress: Progress) -> Stage {
        let left = || self.members.iter().zip(&rollout.pods).filter(|(member, _)| !member.is_updated);
        let can_move = left().any(|(member, _)| member.obstacle.is_none());
        let is_moving = rollout.pace == Pace::Rolling
            && left().count() > rollout.limits.partition as usize
            && left().any(|(member, pod)| member.obstacle.is_none() && pod.hold != Hold::LeftAlone);
        let is_down =
            |member: &Member<'_>| member.is_updated && (member.is_in_flight() || member.has_sidecar_down(self.set));
        let is_settled = !is_moving && progress.updated_available > 0 && !self.members.iter().any(is_down);
        Stage {
            step: usize::from(rollout.limits.partition == 0),
            is_settled,
            is_paused: rollout.pace == Pace::Paused || (!is_moving && progress.updated == 0),
            is_last: is_settled && !can_move && progress.updated as usize > left().count(),
        }
    }

    fn suspects(&self, pod: &Pod<'_>) -> Suspects {
        let state: UpdateState = marks::entry(pod, marks::UPDATE_STATE, self.set.name()).unwrap_or_default();
        let patched_at = state.update_timestamp.as_deref().and_then(parse_time);
        let names =
            || self.set.content.sidecars.iter().flat_map(|sidecar| sidecar.container_names()).cloned().collect();
        state
            .last_container_statuses
            .map_or_else(|| Suspects::Created(Some(names())), |replaced| Suspects::Patched(replaced, patched_at))
    }
}
