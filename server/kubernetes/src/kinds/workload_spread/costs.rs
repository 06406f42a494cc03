//! The deletion costs of a spread's pods.

use podplan_planner::{
    rollout::{self, Hold, Revision},
    spread::{Costs, Subset},
};
use serde_json::Value;

use super::roster::Roster;
use crate::{
    input::{Object, Pod},
    plan::{Draft, Planning},
    resources::{CLONE_SET, DEPLOYMENT, REPLICA_SET},
    workload::{
        keys::{self, DELETION_COST},
        layout::spec::Spread,
        template,
    },
};

/// The cost that podplan last wrote, which tells it from one that a user chose.
const WRITTEN_COST: &str = "podplan.state/deletion-cost";

/// For each member, the cost to write, if any. `pods` are the members, lowered.
pub fn changes(
    spread: &Spread<'_>,
    roster: &Roster<'_>,
    (subsets, allocation): (&[Subset], &[u32]),
    pods: &[rollout::Pod<'_>],
    plan: &Planning<'_>,
) -> Vec<Option<i32>> {
    let is_sole_guide = spread.target.is(&DEPLOYMENT) || spread.target.is(&REPLICA_SET);
    if !is_sole_guide && !spread.target.is(&CLONE_SET) {
        return vec![None; pods.len()];
    }
    let latest = roster.workload.filter(|workload| workload.is(&DEPLOYMENT)).and_then(|found| latest_set(found, plan));
    let mut pods = pods.to_vec();
    for (lowered, member) in pods.iter_mut().zip(&roster.members) {
        lowered.hold = if has_users_cost(member.pod, subsets.len()) { Hold::LeftAlone } else { Hold::None };
        if latest.is_some_and(|latest| !member.pod.meta.is_controlled_by(latest)) {
            lowered.revision = Revision::Other;
        }
    }
    let costs = Costs { subsets, allocation, is_sole_guide }.of(&pods);
    costs.into_iter().zip(&pods).map(|(cost, pod)| (cost != pod.deletion_cost).then_some(cost)).collect()
}

pub fn write(pod: &mut Draft, cost: i32) {
    for key in [DELETION_COST, WRITTEN_COST] {
        pod.set_annotation(key, &cost.to_string());
    }
}

/// A cost is the user's unless podplan wrote it, or it is one of those that OpenKruise gives with this many subsets.
fn has_users_cost(pod: &Pod<'_>, subsets: usize) -> bool {
    let (annotations, cost) = (&pod.meta.annotations, keys::deletion_cost(pod));
    let is_kruises =
        cost != 0 && cost % 100 == 0 && (cost.unsigned_abs() / 100) as usize <= subsets + usize::from(cost < 0);
    annotations.get(DELETION_COST).is_some_and(|text| annotations.get(WRITTEN_COST) != Some(text)) && !is_kruises
}

/// The ReplicaSet with the Deployment's template. A paused Deployment may have none.
fn latest_set<'a>(deployment: &Object<'_>, plan: &Planning<'a>) -> Option<&'a Object<'a>> {
    let wanted = template(deployment)?;
    let sets = plan.objects.in_namespace(&REPLICA_SET, &deployment.meta.namespace);
    let matching = sets.filter(|set| set.meta.is_controlled_by(deployment) && template(set).as_ref() == Some(&wanted));
    matching.min_by_key(|set| set.meta.creation_timestamp.0)
}

fn template(workload: &Object<'_>) -> Option<Value> {
    template::comparable(&workload.root().ok()?.get("spec.template")).ok()
}
