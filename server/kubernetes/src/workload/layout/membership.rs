//! What a pod's labels and annotations say about its place.

use serde::Deserialize;
use serde_json::Value;

use super::spec::Spread;
use crate::{
    input::Pod,
    resources::REPLICA_SET,
    workload::keys::{REVISION_LABEL, TEMPLATE_HASH_LABEL, short_hash},
};

pub const ANNOTATION: &str = "apps.kruise.io/matched-workloadspread";
/// On a pod that was placed by a count that may have been stale.
pub const PROVISIONAL: &str = "podplan.state/provisional-place";
/// The version of every pod that is not a ReplicaSet's.
pub const UNVERSIONED: &str = "versionIgnored";

pub struct Membership {
    pub subset: usize,
    /// The key of its reservation, if it had no name at admission.
    pub ticket: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Written {
    #[serde(alias = "Name")]
    name: String,
    #[serde(alias = "Subset")]
    subset: String,
    #[serde(alias = "UID")]
    uid: String,
}

/// `None` unless the pod names this spread, and a subset that it still has.
pub fn read(pod: &Pod<'_>, spread: &Spread<'_>) -> Option<Membership> {
    let written: Written = serde_json::from_str(&pod.meta.annotations.read(ANNOTATION)?).ok()?;
    let subset = spread.position(&written.subset).filter(|_| written.name == spread.name())?;
    Some(Membership { subset, ticket: written.uid })
}

/// The annotation's value, with the fields in OpenKruise's order.
pub fn write(spread: &Spread<'_>, subset: usize, ticket: Option<&str>) -> String {
    let (name, subset) = (Value::from(spread.name()), Value::from(spread.subsets[subset].name));
    let uid = ticket.map(|ticket| format!(r#","uid":{}"#, Value::from(ticket))).unwrap_or_default();
    format!(r#"{{"name":{name},"subset":{subset}{uid}}}"#)
}

pub fn is_provisional(pod: &Pod<'_>) -> bool {
    pod.meta.annotations.get(PROVISIONAL).is_some()
}

pub fn revision<'p>(pod: &'p Pod<'_>) -> &'p str {
    let (template, revision) = (pod.meta.labels.get(TEMPLATE_HASH_LABEL), pod.meta.labels.get(REVISION_LABEL));
    let revision = revision.map(short_hash);
    if is_versioned(pod) { template.or(revision) } else { revision.or(template) }.unwrap_or(UNVERSIONED)
}

/// The key in `versionedSubsetStatuses` under which OpenKruise counts the pod.
pub fn version<'p>(pod: &'p Pod<'_>) -> &'p str {
    if is_versioned(pod) { revision(pod) } else { UNVERSIONED }
}

fn is_versioned(pod: &Pod<'_>) -> bool {
    pod.meta.controller().is_some_and(|owner| owner.kind == REPLICA_SET.kind)
}
