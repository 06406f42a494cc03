//! SidecarSet as a custom kind: what is refused and filled in when one is applied, and its other API version.

use podplan_planner::names::label_value;
use serde_json::{Value, json};

use super::{
    conflicts,
    content::Content,
    marks, patches,
    revisions::{self, Resolved, Revisions},
    schema,
    scope::{NAME_LABEL, Scope},
    sidecar::fill_sidecar_defaults,
    spec::{DEFAULT_HISTORY_LIMIT, Set, VERSION_LABEL},
};
use crate::{
    Result,
    custom::{Definition, Review, move_value},
    input::Object,
    plan::{Planning, fill_at, remove_at, set_at, value_at},
    podspec::default_volume,
};

pub static DEFINITION: Definition = Definition {
    description: "Containers that are added to every new pod that it selects, and upgraded in place.",
    short_names: &["sidecar"],
    alpha: schema::SPEC,
    beta: schema::SPEC,
    status: schema::STATUS,
    columns: &[
        ["Matched", "integer", ".status.matchedPods"],
        ["Updated", "integer", ".status.updatedPods"],
        ["Ready", "integer", ".status.readyPods"],
    ],
    refine: |_| {},
    check,
    fill_defaults: |object, set, _| Set::read(object).map(|read| fill_defaults(&read, set)),
    to_beta,
    to_alpha,
    markers: &[],
};

const VERSION_AS_LABEL: [&str; 3] = ["metadata", "labels", VERSION_LABEL];
const VERSION_AS_FIELD: [&str; 2] = ["spec", "customVersion"];

fn check<'a>(Review { object, stored }: Review<'a>, plan: &mut Planning<'a>) -> Result<()> {
    let (set, scope) = (Set::read(object)?, Scope::read(object)?);
    set.strategy.as_ref().map_err(Clone::clone)?;
    plan.warn_all(set.content.warnings.iter().cloned());
    if let Some(before) = stored.and_then(|stored| Set::read(stored).ok()) {
        check_upgrade_types(object, &set.content, &before.content)?;
    }
    patches::check_allowed(&set.content.patches, object, plan)?;
    if let Some(pin) = set.pin()
        && let Some(history) = Revisions::require(object, plan)?
        && history.resolve(pin.target, &set) == Resolved::Missing
    {
        let (field, problem) = revisions::missing_field(pin.target);
        return Err(object.invalid(field, problem));
    }
    conflicts::check(&set, &scope, plan)
}

fn check_upgrade_types(object: &Object<'_>, content: &Content, before: &Content) -> Result<()> {
    for (index, sidecar) in content.containers().enumerate() {
        if before.containers().any(|old| old.name == sidecar.name && old.hot.is_some() != sidecar.hot.is_some()) {
            let field = format!("spec.containers[{index}].upgradeStrategy.upgradeType");
            return Err(object.invalid(field, "cannot be changed, because running pods cannot follow; use a new name"));
        }
    }
    Ok(())
}

/// What OpenKruise's webhook writes, and its controller relies on. Values keep their spelling.
pub fn fill_defaults(read: &Set<'_>, set: &mut Value) {
    let mut each = |list: &str, fill: &dyn Fn(&mut Value)| {
        set.pointer_mut(list).and_then(Value::as_array_mut).into_iter().flatten().for_each(fill);
    };
    each("/spec/containers", &|sidecar| fill_sidecar_defaults(sidecar, false));
    each("/spec/initContainers", &|sidecar| fill_sidecar_defaults(sidecar, true));
    each("/spec/volumes", &default_volume);
    each("/spec/patchPodMetadata", &|patch| fill_at(patch, &["patchPolicy"], "Retain"));
    fill_at(set, &["spec", "revisionHistoryLimit"], DEFAULT_HISTORY_LIMIT);
    for (key, default) in [("type", json!("RollingUpdate")), ("partition", json!(0)), ("maxUnavailable", json!(1))] {
        fill_at(set, &["spec", "updateStrategy", key], default);
    }
    if read.pin().is_some() {
        fill_at(set, &["spec", "injectionStrategy", "revision", "policy"], "Always");
    }
    let hashes = &read.content.hashes;
    set_at(set, &["metadata", "annotations", marks::HASH], hashes.full.as_str());
    set_at(set, &["metadata", "annotations", marks::HASH_WITHOUT_IMAGE], hashes.without_image.as_str());
}

fn to_beta(set: &mut Value) {
    if value_at(set, &VERSION_AS_LABEL).as_str().is_some_and(|version| !version.is_empty()) {
        move_value(set, &VERSION_AS_LABEL, &VERSION_AS_FIELD);
    }
    // Both narrow the namespaces. Where the selector names another, they stay as they are.
    let by_name = ["spec", "namespaceSelector", "matchLabels", NAME_LABEL];
    let is_sound =
        (2..by_name.len()).all(|depth| matches!(value_at(set, &by_name[..depth]), Value::Object(_) | Value::Null));
    if set["spec"]["namespace"].as_str().is_some_and(|name| !name.is_empty())
        && is_sound
        && value_at(set, &by_name).is_null()
    {
        move_value(set, &["spec", "namespace"], &by_name);
    }
}

fn to_alpha(set: &mut Value) {
    let version = value_at(set, &VERSION_AS_FIELD).as_str().unwrap_or_default();
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    if version.is_empty() {
        return;
    }
    if label_value(version) == version
        && version.chars().all(is_plain)
        && version.trim_matches(['-', '_', '.']) == version
    {
        move_value(set, &VERSION_AS_FIELD, &VERSION_AS_LABEL);
    } else {
        // In this version a label would win over the field.
        remove_at(set, &VERSION_AS_LABEL);
    }
}
