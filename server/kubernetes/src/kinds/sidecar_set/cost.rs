//! What injections and upgrades charge, where sets multiply pods.

use serde_json::Value;

use super::{content::Content, marks, patches::Patch, revisions::Revisions, scope::Scope, sidecar::Sidecar};
use crate::{
    Allowance, Cost, Result,
    cost::{
        COMPARISON, MAP_ACCESS, MAP_ENTRY, PARSING, charge_copies, charge_matching, charge_references, charge_terms,
    },
    input::Pod,
    plan::{Planning, lookups, text_weight},
    podspec::all_containers,
    resources::NAMESPACE,
};

/// The steps of writing a sidecar's marks and its finding.
const MARKING: usize = 20_000;

/// For a content's compiled expressions, which can take a thousand times the bytes of their text.
pub fn charge_patterns(content: &Content, allowance: &Allowance<'_>) -> Result<()> {
    const PURPOSE: &str = "regular expressions";
    let patterns = content.sidecars.iter().filter_map(|sidecar| sidecar.resources.as_ref()?.names.as_ref());
    let bytes = patterns.map(|pattern| pattern.bytes()).sum();
    allowance.charge(Cost::Memory, &[bytes], PURPOSE)?;
    allowance.charge(Cost::Work, &[bytes, 4], PURPOSE)
}

/// For having read it.
pub fn charge_scope(scope: &Scope, allowance: &Allowance<'_>) -> Result<()> {
    allowance.charge(Cost::Memory, &[scope.terms(), 2 * MAP_ENTRY], "selectors")?;
    allowance.charge(Cost::Work, &[scope.terms(), 4 * MAP_ACCESS], "selectors")
}

/// For trying one requirement on so many labels.
pub fn charge_requirement(labels: usize, allowance: &Allowance<'_>) -> Result<()> {
    charge_matching(1, labels + 4, allowance)
}

/// For reading what the pod's annotations say of each set that selects it, or that they name.
pub fn charge_marks(selecting: usize, pod: &Pod<'_>, plan: &Planning<'_>) -> Result<()> {
    const PURPOSE: &str = "pods that are injected already";
    let listed = marks::injected_sets(pod).count();
    let annotations = [marks::HASH, marks::INJECTED_LIST].map(|key| pod.meta.annotations.bytes_of(key));
    plan.allowance.charge(Cost::Work, &[selecting + listed, annotations.iter().sum(), PARSING / 2], PURPOSE)?;
    if listed > 0 {
        plan.allowance.charge(Cost::Work, &[selecting.min(listed), text_weight(pod.json())], PURPOSE)?;
        plan.allowance.charge(Cost::Work, &[annotations[0], pod.json_bytes() / 64], PURPOSE)?;
    }
    Ok(())
}

/// For giving the pod these contents.
pub fn charge_injection<'c>(
    contents: impl Iterator<Item = &'c Content> + Clone,
    (pod, whole): (&Pod<'_>, &'c Value),
    allowance: &Allowance<'_>,
) -> Result<()> {
    const PURPOSE: &str = "sidecars and the pods that get them";
    let sidecars = contents.clone().flat_map(|content| &content.sidecars);
    // A sidecar may search, and share, all that the pod has.
    allowance.charge(Cost::Work, &[sidecars.clone().count(), MARKING + pod.json_bytes() * 4], PURPOSE)?;
    let name_bytes = || {
        let containers = ["containers", "initContainers"].iter().flat_map(|list| super::entries(&whole["spec"][list]));
        containers.map(|container| super::name_of(container).len() + 1).sum()
    };
    for pattern in sidecars.clone().filter_map(|sidecar| sidecar.resources.as_ref()?.names.as_ref()) {
        allowance.charge(Cost::Work, &[pattern.steps_for_each_byte(), name_bytes()], PURPOSE)?;
    }
    contents.clone().try_for_each(|content| charge_patches(&content.patches, pod, allowance))?;
    let secrets = contents.clone().flat_map(|content| &content.pull_secrets);
    let count = secrets.clone().count() + sidecars.clone().count();
    allowance.charge(Cost::Work, &[count, count + lookups(&whole["spec"]["imagePullSecrets"]), COMPARISON], PURPOSE)?;
    charge_variables(sidecars.clone(), (pod, whole), allowance)?;
    let added = contents.flat_map(|content| &content.volumes).chain(secrets);
    charge_copies(sidecars.map(|sidecar| &sidecar.stored).chain(added).chain([whole]), PURPOSE, allowance)
}

/// For finding the containers to copy variables from, and ordering the variables by their references.
fn charge_variables<'c>(
    sidecars: impl Iterator<Item = &'c Sidecar> + Clone,
    (pod, whole): (&Pod<'_>, &Value),
    allowance: &Allowance<'_>,
) -> Result<()> {
    const PURPOSE: &str = "the variables of sidecars";
    let transfers = sidecars.clone().map(|sidecar| sidecar.transfers.len()).sum();
    let search = (pod.meta.labels.len() + pod.meta.annotations.count()) * COMPARISON;
    allowance.charge(Cost::Work, &[transfers, MAP_ACCESS + search], PURPOSE)?;
    let copiers = sidecars.clone().filter(|sidecar| sidecar.shares_mounts || !sidecar.transfers.is_empty()).count();
    if copiers > 0 {
        charge_references(all_containers(whole), copiers, PURPOSE, allowance)?;
    }
    charge_references(sidecars.map(|sidecar| &sidecar.stored), 1, PURPOSE, allowance)
}

fn charge_patches(patches: &[Patch], pod: &Pod<'_>, allowance: &Allowance<'_>) -> Result<()> {
    let search = pod.meta.annotations.count() * COMPARISON;
    let steps = |(key, value): &(String, String)| search + (key.len() + value.len()) * PARSING;
    let all = patches.iter().flat_map(|patch| &patch.annotations).map(steps).sum();
    allowance.charge(Cost::Work, &[all], "annotations to patch")
}

/// For finding a set's pods among all, and the revision of each.
pub fn charge_fleet(scope: &Scope, revisions: &Revisions<'_>, plan: &Planning<'_>) -> Result<()> {
    const PURPOSE: &str = "the pods and revisions of SidecarSets";
    let (pods, namespaces) = (plan.objects.pods(), plan.objects.all(&NAMESPACE));
    let metas = pods.iter().map(|pod| &pod.meta).chain(namespaces.map(|namespace| &namespace.meta));
    charge_terms(scope.terms(), metas, plan.allowance)?;
    plan.allowance.charge(Cost::Work, &[pods.len(), revisions.history.0.len() + 4, 4 * COMPARISON], PURPOSE)?;
    plan.allowance.charge(Cost::Work, &[plan.allowance.request_bytes()], PURPOSE)
}

/// For comparing the content with each revision.
pub fn charge_history(content: &Content, revisions: &Revisions<'_>, allowance: &Allowance<'_>) -> Result<()> {
    let (sidecars, history) = (content.sidecars.len(), revisions.history.0.len());
    let longest_name = content.sidecars.iter().map(|sidecar| sidecar.name.len()).max().unwrap_or(0);
    allowance.charge(Cost::Work, &[history, sidecars, sidecars + 4], "revisions to compare")?;
    allowance.charge(Cost::Memory, &[history, longest_name], "revisions to compare")
}

/// For comparing one pod with the content, which left so many bytes to keep.
pub fn charge_member(content: &Content, pod: &Pod<'_>, kept: usize, allowance: &Allowance<'_>) -> Result<()> {
    const PURPOSE: &str = "sidecars and the pods that have them";
    let containers = 2 * pod.container_count() + 1;
    allowance.charge(Cost::Work, &[content.sidecars.len(), containers, 2 * COMPARISON], PURPOSE)?;
    allowance.charge(Cost::Memory, &[kept], PURPOSE)?;
    charge_patches(&content.patches, pod, allowance)
}
