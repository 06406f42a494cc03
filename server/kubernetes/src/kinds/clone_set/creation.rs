//! A decision's creations, as operations.

use std::collections::BTreeSet;

use podplan_planner::{
    Code,
    rollout::{Decision, RollingUpdate},
};
use serde_json::{Value, json};

use super::{
    CloneSet,
    claims::{INSTANCE_LABEL, claim_name},
    ids::Ids,
    instances::Instances,
    revisions::Template,
    steps::{Stepped, revision_labels},
};
use crate::{
    Result,
    plan::{After, Planning, Write, set_at},
    resources::POD,
    workload::{
        hooks::{State, TIMESTAMP},
        in_place::change::items,
        keys::LIFECYCLE_LABEL,
        pod_conditions::{HOOK_GATE, IN_PLACE_GATE},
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
        super::cost::charge_claims(set.spec, &template.value, plan)?;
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
        match created.len() {
            // Under a WorkloadSpread, new pods must find the vacancies that the deletions leave.
            0 if rollout.layout.is_some() => after.extend(&stepped.room_makers),
            0 => {}
            // Each creation lets two more go, so that a quota costs one failed call and not all of them.
            nth => after.push(created[(nth - 1) / 2]),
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
        let (meta, name) = (&self.object.meta, self.pod_name(id));
        let mut pod = json!({
            "metadata": {
                "name": name, "generateName": format!("{}-", meta.name), "namespace": &*meta.namespace,
                "ownerReferences": [self.object.controller_reference()],
            },
            "spec": template.value["spec"],
        });
        for key in ["labels", "annotations", "finalizers"] {
            if let Some(given) = template.value["metadata"].get(key) {
                set_at(&mut pod, &["metadata", key], given.clone());
            }
        }
        let own_labels = [(INSTANCE_LABEL, id), (LIFECYCLE_LABEL, State::PreparingNormal.as_str())];
        for (key, value) in revision_labels(template, plan).into_iter().chain(own_labels) {
            set_at(&mut pod, &["metadata", "labels", key], value);
        }
        set_at(&mut pod, &["metadata", "annotations", TIMESTAMP], plan.stamp());

        let mut gates = items(&template.value["spec"]["readinessGates"]).to_vec();
        let wanted = [IN_PLACE_GATE].into_iter().chain(self.spec.hooks.mark_not_ready().then_some(HOOK_GATE));
        for gate in wanted.map(|kind| json!({"conditionType": kind})) {
            if !gates.contains(&gate) {
                gates.push(gate);
            }
        }
        set_at(&mut pod, &["spec", "readinessGates"], gates);

        let claims = &self.spec.claim_templates;
        if !claims.is_empty() {
            let claimed = claims.iter().map(|(volume, _)| json!({"name": volume, "persistentVolumeClaim": {"claimName": claim_name(volume, &name)}}));
            let others = items(&template.value["spec"]["volumes"])
                .iter()
                .filter(|volume| claims.iter().all(|(claim, _)| volume["name"] != *claim));
            set_at(&mut pod, &["spec", "volumes"], claimed.chain(others.cloned()).collect::<Vec<_>>());
        }
        pod
    }
}
