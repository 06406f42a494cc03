//! Variables and annotations by which a pod asks for features of OpenKruise that podplan does not have.

use podplan_planner::Reason;
use serde_json::Value;

use super::launch;
use crate::{
    Cost, Result,
    input::{Field, Pod, shortened},
    plan::{Planning, weight},
};

const VARIABLE_PREFIX: &str = "KRUISE_";
const MOST_WARNINGS: usize = 32;

/// For a pod being admitted. Few pods have any, so the others are not parsed for it.
pub fn warn_of_pod(pod: &Pod<'_>, plan: &mut Planning<'_>) -> Result<()> {
    if !pod.json().contains(VARIABLE_PREFIX) && pod.meta.annotations.get(launch::ANNOTATION).is_none() {
        return Ok(());
    }
    let (Ok(whole), mut name) = (pod.value(), pod.name()) else { return Ok(()) };
    // Afterwards, so that a pod which is too heavy to parse costs the others nothing.
    plan.allowance.charge(Cost::Work, &[weight(&whole)], "pods to admit")?;
    if name.name.is_empty() {
        name.name = shortened(whole["metadata"]["generateName"].as_str().unwrap_or_default()) + "*";
    }
    plan.warn_all(ignored_in_template(&Field::root(&name, &whole)));
    Ok(())
}

/// The warnings for a pod's template, or for a patch of a pod.
pub fn ignored_in_template(template: &Field<'_>) -> Vec<Reason> {
    let mut warnings = ignored_variables(&template.get("spec"));
    let launch_priority = template.get("metadata.annotations").key(launch::ANNOTATION);
    let is_unknown = launch_priority.value().is_some_and(|value| value != launch::ORDERED);
    warnings.extend(is_unknown.then(|| launch_priority.ignored("its only value is Ordered")));
    warnings
}

/// The warnings for a spec that has `containers` or `initContainers`.
pub fn ignored_variables(spec: &Field<'_>) -> Vec<Reason> {
    let containers = ["initContainers", "containers"].into_iter().flat_map(|list| spec.get(list).items()).flatten();
    let of_container = |container: Field<'_>| {
        let env = container.get("env");
        let names = env.value().and_then(Value::as_array).into_iter().flatten().filter_map(|it| it["name"].as_str());
        let ignored = names
            .filter(|name| name.starts_with(VARIABLE_PREFIX) && ![launch::BARRIER, launch::PRIORITY].contains(name));
        ignored.take(MOST_WARNINGS).map(|name| env.key(name).ignored(why_ignored(name))).collect::<Vec<_>>()
    };
    containers.flat_map(of_container).take(MOST_WARNINGS).collect()
}

fn why_ignored(variable: &str) -> &'static str {
    match variable {
        _ if variable.starts_with("KRUISE_TERMINATE_SIDECAR") => {
            "podplan stops no sidecar when a Job's work ends; use an init container with restartPolicy: Always"
        }
        _ => "the container gets the variable, and podplan does not act on it",
    }
}
