//! A spread's recount: status, rescheduling, rebalancing, adoption and deletion costs.

use std::{cell::OnceCell, collections::BTreeSet};

use podplan_planner::{
    Code, Verdict, Wait, count_of,
    rollout::{self, Hold, Revision, Standing},
    spread::{Rescheduling, Subset, Unscheduled, allocate, closed_seconds, reschedule},
};

use super::{
    adoption, costs, futile, mutation,
    ownership::Ownership,
    rebalance::{self, Drift},
    roster::{Member, Roster},
    status,
};
use crate::{
    Result,
    input::{Object, Pod},
    plan::{After, Draft, Listing, Planning, Write},
    resources::{POD, WORKLOAD_SPREAD},
    workload::{
        diagnosis,
        keys::DELETE_LABEL,
        layout::{
            ledger::{DELETION_SECONDS, Entry, Ledger, RESERVATION_SECONDS},
            membership,
            spec::{self, Spread},
        },
        lowering,
    },
};

pub fn plan_upkeep<'a>(subject: &'a Object<'a>, plan: &mut Planning<'a>) -> Result<()> {
    plan_for(Spread::read(subject)?, plan)
}

/// Keeps the status true, which admissions go by.
pub fn salvage<'a>(subject: &'a Object<'a>, plan: &mut Planning<'a>) -> Result<bool> {
    plan.options.rebalance = false;
    Spread::salvage(subject).map_or(Ok(false), |spread| plan_for(spread, plan).map(|()| true))
}

fn plan_for<'a>(spread: Spread<'a>, plan: &mut Planning<'a>) -> Result<()> {
    let subject = spread.object;
    plan.warn_all(spread.warnings.iter().cloned());
    if subject.meta.is_terminating() {
        plan.wait(Code::SubjectDeleted, Verdict::Held, "the WorkloadSpread is being deleted");
        return Ok(());
    }
    plan.require_leniently(Listing::of(&WORKLOAD_SPREAD, spread.namespace()));
    lowering::require_for_options(spread.namespace(), plan)?;
    let Some(roster) = Roster::gather(&spread, plan)?.filter(|_| !plan.lacks_objects()) else { return Ok(()) };
    let spreads = spec::by_target(plan.objects, spread.namespace());
    if let Some(rival) = spreads.get(&spread.target).filter(|first| first.meta.name != subject.meta.name) {
        return Err(spread.second_to(rival));
    }
    match roster.workload {
        Some(workload) => plan.warn_all(mutation::check_patches(&spread, workload)?),
        None => plan.wait(Code::WorkloadMissing, Verdict::Held, format!("{} does not exist", spread.target)),
    }
    Recount::new(&spread, &roster, plan)?.run(plan)
}

struct Recount<'r, 'a> {
    spread: &'r Spread<'a>,
    roster: &'r Roster<'a>,
    ledger: Ledger<'a>,
    /// The roster's members, lowered.
    pods: Vec<rollout::Pod<'a>>,
    rescheduling: Rescheduling,
    /// Only adoption needs it.
    ownership: OnceCell<Ownership<'r>>,
}

impl<'r, 'a> Recount<'r, 'a> {
    fn new(spread: &'r Spread<'a>, roster: &'r Roster<'a>, plan: &Planning<'a>) -> Result<Self> {
        let (mut ledger, now) = (Ledger::read(spread)?, plan.now);
        ledger.reservations.retain(|key, entry| !roster.arrived.contains(key) && entry.lasts(RESERVATION_SECONDS, now));
        ledger.deletions.retain(|name, entry| roster.member(name).is_some() && entry.lasts(DELETION_SECONDS, now));
        let stuck = roster.members.iter().enumerate().filter(|(_, member)| is_unschedulable(member.pod));
        let stuck: Vec<_> = stuck
            .filter_map(|(pod, member)| {
                let created_at = member.pod.meta.creation_timestamp.0.unwrap_or(now);
                Some(Unscheduled { pod, subset: member.subset?, created_at })
            })
            .collect();
        let rescheduling = reschedule(spread.patience, &ledger.closed_since, &stuck, now);
        ledger.closed_since.clone_from(&rescheduling.closed_since);

        let soak = roster.workload.and_then(|workload| roster.handle.min_ready_seconds(workload).ok());
        let lower = |member: &Member<'a>| rollout::Pod {
            subset: member.subset,
            standing: if member.is_leaving { Standing::Marked } else { Standing::Active },
            ..lowering::pod(member.pod, Revision::Update, soak.unwrap_or(0), plan)
        };
        Ok(Self {
            spread,
            roster,
            ledger,
            pods: roster.members.iter().map(lower).collect(),
            rescheduling,
            ownership: OnceCell::new(),
        })
    }

    fn run(mut self, plan: &mut Planning<'a>) -> Result<()> {
        let (spread, roster) = (self.spread, self.roster);
        if !futile::update(spread, &mut self.ledger, &self.rescheduling, plan)? {
            return Ok(());
        }
        let subsets = self.ledger.subsets(spread, plan.now);
        let allocation = allocate(roster.replicas, &subsets, &roster.occupancy(|_| true));
        let layout = (&subsets[..], &allocation[..]);
        let is_at_rest = self.is_at_rest();
        // A StatefulSet's pods are each placed again, by their ordinals.
        super::charges::charge_placements(spread, if spread.target.is_stateful_set() { self.pods.len() } else { 0 })?;
        let drift = if is_at_rest { self.drift(&subsets, plan)? } else { Drift::default() };
        let overdue = self.rescheduling.overdue.iter().map(|stuck| stuck.pod);
        let mut removals: Vec<_> = overdue.map(|index| (index, Code::Rescheduled)).collect();
        removals.extend(drift.due.iter().map(|&index| (index, Code::Rebalanced)));
        let is_in_charge = roster.workload.is_some_and(|workload| !workload.meta.is_terminating());
        removals.retain(|&(index, _)| is_in_charge && self.pods[index].hold == Hold::None);
        // No more are announced than fit; the one beyond makes the plan say that it was cut short.
        removals.truncate(plan.room().saturating_add(1));

        plan.summary = self.summary(&allocation);
        let recorded = self.write_status(&removals, plan)?;
        for &(index, code) in &removals {
            self.remove(index, code, recorded, plan)?;
        }
        let costs = costs::changes(spread, roster, layout, &self.pods, plan);
        let mut is_confirmed = vec![is_at_rest; self.pods.len()];
        drift.misplaced.iter().chain(&drift.movable).for_each(|&index| is_confirmed[index] = false);
        let mut is_kept = vec![is_in_charge; self.pods.len()];
        removals.iter().for_each(|&(index, _)| is_kept[index] = false);
        for (index, member) in roster.members.iter().enumerate().filter(|&(index, _)| is_kept[index]) {
            // A pod that could not be replaced, because a write to it failed, keeps its mark.
            let confirms = is_confirmed[index] && self.pods[index].hold == Hold::None;
            self.annotate(member, costs[index], confirms, plan)?;
        }
        self.warn(&allocation, plan);
        self.explain(plan);
        self.explain_drift(&drift, plan);
        Ok(())
    }

    fn drift(&self, subsets: &[Subset], plan: &mut Planning<'a>) -> Result<Drift> {
        let subsets = futile::closed_too(subsets, &self.ledger);
        let allocation = allocate(self.roster.replicas, &subsets, &self.roster.occupancy(|_| true));
        rebalance::assess(self.spread, self.roster, (&subsets, &allocation), &self.pods, plan)
    }

    /// Whether every replica has its pod, and no pod is about to come or go.
    fn is_at_rest(&self) -> bool {
        self.pods.len() == self.roster.replicas as usize
            && self.pods.iter().all(rollout::Pod::is_staying)
            && self.ledger.reservations.is_empty()
            && self.rescheduling.overdue.is_empty()
            && !self.roster.is_mid_update()
    }

    /// The status announces the removals, so that their replacements are placed well whatever pods admission sees.
    fn write_status(&mut self, removals: &[(usize, Code)], plan: &mut Planning<'a>) -> Result<After> {
        for &(index, _) in removals.iter().filter(|_| self.spread.counts_pods()) {
            let Member { pod, subset: Some(subset), .. } = self.roster.members[index] else { continue };
            let version = membership::version(pod);
            let entry = Entry { subset, version, revision: version, at: plan.now };
            self.ledger.deletions.entry(pod.meta.name.to_string()).or_insert(entry);
        }
        super::charges::charge_status(self.spread, self.roster, &self.ledger)?;
        let status = status::recounted(self.spread, self.roster, &self.ledger, plan);
        let message = plan.summary.clone();
        Ok(plan.write_status(&mut Draft::of(&WORKLOAD_SPREAD, self.spread.object)?, status, message))
    }

    fn remove(&self, index: usize, code: Code, recorded: After, plan: &mut Planning<'a>) -> Result<()> {
        let Member { pod, subset, .. } = self.roster.members[index];
        let place = self.place(subset);
        let why = match (code, self.spread.patience) {
            (Code::Rescheduled, Some(seconds)) => format!("found no node in {place} within {seconds} seconds"),
            _ => format!("it is in {place}, while another subset lacks a pod"),
        };
        let write = Write::new(code, why).after([recorded]);
        if code == Code::Rebalanced && self.roster.handle.replaces_marked_pods() {
            let mut draft = Draft::of_pod(pod)?;
            draft.set_label(DELETE_LABEL, "true");
            plan.patch(&mut draft, write);
        } else {
            plan.delete(&POD, &pod.meta, write);
        }
        Ok(())
    }

    /// One write for all that changes on a pod that stays.
    fn annotate(&self, member: &Member<'_>, cost: Option<i32>, confirms: bool, plan: &mut Planning<'a>) -> Result<()> {
        let (adopted, place) = (member.subset.filter(|_| member.is_adopted), || self.place(member.subset));
        let write = match (adopted, cost) {
            (Some(_), _) => {
                Write::new(Code::SubsetAdopted, format!("its node {} is in {}", member.pod.spec.node_name, place()))
            }
            (None, Some(cost)) => Write::housekeeping(Code::DeletionCost, format!("cost {cost}, in {}", place())),
            (None, None) if confirms && membership::is_provisional(member.pod) => {
                Write::housekeeping(Code::Bookkeeping, format!("its place in {} is confirmed", place()))
            }
            (None, None) => return Ok(()),
        };
        if plan.is_full() {
            return Ok(());
        }
        let mut draft = Draft::of_pod(member.pod)?;
        if let Some(subset) = adopted {
            let ownership = self.ownership.get_or_init(|| Ownership::of(self.spread, self.roster.workload));
            plan.warn_all(adoption::adopt(self.spread, ownership, subset, &mut draft)?);
        }
        if let Some(cost) = cost {
            costs::write(&mut draft, cost);
        }
        if confirms {
            draft.remove_annotation(membership::PROVISIONAL);
        }
        plan.patch(&mut draft, write);
        Ok(())
    }

    fn place(&self, subset: Option<usize>) -> String {
        subset.map_or_else(|| "no subset".to_owned(), |subset| format!("subset {}", self.spread.subsets[subset].name))
    }

    fn summary(&self, allocation: &[u32]) -> String {
        let occupancy = self.roster.occupancy(|_| true);
        let subsets = self.spread.subsets.iter().zip(allocation).enumerate();
        let mut parts: Vec<_> = subsets
            .map(|(index, (subset, share))| {
                format!("{} has {} of {share}", subset.name, occupancy.pods_in(Some(index)))
            })
            .collect();
        parts.extend(Some(occupancy.pods_in(None)).filter(|&pods| pods > 0).map(|pods| format!("{pods} in no subset")));
        parts.join(", ")
    }

    fn warn(&self, allocation: &[u32], plan: &mut Planning<'a>) {
        let (placed, replicas) = (allocation.iter().sum::<u32>(), self.roster.replicas);
        if placed < replicas {
            let message = format!("the subsets take {placed} of {replicas} replicas; the others may run anywhere");
            plan.warn(Code::CapsTooLow, message);
        }
        let was_populated = self.ledger.recounted.iter().flatten().any(|&pods| pods > 0);
        if was_populated && self.roster.arrived.is_empty() && (replicas > 0 || self.roster.workload.is_none()) {
            let message = format!("the status counts pods of {}, and none is given", self.spread.target);
            plan.warn(Code::InputIncomplete, message);
        }
    }

    fn explain(&self, plan: &mut Planning<'a>) {
        let Ledger { reservations, deletions, closed_since, .. } = &self.ledger;
        if let Some(first) = reservations.values().map(|entry| entry.at).min() {
            let message = format!("waiting for {} to appear", count_of(reservations.len(), "admitted pod"));
            let wait = Wait::new(Code::ReservationsPending, Verdict::Progressing, message);
            plan.waits.push(wait.until(first.plus(RESERVATION_SECONDS)));
        }
        deletions.values().for_each(|entry| plan.requeue_by(entry.at.plus(DELETION_SECONDS)));
        let closure = closed_seconds(self.spread.patience, closed_since.len());
        for (subset, since) in closed_since.iter().enumerate().filter_map(|(subset, since)| Some((subset, (*since)?))) {
            let message = format!("{} is closed to new pods, because one found no node", self.place(Some(subset)));
            plan.waits.push(Wait::new(Code::SubsetUnschedulable, Verdict::Held, message).until(since.plus(closure)));
        }
        let stuck: Vec<_> = self.roster.members.iter().filter(|member| is_unschedulable(member.pod)).collect();
        if !stuck.is_empty() {
            let will_move = self.rescheduling.next_deadline.is_some() || !self.rescheduling.overdue.is_empty();
            let is_stuck = !will_move && stuck.iter().any(|member| diagnosis::is_stuck(member.pod, plan.now));
            let verdict = if is_stuck { Verdict::Stuck } else { Verdict::Progressing };
            let message = format!("{} cannot be scheduled", count_of(stuck.len(), "pod"));
            let blockers = stuck.iter().map(|member| diagnosis::unavailable(member.pod));
            let wait = Wait::new(Code::SubsetUnschedulable, verdict, message).about(stuck.len(), blockers);
            let given_up = stuck.iter().filter_map(|member| diagnosis::turns_stuck(member.pod, plan.now)).min();
            plan.waits.push(wait.until(self.rescheduling.next_deadline.or(given_up.filter(|_| !is_stuck))));
        }
    }

    fn explain_drift(&self, drift: &Drift, plan: &mut Planning<'a>) {
        let left = drift.misplaced.len().saturating_sub(drift.due.len());
        if left == 0 {
            return;
        }
        let is_moving = !drift.due.is_empty() || self.pods.iter().any(|pod| pod.health != rollout::Health::Available);
        let (verdict, why) = match (drift.movable.len() > drift.due.len(), is_moving) {
            (true, true) => (Verdict::Progressing, "the workload's limits allow no more replacements yet"),
            (true, false) => (Verdict::Held, "the workload allows no pod to be unavailable, or has several revisions"),
            (false, _) if plan.options.rebalance => (Verdict::Held, "they stay until they are replaced"),
            (false, _) => (Verdict::Held, "they stay until they are replaced, or the option rebalance is set"),
        };
        let due: BTreeSet<_> = drift.due.iter().collect();
        let members =
            drift.misplaced.iter().filter(|index| !due.contains(index)).map(|&index| &self.roster.members[index]);
        let blockers =
            members.map(|member| diagnosis::blocker(member.pod, format!("in {}", self.place(member.subset)), None));
        let wait = Wait::new(Code::LayoutDrifted, verdict, format!("{} out of place: {why}", count_of(left, "pod")));
        let available_at = self.pods.iter().filter_map(rollout::Pod::available_at).min();
        plan.waits
            .push(wait.about(left, blockers.take(left)).until(available_at.filter(|_| !drift.movable.is_empty())));
    }
}

fn is_unschedulable(pod: &Pod<'_>) -> bool {
    pod.spec.node_name.is_empty()
        && pod.condition("PodScheduled").is_some_and(|found| found.status == "False" && found.reason == "Unschedulable")
}
