//! Starts, restarts, resizes and stops containers, and reports on them.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::{Value, json};

use super::container::{Container, Fate};
use super::quirks::{Quirks, Resize};
use super::with_condition;
use crate::agenda::Agenda;
use crate::api::{Change, set_field};
use crate::clock::Seconds;
use crate::object::{Index, find, items, text};
use crate::{Action, Actor, Cluster, Error, Key, Object, Request};

const DEFAULT_START_TIME: Seconds = 10;
/// How long a resize waits for room under [`Resize::Delayed`].
const RESIZE_DELAY: Seconds = 20;
const RESIZE_PENDING: &str = "PodResizePending";

pub(crate) struct Kubelet {
    pub agenda: Agenda,
    pub quirks: Quirks,
    pub start_time: Box<dyn FnMut(&Object) -> Seconds>,
    pub broken_images: BTreeSet<String>,
    pub crashing_images: BTreeSet<String>,
    pub sick: BTreeSet<Key>,
    pods: HashMap<Key, Sandbox>,
}

#[derive(Default)]
struct Sandbox {
    containers: BTreeMap<String, Container>,
    change_due: Option<Seconds>,
    stop_due: Option<Seconds>,
    /// Since when a resize is not applied, and the reason that the pod's condition gives.
    resize_pending: Option<(Seconds, &'static str)>,
}

impl Default for Kubelet {
    fn default() -> Self {
        Self {
            agenda: Agenda::default(),
            quirks: Quirks::default(),
            start_time: Box::new(|_| DEFAULT_START_TIME),
            broken_images: BTreeSet::new(),
            crashing_images: BTreeSet::new(),
            sick: BTreeSet::new(),
            pods: HashMap::new(),
        }
    }
}

impl Kubelet {
    pub fn observe(&mut self, change: &Change, now: Seconds) {
        match &change.new {
            Some(pod) if pod.node().is_some() => self.agenda.add(&change.key, now),
            Some(_) => {}
            None => {
                self.pods.remove(&change.key);
                self.sick.remove(&change.key);
            }
        }
    }

    pub fn can_run(&self, image: &str) -> bool {
        !self.broken_images.contains(image) && !self.crashing_images.contains(image)
    }

    /// Restarts the pod's running containers on the images that they have, even if the spec has others by now.
    pub fn crash(&mut self, pod: &Object, now: Seconds) {
        let fate = Fate::ReadyAt(now.saturating_add((self.start_time)(pod).max(1)));
        let containers = self.pods.get_mut(&pod.key).into_iter().flat_map(|sandbox| sandbox.containers.values_mut());
        for container in containers.filter(|container| matches!(container.fate, Fate::ReadyAt(_))) {
            container.restart(&container.image.clone(), fate, now);
        }
        self.agenda.add(&pod.key, now);
    }

    /// Brings the containers in line with the spec, as far as time allows.
    fn sync(&mut self, pod: &Object, is_barred: impl Fn(&Value) -> bool, now: Seconds) {
        let mut sandbox = self.pods.remove(&pod.key).unwrap_or_default();
        let differs = |spec: &Value| {
            let running = sandbox.containers.get(text(&spec["name"]));
            running
                .map_or_else(|| !is_barred(spec), |it| spec["image"] != it.image || spec["resources"] != it.resources)
        };
        let changed: Vec<&Value> =
            pod.running_containers().map(|(_, spec)| spec).filter(|spec| differs(spec)).collect();
        let is_noticed = changed.is_empty() || sandbox.containers.is_empty();
        let due = if is_noticed {
            now
        } else {
            sandbox.change_due.unwrap_or(now + Seconds::from(self.quirks.notice_seconds))
        };
        sandbox.change_due = (!is_noticed).then_some(due);
        if due > now {
            self.agenda.add(&pod.key, due);
        } else {
            self.admit_resize(pod, &mut sandbox, now);
            self.start(pod, &changed, &mut sandbox, now);
            sandbox.change_due.take_if(|_| sandbox.resize_pending.is_none());
        }
        self.pods.insert(pod.key.clone(), sandbox);
    }

    fn admit_resize(&mut self, pod: &Object, sandbox: &mut Sandbox, now: Seconds) {
        let is_resized = |spec: &Value| {
            sandbox.containers.get(text(&spec["name"])).is_some_and(|running| running.resources != spec["resources"])
        };
        let since = sandbox.resize_pending.map_or(now, |(since, _)| since);
        sandbox.resize_pending = match self.quirks.resize {
            _ if !pod.running_containers().any(|(_, spec)| is_resized(spec)) => None,
            Resize::Delayed if now < since + RESIZE_DELAY => {
                self.agenda.add(&pod.key, since + RESIZE_DELAY);
                Some((since, "Deferred"))
            }
            Resize::Deferred => Some((since, "Deferred")),
            Resize::Infeasible => Some((since, "Infeasible")),
            _ => None,
        };
    }

    fn start(&mut self, pod: &Object, changed: &[&Value], sandbox: &mut Sandbox, now: Seconds) {
        let mut ready_at = None;
        for spec in changed {
            let (name, image) = (text(&spec["name"]), text(&spec["image"]));
            let mut fate = || {
                let ready_at = *ready_at.get_or_insert_with(|| now.saturating_add((self.start_time)(pod).max(1)));
                match image {
                    _ if self.broken_images.contains(image) => Fate::NeverPulled,
                    _ if self.crashing_images.contains(image) && self.quirks.reports_exits => Fate::Exits,
                    _ if self.crashing_images.contains(image) => Fate::Crashes,
                    _ => Fate::ReadyAt(ready_at),
                }
            };
            let Some(running) = sandbox.containers.get_mut(name) else {
                let restarts = restarts_in_snapshot(pod, name);
                sandbox.containers.insert(name.to_owned(), Container::new(spec, fate(), restarts, now));
                continue;
            };
            let resizes = sandbox.resize_pending.is_none();
            if running.image != image || (resizes && resize_restarts(spec, &running.resources)) {
                running.restart(image, fate(), now);
            }
            if resizes {
                running.resources = spec["resources"].clone();
            }
        }
    }

    /// The pod's status as of now, as a merge patch.
    fn status(&mut self, pod: &Object, now: Seconds) -> Value {
        let Some(sandbox) = self.pods.get(&pod.key) else { return json!({}) };
        let healthy = !self.sick.contains(&pod.key) && !pod.is_terminating();
        let mut lists: BTreeMap<&str, Vec<Value>> = BTreeMap::new();
        let (mut all_ready, mut all_ran) = (true, true);
        for (list, spec) in pod.running_containers() {
            let name = text(&spec["name"]);
            let Some(container) = sandbox.containers.get(name) else {
                let state = json!({"waiting": {"reason": "CreateContainerConfigError"}});
                let status = json!({"name": name, "image": spec["image"], "imageID": "", "restartCount": 0, "ready": false, "state": state});
                lists.entry(list).or_default().push(status);
                (all_ready, all_ran) = (false, false);
                continue;
            };
            if let Some(time) = container.changes_at().filter(|&time| time > now) {
                self.agenda.add(&pod.key, time);
            }
            let (mut status, ready) =
                (container.status(pod, name, &self.quirks, now), healthy && container.is_ready(now));
            set_field(&mut status, "ready", ready.into());
            all_ready &= ready;
            all_ran &= container.has_run();
            lists.entry(list).or_default().push(status);
        }
        let node_time = now + self.quirks.skew_of(pod.node().unwrap_or_default());
        let resize_pending = sandbox.resize_pending.map(|(_, reason)| reason);
        let mut status = json!({"phase": if all_ran { "Running" } else { "Pending" }});
        set_field(&mut status, "conditions", conditions(pod, all_ready, resize_pending, node_time));
        for (list, statuses) in lists {
            set_field(&mut status, list, Value::Array(statuses));
        }
        status
    }
}

fn conditions(pod: &Object, all_ready: bool, resize_pending: Option<&str>, node_time: Seconds) -> Value {
    let not_ready = (!all_ready).then_some("ContainersNotReady");
    let held = not_ready.or((!pod.are_gates_open()).then_some("ReadinessGatesNotReady"));
    let is_kept = |condition: &&Value| resize_pending.is_some() || condition["type"] != RESIZE_PENDING;
    let mut conditions: Value = items(&pod["status"]["conditions"]).iter().filter(is_kept).cloned().collect();
    for (kind, obstacle) in [("Initialized", None), ("ContainersReady", not_ready), ("Ready", held)] {
        let mut condition = json!({"type": kind, "status": if obstacle.is_none() { "True" } else { "False" }});
        set_field(&mut condition, "reason", obstacle.into());
        conditions = with_condition(&conditions, condition, node_time);
    }
    let Some(reason) = resize_pending else { return conditions };
    with_condition(&conditions, json!({"type": RESIZE_PENDING, "status": "True", "reason": reason}), node_time)
}

/// A snapshot's container starts again here, which counts as a restart unless it was ready.
fn restarts_in_snapshot(pod: &Object, container: &str) -> u64 {
    let status = find(&pod["status"]["containerStatuses"], "name", container);
    let has_run = !text(&status["imageID"]).is_empty();
    status["restartCount"].as_u64().unwrap_or(0).min(u32::MAX.into())
        + u64::from(has_run && pod.ready_since().is_none())
}

/// The key of a ConfigMap that a container with a launch priority waits for, or null. Other ConfigMaps are taken to exist.
fn barrier_of(container: &Value) -> &Value {
    &find(&container["env"], "name", "KRUISE_CONTAINER_BARRIER")["valueFrom"]["configMapKeyRef"]
}

/// Whether some of a pod's containers have yet to be let start.
pub(crate) fn is_launching(pod: &Object) -> bool {
    pod.annotation("apps.kruise.io/container-launch-priority-completed").is_none()
        && items(&pod["spec"]["containers"]).iter().any(|container| !barrier_of(container).is_null())
}

fn is_barred(pod: &Object, container: &Value, objects: &Index) -> bool {
    let barrier = barrier_of(container);
    let lacks_key = || match objects.get(&Key::new("ConfigMap", &pod.key.namespace, text(&barrier["name"]))) {
        Some(stored) => stored["data"][text(&barrier["key"])].is_null(),
        // A snapshot seldom has the ConfigMaps of its running pods.
        None => is_launching(pod) && pod.ready_since().is_none(),
    };
    !barrier.is_null() && lacks_key()
}

fn resize_restarts(spec: &Value, running: &Value) -> bool {
    items(&spec["resizePolicy"]).iter().filter(|policy| policy["restartPolicy"] == "RestartContainer").any(|policy| {
        let resource = text(&policy["resourceName"]);
        ["requests", "limits"].iter().any(|side| spec["resources"][side][resource] != running[side][resource])
    })
}

impl Cluster {
    /// Looks after one pod that is due. False: there is none.
    pub(crate) fn step_kubelet(&mut self) -> Result<bool, Error> {
        let Some(key) = self.kubelet.agenda.take_due(self.now) else { return Ok(false) };
        let Some(pod) = self.api.objects.get(&key).filter(|pod| pod.node().is_some()).cloned() else { return Ok(true) };
        if let Some(grace) = pod["metadata"]["deletionGracePeriodSeconds"].as_i64() {
            let stop_time = grace.min(self.kubelet.quirks.stop_seconds.into());
            let sandbox = self.kubelet.pods.entry(key.clone()).or_default();
            let due = *sandbox.stop_due.get_or_insert(self.now + stop_time);
            if due <= self.now {
                self.write(Request::new(Actor::System, Action::Delete, &key, json!({"gracePeriodSeconds": 0})))??;
                return Ok(true);
            }
            self.kubelet.agenda.add(&key, due);
        } else if pod.is_live() {
            self.kubelet.sync(&pod, |container| is_barred(&pod, container, &self.api.objects), self.now);
        } else {
            return Ok(true);
        }
        let status = self.kubelet.status(&pod, self.now);
        self.report_status(&pod, &status)?;
        Ok(true)
    }
}
