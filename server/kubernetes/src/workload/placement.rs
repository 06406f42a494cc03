//! Which nodes a DaemonSet's pods belong on, by Kubernetes' rules.

use std::borrow::Cow;

use serde_json::{Value, json};

use super::nodes::{REQUIRED_TERMS, Term, tolerates};
use crate::{
    Cost, Result, cost,
    input::{Field, Object, Pod, entries_of},
    plan::{Listing, Planning, items, text_weight},
    resources::NODE,
};

/// A node's troubles do not keep its agents from it.
const ALWAYS_TOLERATED: [(&str, &str); 6] = [
    ("not-ready", "NoExecute"),
    ("unreachable", "NoExecute"),
    ("disk-pressure", "NoSchedule"),
    ("memory-pressure", "NoSchedule"),
    ("pid-pressure", "NoSchedule"),
    ("unschedulable", "NoSchedule"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    No,
    /// A pod that is there may stay, and no new one can be scheduled.
    Keeps,
    Eligible,
}

/// The tolerations that a DaemonSet's pod has: those of its template's `spec`, and Kubernetes' own.
pub fn tolerations(spec: &Value) -> Vec<Value> {
    let host_network = (spec["hostNetwork"] == true).then_some(("network-unavailable", "NoSchedule"));
    let mut all = items(&spec["tolerations"]).to_vec();
    for (trouble, effect) in ALWAYS_TOLERATED.into_iter().chain(host_network) {
        let toleration =
            json!({"key": format!("node.kubernetes.io/{trouble}"), "operator": "Exists", "effect": effect});
        // One that the template limits by tolerationSeconds is replaced.
        all.retain(|own| ["key", "operator", "effect"].iter().any(|key| own[key] != toleration[key]));
        all.push(toleration);
    }
    all
}

/// The node that a DaemonSet's pod is on, or is meant for. Empty if it names none.
pub fn node_of<'p>(pod: &'p Pod<'_>) -> Cow<'p, str> {
    if !pod.spec.node_name.is_empty() {
        return pod.spec.node_name.as_str().into();
    }
    let terms = REQUIRED_TERMS.iter().try_fold(pod.json(), |json, key| entries_of(json, [key])?[0]);
    // A DaemonSet writes one short term.
    let terms = terms
        .filter(|json| json.len() < 4096)
        .and_then(|json| serde_json::from_str::<Value>(json).ok())
        .unwrap_or_default();
    let mut fields = items(&terms).iter().flat_map(|term| items(&term["matchFields"]));
    let named = fields.find(|field| field["key"] == "metadata.name" && field["operator"] == "In");
    named.and_then(|field| field["values"][0].as_str()).unwrap_or_default().to_owned().into()
}

/// The nodes of the request, by name.
pub fn nodes<'a>(plan: &Planning<'a>) -> Vec<&'a Object<'a>> {
    plan.objects.all(&NODE).collect()
}

/// How a pod of this template fits each of the nodes.
pub fn fits(template: &Field<'_>, nodes: &[&Object<'_>], plan: &Planning<'_>) -> Result<Vec<Fit>> {
    let (spec, required) = (template.get("spec"), template.get(&REQUIRED_TERMS.join(".")));
    let (name, selector) = (spec.get("nodeName").text()?, spec.get("nodeSelector").pairs()?);
    let terms: Vec<Term<'_>> = required.items()?.iter().map(Term::read).collect::<Result<_>>()?;
    let tolerations = tolerations(spec.value().unwrap_or(&Value::Null));
    let comparisons = selector.len() + terms.iter().map(|term| 1 + term.cost()).sum::<usize>();
    cost::charge_terms(comparisons, nodes.iter().map(|node| &node.meta), plan.allowance)?;
    let fit = |node: &&Object<'_>| {
        let is_selected = (name.is_empty() || node.meta.name == name)
            && selector.iter().all(|&(key, value)| node.meta.labels.get(key) == Some(value))
            && (!required.is_set() || terms.iter().any(|term| term.matches(node)));
        if is_selected { fit_of_taints(node, &tolerations, plan) } else { Ok(Fit::No) }
    };
    nodes.iter().map(fit).collect()
}

fn fit_of_taints(node: &Object<'_>, tolerations: &[Value], plan: &Planning<'_>) -> Result<Fit> {
    const PURPOSE: &str = "taints and tolerations";
    let Some([Some(json)]) = entries_of(node.spec_json(), ["taints"]) else { return Ok(Fit::Eligible) };
    plan.allowance.borrow(text_weight(json), PURPOSE)?;
    plan.allowance.charge(Cost::Work, &[json.len(), cost::PARSING + 2 * tolerations.len()], PURPOSE)?;
    let taints: Value = serde_json::from_str(json).unwrap_or_default();
    let untolerated = items(&taints).iter().filter(|taint| !tolerations.iter().any(|it| tolerates(it, taint)));
    let fit = |taint: &Value| match taint["effect"].as_str() {
        Some("NoExecute") => Fit::No,
        Some("NoSchedule") => Fit::Keeps,
        _ => Fit::Eligible,
    };
    Ok(untolerated.map(fit).min().unwrap_or(Fit::Eligible))
}

/// Requires the nodes, and gives the names of those that the set's template is eligible for, in order.
pub fn eligible<'a>(set: &Object<'_>, plan: &mut Planning<'a>) -> Result<Vec<&'a str>> {
    plan.require(Listing::all(&NODE))?;
    let nodes = nodes(plan);
    let fits = fits(&set.root()?.get("spec.template"), &nodes, plan)?;
    Ok(nodes
        .into_iter()
        .zip(fits)
        .filter(|&(_, fit)| fit == Fit::Eligible)
        .map(|(node, _)| node.meta.name.as_str())
        .collect())
}
