//! Following a pod's owners to a workload, and the custom kinds that a cluster allows on the way.

use serde_json::Value;

use crate::{
    Result,
    input::{Meta, Object, Objects, OwnerReference},
    plan::{Listing, Planning},
    resources::{
        self, ADVANCED_DAEMON_SET, ADVANCED_STATEFUL_SET, CONFIG_MAP, DAEMON_SET, DEPLOYMENT, Kind, REPLICA_SET,
        STATEFUL_SET,
    },
    workload::keys::TEMPLATE_HASH_LABEL,
};

pub const CONFIGURATION: &str = CONFIG_MAP.only_name;
pub const ALLOW_LIST: &str = "WorkloadSpread_Watch_Custom_Workload_WhiteList";
/// Owner references can form a loop.
const LONGEST_CHAIN: usize = 6;

/// An object in a namespace that is understood, in any version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reference<'a> {
    pub group: &'a str,
    pub kind: &'a str,
    pub name: &'a str,
}

/// An entry of the allow-list.
pub struct CustomKind {
    pub api_version: String,
    pub kind: String,
    pub replicas_path: String,
    /// The `apiVersion` and kind of the owners between it and its pods.
    pub between: Vec<(String, String)>,
}

impl<'a> Reference<'a> {
    pub fn new(api_version: &'a str, kind: &'a str, name: &'a str) -> Self {
        Self { group: resources::group_of(api_version), kind, name }
    }

    pub fn to(object: &'a Object<'_>) -> Self {
        Self::new(&object.api_version, &object.kind, &object.meta.name)
    }

    pub fn of(owner: &'a OwnerReference<'_>) -> Self {
        Self::new(&owner.api_version, &owner.kind, &owner.name)
    }

    pub fn is(self, kind: &Kind) -> bool {
        self.kind == kind.kind && self.group == resources::group_of(kind.api_version)
    }

    pub fn is_stateful_set(self) -> bool {
        self.is(&STATEFUL_SET) || self.is(&ADVANCED_STATEFUL_SET)
    }

    pub fn is_daemon_set(self) -> bool {
        self.is(&DAEMON_SET) || self.is(&ADVANCED_DAEMON_SET)
    }

    /// Whether a WorkloadSpread must be told how it counts its replicas.
    pub fn is_custom(self) -> bool {
        self.is_daemon_set() || !resources::ALL.iter().any(|kind| self.is(kind) && kind.pod_owner.is_some())
    }

    pub fn find(self, objects: &'a Objects<'a>, namespace: &str) -> Option<&'a Object<'a>> {
        objects
            .named(self.kind, namespace, self.name)
            .find(|object| resources::group_of(&object.api_version) == self.group)
    }
}

impl std::fmt::Display for Reference<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.kind, self.name)
    }
}

impl CustomKind {
    pub fn is(&self, reference: Reference<'_>) -> bool {
        Reference::new(&self.api_version, &self.kind, reference.name) == reference
    }
}

/// Every object of a kind in a namespace. The resource of a custom kind is left to discovery.
pub fn listing(api_version: &str, kind: &str, namespace: &str) -> Listing {
    let known = resources::find(api_version, kind);
    Listing {
        kind: kind.to_owned(),
        api_version: api_version.to_owned(),
        resource: known.map_or("", |known| known.resource).to_owned(),
        namespace: namespace.to_owned(),
        ..Listing::default()
    }
}

/// The controllers above an object, the nearest first, for as long as `may_follow` allows looking one up.
pub fn chain<'a>(
    start: &'a Meta<'a>,
    objects: &'a Objects<'a>,
    mut may_follow: impl FnMut(&OwnerReference<'_>) -> bool,
) -> Vec<Reference<'a>> {
    let (mut chain, mut child) = (Vec::new(), start);
    while let Some(owner) = child.controller().filter(|_| chain.len() < LONGEST_CHAIN) {
        let reference = Reference::of(owner);
        chain.push(reference);
        if !may_follow(owner) {
            break;
        }
        let Some(found) = reference.find(objects, &start.namespace) else {
            chain.extend(deployment_named_in(reference, child));
            break;
        };
        child = &found.meta;
    }
    chain
}

/// A new ReplicaSet may make pods before it is in view. Its name is its Deployment's, followed by the pods' hash.
fn deployment_named_in<'a>(owner: Reference<'a>, pod: &Meta<'_>) -> Option<Reference<'a>> {
    let name = owner.name.strip_suffix(pod.labels.get(TEMPLATE_HASH_LABEL)?)?.strip_suffix('-')?;
    owner.is(&REPLICA_SET).then(|| Reference::new(DEPLOYMENT.api_version, DEPLOYMENT.kind, name))
}

/// Requires and reads the allow-list.
pub fn custom_kinds(plan: &mut Planning<'_>) -> Result<Vec<CustomKind>> {
    let namespace = plan.options.kruise_namespace.clone();
    plan.require(Listing::of(&CONFIG_MAP, &namespace).named(CONFIGURATION))?;
    let Some(configuration) = plan.objects.get(&CONFIG_MAP, &namespace, CONFIGURATION) else { return Ok(Vec::new()) };
    let field = configuration.root()?.get("data").key(ALLOW_LIST);
    if field.text()?.is_empty() {
        return Ok(Vec::new());
    }
    plan.allowance.charge(crate::Cost::Work, &[field.text()?.len(), crate::cost::PARSING], "custom workloads")?;
    let list: Value = serde_json::from_str(field.text()?).map_err(|_| {
        field.invalid(r#"must be JSON such as {"workloads": [{"group": "g", "version": "v1", "kind": "K"}]}"#)
    })?;
    let entries = items(&list, "workloads").map(|entry| {
        let (api_version, kind) = type_of(entry);
        let between = items(entry, "subResources").map(type_of).collect();
        CustomKind { api_version, kind, replicas_path: text(entry, "replicasPath").to_owned(), between }
    });
    Ok(entries.collect())
}

fn type_of(entry: &Value) -> (String, String) {
    let (group, version) = (text(entry, "group"), text(entry, "version"));
    (if group.is_empty() { version.to_owned() } else { format!("{group}/{version}") }, text(entry, "kind").to_owned())
}

/// Go reads keys in any letter case.
fn member<'v>(map: &'v Value, key: &str) -> Option<&'v Value> {
    map.as_object()?.iter().find(|(name, _)| name.eq_ignore_ascii_case(key)).map(|(_, value)| value)
}

fn text<'v>(map: &'v Value, key: &str) -> &'v str {
    member(map, key).and_then(Value::as_str).unwrap_or_default()
}

fn items<'v>(map: &'v Value, key: &str) -> impl Iterator<Item = &'v Value> + use<'v> {
    member(map, key).and_then(Value::as_array).into_iter().flatten()
}
