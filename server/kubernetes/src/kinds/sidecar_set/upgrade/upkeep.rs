//! What an upgrade plan does besides upgrading: the set's status, its history, and warnings.

use std::collections::{BTreeMap, BTreeSet};

use podplan_planner::{Code, as_count, count_of};

use super::{member::Member, trial::Upgrade};
use crate::{
    Result,
    kinds::sidecar_set::{
        revisions::{self, Current, Resolved, Revisions},
        spec::Set,
    },
    plan::{Draft, Planning, set_at},
    workload::{
        conditions::{observe, set_count},
        keys::short_hash,
    },
};

pub fn write_status(upgrade: &Upgrade<'_, '_>, current: &Current, draft: &mut Draft, plan: &mut Planning<'_>) {
    let count = |counts: &dyn Fn(&Member<'_>) -> bool| as_count(upgrade.members.iter().filter(|it| counts(it)).count());
    let (matched, updated, ready) =
        (count(&|_| true), count(&|pod| upgrade.is_updated(pod)), count(&|pod| pod.is_ready()));
    let mut status = draft.body["status"].clone();
    set_count(&mut status, "matchedPods", matched, true);
    set_count(&mut status, "updatedPods", updated, true);
    set_count(&mut status, "readyPods", ready, true);
    set_count(&mut status, "updatedReadyPods", count(&|pod| upgrade.is_updated(pod) && pod.is_ready()), false);
    set_count(&mut status, "collisionCount", current.collision_count, true);
    set_at(&mut status, &["latestRevision"], current.name.as_str());
    if !plan.is_salvaging() {
        observe(&mut status, upgrade.set.object.meta.generation, plan);
    }
    plan.write_counts(draft, status, format!("{} matched, {updated} updated, {ready} ready", count_of(matched, "pod")));
}

/// The limit counts every revision, but those that are current, stable, pinned or running always stay.
pub fn prune<'r>(
    set: &Set<'_>,
    revisions: &'r Revisions<'_>,
    current: &'r Current,
    mut in_use: BTreeSet<&'r str>,
    plan: &mut Planning<'_>,
) {
    let pinned = set.pin().and_then(|pin| match revisions.resolve(pin.target, set) {
        Resolved::Recorded(position) => Some(position),
        Resolved::Spec => None,
        Resolved::Missing => {
            let problem = revisions::missing(pin.target, set);
            plan.warn(Code::RevisionMissing, format!("{problem}; pods that should get it are refused"));
            None
        }
    });
    in_use.extend(pinned.map(|position| revisions.name(position)));
    in_use.insert(&current.name);
    let stable = plan.outline.as_ref().map(|outline| outline.stable.as_str());
    in_use.extend(revisions.history.0.iter().map(|it| it.name()).find(|name| Some(short_hash(name)) == stable));
    let spare = set.history_limit.saturating_sub(in_use.len().try_into().unwrap_or(u32::MAX));
    revisions.history.prune(spare, |revision| in_use.contains(revision.name()), plan);
}

/// Says where pods count as updated although they lack a change, because no running pod can be given it.
pub fn warn_of_new_pods_only(
    set: &Set<'_>,
    revisions: &Revisions<'_>,
    members: &[Member<'_>],
    plan: &mut Planning<'_>,
) {
    let mut pods_by_revision: BTreeMap<usize, usize> = BTreeMap::new();
    for position in members.iter().filter(|member| member.obstacle.is_none()).filter_map(|member| member.revision) {
        *pods_by_revision.entry(position).or_default() += 1;
    }
    let mut lacking = BTreeMap::<&str, usize>::new();
    for (position, pods) in pods_by_revision {
        let Ok(content) = revisions.content(position) else { continue };
        for key in set.content.changes_for_new_pods(content) {
            *lacking.entry(key).or_default() += pods;
        }
    }
    for (key, pods) in lacking {
        let (name, pods) = (set.object.name(), count_of(pods, "pod"));
        plan.warn(Code::NewPodsOnly, format!("{name}: the change of spec.{key} reaches {pods} only by recreation"));
    }
}

pub fn warn_of_missing_input(set: &Set<'_>, revisions: &Revisions<'_>, plan: &mut Planning<'_>) -> Result<()> {
    let (name, status) = (set.object.name(), set.object.root()?.get("status"));
    let (matched, latest) = (status.get("matchedPods").count()?.unwrap_or(0), status.get("latestRevision").text()?);
    if matched > 0 && plan.objects.pods().is_empty() {
        let pods = count_of(matched, "pod");
        plan.warn(Code::InputIncomplete, format!("{name}: its status counts {pods}, and none was given"));
    }
    if !latest.is_empty() && revisions.history.0.is_empty() {
        let namespace = &plan.options.kruise_namespace;
        let message = format!("{name}: its status names the revision {latest}, and none was given from {namespace}");
        plan.warn(Code::InputIncomplete, message);
    }
    Ok(())
}
