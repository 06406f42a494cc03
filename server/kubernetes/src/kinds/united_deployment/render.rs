//! A subset's workload, as the template and the subset make it.

use podplan_planner::{Requirement, Rule, Selector};
use serde_json::{Value, json};

use super::spec::{Spec, Subset};
use crate::{
    Invalid, Result, cost,
    input::{Field, Object},
    plan::{Planning, items, remove_at, set_at},
    podspec::{go_json_sorted, strategic_merge},
    workload::{
        fleet::spec::read_template,
        nodes::{add_missing, require_term},
    },
};

pub const SUBSET_LABEL: &str = "apps.kruise.io/subset-name";
pub const REVISION_LABEL: &str = "apps.kruise.io/controller-revision-hash";
pub const PATCH_ANNOTATION: &str = "apps.kruise.io/subset-patch";
const TOLERATIONS: [&str; 2] = ["spec", "tolerations"];

/// In `v1beta1`, and without a name, an owner or a size.
pub fn workload(
    united: &Object<'_>,
    spec: &Spec<'_>,
    subset: &Subset<'_>,
    revision: &str,
    plan: &Planning<'_>,
) -> Result<Value> {
    cost::charge_copies([&spec.template], "the workloads of its subsets", plan.allowance)?;
    let (kind, selector) = (spec.form.kind(true), &united.value()?["spec"]["selector"]);
    let mut workload = json!({"apiVersion": kind.api_version, "kind": kind.kind, "spec": spec.template["spec"]});
    for key in ["labels", "annotations"].into_iter().filter(|key| spec.template["metadata"][key].is_object()) {
        set_at(&mut workload, &["metadata", key], spec.template["metadata"][key].clone());
    }
    for (key, value) in selector["matchLabels"].as_object().into_iter().flatten() {
        set_at(&mut workload, &["metadata", "labels", key], value.clone());
    }
    let mut pod = pod_template(&spec.template["spec"]["template"], subset, plan)?;
    for (key, value) in [(SUBSET_LABEL, subset.name), (REVISION_LABEL, revision)] {
        set_at(&mut workload, &["metadata", "labels", key], value);
        set_at(&mut pod, &["metadata", "labels", key], value);
    }
    set_at(
        &mut workload,
        &["metadata", "annotations", PATCH_ANNOTATION],
        subset.patch.map(go_json_sorted).unwrap_or_default(),
    );
    set_at(&mut workload, &["spec", "template"], pod);
    set_at(&mut workload, &["spec", "selector"], selector.clone());
    set_at(&mut workload, &["spec", "selector", "matchLabels", SUBSET_LABEL], subset.name);
    Ok(workload)
}

fn pod_template(template: &Value, subset: &Subset<'_>, plan: &Planning<'_>) -> Result<Value> {
    let mut pod = if template.is_object() { template.clone() } else { json!({}) };
    let added = subset.tolerations.iter().copied().chain([subset.term.json]).chain(subset.patch);
    cost::charge_merge(added.chain([template]), "subsets and the template that they change", plan.allowance)?;
    if !subset.term.is_empty() {
        require_term(&mut pod, &subset.term);
    }
    add_missing(&mut pod, &TOLERATIONS, subset.tolerations.iter().copied());
    let Some(patch) = subset.patch else { return Ok(pod) };
    let mut patched = strategic_merge(&pod, patch).map_err(|fault| subset.field.get("patch").malformed(fault))?;
    // A merge would replace the list, and the pod would lose the tolerations that it needs for its nodes.
    if patch["spec"]["tolerations"].is_array() {
        let added = remove_at(&mut patched, &TOLERATIONS).unwrap_or_default();
        add_missing(&mut patched, &TOLERATIONS, items(&pod["spec"]["tolerations"]).iter().chain(items(&added)));
    }
    Ok(patched)
}

/// Checks the workload without any patch, and then with each. `further` is given each of them too.
pub fn check(
    united: &Object<'_>,
    spec: &Spec<'_>,
    further: impl Fn(&Value, &mut Planning<'_>) -> Result<()>,
    plan: &mut Planning<'_>,
) -> Result<()> {
    let name = united.name();
    let check = |subset: &Subset<'_>, plan: &mut Planning<'_>| {
        let made = workload(united, spec, subset, "revision", plan)?;
        let mut aside = plan.aside();
        let (root, own) = (
            Field::root(&name, &made),
            Requirement { key: SUBSET_LABEL.to_owned(), rule: Rule::Equals(subset.name.to_owned()) },
        );
        let selector = Selector::new(spec.selector.requirements().iter().cloned().chain([own]).collect());
        let outcome = (spec.form.schema().check_spec(&root.get("spec")))
            .and_then(|warnings| read_template(&root.get("spec.template"), &selector, &mut aside).map(|_| warnings))
            .and_then(|warnings| further(&made, &mut aside).map(|()| warnings));
        Ok::<_, Invalid>(outcome.map(|warnings| [warnings, aside.finish().warnings].concat()))
    };
    let Some(first) = spec.subsets.first() else { return Ok(()) };
    let plain = Subset { patch: None, ..first.clone() };
    let warnings = check(&plain, plan)?.map_err(|fault| spec.given.get(&fault.field).invalid(fault.problem))?;
    plan.warn_all(warnings);
    for subset in spec.subsets.iter().filter(|subset| subset.patch.is_some()) {
        let blame = |fault: Invalid| {
            subset.field.get("patch").invalid(format!("makes a workload whose {} {}", fault.field, fault.problem))
        };
        check(subset, plan)?.map_err(blame)?;
    }
    Ok(())
}
