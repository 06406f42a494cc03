//! The limits for which a call can be refused.

/// Each class of call has limits of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Large,
    Small,
    Admission,
}

impl Class {
    pub const ALL: [Self; 3] = [Self::Large, Self::Small, Self::Admission];

    pub fn name(self) -> &'static str {
        match self {
            Self::Large => "large",
            Self::Small => "small",
            Self::Admission => "admission",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    RequestBytes,
    Pods,
    Calls(Class),
    Bytes(Class),
    /// No worker thread of the class came free within half of the call's deadline.
    Workers(Class),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Exceeded {
    pub limit: Limit,
    /// What the limit is set to.
    pub value: usize,
}

impl Limit {
    pub fn all() -> impl Iterator<Item = Self> {
        let of_lanes = Class::ALL.map(|class| [Self::Calls(class), Self::Bytes(class), Self::Workers(class)]);
        [Self::RequestBytes, Self::Pods].into_iter().chain(of_lanes.into_iter().flatten())
    }

    /// The flag that sets it, which is also its name in metrics and logs.
    pub fn flag(self) -> &'static str {
        match self {
            Self::RequestBytes => "max-request-bytes",
            Self::Pods => "max-pods",
            Self::Calls(Class::Large) => "max-large-calls-in-flight",
            Self::Calls(Class::Small) => "max-small-calls-in-flight",
            Self::Calls(Class::Admission) => "max-admission-calls-in-flight",
            Self::Bytes(Class::Large) => "max-large-bytes-in-flight",
            Self::Bytes(Class::Small) => "max-small-bytes-in-flight",
            Self::Bytes(Class::Admission) => "max-admission-bytes-in-flight",
            Self::Workers(Class::Large | Class::Small) => "workers",
            Self::Workers(Class::Admission) => "admission-workers",
        }
    }

    /// About how long the calls in the way take to end. `None`: the same request will never pass.
    pub fn retry_after_ms(self) -> Option<i32> {
        match self {
            Self::RequestBytes | Self::Pods => None,
            Self::Calls(class) | Self::Bytes(class) | Self::Workers(class) => {
                Some(if class == Class::Large { 500 } else { 100 })
            }
        }
    }
}
