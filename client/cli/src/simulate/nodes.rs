//! Nodes made up so that the manifests' pods have somewhere to run.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{ZONE, items, pod_spec, scenario::Scenario, text_of};

const PODS_PER_NODE: u64 = 110;
const HOSTNAME: &str = "kubernetes.io/hostname";
/// Stands for the node's name among the labels that a pod asks for.
const NAME: &str = "metadata.name";

type Labels = BTreeMap<String, String>;

#[derive(Clone, Copy, Default)]
pub struct Wishes<'w> {
    /// `None`: enough.
    pub count: Option<u32>,
    /// Empty: those that the manifests name.
    pub zones: &'w [String],
    /// Beyond the replicas of the manifests.
    pub more_pods: u64,
}

/// The nodes to add to those in the files.
pub fn make_up(wishes: Wishes<'_>, scenario: &Scenario) -> Vec<Value> {
    let given = scenario.stored.iter().chain(&scenario.manifests).filter(|object| object["kind"] == "Node");
    let given: BTreeSet<&str> = given.map(|node| text_of(&node["metadata"]["name"])).collect();
    let pools = pools(wishes, scenario);
    let (named, open): (Vec<&Labels>, Vec<&Labels>) = pools.iter().partition(|pool| name_in(pool).is_some());
    let mut nodes: BTreeMap<String, &Labels> = BTreeMap::new();
    if given.is_empty() || wishes.count.is_some() || !wishes.zones.is_empty() {
        nodes.extend(named.into_iter().filter_map(|pool| Some((name_in(pool)?.clone(), pool))));
        // Any one pool may have to hold every pod, and a full surge.
        let enough =
            ((most_pods(scenario) + wishes.more_pods) * 2).div_ceil(PODS_PER_NODE).max(2) as usize * open.len();
        let mut numbers: BTreeMap<String, usize> = BTreeMap::new();
        for &pool in open.iter().cycle().take(wishes.count.map_or(enough, |count| count as usize)) {
            let zone = pool.get(ZONE).map(|zone| zone.to_lowercase().replace('_', "-")).unwrap_or_default();
            let number = numbers.entry(zone.clone()).or_default();
            *number += 1;
            nodes.entry(format!("{zone}-{number}")).or_insert(pool);
        }
    }
    let bound: BTreeSet<&str> = scenario.objects().filter_map(|pod| pod["spec"]["nodeName"].as_str()).collect();
    for (name, &pool) in bound.into_iter().zip(open.iter().cycle()) {
        nodes.entry(name.to_owned()).or_insert(pool);
    }
    // Nodes join zone by zone in turn, so that the scheduler's ties spread pods over the zones.
    let mut nodes: Vec<_> = nodes.into_iter().filter(|(name, _)| !given.contains(name.as_str())).collect();
    nodes.sort_by_key(|(name, _)| name.rsplit('-').next().and_then(|number| number.parse::<usize>().ok()));
    nodes.into_iter().map(|(name, pool)| node(&name, pool)).collect()
}

fn name_in(pool: &Labels) -> Option<&String> {
    pool.get(NAME).or(pool.get(HOSTNAME))
}

fn node(name: &str, pool: &Labels) -> Value {
    let mut labels = pool.clone();
    labels.remove(NAME);
    labels.entry(HOSTNAME.into()).or_insert_with(|| name.chars().take(63).collect());
    json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels}})
}

fn most_pods(scenario: &Scenario) -> u64 {
    let mut sizes: BTreeMap<(&str, &str), u64> = BTreeMap::new();
    for object in scenario.objects().filter(|object| object["metadata"]["ownerReferences"].is_null()) {
        let size = sizes.entry((text_of(&object["kind"]), text_of(&object["metadata"]["name"]))).or_default();
        *size = object["spec"]["replicas"].as_u64().unwrap_or(1).max(*size);
    }
    sizes.into_values().sum()
}

/// One set of labels for each kind of node that is needed, in each zone where it may be.
fn pools(wishes: Wishes<'_>, scenario: &Scenario) -> BTreeSet<Labels> {
    let (mut of_pods, mut of_subsets) = (BTreeSet::from([Labels::new()]), BTreeSet::from([Labels::new()]));
    for object in scenario.objects() {
        let spec = pod_spec(object);
        let selector = spec["nodeSelector"].as_object().into_iter().flatten();
        let selector: Labels = selector.map(|(key, value)| (key.clone(), text_of(value).to_owned())).collect();
        let required = &spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
        match items(&required["nodeSelectorTerms"]) {
            [] => of_pods.extend([selector]),
            terms => of_pods.extend(terms.iter().flat_map(|term| satisfy(term, &selector))),
        }
        for subset in items(&object["spec"]["subsets"]).iter().chain(items(&object["spec"]["topology"]["subsets"])) {
            let terms =
                ["requiredNodeSelectorTerm", "requiredNodeSelector", "nodeSelectorTerm"].map(|key| &subset[key]);
            of_subsets.extend(terms.into_iter().flat_map(|term| satisfy(term, &Labels::new())));
        }
    }
    let combined = |pod: &Labels, subset: &Labels| pod.clone().into_iter().chain(subset.clone()).collect::<Labels>();
    let wanted: Vec<Labels> = of_pods.iter().flat_map(|pod| of_subsets.iter().map(|it| combined(pod, it))).collect();
    let mut zones: BTreeSet<&str> = wishes.zones.iter().map(String::as_str).collect();
    if zones.is_empty() {
        zones.extend(wanted.iter().filter_map(|pool| pool.get(ZONE)).map(String::as_str));
    }
    if zones.is_empty() {
        zones.extend(["a", "b", "c"]);
    }
    let placed = wanted.iter().flat_map(|pool| {
        let allowed = zones.iter().filter(move |zone| pool.get(ZONE).is_none_or(|own| own == *zone));
        allowed.map(move |zone| with(pool, ZONE, zone))
    });
    placed.collect()
}

/// Labels that match a node selector term: one set for each zone that it allows.
fn satisfy(term: &Value, base: &Labels) -> Vec<Labels> {
    let mut choices = vec![base.clone()];
    for requirement in items(&term["matchExpressions"]).iter().chain(items(&term["matchFields"])) {
        let key = text_of(&requirement["key"]);
        let listed = items(&requirement["values"]).iter().map(|value| text_of(value).to_owned());
        let beside = |by: i64| Some(text_of(&requirement["values"][0]).parse::<i64>().ok()?.saturating_add(by));
        let values: Vec<String> = match text_of(&requirement["operator"]) {
            "In" if key == ZONE && choices.len() == 1 => listed.collect(),
            "In" if key != ZONE => listed.take(1).collect(),
            "Exists" if key != ZONE && key != HOSTNAME => vec!["true".into()],
            "Gt" => beside(1).iter().map(i64::to_string).collect(),
            "Lt" => beside(-1).iter().map(i64::to_string).collect(),
            _ => continue,
        };
        choices = choices.iter().flat_map(|labels| values.iter().map(|value| with(labels, key, value))).collect();
    }
    choices
}

fn with(labels: &Labels, key: &str, value: &str) -> Labels {
    let mut labels = labels.clone();
    labels.insert(key.to_owned(), value.to_owned());
    labels
}
