//! The owners above a pod, which tell whether a budget's target is among them.

use crate::{
    input::Pod,
    plan::Planning,
    resources::{self, JOB, UNITED_DEPLOYMENT},
    workload::owners::{self, Reference},
};

/// Whether podplan reads the kind, and the kind says how many pods it wants. Any other would need rights of its own.
pub fn is_scaled(api_version: &str, kind: &str) -> bool {
    resources::find(api_version, kind)
        .is_some_and(|kind| (kind.pod_owner.is_some() && *kind != JOB) || *kind == UNITED_DEPLOYMENT)
}

pub fn require(api_version: &str, kind: &str, name: &str, namespace: &str, plan: &mut Planning<'_>) -> bool {
    plan.require_leniently(owners::listing(api_version, kind, namespace).named(name))
}

/// Requires the owners on the way that the request does not have.
pub fn is_under(pod: &Pod<'_>, target: &Reference<'_>, plan: &mut Planning<'_>) -> bool {
    let (objects, namespace) = (plan.objects, &pod.meta.namespace);
    let chain = owners::chain(&pod.meta, objects, |owner| {
        let reference = Reference::of(owner);
        if reference != *target
            && is_scaled(&owner.api_version, &owner.kind)
            && reference.find(objects, namespace).is_none()
        {
            require(&owner.api_version, &owner.kind, &owner.name, namespace, plan);
        }
        reference != *target
    });
    chain.contains(target)
}
