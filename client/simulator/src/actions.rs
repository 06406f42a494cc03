//! What a user does to a cluster, and the faults that can be put in its way.
//!
//! Objects are named as "Kind/name", or "Kind/namespace/name" where that is ambiguous.

use serde_json::{Value, json};

use crate::check::Guard;
use crate::manifests::apply_patch;
use crate::native::scramble;
use crate::object::items;
use crate::{Action, Actor, Cluster, Error, Key, Manifests, Object, Quirks, Request, Resize, Seconds};

impl Cluster {
    /// Creates or updates objects as `kubectl apply` does, except that lists are replaced whole, and that a missing
    /// namespace is created.
    pub fn apply(&mut self, manifests: impl Manifests) -> Result<&mut Self, Error> {
        for manifest in manifests.into_objects()? {
            let key = Key::of(&manifest);
            // A SidecarSet has no namespace, but its revisions do.
            let revisions = self.settings.options.get("kruise-namespace").map_or("kruise-system", String::as_str);
            let namespace = if key.namespace.is_empty() && key.entry().is_some() { revisions } else { &key.namespace };
            if !namespace.is_empty() && self.api.objects.get(&Key::new("Namespace", "", namespace)).is_none() {
                self.apply(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}))?;
            }
            let request = if self.api.objects.get(&key).is_some() {
                let patch = apply_patch(self.last_applied.get(&key).unwrap_or(&Value::Null), &manifest);
                Request::new(Actor::User, Action::Patch, &key, patch)
            } else {
                Request::create(Actor::User, manifest.clone())
            };
            self.write(request)??;
            self.last_applied.insert(key, manifest);
        }
        Ok(self)
    }

    /// Patches an object: with a JSON Patch if `patch` is a list, or else with a merge patch.
    pub fn edit(&mut self, name: &str, patch: Value) -> Result<&mut Self, Error> {
        self.act(Action::Patch, name, "", patch)
    }

    /// Like [`edit`](Self::edit), through the status subresource. The patch starts at the object's root.
    pub fn edit_status(&mut self, name: &str, patch: Value) -> Result<&mut Self, Error> {
        self.act(Action::Patch, name, "status", patch)
    }

    /// Sets the image of the first container of a workload's template, a SidecarSet or a pod.
    pub fn set_image(&mut self, name: &str, image: &str) -> Result<&mut Self, Error> {
        let spec = &self.get(name)?["spec"];
        let list = match (spec["template"].is_object(), items(&spec["containers"]).is_empty()) {
            (true, _) => "/spec/template/spec/containers",
            (false, false) => "/spec/containers",
            (false, true) => "/spec/initContainers",
        };
        self.edit(name, json!([{"op": "add", "path": format!("{list}/0/image"), "value": image}]))
    }

    /// Sets `spec.replicas`.
    pub fn scale(&mut self, name: &str, replicas: u32) -> Result<&mut Self, Error> {
        self.edit(name, json!({"spec": {"replicas": replicas}}))
    }

    /// Approves the current step of a Rollout.
    pub fn approve(&mut self, rollout: &str) -> Result<&mut Self, Error> {
        self.edit_status(rollout, json!({"status": {"canaryStatus": {"currentStepState": "StepReady"}}}))
    }

    /// Deletes an object gracefully, and then what it owns.
    pub fn delete(&mut self, name: &str) -> Result<&mut Self, Error> {
        self.act(Action::Delete, name, "", Value::Null)
    }

    /// Evicts the pod of this name, unless its PodUnavailableBudget refuses that.
    pub fn evict(&mut self, pod: &str) -> Result<&mut Self, Error> {
        self.act(Action::Delete, &format!("Pod/{pod}"), "eviction", Value::Null)
    }

    /// Makes the pod of this name vanish at once.
    pub fn lose(&mut self, pod: &str) -> Result<&mut Self, Error> {
        let key = self.get(&format!("Pod/{pod}"))?.key.clone();
        self.write(Request::new(Actor::System, Action::Delete, &key, json!({"gracePeriodSeconds": 0})))??;
        Ok(self)
    }

    /// Makes the nodes of a zone vanish at once, with their pods.
    pub fn lose_zone(&mut self, zone: &str) -> Result<&mut Self, Error> {
        let nodes = self.list("Node").into_iter().filter(|node| node.label(crate::inspect::ZONE) == Some(zone));
        let pods = self.list("Pod").into_iter().filter(|pod| self.zone_of(pod) == Some(zone));
        let lost: Vec<_> = nodes.chain(pods).collect();
        if lost.is_empty() {
            return Err(Error::Input(format!("no node is in the zone {zone:?}")));
        }
        for object in lost {
            self.write(Request::new(Actor::System, Action::Delete, &object.key, json!({"gracePeriodSeconds": 0})))??;
        }
        Ok(self)
    }

    /// Tells `observer` of every write from now on, as it happens.
    pub fn observe(&mut self, observer: impl FnMut(&crate::Observation) + 'static) -> &mut Self {
        self.observer = Some(Box::new(observer));
        self
    }

    /// What admission would make of a pod, as a dry run.
    pub fn admit(&mut self, pod: Value) -> Result<std::sync::Arc<Object>, Error> {
        let key = Key::of(&pod);
        Ok(Object::new(key, self.admit_pod(pod, true)?))
    }

    fn act(&mut self, action: Action, name: &str, subresource: &str, body: Value) -> Result<&mut Self, Error> {
        let key = self.get(name)?.key.clone();
        self.write(Request::new(Actor::User, action, &key, body).on(subresource))??;
        Ok(self)
    }

    /// From now on, the run fails if a controller takes the ready or available pods below `floor`, or the live pods
    /// above `ceiling`. All pods of the cluster count.
    pub fn guard(&mut self, floor: usize, ceiling: usize, min_ready: Seconds) -> &mut Self {
        self.checker.set_guard(Guard { floor, ceiling, min_ready }, self.now);
        self
    }

    /// Sets how long each start or restart of a pod takes from now on: at least 1 second, and 10 until this is called.
    pub fn start_time(&mut self, seconds: impl FnMut(&Object) -> Seconds + 'static) -> &mut Self {
        self.kubelet.start_time = Box::new(seconds);
        self
    }

    /// Makes starts take these times in turn, round and round.
    pub fn start_times(&mut self, seconds: &[Seconds]) -> &mut Self {
        let mut times = Vec::from(seconds).into_iter().cycle();
        self.start_time(move |_| times.next().unwrap_or(1))
    }

    /// Makes each start take `least` seconds and up to `jitter` more, the same for the same seed.
    pub fn start_jitter(&mut self, least: Seconds, jitter: u32, mut seed: u64) -> &mut Self {
        self.start_time(move |_| {
            seed = scramble(seed);
            least.saturating_add_unsigned(seed % (u64::from(jitter) + 1))
        })
    }

    /// Containers that start with this image from now on never run.
    pub fn break_image(&mut self, image: &str) -> &mut Self {
        self.kubelet.broken_images.insert(image.to_owned());
        self
    }

    /// Containers that start with this image from now on keep crashing.
    pub fn crash_image(&mut self, image: &str) -> &mut Self {
        self.kubelet.crashing_images.insert(image.to_owned());
        self
    }

    /// Sets how the kubelets behave from now on.
    pub fn set_quirks(&mut self, quirks: Quirks) -> &mut Self {
        self.api.lacks_resize = quirks.resize == Resize::Unsupported;
        self.kubelet.quirks = quirks;
        self
    }

    /// Makes the containers of the pod of this name exit, and start again on the images that they had.
    pub fn crash(&mut self, pod: &str) -> Result<&mut Self, Error> {
        let pod = self.get(&format!("Pod/{pod}"))?.clone();
        self.kubelet.crash(&pod, self.now);
        while self.step_kubelet()? {}
        Ok(self)
    }

    /// From now on a broken guarantee is only noted, for [`breach`](Self::breach), and the run goes on.
    pub fn tolerate_breaches(&mut self) -> &mut Self {
        self.halts_at_breach = false;
        self
    }

    /// Starts keeping each workload's figures, anew.
    pub fn keep_figures(&mut self) -> &mut Self {
        self.checker.keep_figures(self.now);
        self.keep_requests();
        self
    }

    /// The figures since [`keep_figures`](Self::keep_figures), in the order of their times.
    pub fn take_figures(&mut self) -> Vec<crate::Figures> {
        self.checker.catch_up(self.now);
        self.checker.figures.take().unwrap_or_default()
    }

    /// Makes the pod of this name fail its readiness probes, restarted or not, or pass them again.
    pub fn set_sick(&mut self, pod: &str, sick: bool) -> Result<&mut Self, Error> {
        let key = self.get(&format!("Pod/{pod}"))?.key.clone();
        self.kubelet.agenda.add(&key, self.now);
        if sick {
            self.kubelet.sick.insert(key);
        } else {
            self.kubelet.sick.remove(&key);
        }
        // The kubelet reports at once, so that the next plan sees it even without a run.
        while self.step_kubelet()? {}
        Ok(self)
    }

    /// Refuses to create a pod while this many exist, terminating ones included.
    pub fn pod_quota(&mut self, pods: usize) -> &mut Self {
        self.api.pod_quota = Some(pods);
        self
    }

    /// Refuses the writes that `denies` picks, as Forbidden.
    pub fn deny(&mut self, denies: impl Fn(&Request) -> bool + 'static) -> &mut Self {
        self.api.denials.push(Box::new(denies));
        self
    }

    /// Lifts the quota and every denial. Nobody is told: controllers find out when they next try.
    pub fn lift_refusals(&mut self) -> &mut Self {
        self.api.pod_quota = None;
        self.api.denials.clear();
        self
    }

    /// Has no controller look after these objects, for a snapshot that holds only part of what they own.
    pub fn freeze(&mut self, keys: impl IntoIterator<Item = Key>) -> &mut Self {
        self.frozen.extend(keys);
        self
    }

    /// Empties the event log.
    pub fn clear_events(&mut self) -> &mut Self {
        self.events.clear();
        self.announced.clear();
        self
    }
}
