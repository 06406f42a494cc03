//! A fleet: the pods of a workload that podplan makes, updates and deletes itself, with their revisions.

mod cost;
pub mod creation;
mod members;
mod routed;
pub mod salvage;
mod slots;
pub mod spec;
pub mod status;
mod steps;
mod trial;
mod upkeep;
mod waits;

use std::collections::BTreeSet;

use podplan_planner::{Code, Selector, Verdict, release::ReleaseLimit, rollout::Revision};
use serde_json::Value;

use self::spec::Policy;
pub use self::{
    members::{Member, Members},
    slots::Vacancy,
    steps::FOR_UPDATE,
};
use super::{
    hooks::Hooks,
    in_place::change::Obstacle,
    keys::{REVISION_LABEL, TEMPLATE_HASH_LABEL},
    lowering,
    release::{hold, partition::rollout_partition},
    revisions::{Declared, Defaults, Revisions, Template},
};
use crate::{
    Result,
    input::{Object, Pod},
    plan::{Draft, Listing, Planning, Write},
    resources::{CONTROLLER_REVISION, POD, ROLLOUT},
};

const LONGEST_LABEL_VALUE: usize = 63;

pub struct Fleet<'s, 'a> {
    pub object: &'a Object<'a>,
    pub rules: Rules<'s>,
    pub revisions: Revisions<'a>,
    pub members: Members<'a>,
    /// That of its release, if routes or a style make that matter to more than the partition.
    limit: Option<ReleaseLimit>,
}

/// How a workload's spec has its pods handled.
#[derive(Clone, Copy, Debug)]
pub struct Rules<'s> {
    pub identity: Identity,
    pub defaults: Defaults,
    pub selector: &'s Selector,
    pub hooks: &'s Hooks<'s>,
    pub policy: Policy,
    pub grace_seconds: u32,
    pub min_ready_seconds: u32,
    /// The pods to delete, besides those labelled for that. `None`: neither are.
    pub pods_to_delete: Option<&'s BTreeSet<&'s str>>,
}

/// Names no pod, and so leaves deletions to the label.
pub static UNNAMED: BTreeSet<&str> = BTreeSet::new();

/// What tells a fleet's pods apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Identity {
    /// Nothing: any can stand in for any other.
    Instance,
    Ordinal,
    Node,
}

/// Requires what every fleet's plan reads.
pub fn require(set: &Object<'_>, rules: Rules<'_>, plan: &mut Planning<'_>) -> Result<()> {
    let namespace = set.meta.namespace.as_str();
    // By owner, since a pod whose labels no longer match has to be released.
    plan.require(Listing::of(&POD, namespace).owned_by(set))?;
    if rules.identity != Identity::Instance {
        plan.require(Listing::of(&POD, namespace).matching(rules.selector))?;
    }
    plan.require(Listing::of(&CONTROLLER_REVISION, namespace).matching(rules.selector))?;
    plan.require(Listing::of(&ROLLOUT, namespace))?;
    lowering::require_for_options(namespace, plan)
}

/// The pods that the workload owns, and those without a controller that it `may_adopt`.
pub fn pods<'a>(set: &Object<'_>, may_adopt: impl Fn(&Pod<'_>) -> bool, plan: &Planning<'a>) -> Vec<&'a Pod<'a>> {
    let is_its = |pod: &&Pod<'_>| pod.meta.is_owned_by(set) || (pod.meta.controller().is_none() && may_adopt(pod));
    plan.objects.pods_in(&set.meta.namespace).iter().filter(is_its).collect()
}

impl<'d> Declared<'d> {
    /// For a workload whose status names its revisions. `is_free`: its spec holds no new template back.
    pub fn in_status(set: &'d Object<'_>, rules: Rules<'d>, template: &'d Value, is_free: bool) -> Result<Self> {
        let status = set.root()?.get("status");
        Ok(Self {
            selector: rules.selector,
            template,
            defaults: rules.defaults,
            current: status.get("currentRevision").text()?,
            last_update: status.get("updateRevision").text()?,
            postponed: "",
            is_blank: is_free && status.get("replicas").count()?.unwrap_or(0) == 0 && !hold::is_marked(set),
        })
    }
}

impl<'s, 'a> Fleet<'s, 'a> {
    /// `veto` names what keeps the pods of a revision, given by its hash, from being updated in place.
    pub fn new(
        object: &'a Object<'a>,
        (rules, declared): (Rules<'s>, Declared<'_>),
        pods: Vec<&'a Pod<'a>>,
        veto: impl Fn(&Revisions<'_>, &str) -> Option<Obstacle>,
        plan: &mut Planning<'a>,
    ) -> Result<Self> {
        plan.options.partition_rollback &= rules.identity == Identity::Instance;
        cost::charge_members(rules, &pods, plan)?;
        let limit = routed::limit_of(object, plan);
        let current = limit.as_ref().map_or(declared.current, |limit| &limit.stable);
        let postponed = limit.as_ref().filter(|limit| limit.restores).map_or("", |limit| &limit.revision);
        let revisions = Revisions::find(object, Declared { current, postponed, ..declared }, &pods, plan)?;
        let members = Members::new(object, pods, rules, (&revisions, &veto), plan);
        plan.allowance.go_on()?;
        let fleet = Self { object, rules, revisions, members, limit };
        fleet.warn_of_missing_objects(declared, plan)?;
        Ok(fleet)
    }

    /// Whether the workload is being deleted, in which case the plan says so.
    pub fn is_being_deleted(&self, plan: &mut Planning<'_>) -> bool {
        let is_terminating = self.object.meta.is_terminating();
        if is_terminating {
            let message = format!("the {} is being deleted, so its pods are left as they are", self.object.kind);
            plan.wait(Code::SubjectDeleted, Verdict::Held, message);
        }
        is_terminating
    }

    /// The partition of its Rollout's step, if it has one. The Rollout may not have seen an edit or a scaling yet, so
    /// this counts, and not the number that it last wrote. After an abort no partition holds.
    pub fn step_partition(&self, replicas: u32, plan: &Planning<'_>) -> Option<u32> {
        if self.is_aborted() {
            return Some(0);
        }
        let is_mixed =
            || self.revisions.stable.is_some() || self.members.active().any(|pod| pod.revision != Revision::Update);
        rollout_partition(plan.objects, self.object, &self.revisions.update.name, replicas).filter(|_| is_mixed())
    }

    /// OpenKruise compares the stored template with its revisions byte for byte.
    pub fn store_defaults(&self, template: &Value, draft: &mut Draft, plan: &mut Planning<'_>) {
        if plan.options.store_defaults && !self.is_aborted() && !self.revisions.is_stored_exactly(template) {
            draft.set(&["spec", "template"], self.revisions.update.template_to_store());
            plan.patch(
                draft,
                Write::housekeeping(Code::Bookkeeping, "store the template's defaults, as OpenKruise expects"),
            );
        }
    }

    pub fn prune(&self, limit: u32, plan: &mut Planning<'_>) {
        self.revisions.prune(limit, |hash| self.members.runs(hash), plan);
    }

    /// The labels that name a pod's revision.
    fn revision_labels<'t>(&self, template: &'t Template, plan: &Planning<'_>) -> Vec<(&'static str, &'t str)> {
        let is_short = match self.rules.identity {
            Identity::Instance => plan.options.short_hash,
            Identity::Ordinal => false,
            Identity::Node => true,
        };
        let is_short = is_short || template.name.len() > LONGEST_LABEL_VALUE;
        let second = (self.rules.identity == Identity::Instance).then(|| (TEMPLATE_HASH_LABEL, template.hash()));
        [(REVISION_LABEL, if is_short { template.hash() } else { &template.name })].into_iter().chain(second).collect()
    }
}
