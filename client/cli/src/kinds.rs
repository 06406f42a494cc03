//! Kinds as people and files name them.

use podplan_api::v1::ObjectRef;
use podplan_service::{
    kinds::{AdmissionRole, DRIVEN, Entry, Rpc, TABLE},
    resources::{self, Kind, group_of},
};
use serde_json::Value;

use crate::json::{items, text_of};

/// Found in a folder of manifests, and read by no plan.
const OTHERS_CLUSTER_SCOPED: [&str; 10] = [
    "ClusterRole",
    "ClusterRoleBinding",
    "CustomResourceDefinition",
    "IngressClass",
    "MutatingWebhookConfiguration",
    "PersistentVolume",
    "PriorityClass",
    "RuntimeClass",
    "StorageClass",
    "ValidatingWebhookConfiguration",
];

/// The kind that `kind` must have been meant as, if it differs from it only in letter case.
pub fn miscased(kind: &str) -> Option<&'static str> {
    resources::ALL.iter().map(|known| known.kind).find(|known| *known != kind && known.eq_ignore_ascii_case(kind))
}

pub fn is_namespaced(kind: &str) -> bool {
    !resources::is_cluster_scoped(kind) && !OTHERS_CLUSTER_SCOPED.contains(&kind)
}

/// What the table says of the object's kind, if that can be a subject.
pub fn entry(id: &ObjectRef) -> Option<&'static Entry> {
    Entry::find(&id.group, &id.kind)
}

pub fn is_spread(id: &ObjectRef) -> bool {
    entry(id).is_some_and(|entry| entry.rpc == Rpc::Spread)
}

/// Whether its objects hold workloads, as Rollouts do.
pub fn is_holder(id: &ObjectRef) -> bool {
    entry(id).is_some_and(|entry| entry.admission == Some(AdmissionRole::HoldsEdits))
}

/// The kinds that can be asked about, each with its short names.
fn askable() -> impl Iterator<Item = (&'static Kind, &'static [&'static str])> {
    let planned = TABLE.into_iter().map(|entry| (entry.kind, entry.short_names));
    planned.chain(DRIVEN.into_iter().map(|driven| (driven.kind, driven.short_names)))
}

/// What a reference may mean. Without a group, that can be OpenKruise's kind and Kubernetes' own of the same name.
pub fn meanings(id: &ObjectRef) -> impl Iterator<Item = &'static Kind> {
    askable().map(|(kind, _)| kind).filter(|kind| kind.kind == id.kind && ["", kind.group()].contains(&&*id.group))
}

pub fn identify(object: &Value) -> ObjectRef {
    reference(object, &object["metadata"]["name"], text_of(&object["metadata"]["namespace"]))
}

/// The owner that controls an object.
pub fn controller(object: &Value) -> Option<ObjectRef> {
    let owner = items(&object["metadata"]["ownerReferences"]).iter().find(|owner| owner["controller"] == true)?;
    Some(reference(owner, &owner["name"], text_of(&object["metadata"]["namespace"])))
}

/// The workload of a Rollout, a WorkloadSpread or a budget.
pub fn target(object: &Value) -> Option<ObjectRef> {
    let id = identify(object);
    let paths = entry(&id)?.reach.targets.iter();
    let target = paths.map(|path| path.split('.').fold(object, |value, key| &value[key])).find(|it| it.is_object())?;
    Some(reference(target, &target["name"], &id.namespace))
}

fn reference(typed: &Value, name: &Value, namespace: &str) -> ObjectRef {
    let (api_version, kind) = (text_of(&typed["apiVersion"]), text_of(&typed["kind"]));
    let group = resources::find(api_version, kind).map_or(group_of(api_version), |known| known.group());
    ObjectRef { group: group.into(), kind: kind.into(), namespace: namespace.into(), name: text_of(name).into() }
}

/// The subject that `word` and `name` stand for. The kind is written as kubectl takes it: in any case, plural or
/// short, and maybe followed by `.GROUP` or `.VERSION.GROUP`.
pub fn subject(word: &str, name: &str) -> Result<ObjectRef, String> {
    let lower = word.to_ascii_lowercase();
    let (word, suffix) = lower.split_once('.').unwrap_or((&lower, ""));
    let is_named = |(kind, short): &(&Kind, &[&str])| {
        kind.kind.eq_ignore_ascii_case(word) || kind.resource == word || short.contains(&word)
    };
    let named: Vec<&Kind> = askable().filter(is_named).map(|(kind, _)| kind).collect();
    let Some(first) = named.first() else {
        let mut kinds = TABLE.map(|entry| entry.kind.kind);
        kinds.sort_unstable();
        return Err(format!("the kind must be one of {}", kinds.join(", ")));
    };
    let group = match suffix {
        "" if named.len() > 1 || resources::is_implied(first.group(), first.kind) => "",
        "" => first.group(),
        _ => {
            let fitting = named.iter().filter(|kind| is_in_group(kind, suffix)).min_by_key(|kind| kind.group().len());
            let versions = first.versions().join(" or ");
            let unknown = || format!("podplan plans for the {} of {}, in {versions}", first.kind, first.group());
            fitting.ok_or_else(unknown)?.group()
        }
    };
    Ok(ObjectRef { kind: first.kind.into(), name: name.into(), group: group.into(), namespace: String::new() })
}

/// kubectl also takes the first parts of a group, as in `cloneset.apps`.
fn is_in_group(kind: &Kind, suffix: &str) -> bool {
    let versioned = suffix.split_once('.').filter(|(version, _)| kind.versions().contains(version));
    let given = versioned.map_or(suffix, |(_, group)| group);
    kind.group().strip_prefix(given).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// As `KIND/NAME` takes it: with the group only where two kinds have the name.
pub fn spell(id: &ObjectRef) -> String {
    let is_clear = id.group.is_empty() || resources::is_implied(&id.group, &id.kind);
    let group = if is_clear { String::new() } else { format!(".{}", id.group) };
    format!("{}{group}/{}", id.kind.to_lowercase(), id.name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kind_may_be_followed_by_its_own_group_only() {
        let read = |word| subject(word, "web").map(|it| format!("{} {}", it.kind, it.group));
        assert_eq!(read("clone").unwrap(), "CloneSet ");
        for word in ["CloneSet.apps.kruise.io", "clonesets.v1beta1.apps.kruise.io", "cloneset.apps"] {
            assert_eq!(read(word).unwrap(), "CloneSet apps.kruise.io");
        }
        assert_eq!(
            ["statefulset", "statefulset.apps", "sts", "asts", "statefulsets.apps.kruise"].map(|it| read(it).unwrap()),
            ["", "apps", "apps", "apps.kruise.io", "apps.kruise.io"].map(|group| format!("StatefulSet {group}"))
        );
        assert_eq!(
            read("rollout.argoproj.io").unwrap_err(),
            "podplan plans for the Rollout of rollouts.kruise.io, in v1beta1 or v1alpha1"
        );
    }
}
