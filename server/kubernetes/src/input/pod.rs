//! The fields of a pod that plans read. All others are skipped without being copied.
//!
//! A summary holds every public field. What it may lack is behind a method, which notes that it was asked for.

use std::cell::{Cell, OnceCell};

use podplan_planner::Time;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{
    Condition, ContainerStatus, List, Meta, Text, limits, object::parse_named, shape::Shape, status::Status,
    text::or_default, value::parse_value,
};
use crate::{Name, Result, resources::POD};

/// Every running pod has these, and they would be a tenth of its memory.
const ROUTINE_CONDITIONS: [&str; 3] = ["Initialized", "ContainersReady", "PodReadyToStartContainers"];

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"), expecting = "a Kubernetes object")]
pub struct Pod<'a> {
    #[serde(rename = "metadata", deserialize_with = "or_default")]
    pub meta: Meta<'a>,
    #[serde(deserialize_with = "or_default")]
    pub spec: Spec<'a>,
    #[serde(deserialize_with = "or_default")]
    pub status: Status<'a>,
    #[serde(skip)]
    pub(super) json: &'a str,
    #[serde(skip)]
    pub(super) readiness_changed_at: Option<Time>,
    #[serde(skip)]
    pub(super) restarts: u32,
    #[serde(skip)]
    pub(super) is_ready: bool,
    #[serde(skip)]
    pub(super) is_finished: bool,
    /// Its position in the request. `None` inside a List.
    #[serde(skip)]
    pub(super) item: Option<u32>,
    #[serde(skip)]
    pub(super) source: Source<'a>,
    /// The most that a plan has asked for.
    #[serde(skip)]
    pub(super) read: Cell<Depth>,
}

#[derive(Debug)]
pub(super) enum Source<'a> {
    /// With the key and the JSON of its first [`Pod::digest`].
    Whole(OnceCell<Box<(String, String)>>),
    Summary(&'a Shape<'a>, Depth),
}

impl Default for Source<'_> {
    fn default() -> Self {
        Self::Whole(OnceCell::new())
    }
}

/// How much of a pod is held or read. Annotations keep their own account.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Depth {
    #[default]
    Fields,
    Statuses,
    Whole,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"), expecting = "a map")]
pub struct Spec<'a> {
    pub node_name: Text<'a>,
    pub containers: List<'a, Container<'a>>,
    pub readiness_gates: List<'a, ReadinessGate<'a>>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, bound(deserialize = "'de: 'a"), expecting = "a map")]
pub struct Container<'a> {
    pub name: Text<'a>,
    pub image: Text<'a>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"), expecting = "a map")]
pub struct ReadinessGate<'a> {
    pub condition_type: Text<'a>,
}

impl<'a> Pod<'a> {
    pub fn parse(json: &'a str) -> Result<Self> {
        let mut pod: Self = parse_named(json, POD.kind)?;
        pod.json = json;
        pod.meta.default_namespace();
        limits::check_meta(POD.kind, &pod.meta, json)?;
        limits::check_pod(&pod)?;
        pod.status.conditions = List::Own(pod.status.conditions.iter().filter(|it| pod.is_read(it)).cloned().collect());
        pod.readiness_changed_at = pod.condition("Ready").and_then(|ready| ready.last_transition_time.0);
        pod.restarts = pod.status.container_statuses.iter().map(|status| status.restart_count).max().unwrap_or(0);
        pod.is_ready = pod.find_readiness();
        pod.is_finished = pod.status.phase == "Succeeded" || pod.status.phase == "Failed";
        Ok(pod)
    }

    fn is_read(&self, condition: &Condition<'_>) -> bool {
        let is_routine =
            ROUTINE_CONDITIONS.contains(&&*condition.kind) || (condition.kind == "PodScheduled" && condition.is_true());
        // Trimming can leave `{}` in the place of a condition.
        !condition.kind.is_empty() && (!is_routine || self.has_gate(&condition.kind))
    }

    pub fn name(&self) -> Name {
        Name::new(POD.kind, &self.meta.namespace, &self.meta.name)
    }

    fn note(&self, depth: Depth) {
        self.read.set(self.read.get().max(depth));
    }

    /// Keeps the plan from resting on a summary of this pod.
    pub fn require_whole(&self) {
        self.note(Depth::Whole);
    }

    pub fn json(&self) -> &'a str {
        self.require_whole();
        self.json
    }

    /// What `read` makes of the pod and the key. A summary holds that in the place of all that `read` asks for, so pods
    /// that differ only in times and ids should give the same. A function cannot depend on anything else, as a closure could.
    /// Only the key is stored with the result, so a plan must call this with one function only.
    pub fn digest<T: Serialize + DeserializeOwned>(&self, key: &str, read: fn(&Pod<'_>, &str) -> T) -> T {
        match &self.source {
            Source::Whole(first) if first.get().is_none_or(|first| first.0 == key) => {
                let (before, digest) = (self.read.get(), self.meta.annotations.unnoted(|| read(self, key)));
                self.read.set(before);
                first.get_or_init(|| Box::new((key.to_owned(), serde_json::to_string(&digest).unwrap_or_default())));
                digest
            }
            Source::Whole(_) => read(self, key),
            Source::Summary(shape, _) => shape.digest(key).unwrap_or_else(|| read(self, key)),
        }
    }

    /// The pod without its `managedFields`, parsed anew. For the few pods that a plan writes to.
    pub fn value(&self) -> Result<Value> {
        self.require_whole();
        if self.is_summarized() {
            // The plan goes on, so that one answer can name every pod that is needed whole.
            return Ok(json!({}));
        }
        if limits::is_too_heavy(self.json) {
            limits::weigh(self.json, || self.name())?;
        }
        parse_value(self.json, || self.name())
    }

    pub fn is_finished(&self) -> bool {
        self.is_finished
    }

    /// Neither terminating nor finished.
    pub fn is_active(&self) -> bool {
        !self.meta.is_terminating() && !self.is_finished()
    }

    pub fn condition(&self, kind: &str) -> Option<&Condition<'a>> {
        self.status.conditions.iter().find(|condition| condition.kind == kind)
    }

    pub fn has_gate(&self, kind: &str) -> bool {
        self.spec.readiness_gates.iter().any(|gate| gate.condition_type == kind)
    }

    /// Since when it is running and Ready. A gate that has just closed counts before the kubelet has noticed.
    pub fn ready_since(&self) -> Option<Time> {
        self.is_ready.then(|| self.readiness_changed_at.unwrap_or_default())
    }

    fn find_readiness(&self) -> bool {
        let is_closed = |gate: &ReadinessGate<'_>| self.condition(&gate.condition_type).is_some_and(|c| !c.is_true());
        self.status.phase == "Running"
            && self.condition("Ready").is_some_and(Condition::is_true)
            && !self.spec.readiness_gates.iter().any(is_closed)
    }

    pub fn readiness_changed_at(&self) -> Option<Time> {
        self.readiness_changed_at
    }

    /// The most of any container.
    pub fn restarts(&self) -> u32 {
        self.restarts
    }

    pub fn container_statuses(&self) -> &[ContainerStatus<'a>] {
        self.note(Depth::Statuses);
        &self.status.container_statuses
    }

    /// Those of init containers first.
    pub fn all_container_statuses(&self) -> impl Iterator<Item = &ContainerStatus<'a>> {
        self.status.init_container_statuses.iter().chain(self.container_statuses())
    }

    pub fn container(&self, name: &str) -> Option<&Container<'a>> {
        self.spec.containers.iter().find(|container| container.name == name)
    }

    pub fn container_status(&self, name: &str) -> Option<&ContainerStatus<'a>> {
        self.container_statuses().iter().find(|status| status.name == name)
    }
}
