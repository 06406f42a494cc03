//! A UnitedDeployment in its other API version. Only the status differs.

use serde_json::Value;

use crate::{
    custom::move_value,
    plan::{items, remove_at, set_at},
};

pub fn to_beta(united: &mut Value) {
    if let Some(status) = united.get_mut("status").filter(|status| status.is_object()) {
        move_value(status, &["updateStatus", "updatedRevision"], &["updatedRevision"]);
        remove_at(status, &["updateStatus"]);
        remove_at(status, &["subsetReplicas"]);
    }
}

pub fn to_alpha(united: &mut Value) {
    united.get_mut("status").filter(|status| status.is_object()).into_iter().for_each(status_to_alpha);
}

/// `v1alpha1` repeats the subsets' sizes and partitions in maps.
pub fn status_to_alpha(status: &mut Value) {
    move_value(status, &["updatedRevision"], &["updateStatus", "updatedRevision"]);
    for (key, path) in [("replicas", &["subsetReplicas"][..]), ("partition", &["updateStatus", "currentPartitions"])] {
        let count = |entry: &Value| Some((entry["name"].as_str()?.to_owned(), entry[key].as_u64().unwrap_or(0)));
        let counts: Vec<_> = items(&status["subsetStatuses"]).iter().filter_map(count).collect();
        if !counts.is_empty() {
            set_at(status, path, Value::from_iter(counts));
        }
    }
}
