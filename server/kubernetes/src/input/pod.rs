//! The fields of a pod that plans read. All others are skipped without being copied.

use podplan_planner::Time;
use serde::Deserialize;
use serde_json::Value;

use super::{
    Meta, Shared, Stamp, Text, object::parse_named, scan_pod::PodScanner, text::or_default, value::parse_value,
};
use crate::{Name, Result, kinds::POD};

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
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a", expecting = "a map")]
pub struct Spec<'a> {
    pub node_name: Text<'a>,
    pub containers: Shared<Container<'a>>,
    pub readiness_gates: Shared<ReadinessGate<'a>>,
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

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a", expecting = "a map")]
pub struct Status<'a> {
    pub phase: Text<'a>,
    #[serde(deserialize_with = "or_default")]
    pub conditions: Vec<Condition<'a>>,
    #[serde(deserialize_with = "or_default")]
    pub container_statuses: Vec<ContainerStatus<'a>>,
    #[serde(deserialize_with = "or_default")]
    pub init_container_statuses: Vec<ContainerStatus<'a>>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a", expecting = "a map")]
pub struct Condition<'a> {
    #[serde(rename = "type")]
    pub kind: Text<'a>,
    pub status: Text<'a>,
    pub reason: Text<'a>,
    pub message: Text<'a>,
    pub last_transition_time: Stamp,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a", expecting = "a map")]
pub struct ContainerStatus<'a> {
    pub name: Text<'a>,
    pub image: Text<'a>,
    #[serde(rename = "imageID")]
    pub image_id: Text<'a>,
    #[serde(deserialize_with = "or_default")]
    pub ready: bool,
    #[serde(deserialize_with = "or_default")]
    pub restart_count: u32,
    #[serde(deserialize_with = "or_default")]
    pub state: State<'a>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, bound = "'de: 'a", expecting = "a map")]
pub struct State<'a> {
    pub waiting: Option<Waiting<'a>>,
    pub running: Option<Running>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, bound = "'de: 'a", expecting = "a map")]
pub struct Waiting<'a> {
    pub reason: Text<'a>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "a map")]
pub struct Running {
    pub started_at: Stamp,
}

impl Condition<'_> {
    pub fn is_true(&self) -> bool {
        self.status == "True"
    }
}

impl<'a> Pod<'a> {
    pub fn parse(json: &'a str) -> Result<Self> {
        Self::parse_among(json, &mut PodScanner::default())
    }

    pub(super) fn parse_among(json: &'a str, scanner: &mut PodScanner<'a>) -> Result<Self> {
        let mut pod = scanner.pod(json).map_or_else(|| parse_named(json, POD.kind), Ok)?;
        pod.json = json;
        pod.meta.default_namespace();
        Ok(pod)
    }

    pub fn name(&self) -> Name {
        Name::new(POD.kind, &self.meta.namespace, &self.meta.name)
    }

    /// The pod without its `managedFields`, parsed anew. For the few pods that a plan writes to.
    pub fn value(&self) -> Result<Value> {
        parse_value(self.json, || self.name())
    }

    pub fn is_finished(&self) -> bool {
        self.status.phase == "Succeeded" || self.status.phase == "Failed"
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
