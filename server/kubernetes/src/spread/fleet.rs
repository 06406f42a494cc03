//! The target's pods, each with its subset.

use std::collections::BTreeSet;

use podplan_planner::spread::{Occupancy, Subset, limits};

use super::{adoption, charges, membership, spec::Spread, workload::Workload};
use crate::{
    Result,
    input::{Object, Pod},
    kinds::{CLONE_SET, NODE},
    plan::{Listing, Planning},
    shared::keys,
};

pub struct Fleet<'a> {
    pub workload: Option<&'a Object<'a>>,
    pub replicas: u32,
    /// What each subset may hold. `None`: any number.
    pub limits: Vec<Option<u32>>,
    /// The active pods, by name.
    pub members: Vec<Member<'a>>,
    /// The reservations whose pods have appeared, active or not.
    pub arrived: BTreeSet<String>,
}

pub struct Member<'a> {
    pub pod: &'a Pod<'a>,
    pub subset: Option<usize>,
    /// Its subset follows from its node, and is not written on it yet.
    pub is_adopted: bool,
    /// Its workload is about to delete it, so it holds no place.
    pub is_leaving: bool,
}

impl<'a> Fleet<'a> {
    /// `None` while the plan lacks objects.
    pub fn gather(spread: &Spread<'a>, plan: &mut Planning<'a>) -> Result<Option<Self>> {
        let Some(Workload { object, replicas, pods }) = Workload::gather(spread, plan)? else { return Ok(None) };
        let doomed: BTreeSet<&str> = match object.filter(|object| object.is(&CLONE_SET)) {
            Some(clone_set) => clone_set.root()?.get("spec.scaleStrategy.podsToDelete").texts()?.into_iter().collect(),
            None => BTreeSet::new(),
        };
        let caps: Vec<_> = spread.subsets.iter().map(|subset| Subset { cap: subset.cap, is_closed: false }).collect();
        let (members, arrived) = (Vec::new(), BTreeSet::new());
        let mut fleet = Self { workload: object, replicas, limits: limits(replicas, &caps), members, arrived };
        for pod in pods {
            let membership = membership::read(pod, spread);
            let subset = membership.as_ref().map(|membership| membership.subset);
            let ticket = membership.map(|membership| membership.ticket).filter(|ticket| !ticket.is_empty());
            fleet.arrived.insert(ticket.unwrap_or_else(|| pod.meta.name.to_string()));
            if pod.is_active() {
                let is_leaving = keys::is_leaving(pod) || doomed.contains(pod.meta.name.as_str());
                fleet.members.push(Member { pod, subset, is_adopted: false, is_leaving });
            }
        }
        if fleet.members.iter().any(Member::is_adoptable) {
            if !plan.require_leniently(Listing::all(&NODE)) {
                return Ok(None);
            }
            fleet.adopt(spread, plan);
            plan.allowance.go_on()?;
        }
        Ok(Some(fleet))
    }

    /// Whether a CloneSet has more pods to replace. Between a deletion and the next surge pod its count is that of a
    /// workload at rest, but its own next removals will mend the layout.
    pub fn is_mid_update(&self) -> bool {
        let Some(Ok(set)) = self.workload.filter(|object| object.is(&CLONE_SET)).map(Object::value) else {
            return false;
        };
        let (strategy, status) = (&set["spec"]["updateStrategy"], &set["status"]);
        let is_held =
            strategy["paused"] == true || strategy["rollingUpdate"]["paused"] == true || strategy["type"] == "OnDelete";
        let wanted = keys::short_hash(status["updateRevision"].as_str().unwrap_or_default());
        let is_updated = |member: &&Member<'_>| {
            member.pod.meta.labels.get(keys::REVISION_LABEL).map(keys::short_hash) == Some(wanted)
        };
        let updated = self.members.iter().filter(is_updated).count() as u64;
        let is_edited = status["observedGeneration"].as_u64() < set["metadata"]["generation"].as_u64();
        !is_held && (is_edited || updated < status["expectedUpdatedReplicas"].as_u64().unwrap_or(0))
    }

    fn adopt(&mut self, spread: &Spread<'_>, plan: &Planning<'_>) {
        let mut occupancy = self.occupancy(|_| true);
        let steps = charges::adoption_steps(spread);
        for member in self.members.iter_mut().filter(|member| member.is_adoptable()) {
            let Some(node) = plan.objects.get(&NODE, "", &member.pod.spec.node_name) else { continue };
            if charges::charge_adoption(steps, member.pod, node).is_err() {
                return;
            }
            member.subset = adoption::choose(spread, member.pod, node, &self.limits, &occupancy);
            member.is_adopted = member.subset.is_some();
            occupancy.add(member.subset, "");
        }
    }

    /// The pods that hold a place, of those that `counts`.
    pub fn occupancy(&self, counts: impl Fn(&Member<'a>) -> bool) -> Occupancy<'a> {
        let holders = self.members.iter().filter(|member| !member.is_leaving && counts(member));
        holders.map(|member| (member.subset, membership::revision(member.pod))).collect()
    }

    pub fn member(&self, name: &str) -> Option<&Member<'a>> {
        self.members.get(self.members.binary_search_by(|member| member.pod.meta.name.as_str().cmp(name)).ok()?)
    }
}

impl Member<'_> {
    fn is_adoptable(&self) -> bool {
        self.subset.is_none() && !self.pod.spec.node_name.is_empty()
    }
}
