//! A decision's creations, as operations.

use std::collections::BTreeSet;

use podplan_planner::{
    Code,
    rollout::{Decision, RollingUpdate},
};
use serde_json::Value;

use super::{CloneSet, claims::INSTANCE_LABEL, ids::Ids, instances::Instances, steps::Stepped};
use crate::{
    Result,
    plan::{After, Planning, Write, set_at},
    resources::POD,
    workload::{
        fleet::creation::{begin_life, charge_claims, forerunner, mount_claims},
        pod_conditions::IN_PLACE_GATE,
        revisions::Template,
    },
};

/// Plans the creations, and returns the instance ids that they use.
pub fn write<'a>(
    set: &CloneSet<'_, 'a>,
    rollout: &RollingUpdate<'_>,
    decision: &Decision,
    (stepped, instances, recorded): (&Stepped<'a>, &Instances, After),
    groundwork: &[After],
    plan: &mut Planning<'a>,
) -> Result<BTreeSet<String>> {
    let wanted: usize = decision.creations.iter().map(|creation| creation.count as usize).sum();
    let (mut ids, held_back) = Ids::new(set, stepped, instances, wanted, plan);
    let mut created: Vec<After> = Vec::new();
    for creation in decision
        .creations
        .iter()
        .flat_map(|creation| std::iter::repeat_n(creation, creation.count as usize))
        .skip(held_back)
    {
        let template = set.revisions.template(creation.revision);
        charge_claims(&set.spec.claim_templates, template, plan)?;
        let Some(id) = ids.next(set, template, plan) else { break };
        if plan.failures.are_new_pods_backed_off() || plan.is_full() {
            // Only ids that have claims need to be kept for a later plan, and those come first.
            if !set.claims.has(&id) {
                break;
            }
            continue;
        }
        let mut after = groundwork.to_vec();
        after.extend((creation.code == Code::Surge).then_some(recorded));
        match forerunner(&created) {
            // Under a WorkloadSpread, new pods must find the vacancies that the deletions leave.
            None if rollout.layout.is_some() => after.extend(&stepped.room_makers),
            earlier => after.extend(earlier),
        }
        after.extend(decision.deletions_before(created.len()).filter_map(|index| stepped.room_makers.get(index)));
        let claims = set.claims.create(set, &id, &after, plan);
        let write = Write::from(decision.reason_for_creation(creation)).after(after).after(claims);
        let body = set.new_pod(&id, template, plan);
        created.push(plan.create(&POD, body, write));
    }
    Ok(ids.used)
}

impl CloneSet<'_, '_> {
    pub(super) fn pod_name(&self, id: &str) -> String {
        format!("{}-{id}", self.object.meta.name)
    }

    fn new_pod(&self, id: &str, template: &Template, plan: &Planning<'_>) -> Value {
        let name = self.pod_name(id);
        let mut pod = self.fleet.new_pod(&name, template, &[IN_PLACE_GATE], plan);
        set_at(&mut pod, &["metadata", "labels", INSTANCE_LABEL], id);
        begin_life(&self.spec.hooks, &mut pod, plan);
        mount_claims(&mut pod, &name, &self.spec.claim_templates);
        pod
    }
}
