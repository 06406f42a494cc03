//! Starts, restarts, resizes and stops containers, and reports on them.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::{Value, json};

use super::{scramble, with_condition};
use crate::api::{Change, set_field};
use crate::clock::{Agenda, Seconds, rfc3339};
use crate::object::{items, text};
use crate::{Action, Actor, Cluster, Error, Key, Object, Request};

/// How long a kubelet takes to act on a changed container. Until then the pod still looks ready.
const NOTICE_DELAY: Seconds = 1;
/// How long a deleted pod takes to stop, unless its grace period is shorter.
const STOP_TIME: Seconds = 2;
const DEFAULT_START_TIME: Seconds = 10;

pub(crate) struct Kubelet {
    pub agenda: Agenda,
    pub start_time: Box<dyn FnMut(&Object) -> Seconds>,
    pub broken_images: BTreeSet<String>,
    pub sick: BTreeSet<Key>,
    pods: HashMap<Key, Sandbox>,
}

#[derive(Default)]
struct Sandbox {
    containers: BTreeMap<String, Container>,
    change_due: Option<Seconds>,
    stop_due: Option<Seconds>,
}

struct Container {
    image: String,
    resources: Value,
    restarts: u32,
    started: Seconds,
    /// `None`: its image cannot be pulled.
    ready_at: Option<Seconds>,
}

impl Default for Kubelet {
    fn default() -> Self {
        Self {
            agenda: Agenda::default(),
            start_time: Box::new(|_| DEFAULT_START_TIME),
            broken_images: BTreeSet::new(),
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

    /// Brings the containers in line with the spec, as far as time allows.
    fn run_containers(&mut self, pod: &Object, now: Seconds) {
        let sandbox = self.pods.entry(pod.key.clone()).or_default();
        let differs = |spec: &Value| {
            let running = sandbox.containers.get(text(&spec["name"]));
            running.is_none_or(|running| spec["image"] != running.image || spec["resources"] != running.resources)
        };
        let changed: Vec<&Value> =
            pod.running_containers().map(|(_, spec)| spec).filter(|spec| differs(spec)).collect();
        if !changed.is_empty() && !sandbox.containers.is_empty() {
            let due = *sandbox.change_due.get_or_insert(now + NOTICE_DELAY);
            if due > now {
                return self.agenda.add(&pod.key, due);
            }
        }
        sandbox.change_due = None;
        let mut ready_at = None;
        for spec in changed {
            let (name, image, resources) = (text(&spec["name"]), text(&spec["image"]), spec["resources"].clone());
            let restarts = match sandbox.containers.get_mut(name) {
                Some(running) if running.image == image && !resize_restarts(spec, &running.resources) => {
                    running.resources = resources;
                    continue;
                }
                Some(running) => running.restarts + 1,
                None => 0,
            };
            let ready_at = *ready_at.get_or_insert_with(|| now.saturating_add((self.start_time)(pod).max(1)));
            let ready_at = (!self.broken_images.contains(image)).then_some(ready_at);
            let container = Container { image: image.to_owned(), resources, restarts, started: now, ready_at };
            sandbox.containers.insert(name.to_owned(), container);
        }
    }

    /// The pod's status as of now, as a merge patch.
    fn status(&mut self, pod: &Object, now: Seconds) -> Value {
        let Some(sandbox) = self.pods.get(&pod.key) else { return json!({}) };
        let healthy = !self.sick.contains(&pod.key) && !pod.is_terminating();
        let mut lists: BTreeMap<&str, Vec<Value>> = BTreeMap::new();
        let (mut all_ready, mut all_pulled) = (true, true);
        for (list, spec) in pod.running_containers() {
            let name = text(&spec["name"]);
            let Some(container) = sandbox.containers.get(name) else { continue };
            if let Some(time) = container.ready_at.filter(|&time| time > now) {
                self.agenda.add(&pod.key, time);
            }
            let ready = healthy && container.ready_at.is_some_and(|time| time <= now);
            all_ready &= ready;
            all_pulled &= container.ready_at.is_some() || container.restarts > 0;
            lists.entry(list).or_default().push(container.status(pod, name, ready));
        }
        let mut gates = items(&pod["spec"]["readinessGates"]).iter();
        let gates_open = gates.all(|gate| pod.condition(text(&gate["conditionType"]))["status"] == "True");
        let not_ready = (!all_ready).then_some("ContainersNotReady");
        let held = not_ready.or((!gates_open).then_some("ReadinessGatesNotReady"));
        let mut conditions = pod["status"]["conditions"].clone();
        for (kind, obstacle) in [("Initialized", None), ("ContainersReady", not_ready), ("Ready", held)] {
            let mut condition = json!({"type": kind, "status": if obstacle.is_none() { "True" } else { "False" }});
            set_field(&mut condition, "reason", obstacle.into());
            conditions = with_condition(&conditions, condition, now);
        }
        let mut status = json!({"phase": if all_pulled { "Running" } else { "Pending" }});
        set_field(&mut status, "conditions", conditions);
        for (list, statuses) in lists {
            set_field(&mut status, list, Value::Array(statuses));
        }
        status
    }
}

impl Container {
    fn status(&self, pod: &Object, name: &str, ready: bool) -> Value {
        let mut status = json!({
            "name": name, "image": self.image, "imageID": "", "ready": ready,
            "started": self.ready_at.is_some(), "restartCount": self.restarts,
            "state": {"waiting": {"reason": "ImagePullBackOff"}},
        });
        if self.ready_at.is_some() {
            let digest = self.image.bytes().fold(0, |digest, byte| scramble(digest ^ u64::from(byte)));
            set_field(&mut status, "imageID", format!("sha256:{digest:064x}").into());
            set_field(&mut status, "containerID", format!("simulated://{}-{name}-{}", pod.uid(), self.restarts).into());
            set_field(&mut status, "state", json!({"running": {"startedAt": rfc3339(self.started)}}));
            set_field(&mut status, "resources", self.resources.clone());
        }
        status
    }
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
            let sandbox = self.kubelet.pods.entry(key.clone()).or_default();
            let due = *sandbox.stop_due.get_or_insert(self.now + grace.min(STOP_TIME));
            if due <= self.now {
                self.write(Request::new(Actor::System, Action::Delete, &key, json!({"gracePeriodSeconds": 0})))??;
                return Ok(true);
            }
            self.kubelet.agenda.add(&key, due);
        } else if pod.is_live() {
            self.kubelet.run_containers(&pod, self.now);
        } else {
            return Ok(true);
        }
        let status = self.kubelet.status(&pod, self.now);
        self.report_status(&pod, &status)?;
        Ok(true)
    }
}
