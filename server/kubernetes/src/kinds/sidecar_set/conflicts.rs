//! SidecarSets that could select one pod, and could not both be applied to it.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    content::Content,
    patches::Policy,
    scope::Scope,
    spec::{Set, canary_base},
};
use crate::{
    Cost, Result,
    cost::COMPARISON,
    input::Object,
    plan::{Listing, Planning},
    resources::SIDECAR_SET,
};

pub fn check(set: &Set<'_>, scope: &Scope, plan: &mut Planning<'_>) -> Result<()> {
    plan.require_leniently(Listing::all(&SIDECAR_SET));
    // A canary takes its base's place in the pods that both select.
    let is_canary_of = |canary: &Object<'_>, base: &Object<'_>| canary_base(canary) == Some(&base.meta.name);
    for other in plan.objects.all(&SIDECAR_SET).filter(|other| other.meta.name != set.name()) {
        let Ok(theirs) = Scope::read(other) else { continue };
        plan.allowance.charge(Cost::Work, &[scope.terms(), theirs.terms(), COMPARISON], "selectors")?;
        let is_exempt =
            other.meta.is_terminating() || is_canary_of(set.object, other) || is_canary_of(other, set.object);
        if is_exempt || !scope.overlaps(&theirs) {
            continue;
        }
        if let Some((field, what)) = Set::read(other).ok().and_then(|read| clash(&set.content, &read.content)) {
            let problem = format!("has {what}, as {} has, and one pod could match both selectors", other.name());
            return Err(set.object.invalid(field, problem));
        }
    }
    Ok(())
}

/// The field of `own`, and what in it the other has too.
fn clash(own: &Content, other: &Content) -> Option<(String, String)> {
    let taken: BTreeSet<&String> = other.sidecars.iter().flat_map(|sidecar| sidecar.container_names()).collect();
    if let Some(sidecar) = own.sidecars.iter().find(|it| it.container_names().iter().any(|name| taken.contains(name))) {
        return Some((format!("spec.{}", sidecar.list()), format!("a container {}", sidecar.name)));
    }
    let theirs = annotations(other);
    annotations(own).into_iter().find_map(|(key, (policy, value))| {
        let (their_policy, their_value) = theirs.get(key)?;
        let policies = [policy, *their_policy];
        let is_fought_over =
            policies.contains(&Policy::Overwrite) && !policies.contains(&Policy::Retain) && value != *their_value;
        is_fought_over.then(|| ("spec.patchPodMetadata".to_owned(), format!("a value for {key:?}")))
    })
}

fn annotations(content: &Content) -> BTreeMap<&str, (Policy, &str)> {
    let all = content.patches.iter().flat_map(|patch| patch.annotations.iter().map(|entry| (patch.policy, entry)));
    all.map(|(policy, (key, value))| (key.as_str(), (policy, value.as_str()))).collect()
}
