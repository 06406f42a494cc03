//! The fields of a pod's status that plans read.

use std::{
    ops::{Deref, Range},
    sync::Arc,
};

use serde::{Deserialize, Deserializer};

use super::{Stamp, Text, limits, text::or_default};

/// One status for all the pods in which it differs only by its dates and the ids of its containers.
#[derive(Clone, Debug, Default)]
pub struct SharedStatus<'a> {
    pub(super) fields: Option<Arc<Status<'a>>>,
    /// Where this pod's own is in its JSON.
    pub(super) start: usize,
}

/// A time in a status, which [`super::Pod::time`] reads.
#[derive(Clone, Copy, Debug)]
pub enum Date {
    Known(Stamp),
    /// At this offset in each pod's own status.
    At(usize),
}

/// A container's id, which [`super::Pod::container_id`] reads.
#[derive(Clone, Debug)]
pub enum Id<'a> {
    Known(Text<'a>),
    /// At these offsets in each pod's own status.
    At(Range<usize>),
}

static NO_STATUS: Status<'static> = Status {
    phase: Text::Borrowed(""),
    resize: Text::Borrowed(""),
    conditions: Vec::new(),
    container_statuses: Vec::new(),
    init_container_statuses: Vec::new(),
};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a", expecting = "a map")]
pub struct Status<'a> {
    pub phase: Text<'a>,
    /// Kubernetes 1.33 has conditions in its place.
    pub resize: Text<'a>,
    #[serde(deserialize_with = "limits::list")]
    pub conditions: Vec<Condition<'a>>,
    #[serde(deserialize_with = "limits::list")]
    pub container_statuses: Vec<ContainerStatus<'a>>,
    #[serde(deserialize_with = "limits::list")]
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
    pub last_transition_time: Date,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a", expecting = "a map")]
pub struct ContainerStatus<'a> {
    pub name: Text<'a>,
    pub image: Text<'a>,
    #[serde(rename = "imageID")]
    pub image_id: Text<'a>,
    #[serde(rename = "containerID")]
    pub container_id: Id<'a>,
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
    pub started_at: Date,
}

impl Status<'_> {
    /// Trimming leaves `{}` in the place of each condition that no plan reads.
    pub(super) fn without_placeholders(mut self) -> Arc<Self> {
        self.conditions.retain(|condition| !condition.kind.is_empty());
        Arc::new(self)
    }
}

impl Condition<'_> {
    #[inline]
    pub fn is_true(&self) -> bool {
        self.status == "True"
    }
}

impl<'a> Deref for SharedStatus<'a> {
    type Target = Status<'a>;

    #[inline]
    fn deref(&self) -> &Status<'a> {
        self.fields.as_deref().unwrap_or(&NO_STATUS)
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for SharedStatus<'a> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Option::deserialize(input).map(|status| Self { fields: status.map(Status::without_placeholders), start: 0 })
    }
}

impl Default for Date {
    fn default() -> Self {
        Self::Known(Stamp(None))
    }
}

impl<'de> Deserialize<'de> for Date {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Stamp::deserialize(input).map(Self::Known)
    }
}

impl Default for Id<'_> {
    fn default() -> Self {
        Self::Known(Text::default())
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Id<'a> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Text::deserialize(input).map(Self::Known)
    }
}
