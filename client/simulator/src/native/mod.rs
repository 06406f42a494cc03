//! What Kubernetes itself does: scheduling, running pods, and its own workload controllers.

mod claims;
mod container;
mod daemon_sets;
mod garbage;
pub(crate) mod gateways;
mod history;
mod hooks;
mod kubelet;
mod quirks;
mod scheduler;
mod stateful_sets;
mod workloads;

use serde_json::{Value, json};

use crate::clock::{Seconds, rfc3339};
use crate::object::{items, text};

pub(crate) use claims::{CLAIM, claims_of, protected};
pub(crate) use container::runs_its_spec;
pub(crate) use daemon_sets::eligible;
pub(crate) use kubelet::{Kubelet, is_launching};
pub use quirks::{ImageNames, Quirks, Resize, image_digest};
pub(crate) use scheduler::{Scheduler, matches_term, untolerated};
pub(crate) use workloads::is_native;

/// Turns neighbouring numbers into unrelated ones, the same in every run.
pub(crate) fn scramble(seed: u64) -> u64 {
    (0..3)
        .fold(seed, |bits, _| (bits ^ (bits >> 29)).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(23))
}

/// The conditions with this one set. Its transition time moves only if its status does.
fn with_condition(conditions: &Value, mut condition: Value, now: Seconds) -> Value {
    let mut conditions = items(conditions).to_vec();
    let position = conditions.iter().position(|old| old["type"] == condition["type"]);
    let unchanged = position.map(|position| &conditions[position]).filter(|old| old["status"] == condition["status"]);
    let since = unchanged.map_or_else(|| rfc3339(now), |old| text(&old["lastTransitionTime"]).to_owned());
    json_patch::merge(&mut condition, &json!({"lastTransitionTime": since}));
    match position {
        Some(position) => conditions[position] = condition,
        None => conditions.push(condition),
    }
    Value::Array(conditions)
}
