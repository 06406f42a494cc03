//! The fields of a pod's status that plans read.

use serde::{Deserialize, Serialize};

use super::{List, Stamp, Text, limits, text::or_default};

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"), expecting = "a map")]
pub struct Status<'a> {
    pub phase: Text<'a>,
    /// Kubernetes 1.33 has conditions in its place.
    pub resize: Text<'a>,
    pub conditions: List<'a, Condition<'a>>,
    #[serde(deserialize_with = "limits::list")]
    pub(super) container_statuses: Box<[ContainerStatus<'a>]>,
    #[serde(deserialize_with = "limits::list")]
    pub(super) init_container_statuses: Box<[ContainerStatus<'a>]>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"), expecting = "a map")]
pub struct Condition<'a> {
    #[serde(rename = "type")]
    pub kind: Text<'a>,
    pub status: Text<'a>,
    #[serde(skip_serializing_if = "str::is_empty")]
    pub reason: Text<'a>,
    #[serde(skip_serializing_if = "str::is_empty")]
    pub message: Text<'a>,
    /// A summary has only that of Ready: see [`super::Pod::readiness_changed_at`].
    #[serde(skip_serializing)]
    pub(super) last_transition_time: Stamp,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"), expecting = "a map")]
pub struct ContainerStatus<'a> {
    pub name: Text<'a>,
    pub image: Text<'a>,
    #[serde(rename = "imageID")]
    pub image_id: Text<'a>,
    #[serde(rename = "containerID")]
    pub container_id: Text<'a>,
    #[serde(deserialize_with = "or_default")]
    pub ready: bool,
    #[serde(deserialize_with = "or_default")]
    pub restart_count: u32,
    #[serde(deserialize_with = "or_default")]
    pub state: State<'a>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, bound(deserialize = "'de: 'a"), expecting = "a map")]
pub struct State<'a> {
    pub waiting: Option<Waiting<'a>>,
    pub running: Option<Running>,
    /// Few containers have one, so it takes no room in the others.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub terminated: Option<Box<Terminated>>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, bound(deserialize = "'de: 'a"), expecting = "a map")]
pub struct Waiting<'a> {
    pub reason: Text<'a>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase", expecting = "a map")]
pub struct Running {
    pub started_at: Stamp,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase", expecting = "a map")]
pub struct Terminated {
    pub started_at: Stamp,
    pub finished_at: Stamp,
}

impl Condition<'_> {
    pub fn is_true(&self) -> bool {
        self.status == "True"
    }
}
