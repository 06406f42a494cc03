//! Claims are bound at once, grow when asked to, and outlast their deletion for as long as a pod mounts them.

use serde_json::{Value, json};

use crate::object::{items, text};
use crate::{Action, Actor, Cluster, Error, Key, Object, Request};

pub(crate) const CLAIM: &str = "PersistentVolumeClaim";
const GROWTH_SECONDS: crate::Seconds = 5;
const PROTECTION: &str = "kubernetes.io/pvc-protection";

/// The claims that a pod mounts.
pub(crate) fn claims_of(pod: &Object) -> impl Iterator<Item = Key> {
    let names =
        items(&pod["spec"]["volumes"]).iter().filter_map(|it| it["persistentVolumeClaim"]["claimName"].as_str());
    names.map(|name| Key::new(CLAIM, &pod.key.namespace, name))
}

/// A new claim as it is stored.
pub(crate) fn protected(mut claim: Value) -> Value {
    let finalizers: Value =
        items(&claim["metadata"]["finalizers"]).iter().cloned().chain([PROTECTION.into()]).collect();
    let status = json!({"phase": "Bound", "capacity": claim["spec"]["resources"]["requests"]});
    json_patch::merge(&mut claim, &json!({"metadata": {"finalizers": finalizers}, "status": status}));
    claim
}

impl Cluster {
    /// Counts the pods that mount each claim, and notes the claims that may be free to go.
    pub(crate) fn track_claims(&mut self, old: Option<&Object>, new: Option<&Object>) {
        match (old, new) {
            (_, Some(claim)) if claim.key.is(CLAIM) && claim.is_terminating() => {
                self.unused_claims.push_back(claim.key.clone())
            }
            (Some(old), Some(claim)) if claim.key.is(CLAIM) && old["spec"] != claim["spec"] => {
                self.growing_claims.add(&claim.key, self.now + GROWTH_SECONDS);
            }
            (None, Some(pod)) => claims_of(pod).for_each(|claim| *self.mounts.entry(claim).or_default() += 1),
            (Some(pod), None) => {
                for claim in claims_of(pod) {
                    self.mounts.entry(claim.clone()).and_modify(|pods| *pods = pods.saturating_sub(1));
                    self.unused_claims.push_back(claim);
                }
            }
            _ => {}
        }
    }

    /// Gives one claim that is due the size that it asks for. False: there is none.
    pub(crate) fn step_growth(&mut self) -> Result<bool, Error> {
        let Some(key) = self.growing_claims.take_due(self.now) else { return Ok(false) };
        if let Some(claim) = self.api.objects.get(&key).cloned() {
            self.report_status(&claim, &json!({"capacity": claim["spec"]["resources"]["requests"]}))?;
        }
        Ok(true)
    }

    /// Looks at one claim that may be free to go. False: there is none.
    pub(crate) fn step_claims(&mut self) -> Result<bool, Error> {
        let Some(key) = self.unused_claims.pop_front() else { return Ok(false) };
        let is_mounted = self.mounts.get(&key).is_some_and(|&pods| pods > 0);
        if let Some(claim) = self.api.objects.get(&key).filter(|claim| claim.is_terminating() && !is_mounted) {
            let others = items(&claim["metadata"]["finalizers"]).iter().filter(|it| text(it) != PROTECTION);
            let patch = json!({"metadata": {"finalizers": others.collect::<Vec<_>>()}});
            self.write(Request::new(Actor::System, Action::Patch, &key, patch))??;
        }
        Ok(true)
    }
}
