//! The target's pods, each with its subset.

use std::collections::BTreeSet;

use podplan_planner::spread::{Occupancy, Subset, limits};

use super::{adoption, charges, target::Target};
use crate::{
    Result,
    input::{Object, Pod},
    kinds,
    plan::{Listing, Planning},
    resources::NODE,
    workload::{
        handle::Workload,
        keys,
        layout::{membership, spec::Spread},
    },
};

pub struct Roster<'a> {
    pub workload: Option<&'a Object<'a>>,
    pub handle: &'static dyn Workload,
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

impl<'a> Roster<'a> {
    /// `None` while the plan lacks objects.
    pub fn gather(spread: &Spread<'a>, plan: &mut Planning<'a>) -> Result<Option<Self>> {
        let Some(Target { object, replicas, pods }) = Target::gather(spread, plan)? else { return Ok(None) };
        let handle = kinds::workload(spread.target);
        let doomed = object.map(|object| handle.pods_to_delete(object)).transpose()?;
        let doomed: BTreeSet<&str> = doomed.into_iter().flatten().collect();
        let caps: Vec<_> = spread.subsets.iter().map(|subset| Subset { cap: subset.cap, is_closed: false }).collect();
        let (members, arrived) = (Vec::new(), BTreeSet::new());
        let mut roster = Self { workload: object, handle, replicas, limits: limits(replicas, &caps), members, arrived };
        for pod in pods {
            let membership = membership::read(pod, spread);
            let subset = membership.as_ref().map(|membership| membership.subset);
            let ticket = membership.map(|membership| membership.ticket).filter(|ticket| !ticket.is_empty());
            roster.arrived.insert(ticket.unwrap_or_else(|| pod.meta.name.to_string()));
            if pod.is_active() {
                let is_leaving = keys::is_leaving(pod) || doomed.contains(pod.meta.name.as_str());
                roster.members.push(Member { pod, subset, is_adopted: false, is_leaving });
            }
        }
        if roster.members.iter().any(Member::is_adoptable) {
            if !plan.require_leniently(Listing::all(&NODE)) {
                return Ok(None);
            }
            roster.adopt(spread, plan);
            plan.allowance.go_on()?;
        }
        Ok(Some(roster))
    }

    pub fn is_mid_update(&self) -> bool {
        let Some(Ok(workload)) = self.workload.map(Object::value) else { return false };
        self.handle.is_mid_update(workload, &mut self.members.iter().map(|member| member.pod))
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
