//! `patchPodMetadata`: the annotations that a set puts on its pods, and the cluster's allow-list for them.

use std::collections::BTreeSet;

use podplan_planner::Selector;
use serde_json::{Map, Value, json};

use super::pattern::Pattern;
use crate::{
    Result,
    input::{Field, Object},
    plan::{Listing, Planning, map_at},
    resources::CONFIG_MAP,
    workload::reserved,
};

const CONFIGURATION: &str = "kruise-configuration";
const ALLOW_LIST: &str = "SidecarSet_PatchPodMetadata_WhiteList";
const POLICIES: [(&str, Policy); 3] =
    [("Retain", Policy::Retain), ("Overwrite", Policy::Overwrite), ("MergePatchJson", Policy::Merge)];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    Retain,
    Overwrite,
    Merge,
}

#[derive(Debug)]
pub struct Patch {
    pub policy: Policy,
    pub annotations: Vec<(String, String)>,
}

impl Patch {
    pub fn read_all(list: &Field<'_>) -> Result<Vec<Self>> {
        let (mut patches, mut seen) = (Vec::new(), BTreeSet::new());
        for entry in list.items()? {
            let policy = entry.get("patchPolicy").one_of(&POLICIES)?.unwrap_or(Policy::Retain);
            let (map, mut annotations) = (entry.get("annotations"), Vec::new());
            for (key, value) in map.pairs()? {
                if !seen.insert(key) {
                    return Err(map.key(key).invalid("is patched twice; list each key once"));
                }
                if reserved::is_annotation(key) {
                    return Err(map
                        .key(key)
                        .invalid("records the state of the pod or its sidecars, and cannot be patched"));
                }
                if policy == Policy::Merge && serde_json::from_str::<Value>(value).is_err() {
                    return Err(map.key(key).invalid("must be JSON for the policy MergePatchJson"));
                }
                annotations.push((key.to_owned(), value.to_owned()));
            }
            if annotations.is_empty() {
                return Err(map.invalid("must have at least one annotation"));
            }
            patches.push(Self { policy, annotations });
        }
        Ok(patches)
    }

    pub fn stored(&self) -> Value {
        let annotations: Map<_, _> = self.annotations.iter().map(|(key, value)| (key.clone(), json!(value))).collect();
        let policy = POLICIES.iter().find(|(_, policy)| *policy == self.policy).map(|(word, _)| *word);
        json!({"annotations": annotations, "patchPolicy": policy})
    }
}

/// The annotations to write, given those that a pod has. Fails where a merge meets a value that is no JSON.
pub fn changes<'p, 'v>(
    patches: &'p [Patch],
    present: impl Fn(&str) -> Option<&'v str>,
) -> std::result::Result<Vec<(&'p str, String)>, String> {
    let mut changes = Vec::new();
    for patch in patches {
        for (key, wanted) in &patch.annotations {
            let value = match (patch.policy, present(key)) {
                (_, Some(old)) if old == wanted => None,
                (Policy::Retain, Some(_)) => None,
                (Policy::Merge, Some(old)) if !old.is_empty() => {
                    merged(old, wanted).map_err(|_| format!("the pod's annotation {key:?} is no JSON to merge into"))?
                }
                _ => Some(wanted.clone()),
            };
            changes.extend(value.map(|value| (key.as_str(), value)));
        }
    }
    Ok(changes)
}

/// `None` if the patch changes nothing.
fn merged(old: &str, patch: &str) -> serde_json::Result<Option<String>> {
    let old: Value = serde_json::from_str(old)?;
    let mut new = old.clone();
    merge(&mut new, serde_json::from_str(patch)?);
    Ok((new != old).then(|| new.to_string()))
}

/// RFC 7386.
fn merge(target: &mut Value, patch: Value) {
    let Value::Object(changes) = patch else {
        *target = patch;
        return;
    };
    let map = map_at(target, &[]);
    for (key, change) in changes {
        if change.is_null() {
            map.remove(&key);
        } else {
            merge(map.entry(key).or_insert(Value::Null), change);
        }
    }
}

/// Fails unless the cluster lets this set patch these keys. Passes while the plan still needs the allow-list.
pub fn check_allowed(patches: &[Patch], set: &Object<'_>, plan: &mut Planning<'_>) -> Result<()> {
    let namespace = plan.options.kruise_namespace.clone();
    if patches.is_empty() || !plan.require(Listing::of(&CONFIG_MAP, &namespace).named(CONFIGURATION))? {
        return Ok(());
    }
    let configuration = plan.objects.get(&CONFIG_MAP, &namespace, CONFIGURATION);
    let mut keys: Vec<&String> = patches.iter().flat_map(|patch| &patch.annotations).map(|(key, _)| key).collect();
    let strike_out = |allowed: Pattern| {
        let key_bytes: usize = keys.iter().map(|key| key.len()).sum();
        plan.allowance.charge(
            crate::Cost::Work,
            &[allowed.steps_for_each_byte(), key_bytes + 32],
            "regular expressions",
        )?;
        let matches = allowed.matcher();
        keys.retain(|key| plan.allowance.go_on().is_ok() && !matches(key));
        plan.allowance.go_on()
    };
    let allow_list_bytes = configuration.map_or(0, |map| map.json.len());
    plan.allowance.charge(crate::Cost::Work, &[allow_list_bytes, crate::cost::PARSING], "annotations to patch")?;
    let has_rule = configuration.map_or(Ok(false), |map| for_each_allowed(map, set, strike_out))?;
    keys.first().filter(|_| has_rule || plan.options.require_annotation_allow_list).map_or(Ok(()), |key| {
        let problem = format!("sets {key:?}, which {ALLOW_LIST} in ConfigMap {namespace}/{CONFIGURATION} must allow");
        Err(set.invalid("spec.patchPodMetadata", problem))
    })
}

/// Visits the patterns of the rules that apply to the set, one at a time. False if there is none.
fn for_each_allowed(
    configuration: &Object<'_>,
    set: &Object<'_>,
    mut visit: impl FnMut(Pattern) -> Result<()>,
) -> Result<bool> {
    let field = configuration.root()?.get("data").key(ALLOW_LIST);
    if field.text()?.is_empty() {
        return Ok(false);
    }
    let list: Value =
        serde_json::from_str(field.text()?).map_err(|_| field.invalid("must be JSON such as {\"rules\":[]}"))?;
    let name = configuration.name();
    let embedded = json!({"data": {ALLOW_LIST: list}});
    let mut has_pattern = false;
    for rule in Field::root(&name, &embedded).get("data").key(ALLOW_LIST).get("rules").items()? {
        if rule.get("selector").selector()?.is_none_or(|selector: Selector| selector.matches(&set.meta.labels)) {
            for entry in rule.get("allowedAnnotationKeyExprs").items()? {
                visit(Pattern::new(entry.text()?).map_err(|why| entry.invalid(why))?)?;
                has_pattern = true;
            }
        }
    }
    Ok(has_pattern)
}
