//! Starting from a dump of a real cluster.

use serde_json::{Value, json};

use crate::clock::parse_time;
use crate::object::items;
use crate::{Actor, Cluster, Error, Key, Seconds};

/// Where kubectl keeps the manifest that it applied last.
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

impl Cluster {
    /// Loads stored objects into a cluster that has not run yet. They keep their uids and status, ready pods stay
    /// ready, and the clock moves to the last time that they mention. Start times and broken images
    /// that are set by then hold for the pods that are still starting.
    pub fn restore(&mut self, objects: Vec<Value>) -> Result<&mut Self, Error> {
        let now = objects.iter().filter_map(last_time).max().unwrap_or(self.now);
        self.restore_at(objects, now)
    }

    /// Like [`restore`](Self::restore), where it is known when the objects were read.
    pub fn restore_at(&mut self, mut objects: Vec<Value>, now: Seconds) -> Result<&mut Self, Error> {
        if objects.is_empty() {
            return Ok(self);
        }
        // Owners come before what they own.
        objects.sort_by_key(|object| (object["kind"] == "Pod", object["metadata"]["ownerReferences"].is_array()));
        let (running, others): (Vec<_>, Vec<_>) = objects.iter().partition(|object| is_running_pod(object));
        // The kubelets start the running pods a second early, and what they report of that is overwritten below.
        self.now = now - 1;
        let start_time = std::mem::replace(&mut self.kubelet.start_time, Box::new(|_| 1));
        let broken_images = std::mem::take(&mut self.kubelet.broken_images);
        for pod in &running {
            self.load(pod)?;
        }
        while self.step_kubelet()? {}
        (self.now, self.kubelet.start_time, self.kubelet.broken_images) = (now, start_time, broken_images);
        for object in others.into_iter().chain(running) {
            self.load(object)?;
        }
        // A real kubelet may spell an image otherwise than the spec does, which would look like a restart to come.
        while self.step_kubelet()? {}
        Ok(self.clear_events())
    }

    fn load(&mut self, object: &Value) -> Result<(), Error> {
        let key = Key::of(object);
        // A SidecarSet has no namespace, but its revisions do.
        let revisions = self.settings.options.get("kruise-namespace").map_or("kruise-system", String::as_str);
        let namespace = if key.namespace.is_empty() && key.entry().is_some() { revisions } else { &key.namespace };
        if !namespace.is_empty() && self.api.objects.get(&Key::new("Namespace", "", namespace)).is_none() {
            self.apply(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}))?;
        }
        let applied = object["metadata"]["annotations"][LAST_APPLIED].as_str();
        if let Some(manifest) = applied.and_then(|text| serde_json::from_str(text).ok()) {
            self.last_applied.insert(key.clone(), manifest);
        }
        let moment = self.moment();
        self.checker.declare(&key, object.clone(), &self.settings, moment);
        let change = self.api.restore(&key, object.clone());
        self.announce(&change, Actor::System)
    }
}

fn is_running_pod(object: &Value) -> bool {
    let mut conditions = items(&object["status"]["conditions"]).iter();
    object["kind"] == "Pod"
        && object["metadata"]["deletionTimestamp"].is_null()
        && conditions.any(|it| it["type"] == "Ready" && it["status"] == "True")
}

fn last_time(object: &Value) -> Option<Seconds> {
    let transitions = items(&object["status"]["conditions"]).iter().map(|condition| &condition["lastTransitionTime"]);
    transitions.chain([&object["metadata"]["creationTimestamp"]]).filter_map(parse_time).max()
}
