//! The instance ids of new pods: first those of lost pods, then those with spare claims, then fresh ones.

use std::collections::BTreeSet;

use podplan_planner::{
    Code, Time, Verdict, Wait, count_of,
    names::{digest, instance_ids},
};
use serde_json::Value;

use super::{CloneSet, claim_change::ClaimChange, claims::Orphan, instances::Instances, steps::Stepped};
use crate::{
    input::Pod,
    plan::{Planning, Write},
    resources::{CLAIM, POD},
    workload::{
        diagnosis::{blocker, gone_by, lingering},
        fleet::creation::claim_name,
        revisions::Template,
    },
};

pub struct Ids<'a> {
    reusable: std::vec::IntoIter<&'a str>,
    /// For one revision. They differ between revisions, so that a replacement has a name of its own.
    fresh: Option<(String, Box<dyn Iterator<Item = String>>)>,
    pub used: BTreeSet<String>,
}

impl<'a> Ids<'a> {
    /// Also says how many of the `wanted` pods must wait, because a pod or a claim still has a name that they need.
    pub fn new(
        set: &CloneSet<'_, 'a>,
        stepped: &Stepped<'a>,
        instances: &Instances,
        wanted: usize,
        plan: &mut Planning<'a>,
    ) -> (Self, usize) {
        let (spares, change) = (instances.spares(), ClaimChange::of(set));
        let is_replaced = |id: &str, claim| spares.contains_key(id) && change.outdates(claim);
        let mut queue = if wanted == 0 { Vec::new() } else { set.claims.reusable(set, instances, plan) };
        queue.retain(|it| {
            !set.is_name_barred(it.id, plan) && set.claims.of(it.id).any(|claim| !is_replaced(it.id, claim))
        });
        queue.extend(stepped.returning_ids.iter().map(|&id| Orphan { id, pod: None }));
        // Where more pods are lost than are wanted back, a surge's young claims are the ones to leave.
        let age = |id: &str| set.claims.of(id).filter_map(|claim| claim.meta.creation_timestamp.0).min();
        queue.sort_by_cached_key(|orphan| (spares.get(orphan.id).copied(), orphan.pod.is_none(), age(orphan.id)));
        queue.truncate(wanted);

        let (free, blocked): (Vec<Orphan<'_>>, Vec<_>) = queue.into_iter().partition(|Orphan { id, .. }| {
            let is_losing_claims =
                set.claims.is_in_the_way(id) || set.claims.of(id).any(|claim| is_replaced(id, claim));
            set.is_name_free(id, plan) && !is_losing_claims
        });
        let pods: Vec<&Pod<'_>> = blocked.iter().filter_map(|orphan| orphan.pod).collect();
        for pod in pods.iter().filter(|pod| !pod.meta.is_terminating()) {
            let write = Write::new(Code::Replacement, "it has finished, and its claims go to a new pod");
            plan.delete(&POD, &pod.meta, write);
        }
        if !blocked.is_empty() {
            plan.waits.push(wait_for_names(blocked.len(), &pods, plan.now));
        }
        let reusable = free.iter().map(|orphan| orphan.id).collect::<Vec<_>>().into_iter();
        (Self { reusable, fresh: None, used: BTreeSet::new() }, blocked.len())
    }

    pub fn next(&mut self, set: &CloneSet<'_, '_>, template: &Template, plan: &Planning<'_>) -> Option<String> {
        let (meta, used) = (&set.object.meta, &self.used);
        if self.fresh.as_ref().is_none_or(|(revision, _)| *revision != template.name) {
            // Scaling makes a new generation, so a name that a scale-in has freed is not the next one again.
            let seed = digest(&[&meta.namespace, &template.name, &meta.uid, &meta.generation.to_string()]);
            self.fresh = Some((template.name.clone(), Box::new(instance_ids(seed))));
        }
        let is_fresh = |id: &String| !used.contains(id) && !set.claims.has(id) && set.is_name_free(id, plan);
        let id = match self.reusable.next() {
            Some(id) => id.to_owned(),
            None => self.fresh.as_mut()?.1.find(is_fresh)?,
        };
        self.used.insert(id.clone());
        Some(id)
    }
}

/// The wait of `count` new pods for the pods whose names and claims they take.
fn wait_for_names(count: usize, pods: &[&Pod<'_>], now: Time) -> Wait {
    let (overdue, timely): (Vec<&Pod<'_>>, Vec<&Pod<'_>>) =
        pods.iter().partition(|pod| gone_by(pod).is_some_and(|at| at <= now));
    let verdict = if overdue.is_empty() { Verdict::Progressing } else { Verdict::Stuck };
    let stuck = overdue.iter().map(|pod| lingering(pod));
    let message =
        format!("{} will take over the name and claims of one that is not gone yet", count_of(count, "new pod"));
    let blockers = stuck.chain(timely.iter().map(|pod| blocker(pod, "shutting down", None)));
    Wait::new(Code::PodsTerminating, verdict, message)
        .about(count, blockers)
        .until(timely.iter().filter_map(|pod| gone_by(pod)).min())
}

impl CloneSet<'_, '_> {
    /// Whether waiting would not free this id's name.
    fn is_name_barred(&self, id: &str, plan: &Planning<'_>) -> bool {
        let name = self.pod_name(id);
        plan.failures.is_name_taken(POD.kind, &self.object.meta.namespace, &name)
            || self.spec.pods_to_delete.contains(name.as_str())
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
            || self.is_name_barred(id, plan)
            || self.spec.claim_templates.iter().any(is_claim_taken))
    }
}
