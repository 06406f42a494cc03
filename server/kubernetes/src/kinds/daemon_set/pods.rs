//! A DaemonSet's pods: the rollout that they make, and new ones.

use std::collections::BTreeSet;

use podplan_planner::{
    names::{digest, instance_ids},
    rollout::{Decision, Health, Revision, RollingUpdate, Standing},
};
use serde_json::json;

use super::DaemonSet;
use crate::{
    Result,
    plan::{After, Planning, set_at},
    resources::POD,
    workload::{
        casualties,
        fleet::{Vacancy, spec::Policy},
        nodes::REQUIRED_TERMS,
        placement::tolerations,
        pod_conditions::IN_PLACE_GATE,
        revisions::Template,
    },
};

/// As in a generated name, so that the whole can be a host name.
const LONGEST_PREFIX: usize = 57;

pub fn lower<'a>(set: &DaemonSet<'_, 'a>, rollout: &mut RollingUpdate<'a>, plan: &mut Planning<'a>) -> Result<()> {
    let slots: Vec<u32> = set.sites.places.iter().map_while(|place| place.slot).collect();
    set.fleet.lower_into(rollout, &slots, plan)?;
    for (pod, place) in rollout.pods.iter_mut().zip(&set.sites.places) {
        // A pod that is not scheduled yet is in the domain of its node all the same.
        pod.node = place.node.map_or("", |node| &set.sites.nodes[node].meta.name);
        if place.is_misplaced && pod.is_live() {
            pod.health = Health::Down;
            if pod.is_staying() && pod.slot < rollout.limits.replicas {
                pod.standing = Standing::Marked;
            }
        }
    }
    let stable = if set.fleet.is_aborted() { Revision::Update } else { Revision::Stable };
    let outsiders = set.fleet.members.pods[slots.len()..].iter().filter(|it| it.is_active && it.revision != stable);
    let outsiders: Vec<_> = outsiders.map(|member| member.pod).collect();
    casualties::charge(rollout, &outsiders, set.spec.min_ready_seconds, plan);
    set.spec.trust.restrain(&set.fleet, rollout);
    Ok(())
}

pub fn create<'a>(
    set: &DaemonSet<'_, 'a>,
    decision: &Decision,
    groundwork: &[After],
    plan: &mut Planning<'a>,
) -> Result<()> {
    // Other pods do without the gate, so that a node's agents can start while podplan cannot.
    let gates: &[&str] = if set.spec.update.policy == Policy::Recreate { &[] } else { &[IN_PLACE_GATE] };
    let mut names = BTreeSet::new();
    set.fleet.fill_slots(decision, groundwork, plan, |slot, template, after, plan| {
        let node = set.sites.nodes[set.sites.wanted[slot as usize]].meta.name.as_str();
        let name = new_name(set, node, template, &names, plan);
        let mut pod = set.fleet.new_pod(&name, template, gates, plan);
        set_at(&mut pod, &["spec", "tolerations"], tolerations(&template.value["spec"]));
        set_at(
            &mut pod,
            &REQUIRED_TERMS,
            json!([{"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}]),
        );
        names.insert(name);
        Ok(Vacancy { pod, after })
    })
}

/// It follows from the node, so a plan that is made twice cannot give a node two pods.
fn new_name(
    set: &DaemonSet<'_, '_>,
    node: &str,
    template: &Template,
    used: &BTreeSet<String>,
    plan: &Planning<'_>,
) -> String {
    let meta = &set.fleet.object.meta;
    let prefix: String = meta.name.chars().take(LONGEST_PREFIX).collect();
    let mut names = instance_ids(digest(&[&meta.uid, &template.name, node]))
        .map(|id| format!("{}-{id}", prefix.trim_end_matches('.')));
    let is_free = |name: &String| {
        !used.contains(name)
            && !plan.objects.contains(POD.kind, &meta.namespace, name)
            && !plan.failures.is_name_taken(POD.kind, &meta.namespace, name)
    };
    names.find(is_free).unwrap_or_default()
}
