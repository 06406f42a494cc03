//! Telling a slip in an `apiVersion` or `kind` from another project's kind. Objects of other kinds are passed over, so
//! a slip would make an object look absent.

use crate::resources::{self, Kind, group_of};

/// No other project has kinds of these names.
const ONLY_IN_KRUISE: [&Kind; 5] = [
    &resources::CLONE_SET,
    &resources::SIDECAR_SET,
    &resources::WORKLOAD_SPREAD,
    &resources::UNITED_DEPLOYMENT,
    &resources::UNAVAILABLE_BUDGET,
];
const KRUISE: &str = "kruise";
const KUBERNETES_VERSIONS: [&str; 3] = ["v1", "v1beta1", "v1beta2"];

/// A route or a Service that is passed over is named as missing by its Rollout's plan, so their slips show anyway.
fn checked() -> impl Iterator<Item = &'static Kind> {
    resources::ALL.into_iter().filter(|known| known.providers.is_empty() && **known != resources::AUTOSCALER)
}

/// What is wrong with the group of this `apiVersion`, as the rest of a sentence that starts with the field.
pub fn group_problem(api_version: &str, kind: &str) -> Option<String> {
    let namesakes = || checked().filter(|known| known.kind == kind);
    if namesakes().any(|known| known.is(api_version, kind)) {
        return None;
    }
    let group = group_of(api_version);
    let nearest = namesakes().min_by_key(|known| distance(group, group_of(known.api_version)))?;
    // A custom resource's group has a dot, and is not under k8s.io.
    let is_of_no_other_project = !group.contains('.') || group.ends_with(".k8s.io") || group.contains(KRUISE);
    let is_slip = is_of_no_other_project
        || ONLY_IN_KRUISE.contains(&nearest)
        || distance(group, group_of(nearest.api_version)) <= 2;
    is_slip.then(|| suggest(api_version, nearest))
}

/// As [`group_problem`], and also for a version that the group does not have.
pub fn api_version_problem(api_version: &str, kind: &str) -> Option<String> {
    let Some(known) = checked().find(|known| known.is(api_version, kind)) else {
        return group_problem(api_version, kind);
    };
    let versions = if known.is_openkruise() { known.versions() } else { KUBERNETES_VERSIONS.to_vec() };
    let version = api_version.split_once('/').map_or(api_version, |(_, version)| version);
    (!api_version.is_empty() && !versions.contains(&version)).then(|| suggest(api_version, known))
}

/// The kind of this group that `kind` differs from by one letter, or only by case.
pub fn intended_kind(api_version: &str, kind: &str) -> Option<&'static str> {
    let in_group = checked().filter(|known| group_of(known.api_version) == group_of(api_version));
    let is_near = |known: &&str| kind != *known && (kind.eq_ignore_ascii_case(known) || distance(kind, known) == 1);
    in_group.map(|known| known.kind).find(is_near)
}

fn suggest(api_version: &str, meant: &Kind) -> String {
    format!("is {api_version:.80?}, which has no {}; did you mean {}?", meant.kind, meant.api_version)
}

/// The edits between two words. Comparing takes the product of their lengths, so a huge word is not compared.
fn distance(given: &str, known: &str) -> usize {
    const LONGEST_GROUP: usize = 253;
    if given.len() > LONGEST_GROUP { given.len() } else { strsim::osa_distance(given, known) }
}
