//! A decision's creations, as operations.

use std::collections::BTreeSet;

use podplan_planner::{
    Code, Time, Verdict, Wait, count_of,
    names::{digest, instance_ids},
    rollout::{Decision, Rollout},
};
use serde_json::{Value, json};

use super::{
    CloneSet,
    change::items,
    claims::{INSTANCE_LABEL, claim_name},
    hooks::{State, TIMESTAMP},
    pod_conditions::{HOOK_GATE, IN_PLACE_GATE},
    revisions::Template,
    steps::{Stepped, revision_labels},
};
use crate::{
    Result,
    input::Pod,
    kinds::{CLAIM, POD},
    plan::{After, Planning, Write, set_at},
    shared::{diagnosis::blocker, keys::LIFECYCLE_LABEL},
};

/// A pod that outlives its termination grace period by this long will not go by itself.
const GONE_WITHIN_SECONDS: u32 = 300;

/// Plans the creations, and returns the instance ids that they use or wait for.
pub fn write<'a>(
    set: &CloneSet<'_, 'a>,
    rollout: &Rollout<'_>,
    decision: &Decision,
    stepped: &Stepped<'_>,
    groundwork: &[After],
    plan: &mut Planning<'a>,
) -> Result<BTreeSet<String>> {
    let wanted: usize = decision.creations.iter().map(|creation| creation.count as usize).sum();
    let (mut ids, held_back) = Ids::new(set, stepped, wanted, plan);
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

/// Hands out instance ids: first those of claims without a pod, then fresh ones.
struct Ids<'a> {
    reusable: std::vec::IntoIter<&'a str>,
    /// For one revision. They differ between revisions, so that a replacement has a name of its own.
    fresh: Option<(String, Box<dyn Iterator<Item = String>>)>,
    used: BTreeSet<String>,
}

impl<'a> Ids<'a> {
    /// Also says how many of the `wanted` pods must wait, because their claims' last pod still has their name.
    fn new(set: &CloneSet<'_, 'a>, stepped: &Stepped<'_>, wanted: usize, plan: &mut Planning<'a>) -> (Self, usize) {
        let reusable = if wanted == 0 { Vec::new() } else { set.claims.reusable(set, plan) };
        let in_the_way: Vec<(&str, &Pod<'_>)> =
            reusable.iter().filter_map(|&(id, pod)| Some((id, pod?))).take(wanted).collect();
        for (_, pod) in in_the_way.iter().filter(|(_, pod)| !pod.meta.is_terminating()) {
            plan.delete(
                &POD,
                &pod.meta,
                Write::new(Code::Replacement, "it has finished, and its claims go to a new pod"),
            );
        }
        let just_deleted = stepped.returning_ids.iter().filter(|id| set.claims.has(id)).count();
        let held_back = (in_the_way.len() + just_deleted).min(wanted);
        if held_back > 0 {
            let pods: Vec<&Pod<'_>> = in_the_way.iter().map(|&(_, pod)| pod).collect();
            plan.waits.push(wait_for_names(held_back, &pods, plan.now));
        }
        let free: Vec<&str> = reusable.iter().filter(|(_, pod)| pod.is_none()).map(|&(id, _)| id).collect();
        let used = in_the_way.iter().map(|(id, _)| (*id).to_owned()).collect();
        (Self { reusable: free.into_iter(), fresh: None, used }, held_back)
    }

    fn next(&mut self, set: &CloneSet<'_, '_>, template: &Template, plan: &Planning<'_>) -> Option<String> {
        let (meta, used) = (&set.object.meta, &self.used);
        let is_free = |id: &str| !used.contains(id) && set.is_name_free(id, plan);
        if self.fresh.as_ref().is_none_or(|(revision, _)| *revision != template.name) {
            let seed = digest(&[&meta.namespace, &template.name]);
            self.fresh = Some((template.name.clone(), Box::new(instance_ids(seed))));
        }
        let id = match self.reusable.find(|id| is_free(id)) {
            Some(id) => id.to_owned(),
            None => self.fresh.as_mut()?.1.find(|id| is_free(id) && !set.claims.has(id))?,
        };
        self.used.insert(id.clone());
        Some(id)
    }
}

/// The wait of `count` new pods for the pods whose names and claims they take.
fn wait_for_names(count: usize, pods: &[&Pod<'_>], now: Time) -> Wait {
    let overdue_at = |pod: &Pod<'_>| pod.meta.deletion_timestamp.0.map(|end| end.plus(GONE_WITHIN_SECONDS));
    let (overdue, timely): (Vec<&Pod<'_>>, Vec<&Pod<'_>>) =
        pods.iter().partition(|pod| overdue_at(pod).is_some_and(|at| at <= now));
    let verdict = if overdue.is_empty() { Verdict::Progressing } else { Verdict::Stuck };
    let stuck = overdue.iter().map(|pod| {
        let cause = match pod.meta.finalizers.first() {
            Some(finalizer) => format!("deleted, and held by finalizer {finalizer}"),
            None => format!("deleted, and node {} has not confirmed that it stopped", pod.spec.node_name),
        };
        blocker(pod, cause, pod.meta.deletion_timestamp.0)
    });
    let message =
        format!("{} will take over the name and claims of one that is not gone yet", count_of(count, "new pod"));
    let blockers = stuck.chain(timely.iter().map(|pod| blocker(pod, "shutting down", None)));
    Wait::new(Code::PodsTerminating, verdict, message)
        .about(count, blockers)
        .until(timely.iter().filter_map(|pod| overdue_at(pod)).min())
}

impl CloneSet<'_, '_> {
    pub(super) fn pod_name(&self, id: &str) -> String {
        format!("{}-{id}", self.object.meta.name)
    }

    fn is_name_free(&self, id: &str, plan: &Planning<'_>) -> bool {
        let (namespace, name) = (self.object.meta.namespace.as_str(), self.pod_name(id));
        let is_claim_taken = |&(template, _): &(&str, &Value)| {
            let claim = claim_name(template, &name);
            let is_known = plan.objects.contains(CLAIM.kind, namespace, &claim)
                || plan.failures.is_name_taken(CLAIM.kind, namespace, &claim);
            is_known && !self.claims.has(id)
        };
        !(plan.objects.contains(POD.kind, namespace, &name)
            || plan.failures.is_name_taken(POD.kind, namespace, &name)
            || self.spec.pods_to_delete.contains(name.as_str())
            || self.spec.claim_templates.iter().any(is_claim_taken))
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
