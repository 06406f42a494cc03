//! The fields of a pod that plans read. All others are skipped without being copied.

use podplan_planner::Time;
use serde::Deserialize;
use serde_json::Value;

use super::{
    Condition, ContainerStatus, Meta, Text, limits, object::parse_named, status::Status, text::or_default,
    value::parse_value,
};
use crate::{Name, Result, resources::POD};

/// Every running pod has these, and they would be a tenth of its memory.
const ROUTINE_CONDITIONS: [&str; 3] = ["Initialized", "ContainersReady", "PodReadyToStartContainers"];

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a", expecting = "a Kubernetes object")]
pub struct Pod<'a> {
    #[serde(rename = "metadata", deserialize_with = "or_default")]
    pub meta: Meta<'a>,
    #[serde(deserialize_with = "or_default")]
    pub spec: Spec<'a>,
    #[serde(deserialize_with = "or_default")]
    pub status: Status<'a>,
    #[serde(skip)]
    pub json: &'a str,
    #[serde(skip)]
    ready_since: Option<Time>,
    #[serde(skip)]
    is_finished: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a", expecting = "a map")]
pub struct Spec<'a> {
    pub node_name: Text<'a>,
    #[serde(deserialize_with = "limits::list")]
    pub containers: Box<[Container<'a>]>,
    #[serde(deserialize_with = "limits::list")]
    pub readiness_gates: Box<[ReadinessGate<'a>]>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, bound = "'de: 'a", expecting = "a map")]
pub struct Container<'a> {
    pub name: Text<'a>,
    pub image: Text<'a>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a", expecting = "a map")]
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
        pod.status.conditions = pod.status.conditions.iter().filter(|it| pod.is_read(it)).cloned().collect();
        pod.ready_since = pod.find_ready_since();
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

    /// The pod without its `managedFields`, parsed anew. For the few pods that a plan writes to.
    pub fn value(&self) -> Result<Value> {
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
        self.ready_since
    }

    fn find_ready_since(&self) -> Option<Time> {
        let ready = self.condition("Ready").filter(|ready| ready.is_true() && self.status.phase == "Running")?;
        let is_closed = |gate: &ReadinessGate<'_>| self.condition(&gate.condition_type).is_some_and(|c| !c.is_true());
        (!self.spec.readiness_gates.iter().any(is_closed)).then(|| ready.last_transition_time.0.unwrap_or_default())
    }

    pub fn container(&self, name: &str) -> Option<&Container<'a>> {
        self.spec.containers.iter().find(|container| container.name == name)
    }

    pub fn container_status(&self, name: &str) -> Option<&ContainerStatus<'a>> {
        self.status.container_statuses.iter().find(|status| status.name == name)
    }
}
