//! PlanUpdate in the Facts form.

use std::collections::{BTreeMap, BTreeSet};

use podplan_api::v1;
use podplan_kubernetes::{
    Name,
    cost::charge_ordering,
    input::Objects,
    plan::{Context, Failures, Planning},
    resources::POD,
};
use podplan_planner::{
    Amount, Blocker, Code, Time, Verdict,
    names::{digest, instance_ids},
    retry::{Failure, Verb},
    rollout::{Action, Decision, Diagnose, Hold, Layout, Revision, RollingUpdate, Step},
    spread::{Occupancy, Placer, Subset},
};

use super::{cost::DecisionCost, pod::Facts, pods::Pods, read, release, slots, spread::read_subsets, strategy};
use crate::{
    Result,
    answer::{Answer, reason},
    request::Common,
};

/// As for Kubernetes pods.
const STARTS_WITHIN_SECONDS: u32 = 600;

struct Workload<'a> {
    facts: &'a v1::UpdateFacts,
    pods: &'a Pods<'a>,
    rollout: &'a RollingUpdate<'a>,
    common: &'a Common<'a>,
}

pub fn plan_update(
    facts: &v1::UpdateFacts,
    encoded: Vec<&[u8]>,
    common: &Common<'_>,
) -> Result<v1::PlanUpdateResponse> {
    read::required(&facts.name, || "facts.name".to_owned())?;
    let pods = Pods::read(&encoded, common.allowance)?;
    let objects = Objects::default();
    let coverage = Default::default();
    let mut plan = Planning::for_admission(Context { failures: &[], ..common.context(&objects, &coverage) });
    let released =
        facts.release.as_ref().map(|given| release::decide(facts, given, &pods, common, &mut plan)).transpose()?;
    let facts = released.as_ref().map_or(facts, |released| &released.facts);
    read::required(&facts.update_revision, || "facts.updateRevision".to_owned())?;
    // They are kept only for their slots, since a large fleet's take much memory.
    let encoded = Some(encoded).filter(|_| facts.slots.is_some());
    let mut lowered = pods.lower(facts.min_ready_seconds, common.now, placing(facts));
    if let Some((slots, encoded)) = facts.slots.as_ref().zip(encoded) {
        slots::number(slots, &encoded, &mut lowered, common)?;
    }

    let Common { now, allowance, .. } = common;
    // Facts have no namespace, whatever the caller's failures say.
    let failures: Vec<Failure> =
        common.failures.iter().map(|f| Failure { namespace: String::new(), ..f.clone() }).collect();
    // Each name once, since a question about it goes through all of its failures.
    let failed: BTreeSet<&str> = failures.iter().map(|failure| failure.name.as_str()).collect();
    let failed: BTreeMap<&str, usize> =
        failed.into_iter().filter_map(|name| Some((name, pods.position(name)?))).collect();
    plan.failures = Failures::new(&failures, *now, |failure| failed.contains_key(failure.name.as_str()));
    for (_, position) in failed.into_iter().filter(|(name, _)| plan.failures.is_backed_off(POD.kind, "", name)) {
        if lowered[position].hold == Hold::None {
            lowered[position].hold = Hold::ForNow;
        }
    }

    let mut rollout = RollingUpdate { pods: lowered, ..strategy::read(facts, common)? };
    released.iter().for_each(|released| released.restrain(&mut rollout, &mut plan));
    allowance.go_on()?;
    charge_ordering(&rollout, allowance)?;
    let taken_names = slots::skip_refused(facts, &mut rollout, &mut plan);
    if let Some(mode) = rollout.slots {
        slots::warn_of_options(mode, &mut plan);
    }
    let subsets = if facts.subsets.is_empty() { Vec::new() } else { read_subsets(&facts.subsets, None, *now)?.subsets };
    let layout = Workload { facts, pods: &pods, rollout: &rollout, common }.placer(&subsets, &[]);
    rollout.layout = layout.map(|placer| Layout { allocation: placer.allocation().to_vec() });

    let (decision, workload) = (rollout.decide(), Workload { facts, pods: &pods, rollout: &rollout, common });
    allowance.go_on()?;
    let creations: usize = decision.creations.iter().map(|creation| creation.count as usize).sum();
    DecisionCost::of_update(facts, common).charge(decision.steps.len() + creations, "decisions", common)?;
    let mut decisions = workload.decisions(&decision, workload.placer(&subsets, &decision.steps), &mut plan.failures);
    plan.waits.extend([taken_names, decision.waits(&rollout, &workload)].concat());
    released.iter().for_each(|released| released.conclude(&mut decisions, &mut plan));
    plan.counts = Some(decision.counts);
    let mut plan = plan.finish();
    if decisions.deletions.len() + decisions.updates.len() + decisions.creations.len() > 0 {
        plan.verdict = Verdict::Progressing;
    }
    let plan = Answer::new(*now, v1::Encoding::Unspecified).plan(plan);
    Ok(v1::PlanUpdateResponse { plan: Some(plan), decisions: Some(decisions), ..Default::default() })
}

fn placing(facts: &v1::UpdateFacts) -> impl Fn(&Facts<'_>) -> (Revision, Option<usize>) {
    let subsets: BTreeMap<&str, usize> = facts.subsets.iter().map(|subset| subset.name.as_str()).zip(0..).collect();
    move |pod| {
        let revision = match pod.revision {
            name if name == facts.update_revision => Revision::Update,
            name if name == facts.stable_revision => Revision::Stable,
            _ => Revision::Other,
        };
        (revision, subsets.get(pod.subset).copied())
    }
}

impl<'a> Workload<'a> {
    fn pod(&self, position: usize) -> &'a Facts<'a> {
        self.pods.get(position)
    }

    fn overdue_at(&self, position: usize) -> Option<Time> {
        let pod = self.pod(position);
        let created_at = pod.created_at.filter(|_| pod.ready_since.is_none() && !pod.updating && !pod.terminating)?;
        Some(created_at.plus(STARTS_WITHIN_SECONDS + 1))
    }

    fn has_pod(&self, name: &str) -> bool {
        self.pods.position(name).is_some()
    }

    fn revision_name(&self, revision: Revision) -> &'a str {
        if revision == Revision::Update { &self.facts.update_revision } else { &self.facts.stable_revision }
    }

    /// `None` without subsets.
    fn placer(&self, subsets: &'a [Subset], steps: &[Step]) -> Option<Placer<'a>> {
        (!subsets.is_empty()).then(|| Placer::new(self.rollout.limits.replicas, subsets, self.occupancy(steps)))
    }

    /// The places that are held once these steps are taken.
    fn occupancy(&self, steps: &[Step]) -> Occupancy<'a> {
        let actions: BTreeMap<usize, Action> = steps.iter().map(|step| (step.pod, step.action)).collect();
        let mut occupancy = Occupancy::default();
        for (index, pod) in self.rollout.pods.iter().enumerate().filter(|(_, pod)| pod.is_staying()) {
            match actions.get(&index) {
                Some(Action::Delete) => {}
                Some(&Action::UpdateInPlace(revision)) => occupancy.add(pod.subset, self.revision_name(revision)),
                None => occupancy.add(pod.subset, self.pod(index).revision),
            }
        }
        occupancy
    }

    fn decisions(
        &self,
        decision: &Decision,
        placer: Option<Placer<'a>>,
        failures: &mut Failures,
    ) -> v1::UpdateDecisions {
        let (rollout, counts) = (self.rollout, decision.counts);
        let is_held = self.facts.paused || self.facts.partition.parse().is_ok_and(|kept: Amount| !kept.is_zero());
        let is_proved = rollout.stable.is_none()
            || (!is_held
                && rollout.fills_its_slots()
                && rollout.limits.is_proved_by(counts.live, counts.updated, counts.available));
        let deletions = decision.steps.iter().filter(|step| step.action == Action::Delete).count();
        let mut decisions = v1::UpdateDecisions {
            deletions: Vec::with_capacity(deletions),
            updates: Vec::with_capacity(decision.steps.len() - deletions),
            creations: self.creations(decision, placer, failures),
            stable_revision: self.revision_name(if is_proved { Revision::Update } else { Revision::Stable }).to_owned(),
            census: rollout
                .census()
                .map(|census| v1::Census { revision: self.facts.update_revision.clone(), classes: census.classes }),
            ..v1::UpdateDecisions::default()
        };
        for step in &decision.steps {
            let name = self.pod(step.pod).name;
            let (verb, revision, list) = match step.action {
                Action::Delete => (Verb::Delete, "", &mut decisions.deletions),
                Action::UpdateInPlace(revision) => (Verb::Patch, self.revision_name(revision), &mut decisions.updates),
            };
            list.push(v1::PodDecision {
                name: name.to_owned(),
                revision: revision.to_owned(),
                reason: Some(reason(decision.reason_for_step(step))),
                failed_attempts: failures.attempt(verb, &Name::new(POD.kind, "", name), "").unwrap_or_default(),
            });
        }
        decisions
    }

    fn creations(
        &self,
        decision: &Decision,
        mut placer: Option<Placer<'a>>,
        failures: &mut Failures,
    ) -> Vec<v1::Creation> {
        let room_makers: Vec<&str> =
            decision.steps.iter().filter(|step| step.frees_room).map(|step| self.pod(step.pod).name).collect();
        let seed = digest(&[&self.facts.name, &self.facts.update_revision, &self.facts.generation.to_string()]);
        let mut names = instance_ids(seed).map(|id| format!("{}-{id}", self.facts.name));
        let mut creations = Vec::new();
        for creation in
            decision.creations.iter().flat_map(|creation| std::iter::repeat_n(creation, creation.count as usize))
        {
            if self.common.allowance.go_on().is_err() {
                break;
            }
            let slot = creation.slot.and_then(|slot| self.facts.slots.as_ref()?.names.get(slot as usize));
            let generated = || names.find(|name| !self.has_pod(name) && !failures.is_name_taken(POD.kind, "", name));
            let Some(name) = slot.and_then(|slot| self.name_in(slot)).or_else(generated) else { break };
            let Some(failed_attempts) = failures.attempt(Verb::Create, &Name::new(POD.kind, "", &name), "") else {
                break;
            };
            let revision = self.revision_name(creation.revision);
            let subset = placer.as_mut().and_then(|placer| placer.place(revision));
            let after_deleting =
                decision.deletions_before(creations.len()).last().and_then(|index| room_makers.get(index));
            creations.push(v1::Creation {
                name,
                revision: revision.to_owned(),
                subset: subset.map(|(subset, _)| self.facts.subsets[subset].name.clone()).unwrap_or_default(),
                reason: Some(reason(decision.reason_for_creation(creation))),
                after_deleting: after_deleting.copied().unwrap_or_default().to_owned(),
                failed_attempts,
                slot: slot.cloned().unwrap_or_default(),
            });
        }
        creations
    }

    /// Without a surge a slot has one pod at a time, which can always have the same name.
    fn name_in(&self, slot: &str) -> Option<String> {
        let name = slots::pod_name(&self.facts.name, slot);
        (self.rollout.limits.max_surge == 0 && !self.has_pod(&name)).then_some(name)
    }
}

impl Diagnose for Workload<'_> {
    fn describe(&self, pod: usize, wait: Code) -> Blocker {
        let pod = self.pod(pod);
        let (cause, since) = match pod.ready_since {
            _ if wait == Code::LeftAlone => ("to be left alone", None),
            _ if pod.terminating => ("terminating", None),
            _ if pod.updating && pod.failure().is_none() => ("being updated in place", None),
            Some(since) => ("ready, and waiting out minReadySeconds", Some(since)),
            None => (pod.failure().unwrap_or("not ready"), None),
        };
        Blocker { namespace: String::new(), name: pod.name.to_owned(), cause: cause.to_owned(), since }
    }

    fn is_stuck(&self, pod: usize) -> bool {
        self.pod(pod).failure().is_some() || self.overdue_at(pod).is_some_and(|time| time <= self.common.now)
    }

    fn turns_stuck(&self, pod: usize) -> Option<Time> {
        self.overdue_at(pod).filter(|&time| time > self.common.now)
    }
}
