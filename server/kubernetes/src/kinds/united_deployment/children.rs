//! The workloads that a UnitedDeployment owns, with their pods.

use std::collections::BTreeMap;

use podplan_planner::{Selector, rollout::Health};

use super::{form::Form, render::SUBSET_LABEL, spec::Spec};
use crate::{
    Result, cost,
    input::{Object, Pod},
    plan::{Listing, Planning},
    resources::{POD, REPLICA_SET},
    workload::{
        handle::replicas, keys::TEMPLATE_HASH_LABEL, ordinals::Ordinals, owners::Reference, release::observe::health,
    },
};

pub struct Children<'a> {
    /// For each subset of the spec, if it has one.
    pub of_subsets: Vec<Option<Child<'a>>>,
    /// Those of subsets that are gone, of another kind than the template's, or second in their subset.
    pub retiring: Vec<Child<'a>>,
}

pub struct Child<'a> {
    pub object: &'a Object<'a>,
    pub form: Form,
    pub size: u32,
    /// The active ones.
    pub pods: Vec<&'a Pod<'a>>,
}

/// Requires the workloads of any kind that it owns. With a `form`, also those that it may adopt, and the pods.
pub fn require(united: &Object<'_>, selector: &Selector, form: Option<Form>, plan: &mut Planning<'_>) -> Result<()> {
    let (namespace, is_beta) = (&united.meta.namespace, united.is_beta()?);
    for owned in Form::ALL {
        plan.require(Listing::of(&owned.kind(is_beta), namespace).owned_by(united))?;
    }
    if let Some(form) = form {
        plan.require(Listing::of(&form.kind(is_beta), namespace).matching(selector))?;
        plan.require(Listing::of(&POD, namespace).matching(selector))?;
    }
    Ok(())
}

/// Those of this kind that it owns, or that `is_adoptable`; the oldest first.
pub fn workloads<'a>(
    united: &Object<'_>,
    form: Form,
    is_adoptable: impl Fn(&Object<'_>) -> bool,
    plan: &Planning<'a>,
) -> Vec<&'a Object<'a>> {
    let (kind, objects) = (form.kind(true), plan.objects);
    let all =
        objects.with_kind(kind.kind).iter().filter(|it| it.meta.namespace == united.meta.namespace && it.is(&kind));
    let mut found: Vec<_> = all
        .filter(|it| it.meta.controller().map_or_else(|| is_adoptable(it), |owner| owner.points_at(united)))
        .collect();
    found.sort_by_key(|it| (it.meta.controller().is_none(), it.meta.creation_timestamp.0));
    found
}

impl<'a> Children<'a> {
    pub fn find(united: &Object<'_>, spec: &Spec<'_>, plan: &Planning<'a>) -> Result<Self> {
        let positions: BTreeMap<&str, usize> = spec.subsets.iter().map(|subset| subset.name).zip(0..).collect();
        let mut children = Self { of_subsets: spec.subsets.iter().map(|_| None).collect(), retiring: Vec::new() };
        let (all, kind) = (plan.objects.pods_in(&united.meta.namespace), spec.form.kind(true));
        let metas = all.iter().map(|pod| &pod.meta).chain(plan.objects.with_kind(kind.kind).iter().map(|it| &it.meta));
        cost::charge_selector(&spec.selector, metas, plan.allowance)?;
        let mut pods = BTreeMap::<_, Vec<_>>::new();
        for pod in all.iter().filter(|pod| pod.is_active() && spec.selector.matches(&pod.meta.labels)) {
            pods.entry(workload_of(pod)).or_default().push(pod);
        }
        for form in Form::ALL {
            let is_adoptable = |it: &Object<'_>| {
                form == spec.form && !it.meta.is_terminating() && spec.selector.matches(&it.meta.labels)
            };
            for object in workloads(united, form, is_adoptable, plan) {
                let pods = pods.remove(&Some(Reference::to(object))).unwrap_or_default();
                let child = Child { object, form, size: replicas(object)?, pods };
                let subset = object
                    .meta
                    .labels
                    .get(SUBSET_LABEL)
                    .and_then(|name| positions.get(name))
                    .filter(|_| form == spec.form);
                match subset.map(|&position| &mut children.of_subsets[position]) {
                    Some(vacant @ None) => *vacant = Some(child),
                    _ if child.is_orphan() => {}
                    _ => children.retiring.push(child),
                }
            }
        }
        Ok(children)
    }

    pub fn all(&self) -> impl Iterator<Item = &Child<'a>> + Clone {
        self.of_subsets.iter().flatten().chain(&self.retiring)
    }
}

/// A ReplicaSet's name is its Deployment's, followed by its pods' hash.
fn workload_of<'p>(pod: &'p Pod<'_>) -> Option<Reference<'p>> {
    let owner = Reference::of(pod.meta.controller()?);
    if !owner.is(&REPLICA_SET) {
        return Some(owner);
    }
    let name = owner.name.strip_suffix(pod.meta.labels.get(TEMPLATE_HASH_LABEL)?)?.strip_suffix('-')?;
    Some(Reference { kind: Form::Deployment.kind(true).kind, name, ..owner })
}

impl Child<'_> {
    pub fn is_orphan(&self) -> bool {
        self.object.meta.controller().is_none()
    }

    /// Whether some of its replicas have no node yet.
    pub fn lacks_nodes(&self) -> bool {
        self.pods.iter().filter(|pod| !pod.spec.node_name.is_empty()).count() < self.size as usize
    }

    /// Whether its fields are where `v1beta1` has them.
    pub fn is_beta(&self) -> bool {
        self.object.is_beta() != Ok(false)
    }

    /// A count of its status. One that cannot be read is 0.
    pub fn reported(&self, key: &str) -> u32 {
        self.object.root().ok().and_then(|root| root.get("status").get(key).count().ok()?).unwrap_or(0)
    }

    /// For each pod that `is_chosen`, in rising order, the largest size at which it would be gone. A StatefulSet takes
    /// its last ordinals first, and any other workload the pods that are worst off.
    pub fn places(&self, is_chosen: impl Fn(&Pod<'_>) -> bool) -> Result<Vec<u32>> {
        let chosen = self.pods.iter().filter(|pod| is_chosen(pod));
        if !self.form.has_ordinals() {
            return Ok((0..).zip(chosen).map(|(place, _)| place).collect());
        }
        let ordinals = Ordinals::of(Some(self.object))?;
        let mut places: Vec<u32> = chosen.filter_map(|pod| ordinals.slot_of(&pod.meta.name)).collect();
        places.sort_unstable();
        Ok(places)
    }

    pub fn available(&self, plan: &Planning<'_>) -> Result<Vec<u32>> {
        let soak = self.form.min_ready_seconds(self.object.value()?);
        self.places(|pod| health(pod, soak, plan).0 == Health::Available)
    }
}
