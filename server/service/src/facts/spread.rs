//! PlanSpread in the Facts form.

use std::collections::{BTreeMap, BTreeSet};

use podplan_api::v1;
use podplan_kubernetes::plan::Plan;
use podplan_planner::{
    Blocker, Code, Reason, Time, Verdict, Wait, count_of,
    rollout::{Hold, Pod, Revision, Standing},
    spread::{Costs, Occupancy, Placer, Rescheduling, Subset, Unscheduled, closed_seconds, reschedule},
};

use super::{cost::DecisionCost, pod::Facts, pods::Pods, read};
use crate::{
    InvalidRequest, Result,
    answer::{Answer, reason, timestamp},
    request::{Common, time},
};

/// Subsets that are known to be valid, in their order.
pub(super) struct Subsets<'f> {
    pub names: Vec<&'f str>,
    /// One is closed while its `unschedulable_since` is recent.
    pub subsets: Vec<Subset>,
    closed_since: Vec<Option<Time>>,
    closed_seconds: u32,
    positions: BTreeMap<&'f str, usize>,
}

impl Subsets<'_> {
    /// `None` for an empty name, and for a subset that no longer exists.
    pub fn position(&self, name: &str) -> Option<usize> {
        self.positions.get(name).copied()
    }

    pub fn name(&self, position: Option<usize>) -> &str {
        position.and_then(|position| self.names.get(position)).copied().unwrap_or_default()
    }
}

pub(super) fn read_subsets(facts: &[v1::SubsetFacts], patience: Option<u32>, now: Time) -> Result<Subsets<'_>> {
    let closed_seconds = closed_seconds(patience, facts.len());
    let mut read = Subsets {
        names: Vec::new(),
        subsets: Vec::new(),
        closed_since: Vec::new(),
        closed_seconds,
        positions: BTreeMap::new(),
    };
    for (index, subset) in facts.iter().enumerate() {
        let field = |name: &str| format!("facts.subsets[{index}].{name}");
        let name = read::required(&subset.name, || field("name"))?;
        if read.positions.insert(name, index).is_some() {
            return Err(InvalidRequest::field(field("name"), format!("must be unique; {name:.40?} is repeated")));
        }
        let cap = read::amount(&subset.max_replicas, || field("max_replicas"))?;
        let closed_since = subset.unschedulable_since.map(time).filter(|since| now < since.plus(closed_seconds));
        read.names.push(name);
        read.subsets.push(Subset { cap, is_closed: closed_since.is_some() });
        read.closed_since.push(closed_since);
    }
    Ok(read)
}

pub fn plan_spread(facts: &v1::SpreadFacts, pods: &[&[u8]], common: &Common<'_>) -> Result<v1::PlanSpreadResponse> {
    let (replicas, now) = (read::replicas(facts.replicas)?, common.now);
    let patience = Some(facts.reschedule_after_seconds).filter(|&seconds| seconds > 0);
    let mut subsets = read_subsets(&facts.subsets, patience, now)?;
    if subsets.names.is_empty() {
        return Err(InvalidRequest::field("facts.subsets", "must list at least one subset"));
    }
    let given = Pods::read(pods, common.allowance)?;
    let mut pods = given.lower(0, now, |pod| place_of(pod, facts, &subsets));
    let mut stuck: Vec<_> = (0..pods.len()).filter_map(|at| unscheduled(at, &pods[at], given.get(at), now)).collect();
    stuck.sort_by_key(|stuck| pods[stuck.pod].name);
    common.allowance.admit_pods(pods.len() + facts.arrivals.len())?;
    common.allowance.go_on()?;
    let rescheduling = reschedule(patience, &subsets.closed_since, &stuck, now);
    for (subset, since) in subsets.subsets.iter_mut().zip(&rescheduling.closed_since) {
        subset.is_closed = since.is_some();
    }

    DecisionCost::of_placement(facts).charge(
        facts.arrivals.len(),
        "subsets and the arrivals to place in them",
        common,
    )?;
    let limit = DecisionCost::of_upkeep(facts).room(common) as usize;
    DecisionCost::of_upkeep(facts).charge(rescheduling.overdue.len().min(limit), "decisions", common)?;
    let mut deletions = Vec::new();
    for stuck in rescheduling.overdue.iter().take(limit) {
        pods[stuck.pod].standing = Standing::Terminating;
        let (subset, seconds) = (subsets.name(Some(stuck.subset)), facts.reschedule_after_seconds);
        let why = Reason::new(Code::Rescheduled, format!("found no node in subset {subset} within {seconds} seconds"));
        deletions.push(v1::PodDecision {
            name: pods[stuck.pod].name.to_owned(),
            reason: Some(reason(why)),
            ..Default::default()
        });
    }
    let mut placer = Placer::new(replicas, &subsets.subsets, occupancy(&pods, &given));
    let placements = place(facts, &given, &subsets, &mut placer, common)?;
    let costs = Costs { subsets: &subsets.subsets, allocation: placer.allocation(), is_sole_guide: true }.of(&pods);
    let changed = pods.iter().zip(costs).filter(|(pod, cost)| pod.deletion_cost != *cost);
    let mut changed: Vec<_> = changed.map(|(pod, cost)| (pod.name, cost)).collect();
    changed.sort_unstable();

    let mut waits = waits(&subsets, &rescheduling, &stuck, &pods);
    if rescheduling.overdue.len() + changed.len() > limit {
        changed.truncate(limit - deletions.len());
        let message = format!("more is due than the limit of {}", count_of(limit, "operation"));
        waits.insert(0, Wait::new(Code::OperationLimit, Verdict::Progressing, message));
    }
    let deletion_costs =
        changed.into_iter().map(|(name, cost)| v1::DeletionCost { name: name.to_owned(), cost: Some(cost) }).collect();
    let subsets = counts(&subsets, &placer, &rescheduling);
    let decisions = v1::SpreadDecisions { placements, deletion_costs, deletions, subsets };
    let plan = Answer::new(now, v1::Encoding::Unspecified).plan(plan(replicas, &decisions, waits, now));
    Ok(v1::PlanSpreadResponse { plan: Some(plan), pods: Vec::new(), decisions: Some(decisions) })
}

fn place_of(pod: &Facts<'_>, facts: &v1::SpreadFacts, subsets: &Subsets<'_>) -> (Revision, Option<usize>) {
    let is_updated = facts.update_revision.is_empty() || pod.revision == facts.update_revision;
    (if is_updated { Revision::Update } else { Revision::Other }, subsets.position(pod.subset))
}

fn occupancy<'f>(pods: &[Pod<'_>], given: &Pods<'f>) -> Occupancy<'f> {
    let holders = pods.iter().enumerate().filter(|(_, pod)| pod.is_staying());
    holders.map(|(position, pod)| (pod.subset, given.get(position).revision)).collect()
}

fn unscheduled(position: usize, pod: &Pod<'_>, facts: &Facts<'_>, now: Time) -> Option<Unscheduled> {
    let subset = pod.subset.filter(|_| facts.unschedulable && pod.is_live() && pod.hold == Hold::None)?;
    // A pod of unknown age is never overdue.
    Some(Unscheduled { pod: position, subset, created_at: facts.created_at.unwrap_or(now) })
}

fn place<'f>(
    facts: &'f v1::SpreadFacts,
    existing: &Pods<'_>,
    subsets: &Subsets<'_>,
    placer: &mut Placer<'f>,
    common: &Common<'_>,
) -> Result<Vec<v1::Placement>> {
    let (mut placements, mut names) = (Vec::new(), BTreeSet::new());
    for (index, arrival) in facts.arrivals.iter().enumerate() {
        common.allowance.go_on()?;
        let field = |name: &str| format!("facts.arrivals[{index}].{name}");
        let name = read::required(&arrival.name, || field("name"))?;
        let revision = read::required(&arrival.revision, || field("revision"))?;
        if !names.insert(name) {
            return Err(InvalidRequest::field(field("name"), format!("must be unique; {name:.40?} is repeated")));
        }
        let namesake = existing.position(name).map(|position| existing.get(position));
        let (subset, why) = match namesake.filter(|pod| !pod.terminating) {
            Some(pod) => (subsets.position(pod.subset), Reason::new(Code::AlreadyAdmitted, "it is among the pods")),
            None => {
                let (subset, code) = placer.place(revision).unzip();
                (subset, Placer::reason(code.unwrap_or(Code::NoSubset), subsets.name(subset)))
            }
        };
        let (name, subset) = (name.to_owned(), subsets.name(subset).to_owned());
        placements.push(v1::Placement { name, subset, reason: Some(reason(why)) });
    }
    Ok(placements)
}

fn counts(subsets: &Subsets<'_>, placer: &Placer<'_>, rescheduling: &Rescheduling) -> Vec<v1::SubsetCount> {
    let counts = subsets.names.iter().enumerate().map(|(index, &name)| v1::SubsetCount {
        name: name.to_owned(),
        allocation: placer.allocation()[index],
        pods: placer.occupancy().pods_in(Some(index)),
        unschedulable_since: rescheduling.closed_since[index].map(timestamp),
    });
    counts.collect()
}

fn waits(subsets: &Subsets<'_>, outcome: &Rescheduling, stuck: &[Unscheduled], pods: &[Pod<'_>]) -> Vec<Wait> {
    let mut waits = Vec::new();
    let pending: Vec<_> = stuck.iter().filter(|stuck| pods[stuck.pod].is_live()).collect();
    if !pending.is_empty() {
        let blockers = pending.iter().map(|stuck| Blocker {
            name: pods[stuck.pod].name.to_owned(),
            cause: format!("has no node in subset {}", subsets.name(Some(stuck.subset))),
            ..Blocker::default()
        });
        let will_move = outcome.next_deadline.is_some() || !outcome.overdue.is_empty();
        let verdict = if will_move { Verdict::Progressing } else { Verdict::Stuck };
        let wait = Wait::new(
            Code::SubsetUnschedulable,
            verdict,
            format!("{} cannot be scheduled", count_of(pending.len(), "pod")),
        );
        waits.push(wait.about(pending.len(), blockers).until(outcome.next_deadline));
    }
    for (name, since) in subsets.names.iter().zip(&outcome.closed_since) {
        let Some(since) = since else { continue };
        let message = format!("subset {name} is closed to new pods, because one found no node");
        waits.push(
            Wait::new(Code::SubsetUnschedulable, Verdict::Held, message).until(since.plus(subsets.closed_seconds)),
        );
    }
    waits
}

fn plan(replicas: u32, decisions: &v1::SpreadDecisions, waits: Vec<Wait>, now: Time) -> Plan {
    let placed: u32 = decisions.subsets.iter().map(|subset| subset.allocation).sum();
    let too_low = format!("the subsets take {placed} of {replicas} replicas; the others may run anywhere");
    let parts =
        decisions.subsets.iter().map(|subset| format!("{} has {} of {}", subset.name, subset.pods, subset.allocation));
    Plan {
        subject: None,
        verdict: Verdict::of(!decisions.placements.is_empty() || !decisions.deletions.is_empty(), &waits),
        summary: parts.collect::<Vec<_>>().join(", "),
        operations: Vec::new(),
        requeue_at: waits.iter().filter_map(|wait| wait.until).min().map(|time| time.max(now.plus(1))),
        waits: waits.into_iter().map(|wait| (wait, None)).collect(),
        warnings: (placed < replicas).then(|| Reason::new(Code::CapsTooLow, too_low)).into_iter().collect(),
        needs: Vec::new(),
        reads: Vec::new(),
        outline: None,
        queries: Vec::new(),
        failures: Vec::new(),
        counts: None,
    }
}
