//! A StatefulSet's claims, which belong to an ordinal by their name.

use std::collections::BTreeMap;

use podplan_planner::Code;
use serde_json::Value;

use super::{StatefulSet, retention, spec::Spec};
use crate::{
    input::Object,
    plan::{After, Planning, Write, set_at},
    resources::CLAIM,
    workload::{
        fleet::creation::{claim_name, new_claim},
        ordinals::ordinal_of,
    },
};

#[derive(Debug, Default)]
pub struct Claims<'a>(pub BTreeMap<u32, Vec<Claim<'a>>>);

#[derive(Clone, Copy, Debug)]
pub struct Claim<'a> {
    pub object: &'a Object<'a>,
    pub template_name: &'a str,
    pub template: &'a Value,
    /// Something else controls it, so it is mounted and never written to.
    pub is_foreign: bool,
}

/// The name of the template and the ordinal that a claim of this name would have in this set.
pub fn parse_name<'n>(claim: &'n str, set: &str) -> Option<(&'n str, u32)> {
    Some((claim.rsplit_once('-')?.0.strip_suffix(set)?.strip_suffix('-')?, ordinal_of(claim)?))
}

impl<'a> Claims<'a> {
    pub fn new(set: &Object<'_>, spec: &Spec<'a>, plan: &Planning<'a>) -> Self {
        let (templates, mut claims) = (BTreeMap::from_iter(spec.claim_templates.iter().copied()), Self::default());
        for object in plan.objects.in_namespace(&CLAIM, &set.meta.namespace) {
            if let Some((template_name, ordinal)) = parse_name(&object.meta.name, &set.meta.name)
                && let Some(template) = templates.get(template_name)
            {
                let is_foreign = object.meta.controller().is_some_and(|controller| !controller.points_at(set));
                claims.0.entry(ordinal).or_default().push(Claim { object, template_name, template, is_foreign });
            }
        }
        claims
    }

    pub fn of(&self, pod: &str) -> &[Claim<'a>] {
        ordinal_of(pod).and_then(|ordinal| self.0.get(&ordinal)).map_or(&[], Vec::as_slice)
    }
}

/// Creates those of the pod's claims that do not exist.
pub fn create(set: &StatefulSet<'_, '_>, pod: &str, after: &[After], plan: &mut Planning<'_>) -> Vec<After> {
    let (owner, mut created) = (set.fleet.object, Vec::new());
    for &(template_name, template) in &set.spec.claim_templates {
        let name = claim_name(template_name, pod);
        if plan.objects.contains(CLAIM.kind, &owner.meta.namespace, &name) {
            continue;
        }
        if plan.is_full() {
            return vec![After::Withheld];
        }
        let mut claim = new_claim(&owner.meta.namespace, &name, template, set.spec.match_labels.iter().copied());
        if set.spec.claims.goes_with_set {
            set_at(&mut claim, &["metadata", "ownerReferences"], vec![retention::reference_to(owner)]);
        }
        let write = Write::new(Code::ClaimCreated, format!("for the pod {pod}")).after(after.iter().copied());
        created.push(plan.create(&CLAIM, claim, write));
    }
    created
}
