//! A spread's target: its replicas and its pods.

use podplan_planner::Selector;
use serde_json::Value;

use crate::{
    Result,
    input::{Field, Object, Pod},
    plan::{Listing, Planning},
    resources::{DEPLOYMENT, JOB, POD, REPLICA_SET},
    workload::{
        layout::spec::{self, Spread},
        owners::{self, ALLOW_LIST, CONFIGURATION, CustomKind, Reference},
    },
};

pub struct Target<'a> {
    /// `None`: it does not exist, or is newer than the view.
    pub object: Option<&'a Object<'a>>,
    pub replicas: u32,
    /// Those that the spread selects, finished ones included, by name.
    pub pods: Vec<&'a Pod<'a>>,
}

/// Requires the target alone.
pub fn require_object<'a>(spread: &Spread<'a>, plan: &mut Planning<'a>) -> Result<Option<&'a Object<'a>>> {
    let Reference { kind, name, .. } = spread.target;
    plan.require(owners::listing(spread.target_version, kind, spread.namespace()).named(name))?;
    Ok(spread.target.find(plan.objects, spread.namespace()))
}

/// What the allow-list says of the target's kind. `None` for a kind that needs no entry, or while the list is lacking.
pub fn custom_kind(spread: &Spread<'_>, plan: &mut Planning<'_>) -> Result<Option<CustomKind>> {
    let allowed = if spread.target.is_custom() { owners::custom_kinds(plan)? } else { return Ok(None) };
    let custom = allowed.into_iter().find(|custom| custom.is(spread.target));
    if custom.is_none() && !plan.lacks_objects() {
        return Err(spread.object.root()?.get("spec.targetRef.kind").mistaken(format!(
            "must be Deployment, ReplicaSet, CloneSet, Job or StatefulSet with the apiVersion of that kind, or be \
             listed under {ALLOW_LIST} in the ConfigMap {CONFIGURATION}"
        )));
    }
    Ok(custom)
}

impl<'a> Target<'a> {
    /// `None` while the plan lacks objects.
    pub fn gather(spread: &Spread<'a>, plan: &mut Planning<'a>) -> Result<Option<Self>> {
        let (object, namespace) = (require_object(spread, plan)?, spread.namespace());
        let custom = custom_kind(spread, plan)?;
        let custom = custom.as_ref();
        if plan.lacks_objects() {
            return Ok(None);
        }
        let mut between = custom.map(|custom| custom.between.clone()).unwrap_or_default();
        let mut pods = Listing::of(&POD, namespace);
        if spread.target.is(&DEPLOYMENT) {
            between.push((REPLICA_SET.api_version.to_owned(), REPLICA_SET.kind.to_owned()));
            let sets = Listing::of(&REPLICA_SET, namespace);
            plan.require(object.into_iter().fold(sets, Listing::owned_by))?;
            if let Some(object) = object {
                pods = pods.matching(&object.root()?.get("spec.selector").selector()?.unwrap_or_default());
            }
        } else if custom.is_none() {
            pods = object.into_iter().fold(pods, Listing::owned_by);
        }
        for (api_version, kind) in custom.iter().flat_map(|custom| &custom.between) {
            plan.require(owners::listing(api_version, kind, namespace))?;
        }
        plan.require(pods)?;
        if plan.lacks_objects() {
            return Ok(None);
        }
        // Each pod's owners are followed too.
        let terms = crate::cost::terms(spec::filter_of(spread.object)?.requirements()) + between.len() + 1;
        let scaled = object.filter(|_| spread.target.is_custom()).and_then(scale_selector).unwrap_or_default();
        let metas = plan.objects.pods_in(namespace).iter().map(|pod| &pod.meta);
        crate::cost::charge_terms(terms + crate::cost::terms(scaled.requirements()), metas, plan.allowance)?;
        let replicas = object.map(|object| replicas(spread, object, custom)).transpose()?.unwrap_or(0);
        Ok(Some(Self { object, replicas, pods: pods_of(spread, object, &between, plan) }))
    }
}

fn pods_of<'a>(
    spread: &Spread<'a>,
    workload: Option<&Object<'_>>,
    between: &[(String, String)],
    plan: &Planning<'a>,
) -> Vec<&'a Pod<'a>> {
    let is_owned = |pod: &&'a Pod<'a>| match pod.meta.controller() {
        // The uid tells a workload from an earlier one of the same name.
        Some(owner) if Reference::of(owner) == spread.target => workload.is_none_or(|found| owner.points_at(found)),
        _ => {
            owners::chain(&pod.meta, plan.objects, |owner| between.iter().any(|(_, kind)| owner.kind == kind.as_str()))
                .contains(&spread.target)
        }
    };
    let selected = || plan.objects.pods_in(spread.namespace()).iter().filter(|pod| spread.selects(pod));
    let owned: Vec<_> = selected().filter(is_owned).collect();
    match workload.filter(|_| owned.is_empty() && spread.target.is_custom()).and_then(scale_selector) {
        Some(selector) => selected().filter(|pod| selector.matches(&pod.meta.labels)).collect(),
        None => owned,
    }
}

/// The selector by which a workload finds its pods. `None`: it cannot be told.
pub fn selector(workload: &Object<'_>) -> Option<Selector> {
    let written = workload.root().ok()?.get("spec.selector").selector().ok().flatten();
    // The API server gives a Job a selector on its uid, which is a reserved label.
    let generated = || workload.is(&JOB).then(Selector::default);
    written.filter(|selector| !selector.is_empty()).or_else(|| scale_selector(workload)).or_else(generated)
}

/// The selector of a custom workload, from where scale subresources usually take it.
fn scale_selector(workload: &Object<'_>) -> Option<Selector> {
    let root = workload.root().ok()?;
    let written = |path| root.get(path).required_text().ok()?.parse::<Selector>().ok();
    let selector = written("status.selector").or_else(|| written("status.labelSelector"));
    selector.or_else(|| root.get("spec.selector").selector().ok()?).filter(|selector| !selector.is_empty())
}

fn replicas(spread: &Spread<'_>, workload: &Object<'_>, custom: Option<&CustomKind>) -> Result<u32> {
    let at = |path: &str| -> Result<Option<u32>> {
        let found = path.split('.').try_fold(workload.value()?, |value, step| match value {
            Value::Array(items) => items.get(step.parse::<usize>().ok()?),
            other => other.get(step),
        });
        let name = workload.name();
        Ok(found.and_then(|value| Field::root(&name, value).count().ok()?))
    };
    if !spread.replicas_paths.is_empty() {
        return spread.replicas_paths.iter().try_fold(0_u32, |sum, path| {
            let rule = || path.mistaken(format!("must lead to a whole number in {}", spread.target));
            Ok(sum.saturating_add(at(path.text()?)?.ok_or_else(rule)?))
        });
    }
    match custom.map(|custom| custom.replicas_path.as_str()) {
        Some("") => Ok(at("spec.replicas")?.unwrap_or(0)),
        Some(path) => at(path)?.ok_or_else(|| workload.invalid(path, "must be a whole number: it is the replicasPath")),
        None => {
            let path = if spread.target.is(&JOB) { "spec.parallelism" } else { "spec.replicas" };
            Ok(workload.root()?.get(path).count()?.unwrap_or(1))
        }
    }
}
