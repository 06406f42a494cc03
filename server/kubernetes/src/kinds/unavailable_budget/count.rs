//! A budget's pods, and how many there should be.

use std::collections::{BTreeMap, BTreeSet};

use podplan_planner::{Time, disruption::Tally};
use serde_json::Value;

use crate::{
    Result, cost,
    input::{Object, OwnerReference, Pod},
    plan::{Listing, Planning},
    resources::{self, DEPLOYMENT, POD},
    workload::{
        budgets::{
            keepers::{is_scaled, require},
            records::{Record, Records, restart},
            reported,
            spec::{Budget, Scope},
        },
        conditions,
        handle::replicas,
        keys::is_leaving,
        owners::{self, Reference},
        placement,
        restart::Restart,
    },
};

#[derive(Default)]
pub struct Count<'a> {
    pub tally: Tally,
    /// The reservations whose pod still serves, or is terminating.
    pub reserved: Vec<(&'a str, Record)>,
    /// When time alone changes it.
    pub changes_at: Option<Time>,
    pub lacks_target: bool,
    /// Pods that an earlier count had, of an owner whose replicas podplan cannot read.
    pub missed: u32,
}

/// What says how many pods like this one there should be.
#[derive(Clone, Copy)]
pub enum Keeper<'a> {
    Workload(Reference<'a>, u32),
    /// Nothing that podplan reads, so the pod counts for itself.
    Itself,
    /// Its workload is gone, is being deleted, or is scaled to 0. No budget keeps it.
    Nobody,
}

/// The controllers above a pod, the nearest first.
#[derive(Clone)]
pub struct Lineage<'a> {
    chain: Vec<Reference<'a>>,
    pub keeper: Keeper<'a>,
    /// For a DaemonSet, the nodes that its total counts, by name. A pod on another is neither counted nor guarded.
    nodes: Vec<&'a str>,
}

impl<'a> Lineage<'a> {
    /// Requires the owners. What it says holds only once the plan lacks none.
    pub fn of(pod: &'a Pod<'a>, plan: &mut Planning<'a>) -> Self {
        let (objects, namespace) = (plan.objects, &pod.meta.namespace);
        let may_follow = |owner: &OwnerReference<'_>| {
            is_scaled(&owner.api_version, &owner.kind)
                && require(&owner.api_version, &owner.kind, &owner.name, namespace, plan)
        };
        let chain = owners::chain(&pod.meta, objects, may_follow);
        let Some(first) = pod.meta.controller().filter(|owner| is_scaled(&owner.api_version, &owner.kind)) else {
            return Self { chain, keeper: Keeper::Itself, nodes: Vec::new() };
        };
        let own = Reference::of(first).find(objects, namespace).filter(|found| first.points_at(found));
        let workload = match chain.get(1).filter(|owner| owner.is(&DEPLOYMENT)) {
            Some(deployment) => deployment.find(objects, namespace),
            None => own,
        };
        // One that is there and cannot be read is not gone.
        let is_unreadable =
            chain.iter().take(2).any(|it| objects.check_readable(it.group, it.kind, namespace, it.name).is_err());
        let daemons = workload.filter(|found| Reference::to(found).is_daemon_set());
        let nodes = daemons.and_then(|set| placement::eligible(set, plan).ok()).unwrap_or_default();
        let replicas =
            |found| u32::try_from(nodes.len()).ok().filter(|&nodes| nodes > 0).map_or_else(|| replicas(found), Ok);
        let keeper = match workload.filter(|found| !found.meta.is_terminating()).map(|found| (found, replicas(found))) {
            Some((_, Err(_))) => Keeper::Itself,
            None if is_unreadable => Keeper::Itself,
            None | Some((_, Ok(0))) => Keeper::Nobody,
            Some((found, Ok(replicas))) => Keeper::Workload(Reference::to(found), replicas),
        };
        Self { chain, keeper, nodes }
    }

    pub fn is_under(&self, budget: &Budget<'_>, pod: &Pod<'_>) -> bool {
        let is_targeted = if let Scope::Target(target, _) = &budget.scope { self.chain.contains(target) } else { true };
        let is_placed = self.nodes.is_empty() || self.nodes.binary_search(&&*placement::node_of(pod)).is_ok();
        is_targeted && is_placed && !matches!(self.keeper, Keeper::Nobody)
    }
}

impl<'a> Count<'a> {
    /// `None` while the plan lacks objects.
    pub fn gather(budget: &Budget<'a>, plan: &mut Planning<'a>) -> Result<Option<Self>> {
        let Some(Candidates { pods, target, lacks_target }) = candidates(budget, plan)? else { return Ok(None) };
        let (records, mut count) = (Records::read(budget.object, plan.now), Self { lacks_target, ..Self::default() });
        let (mut lineages, mut workloads) = (BTreeMap::new(), BTreeSet::new());
        let mut has_unknown_owner = false;
        for pod in pods {
            let controller = pod.meta.controller().map(|owner| (Reference::of(owner), owner.uid.as_str()));
            let lineage = lineages.entry(controller).or_insert_with(|| Lineage::of(pod, plan));
            let wanted = match lineage.keeper {
                _ if !lineage.is_under(budget, pod) => continue,
                Keeper::Workload(workload, replicas) if workloads.insert(workload) => replicas,
                Keeper::Itself => 1,
                _ => 0,
            };
            count.tally.total = count.tally.total.saturating_add(wanted);
            has_unknown_owner |=
                pod.meta.controller().is_some_and(|it| resources::find(&it.api_version, &it.kind).is_none());
            count.add(pod, &records, plan.now);
        }
        plan.allowance.go_on()?;
        let stated = target.map(|target| target.root()?.get("spec.replicas").count()).transpose()?.flatten();
        // Otherwise each eviction would lower the total, and so make room for the next.
        if has_unknown_owner && budget.total.or(stated).is_none() {
            count.missed = earlier_total(budget).saturating_sub(count.tally.total);
        }
        count.tally.total = budget.total.or(stated).unwrap_or(count.tally.total + count.missed);
        Ok(Some(count).filter(|_| !plan.lacks_objects()))
    }

    fn add(&mut self, pod: &'a Pod<'a>, records: &Records<'_>, now: Time) {
        let changes_at = match (restart(pod, now), records.of(pod)) {
            (Restart::Done, None) => {
                self.tally.available += 1;
                self.tally.marked += u32::from(is_leaving(pod));
                None
            }
            (Restart::Done, Some(record)) => {
                self.reserved.push((&pod.meta.name, record));
                Some(record.lapses_at())
            }
            // OpenKruise keeps it too. A pod that may come back must be charged again, so its own ends at once.
            (_, Some(record)) if pod.meta.is_terminating() => {
                self.reserved.push((&pod.meta.name, record));
                Some(record.lapses_at())
            }
            (restart, _) => restart.ends_at(),
        };
        self.changes_at = self.changes_at.into_iter().chain(changes_at).min();
    }

    pub fn show(&self, budget: &Budget<'_>, allowed: u32, status: &mut Value) {
        for (key, pods) in [
            ("totalReplicas", self.tally.total),
            ("desiredAvailable", budget.limit.desired(self.tally.total)),
            ("currentAvailable", self.tally.available),
            ("unavailableAllowed", allowed),
        ] {
            conditions::set_count(status, key, pods, true);
        }
    }
}

/// The total in the status, unless the spec has been edited since.
fn earlier_total(budget: &Budget<'_>) -> u32 {
    let is_current =
        reported(budget.object, "observedGeneration").map(i64::from) == Some(budget.object.meta.generation);
    reported(budget.object, "totalReplicas").filter(|_| is_current).unwrap_or(0)
}

struct Candidates<'a> {
    /// Those that are not finished, whoever owns them.
    pods: Vec<&'a Pod<'a>>,
    target: Option<&'a Object<'a>>,
    lacks_target: bool,
}

fn candidates<'a>(budget: &Budget<'a>, plan: &mut Planning<'a>) -> Result<Option<Candidates<'a>>> {
    let (namespace, mut target) = (budget.object.meta.namespace.as_str(), None);
    let selector = match &budget.scope {
        Scope::Selector(selector) => selector.clone(),
        Scope::Target(reference, api_version) if is_scaled(api_version, reference.kind) => {
            if !require(api_version, reference.kind, reference.name, namespace, plan) {
                return Ok(None);
            }
            plan.objects.check_readable(reference.group, reference.kind, namespace, reference.name)?;
            target = reference.find(plan.objects, namespace).filter(|found| !found.meta.is_terminating());
            let Some(found) = target else {
                return Ok(Some(Candidates { pods: Vec::new(), target, lacks_target: true }));
            };
            found.root()?.get("spec.selector").selector().ok().flatten().unwrap_or_default()
        }
        Scope::Target(..) => podplan_planner::Selector::default(),
    };
    if !plan.require_leniently(Listing::of(&POD, namespace).matching(&selector)) {
        return Ok(None);
    }
    let all = plan.objects.pods_in(namespace);
    cost::charge_selector(&selector, all.iter().map(|pod| &pod.meta), plan.allowance)?;
    let pods = all.iter().filter(|pod| !pod.is_finished() && selector.matches(&pod.meta.labels)).collect();
    Ok(Some(Candidates { pods, target, lacks_target: false }))
}
