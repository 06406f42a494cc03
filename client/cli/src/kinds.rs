//! Kinds as people and files name them.

use podplan_api::v1::ObjectRef;
use podplan_service::{
    kinds::{Entry, Rpc, TABLE},
    resources,
};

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

/// The subject that `word` and `name` stand for. The kind is written as kubectl takes it: in any case, plural or
/// short, and maybe followed by `.GROUP` or `.VERSION.GROUP`.
pub fn subject(word: &str, name: &str) -> Result<ObjectRef, String> {
    let lower = word.to_ascii_lowercase();
    let (kind, suffix) = lower.split_once('.').unwrap_or((&lower, ""));
    let is_named = |entry: &&Entry| {
        entry.kind.kind.eq_ignore_ascii_case(kind) || entry.kind.resource == kind || entry.short_names.contains(&kind)
    };
    let Some(first) = TABLE.into_iter().find(is_named) else {
        let mut kinds = TABLE.map(|entry| entry.kind.kind);
        kinds.sort_unstable();
        return Err(format!("the kind must be one of {}", kinds.join(", ")));
    };
    let mut subject = ObjectRef { kind: first.kind.kind.to_owned(), name: name.to_owned(), ..ObjectRef::default() };
    if let Some(advice) = native_advice(first).filter(|_| ["apps", "v1.apps"].contains(&suffix)) {
        return Err(advice);
    }
    if !suffix.is_empty() {
        let entry = TABLE.into_iter().filter(is_named).find(|entry| is_in_group(entry, suffix));
        let entry = entry.ok_or_else(|| {
            format!(
                "podplan plans for the {} of {}, in {}",
                subject.kind,
                first.kind.group(),
                first.kind.versions().join(" or ")
            )
        })?;
        entry.kind.group().clone_into(&mut subject.group);
    }
    Ok(subject)
}

/// What to do instead, if Kubernetes has a kind of the same name that is no subject.
pub fn native_advice(entry: &Entry) -> Option<String> {
    let native = resources::find("apps/v1", entry.kind.kind).filter(|native| *native != entry.kind)?;
    Some(format!("for Kubernetes' own {}, ask about its Rollout", native.kind))
}

/// kubectl also takes the first parts of a group, as in `cloneset.apps`.
fn is_in_group(entry: &Entry, suffix: &str) -> bool {
    let versioned = suffix.split_once('.').filter(|(version, _)| entry.kind.versions().contains(version));
    let given = versioned.map_or(suffix, |(_, group)| group);
    entry.kind.group().strip_prefix(given).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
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
        assert_eq!(read("statefulset.apps").unwrap_err(), "for Kubernetes' own StatefulSet, ask about its Rollout");
        assert_eq!(
            read("rollout.argoproj.io").unwrap_err(),
            "podplan plans for the Rollout of rollouts.kruise.io, in v1beta1 or v1alpha1"
        );
    }
}
