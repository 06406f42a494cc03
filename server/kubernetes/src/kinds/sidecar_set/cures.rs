//! The edits that end a SidecarSet's waits.

use podplan_planner::{Blocker, Code, Wait};
use serde_json::Value;

use super::revisions::Revisions;
use crate::{
    input::{Object, Pod},
    plan::{Cure, Planning},
    workload::cures::{self, AUTOMATE, LOWER_PARTITION, RESUME},
};

/// Kinds of owner that replace a pod that is deleted.
const REPLACING: [&str; 4] = ["ReplicaSet", "CloneSet", "StatefulSet", "DaemonSet"];
/// Each try reads the pods of a namespace.
const PODS_TRIED: usize = 5;

pub fn cure(wait: &Wait, set: &Object<'_>, plan: &Planning<'_>) -> Option<Cure> {
    let strategy =
        |purpose, field: &str, value: Value| Cure::set(purpose, set, &format!("spec.updateStrategy.{field}"), value);
    match wait.code {
        Code::Paused => strategy(RESUME, "paused", false.into()),
        Code::Partition => strategy(LOWER_PARTITION, "partition", 0.into()),
        Code::ManualUpdate => strategy(AUTOMATE, "type", "RollingUpdate".into()),
        Code::LeftAlone => strategy("Upgrade the pods outside the selector", "selector", Value::Null),
        Code::NotUpdatable => {
            let pod = wait.pods.iter().take(PODS_TRIED).find_map(|pod| safe_to_delete(pod, plan))?;
            Some(Cure::delete("Have one pod recreated, and ask again when it is back", pod))
        }
        _ if cures::is_for_broken_pods(
            wait,
            plan.outline.as_ref().filter(|it| it.progress.updated_available == 0)?,
        ) =>
        {
            undo(set, plan)
        }
        _ => None,
    }
}

/// Deleting bypasses every budget, so the pod must come back, and have siblings that are all ready meanwhile.
fn safe_to_delete<'a>(named: &Blocker, plan: &Planning<'a>) -> Option<&'a Pod<'a>> {
    let pod = plan.objects.pod(&named.namespace, &named.name)?;
    let owner = pod.meta.controller().filter(|owner| REPLACING.contains(&owner.kind.as_str()))?;
    let is_sibling = |other: &&Pod<'_>| {
        other.meta.controller().is_some_and(|its| (&*its.uid, &*its.name) == (&*owner.uid, &*owner.name))
    };
    let family = || plan.objects.pods_in(&named.namespace).iter().filter(is_sibling);
    (family().count() > 1 && family().all(|pod| pod.is_active() && pod.ready_since().is_some())).then_some(pod)
}

/// Every pod has the newest revision, and none serves.
fn undo(set: &Object<'_>, plan: &Planning<'_>) -> Option<Cure> {
    let earlier = *Revisions::read(set, plan).ok()?.history.0.iter().nth_back(1)?;
    cures::undo(set, earlier.number.try_into().ok()?)
}
