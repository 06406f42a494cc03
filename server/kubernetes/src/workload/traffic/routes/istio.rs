//! Istio's VirtualService.

use serde_json::{Value, json};

use super::{
    Acceptance, Target,
    edited::Provider,
    rules::{Dialect, Role},
};
use crate::{
    plan::{items, remove_at, set_at},
    resources::VIRTUAL_SERVICE,
    workload::traffic::shift::{Comparison, Match, Modifier, Test},
};

/// That of the new version, where there is no canary Service.
pub const SUBSET: &str = "canary";

const TWIN: &str = "podplan-pin";

pub static PROVIDER: Provider = Provider {
    kind: &VIRTUAL_SERVICE,
    dialect: Dialect {
        lists: &["http", "tcp", "tls"],
        backends: "route",
        matches: "match",
        default_weight: 0,
        role,
        redirect,
        modify,
        path,
        narrow,
    },
    acceptance: |_| Acceptance::Accepted,
};

/// The Service of this namespace that a host names, and the rest of the host.
fn service_of<'h>(backend: &'h Value, target: &Target) -> Option<(&'h str, &'h str)> {
    let host = backend["destination"]["host"].as_str()?;
    let (name, rest) = host.split_at(host.find('.').unwrap_or(host.len()));
    let is_local = rest.split('.').skip(1).zip([&*target.namespace, "svc"]).all(|(part, local)| part == local);
    is_local.then_some((name, rest))
}

fn role(backend: &Value, target: &Target) -> Role {
    match (service_of(backend, target), &target.canary) {
        (Some((name, _)), Some(canary)) if name == canary => Role::Canary,
        (Some((name, _)), None) if name == target.service && backend["destination"]["subset"] == SUBSET => Role::Canary,
        (Some((name, _)), _) if name == target.service => Role::Stable,
        _ => Role::Other,
    }
}

fn redirect(backend: &mut Value, target: &Target) {
    let Some(canary) = &target.canary else { return set_at(backend, &["destination", "subset"], SUBSET) };
    let host = format!("{canary}{}", service_of(backend, target).map_or("", |(_, rest)| rest));
    set_at(backend, &["destination", "host"], host);
    remove_at(backend, &["destination", "subset"]);
}

/// The name of a subset's twin. Empty stands for the whole Service.
pub fn twin_of(subset: &str) -> String {
    if subset.is_empty() { TWIN.to_owned() } else { format!("{subset}-{TWIN}") }
}

/// Has a stable destination name the twin of its subset, or the subset itself again.
pub fn pin(backend: &mut Value, is_pinned: bool, target: &Target) {
    let (path, given) = (["destination", "subset"], backend["destination"]["subset"].as_str().unwrap_or_default());
    let own = given.strip_suffix(TWIN).map(|own| own.strip_suffix('-').unwrap_or(own).to_owned());
    let has_twin = given.is_empty() || target.subsets.iter().any(|subset| subset == given);
    match (own, is_pinned) {
        (None, true) if has_twin => {
            let twin = twin_of(given);
            set_at(backend, &path, twin);
        }
        (Some(own), false) if own.is_empty() => drop(remove_at(backend, &path)),
        (Some(own), false) => set_at(backend, &path, own),
        _ => {}
    }
}

fn modify(holder: &mut Value, modifier: &Modifier) {
    for (list, headers) in [("set", &modifier.set), ("add", &modifier.add)] {
        headers.iter().for_each(|it| set_at(holder, &["headers", "request", list, &it.name], it.value.as_str()));
    }
    if !modifier.remove.is_empty() {
        let own = items(&holder["headers"]["request"]["remove"]).iter().cloned();
        let all: Value = own.chain(modifier.remove.iter().map(|name| name.as_str().into())).collect();
        set_at(holder, &["headers", "request", "remove"], all);
    }
}

fn path(own: &Value) -> Option<(Comparison, &str)> {
    let text = |key: &str| own["uri"][key].as_str();
    text("prefix")
        .map(|it| (Comparison::PathPrefix, it))
        .or_else(|| Some((Comparison::Exact, text("exact").or(text("regex"))?)))
}

fn narrow(own: &Value, entry: &Match) -> Option<Value> {
    let mut both = own.clone();
    entry.path.iter().for_each(|path| set_at(&mut both, &["uri"], string_match(path)));
    // Istio asks for the names of headers in lower case.
    let headers = entry.headers.iter().map(|test| ("headers", test.name.to_ascii_lowercase(), test));
    for (map, name, test) in headers.chain(entry.query.iter().map(|test| ("queryParams", test.name.clone(), test))) {
        if both[map].get(&name).is_some_and(|own| *own != string_match(test)) {
            return None;
        }
        set_at(&mut both, &[map, &name], string_match(test));
    }
    Some(both)
}

fn string_match(test: &Test) -> Value {
    let key = match test.kind {
        Comparison::Exact => "exact",
        Comparison::PathPrefix => "prefix",
        Comparison::RegularExpression => "regex",
    };
    json!({key: test.value})
}
