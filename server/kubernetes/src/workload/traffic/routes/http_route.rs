//! Gateway API's HTTPRoute.

use serde_json::{Value, json};

use super::{
    Acceptance, Target,
    edited::Provider,
    rules::{Dialect, Role},
};
use crate::{
    plan::{fill_at, items, set_at},
    resources::HTTP_ROUTE,
    workload::{
        conditions,
        traffic::shift::{Comparison, Match, Modifier},
    },
};

pub static PROVIDER: Provider = Provider {
    kind: &HTTP_ROUTE,
    dialect: Dialect {
        lists: &["rules"],
        backends: "backendRefs",
        matches: "matches",
        default_weight: 1,
        role,
        redirect: |backend, target| set_at(backend, &["name"], target.canary.clone()),
        modify,
        path,
        narrow,
    },
    acceptance,
};

fn role(backend: &Value, target: &Target) -> Role {
    let is = |key: &str, wanted: &str| backend[key].is_null() || backend[key] == wanted;
    match backend["name"]
        .as_str()
        .filter(|_| is("kind", "Service") && is("group", "") && is("namespace", &target.namespace))
    {
        Some(name) if name == target.service => Role::Stable,
        Some(name) if target.canary.as_deref() == Some(name) => Role::Canary,
        _ => Role::Other,
    }
}

/// A filter of this type may appear once, and so may a header in it. The step's word holds.
fn modify(holder: &mut Value, modifier: &Modifier) {
    const TYPE: &str = "RequestHeaderModifier";
    let (own, mut filters): (Vec<Value>, Vec<Value>) =
        items(&holder["filters"]).iter().cloned().partition(|it| it["type"] == TYPE);
    let (own, wanted) = (own.first().map_or(&Value::Null, |filter| &filter["requestHeaderModifier"]), json!(modifier));
    let name = |entry: &Value| entry["name"].as_str().or(entry.as_str()).map(str::to_ascii_lowercase);
    let named: Vec<_> = ["set", "add", "remove"].iter().flat_map(|list| items(&wanted[list])).map(name).collect();
    let mut merged = json!({});
    for list in ["set", "add", "remove"] {
        let kept = items(&own[list]).iter().filter(|entry| !named.contains(&name(entry)));
        let entries: Vec<Value> = kept.chain(items(&wanted[list])).cloned().collect();
        if !entries.is_empty() {
            set_at(&mut merged, &[list], entries);
        }
    }
    filters.push(json!({"type": TYPE, "requestHeaderModifier": merged}));
    set_at(holder, &["filters"], filters);
}

fn path(own: &Value) -> Option<(Comparison, &str)> {
    let is_prefix = own["path"]["type"].is_null() || own["path"]["type"] == "PathPrefix";
    Some((if is_prefix { Comparison::PathPrefix } else { Comparison::Exact }, own["path"]["value"].as_str()?))
}

fn narrow(own: &Value, entry: &Match) -> Option<Value> {
    let mut both = own.clone();
    if let Some(path) = &entry.path {
        set_at(&mut both, &["path"], json!({"type": path.kind, "value": path.value}));
    }
    fill_at(&mut both, &["path"], json!({"type": "PathPrefix", "value": "/"}));
    for (list, tests) in [("headers", &entry.headers), ("queryParams", &entry.query)] {
        for test in tests {
            let mut all = items(&both[list]).to_vec();
            match all.iter().find(|it| it["name"].as_str().is_some_and(|name| name.eq_ignore_ascii_case(&test.name))) {
                Some(same) if same["value"] != *test.value => return None,
                Some(_) => {}
                None => all.push(json!(test)),
            }
            set_at(&mut both, &[list], all);
        }
    }
    Some(both)
}

/// Of the Gateways that it is attached to and that have ever answered, the least favourable word.
fn acceptance(route: &Value) -> Acceptance {
    let attached: Vec<_> = items(&route["spec"]["parentRefs"]).iter().filter_map(|it| it["name"].as_str()).collect();
    let attached = std::collections::BTreeSet::from_iter(attached);
    let is_attached =
        |parent: &&Value| parent["parentRef"]["name"].as_str().is_some_and(|name| attached.contains(name));
    let word = |condition: &Value| match condition["observedGeneration"].as_u64() {
        Some(seen) if Some(seen) < route["metadata"]["generation"].as_u64() => Acceptance::Pending,
        _ if condition["status"] == "True" => Acceptance::Accepted,
        _ if condition["status"] == "False" => {
            Acceptance::Refused(condition["message"].as_str().unwrap_or_default().to_owned())
        }
        _ => Acceptance::Pending,
    };
    let parents = items(&route["status"]["parents"]).iter().filter(is_attached);
    parents.filter_map(|parent| conditions::find(parent, "Accepted")).map(word).max().unwrap_or_default()
}
