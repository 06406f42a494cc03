//! The fields of a pod that plans read. All others are skipped without being copied.

use podplan_planner::Time;
use serde::Deserialize;
use serde_json::Value;

use super::{
    Condition, ContainerStatus, Meta, Shared, Text, limits,
    object::parse_named,
    parse_time,
    scan_pod::PodScanner,
    status::{Date, Id, SharedStatus},
    stencil::DATE,
    text::or_default,
    value::parse_value,
};
use crate::{Name, Result, kinds::POD};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a", expecting = "a Kubernetes object")]
pub struct Pod<'a> {
    #[serde(rename = "metadata", deserialize_with = "or_default")]
    pub meta: Meta<'a>,
    #[serde(deserialize_with = "or_default")]
    pub spec: Spec<'a>,
    pub status: SharedStatus<'a>,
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

impl<'a> Pod<'a> {
    pub fn parse(json: &'a str) -> Result<Self> {
        Self::parse_among(json, &mut PodScanner::default())
    }

    pub(super) fn parse_among(json: &'a str, scanner: &mut PodScanner<'a>) -> Result<Self> {
        let mut pod = scanner.pod(json).map_or_else(|| parse_named(json, POD.kind), Ok)?;
        pod.json = json;
        pod.meta.default_namespace();
        limits::check_meta(POD.kind, &pod.meta, json)?;
        limits::check_pod(&pod)?;
        pod.ready_since = pod.find_ready_since();
        pod.is_finished = pod.status.phase == "Succeeded" || pod.status.phase == "Failed";
        Ok(pod)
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

    #[inline]
    pub fn is_finished(&self) -> bool {
        self.is_finished
    }

    /// Neither terminating nor finished.
    #[inline]
    pub fn is_active(&self) -> bool {
        !self.meta.is_terminating() && !self.is_finished()
    }

    #[inline]
    pub fn condition(&self, kind: &str) -> Option<&Condition<'a>> {
        self.status.conditions.iter().find(|condition| condition.kind == kind)
    }

    #[inline]
    pub fn has_gate(&self, kind: &str) -> bool {
        self.spec.readiness_gates.iter().any(|gate| gate.condition_type == kind)
    }

    /// A date of this pod's status.
    pub fn time(&self, date: Date) -> Option<Time> {
        match date {
            Date::Known(stamp) => stamp.0,
            Date::At(offset) => parse_time(self.json.get(self.status.start + offset..)?.get(..DATE.len())?),
        }
    }

    /// The id of one of this pod's containers. Empty if it has not started, or a client has trimmed it.
    pub fn container_id<'s>(&'s self, status: &'s ContainerStatus<'_>) -> &'s str {
        match &status.container_id {
            Id::Known(id) => id,
            Id::At(place) => self.json.get(self.status.start..).and_then(|own| own.get(place.clone())).unwrap_or(""),
        }
    }

    /// Since when it is running and Ready. A gate that has just closed counts before the kubelet has noticed.
    pub fn ready_since(&self) -> Option<Time> {
        self.ready_since
    }

    fn find_ready_since(&self) -> Option<Time> {
        let ready = self.condition("Ready").filter(|ready| ready.is_true() && self.status.phase == "Running")?;
        let is_closed = |gate: &ReadinessGate<'_>| self.condition(&gate.condition_type).is_some_and(|c| !c.is_true());
        (!self.spec.readiness_gates.iter().any(is_closed))
            .then(|| self.time(ready.last_transition_time).unwrap_or_default())
    }

    #[inline]
    pub fn container(&self, name: &str) -> Option<&Container<'a>> {
        self.spec.containers.iter().find(|container| container.name == name)
    }

    #[inline]
    pub fn container_status(&self, name: &str) -> Option<&ContainerStatus<'a>> {
        self.status.container_statuses.iter().find(|status| status.name == name)
    }
}
