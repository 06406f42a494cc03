//! A stand-in for the controllers that answer a workload's lifecycle hooks.

use serde_json::{Map, Value, json};

use crate::api::Change;
use crate::object::{LIFECYCLE_LABEL, items};
use crate::{Action, Actor, Cluster, Error, Object, Request, Seconds};

impl Cluster {
    pub(crate) fn observe_hooks(&mut self, change: &Change) {
        let Some((delay, pod)) = self.settings.hook_seconds.zip(change.new.as_ref()) else { return };
        if self.hook_patch(pod).is_some() {
            self.hooks.add(&pod.key, self.now + Seconds::from(delay));
        }
    }

    /// Answers the hook of one pod that is due. False: there is none.
    pub(crate) fn step_hooks(&mut self) -> Result<bool, Error> {
        let Some(key) = self.hooks.take_due(self.now) else { return Ok(false) };
        if let Some(patch) = self.api.objects.get(&key).and_then(|pod| self.hook_patch(pod)) {
            self.write(Request::new(Actor::System, Action::Patch, &key, patch))??;
        }
        Ok(true)
    }

    /// The patch that lets the pod move on, if a hook holds it.
    fn hook_patch(&self, pod: &Object) -> Option<Value> {
        let (name, adds) = match pod.label(LIFECYCLE_LABEL)? {
            _ if pod.is_terminating() => return without_finalizers(pod),
            "PreparingNormal" => ("preNormal", true),
            "PreparingUpdate" => ("inPlaceUpdate", false),
            "Updated" => ("inPlaceUpdate", true),
            "PreparingDelete" => ("preDelete", false),
            _ => return None,
        };
        let hook = &self.api.objects.get(&pod.controller()?)?["spec"]["lifecycle"][name];
        let labels = hook["labelsHandler"].as_object().into_iter().flatten();
        let labels: Map<String, Value> = labels
            .filter(|(key, value)| (pod.label(key) == value.as_str()) != adds)
            .map(|(key, value)| (key.clone(), if adds { value.clone() } else { Value::Null }))
            .collect();
        let (held, handlers) = (items(&pod["metadata"]["finalizers"]), items(&hook["finalizersHandler"]));
        let added = handlers.iter().filter(|handler| adds && !held.contains(handler));
        let finalizers: Vec<&Value> = held.iter().filter(|it| adds || !handlers.contains(it)).chain(added).collect();
        (!labels.is_empty() || finalizers.len() != held.len())
            .then(|| json!({"metadata": {"labels": labels, "finalizers": finalizers}}))
    }
}

fn without_finalizers(pod: &Object) -> Option<Value> {
    items(&pod["metadata"]["finalizers"]).first().map(|_| json!({"metadata": {"finalizers": null}}))
}
