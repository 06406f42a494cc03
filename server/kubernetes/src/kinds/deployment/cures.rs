//! The edits of a Deployment that end its waits.

use podplan_planner::{Code, Wait};

use crate::{
    input::Object,
    plan::{Cure, Planning},
    resources::REPLICA_SET,
    workload::cures,
};

const REVISION: &str = "deployment.kubernetes.io/revision";

pub fn cure(wait: &Wait, deployment: &Object<'_>, plan: &Planning<'_>) -> Option<Cure> {
    match wait.code {
        Code::Paused if !cures::is_held(deployment) => Cure::set(cures::RESUME, deployment, "spec.paused", false),
        _ if cures::is_for_broken_pods(wait, plan.outline.as_ref().filter(|it| !it.is_aborted())?) => {
            cures::undo(deployment, serving_old_set(deployment, plan)?.0)
        }
        _ => None,
    }
}

/// Of the ReplicaSets before the newest, the one with the most available pods, and its revision.
fn serving_old_set<'a>(deployment: &Object<'_>, plan: &Planning<'a>) -> Option<(u64, &'a Object<'a>)> {
    let sets = || {
        let all = plan.objects.in_namespace(&REPLICA_SET, &deployment.meta.namespace);
        let owned = all.filter(|set| set.meta.is_controlled_by(deployment));
        owned.filter_map(|set| Some((set.meta.annotations.get(REVISION)?.parse::<u64>().ok()?, set)))
    };
    let available =
        |set: &Object<'_>| set.value().ok()?["status"]["availableReplicas"].as_u64().filter(|&pods| pods > 0);
    let newest = sets().map(|(number, _)| number).max()?;
    sets().filter(|&(number, set)| number < newest && available(set).is_some()).max_by_key(|(_, set)| available(set))
}
