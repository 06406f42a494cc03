//! A Deployment's ReplicaSets and their pods. The current set is known by its template, never by its hash.

use std::collections::BTreeMap;

use podplan_planner::Code;
use serde_json::Value;

use super::Spec;
use crate::{
    Result,
    input::{Object, Pod},
    plan::{Listing, Planning},
    podspec::{go_json_sorted, revision_hash},
    resources::REPLICA_SET,
    workload::{conditions, keys::TEMPLATE_HASH_LABEL, template},
};

pub const REVISION: &str = "deployment.kubernetes.io/revision";
pub const DESIRED_REPLICAS: &str = "deployment.kubernetes.io/desired-replicas";
/// Leaves room for a dash and a hash in a name of 253 characters.
const LONGEST_PREFIX: usize = 242;

pub struct Set<'a> {
    pub object: &'a Object<'a>,
    pub size: u32,
    pub revision: u64,
    pub reported: Reported<'a>,
    /// Those that have not finished.
    pub pods: Vec<&'a Pod<'a>>,
}

/// What a ReplicaSet's status says.
pub struct Reported<'a> {
    pub replicas: u32,
    pub ready: u32,
    pub available: u32,
    pub is_observed: bool,
    /// Its `ReplicaFailure` condition.
    pub failure: Option<&'a Value>,
}

pub struct Sets<'a> {
    /// Oldest first.
    pub all: Vec<Set<'a>>,
    /// The position of the set with the Deployment's template.
    pub current: Option<usize>,
    /// The hash and the name that the current set has, or will have.
    pub hash: String,
    pub name: String,
    pub collision_count: u32,
}

impl<'a> Set<'a> {
    fn read(object: &'a Object<'a>) -> Result<Self> {
        let root = object.root()?;
        let status = root.get("status");
        let count = |key: &str| status.get(key).count().map(Option::unwrap_or_default);
        let failure = status.value().and_then(|status| conditions::find(status, "ReplicaFailure"));
        Ok(Self {
            object,
            size: if object.meta.is_terminating() { 0 } else { root.get("spec.replicas").count()?.unwrap_or(1) },
            revision: object.meta.annotations.get(REVISION).and_then(|text| text.parse().ok()).unwrap_or(0),
            reported: Reported {
                replicas: count("replicas")?,
                ready: count("readyReplicas")?,
                available: count("availableReplicas")?,
                is_observed: status.get("observedGeneration").integer()?.unwrap_or(0) >= object.meta.generation,
                failure: failure.filter(|condition| condition["status"] == "True"),
            },
            pods: Vec::new(),
        })
    }

    pub fn name(&self) -> &'a str {
        &self.object.meta.name
    }

    pub fn hash(&self) -> &'a str {
        self.object.meta.labels.get(TEMPLATE_HASH_LABEL).unwrap_or(self.name())
    }

    /// The Deployment's replicas when the set was last sized.
    pub fn sized_for(&self) -> Option<u32> {
        self.object.meta.annotations.get(DESIRED_REPLICAS)?.parse().ok()
    }
}

impl<'a> Sets<'a> {
    pub fn require(owner: &Object<'_>, spec: &Spec<'_>, plan: &mut Planning<'_>) -> Result<()> {
        let sets = Listing::of(&REPLICA_SET, &owner.meta.namespace);
        plan.require(sets.clone().matching(&spec.selector))?;
        plan.require(sets.owned_by(owner))?;
        Ok(())
    }

    /// The sets that the Deployment controls or is about to adopt, without their pods.
    pub fn read(owner: &Object<'_>, spec: &Spec<'_>, plan: &Planning<'a>) -> Result<Self> {
        let is_own = |set: &&Object<'_>| {
            let is_orphan = set.meta.controller().is_none() && !set.meta.is_terminating();
            (is_orphan || set.meta.is_controlled_by(owner)) && spec.selector.matches(&set.meta.labels)
        };
        let metas = plan.objects.in_namespace(&REPLICA_SET, &owner.meta.namespace).map(|set| &set.meta);
        crate::cost::charge_selector(&spec.selector, metas, plan.allowance)?;
        let objects = plan.objects.in_namespace(&REPLICA_SET, &owner.meta.namespace);
        let mut all = objects.filter(is_own).map(Set::read).collect::<Result<Vec<_>>>()?;
        all.sort_by_key(|set| (set.object.meta.creation_timestamp.0, set.name()));

        let collision_count = owner.root()?.get("status.collisionCount").count()?.unwrap_or(0);
        for (index, set) in all.iter().enumerate().filter(|(_, set)| !set.object.meta.is_terminating()) {
            if template::comparable(&set.object.root()?.get("spec.template"))? == spec.comparable {
                let (hash, name) = (set.hash().to_owned(), set.name().to_owned());
                return Ok(Self { all, current: Some(index), hash, name, collision_count });
            }
        }
        let (hash, name, collision_count) = free_name(owner, spec, collision_count, plan);
        Ok(Self { all, current: None, hash, name, collision_count })
    }

    pub fn find_pods(&mut self, owner: &Object<'_>, plan: &mut Planning<'a>) -> Result<()> {
        let places: BTreeMap<&str, usize> = self.all.iter().enumerate().map(|(at, set)| (set.name(), at)).collect();
        for pod in plan.objects.pods_in(&owner.meta.namespace).iter().filter(|pod| !pod.is_finished()) {
            let place = pod.meta.controller().and_then(|reference| places.get(reference.name.as_str()));
            if let Some(set) = place.map(|&at| &mut self.all[at]).filter(|set| pod.meta.is_controlled_by(set.object)) {
                set.pods.push(pod);
            }
        }
        if self.all.is_empty() && owner.root()?.get("status.replicas").count()?.unwrap_or(0) > 0 {
            plan.warn(Code::InputIncomplete, format!("{} counts pods, and no ReplicaSet of it is given", owner.name()));
        }
        for set in self.all.iter().filter(|set| set.size > 0 && set.reported.replicas > 0 && set.pods.is_empty()) {
            plan.warn(Code::InputIncomplete, format!("{} counts pods, and none is given", set.object.name()));
        }
        Ok(())
    }

    pub fn current(&self) -> Option<&Set<'a>> {
        self.all.get(self.current?)
    }

    /// The active pods of the revision with this hash.
    pub fn pods_of(&self, hash: &str) -> Vec<&'a Pod<'a>> {
        let sets = self.all.iter().filter(|set| set.hash() == hash);
        sets.flat_map(|set| &set.pods).copied().filter(|pod| pod.is_active()).collect()
    }

    /// The size of the current set.
    pub fn updated(&self) -> u32 {
        self.current().map_or(0, |set| set.size)
    }

    /// The other sets, with their positions.
    pub fn old(&self) -> impl Iterator<Item = (usize, &Set<'a>)> {
        self.all.iter().enumerate().filter(|(index, _)| Some(*index) != self.current)
    }

    pub fn has_active_old(&self) -> bool {
        self.old().any(|(_, set)| set.size > 0)
    }

    /// The earliest revision that still has pods, other than the current one.
    pub fn earliest_active(&self) -> Option<(usize, &Set<'a>)> {
        self.old().filter(|(_, set)| set.size > 0).min_by_key(|(_, set)| set.revision)
    }

    /// The revision number that the current set should have.
    pub fn current_revision(&self) -> u64 {
        let next = self.old().map(|(_, set)| set.revision).max().unwrap_or(0).saturating_add(1);
        self.current().map_or(next, |set| set.revision.max(next))
    }
}

fn free_name(owner: &Object<'_>, spec: &Spec<'_>, mut collisions: u32, plan: &Planning<'_>) -> (String, String, u32) {
    let (bytes, kind, namespace) = (go_json_sorted(&spec.comparable), REPLICA_SET.kind, &owner.meta.namespace);
    let prefix: String = owner.meta.name.chars().take(LONGEST_PREFIX).collect();
    loop {
        let hash = revision_hash(bytes.as_bytes(), collisions);
        let name = format!("{prefix}-{hash}");
        if plan.allowance.charge(crate::Cost::Work, &[bytes.len(), 2], "names that are taken").is_err()
            || !plan.objects.contains(kind, namespace, &name) && !plan.failures.is_name_taken(kind, namespace, &name)
        {
            return (hash, name, collisions);
        }
        collisions = collisions.wrapping_add(1);
    }
}
