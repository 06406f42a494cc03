//! What a release's routes, and the blue-green style, ask of a fleet's pods.

use podplan_planner::{
    as_count,
    release::{ReleaseLimit, Style},
    rollout::{Health, Hold, Pace, Pod, Revision, RollingUpdate, Slots},
};

use super::{Fleet, Identity};
use crate::{
    input::Object,
    plan::Planning,
    workload::release::{limit, rollout_of},
};

/// It holds for a Rollout that is disabled or being deleted too, until that has put its routes back.
pub(super) fn limit_of(set: &Object<'_>, plan: &Planning<'_>) -> Option<ReleaseLimit> {
    limit::of(set).filter(|limit| !limit.stable.is_empty() && rollout_of(plan.objects, set).is_some())
}

fn staying(rollout: &RollingUpdate<'_>, is_counted: fn(Revision) -> bool) -> u32 {
    as_count(rollout.pods.iter().filter(|pod| pod.is_staying() && is_counted(pod.revision)).count())
}

/// The Rollout holds a step that would take it, but a scale-in can bring its turn before the Rollout has seen that.
fn spare_last_stable_pod(rollout: &mut RollingUpdate<'_>) {
    let due = rollout.limits.partition..rollout.limits.replicas;
    let serves =
        |pod: &&mut Pod<'_>| pod.revision == Revision::Stable && pod.is_staying() && pod.health != Health::Down;
    if let Some(last) =
        rollout.pods.iter_mut().filter(serves).min_by_key(|pod| pod.slot).filter(|pod| due.contains(&pod.slot))
    {
        last.hold = Hold::ForNow;
    }
}

impl Fleet<'_, '_> {
    /// Whether its release tells the stable revision from other old ones.
    pub fn is_routed(&self) -> bool {
        self.limit.is_some()
    }

    /// Whether its release may keep pods beyond the replicas.
    pub fn may_have_surplus(&self) -> bool {
        self.limit.as_ref().is_some_and(|limit| limit.style == Style::BlueGreen)
    }

    pub(super) fn heed_routes(&self, rollout: &mut RollingUpdate<'_>, plan: &mut Planning<'_>) {
        let Some(limit) = &self.limit else { return };
        // The Rollout has yet to see an abort or a template, and traffic may still go to the pods that these take away.
        let is_news = self.is_aborted() || limit.revision != self.revisions.update.hash();
        let is_still = (is_news && (limit.is_routed || limit.keeps_old)) || (limit.is_still && !self.is_aborted());
        if is_still {
            plan.halt(&mut rollout.pace);
        }
        let is_blue_green = limit.has_surplus() || (is_still && limit.style == Style::BlueGreen);
        if is_blue_green && self.rules.identity == Identity::Instance {
            // A pause would fill the surplus with stable pods.
            self.add_surplus(limit, is_still || rollout.pace == Pace::Paused, rollout);
        }
        let (updated, old) =
            (staying(rollout, |it| it == Revision::Update), staying(rollout, |it| it != Revision::Update));
        if !is_news
            && old > 0
            && self.rules.identity == Identity::Instance
            && limit.keeps_one_more(rollout.limits.replicas, updated)
        {
            (rollout.limits.replicas, rollout.limits.partition) = (rollout.limits.replicas.saturating_add(1), 1);
        }
        if limit.is_routed || limit.keeps_old {
            self.spare_stable_pods(rollout);
        }
        if limit.is_routed
            && !is_news
            && self.rules.identity == Identity::Ordinal
            && rollout.slots != Some(Slots::Unordered)
        {
            spare_last_stable_pod(rollout);
        }
    }

    /// New pods come on top of the replicas. While the release is still, those that there are stay.
    fn add_surplus(&self, limit: &ReleaseLimit, is_still: bool, rollout: &mut RollingUpdate<'_>) {
        let count = |is_counted: fn(Revision) -> bool| staying(rollout, is_counted);
        let (replicas, updated) = (rollout.limits.replicas, count(|it| it == Revision::Update));
        let (surplus, updated) = match is_still {
            false => (limit.wanted(replicas), limit.wanted(replicas)),
            true if limit.keeps_old && self.revisions.stable.is_some() => (count(|it| it != Revision::Stable), updated),
            true if limit.keeps_old => (count(|it| it != Revision::Update), replicas),
            true => (count(|_| true).saturating_sub(replicas), updated),
        };
        rollout.limits.replicas = replicas.saturating_add(surplus.min(limit.most_replicas.max(replicas)));
        rollout.limits.partition = rollout.limits.replicas.saturating_sub(updated);
        rollout.stable.iter_mut().for_each(|stable| stable.rolls_back = !is_still);
    }

    /// The stable Service is pinned to the stable pods, so those of an abandoned revision go first. Ordinals have an
    /// order of their own, in which that is so anyway.
    fn spare_stable_pods(&self, rollout: &mut RollingUpdate<'_>) {
        if (self.rules.identity != Identity::Ordinal || rollout.slots == Some(Slots::Unordered))
            && rollout.pods.iter().any(|pod| pod.revision == Revision::Other && pod.is_staying())
        {
            let stable = rollout.pods.iter_mut().filter(|pod| pod.revision == Revision::Stable && pod.is_staying());
            stable.for_each(|pod| pod.hold = Hold::ForNow);
        }
    }
}
