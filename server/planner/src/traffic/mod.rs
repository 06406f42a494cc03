//! The order of traffic and pods in a release.
//!
//! Nothing here is remembered. Each plan finds the release's [`Aim`], and makes the next move towards it from the
//! [`Network`] as it stands. Traffic goes to pods only once they are ready, and pods wait until it has left them.

mod aim;
mod steer;

use std::{collections::BTreeMap, fmt};

pub use aim::{steer_release, unrouted_steps};
pub use steer::{Aim, Steering, steer};

/// What routes send to the new version.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Split {
    /// The step whose matches and header modifier apply, from 0.
    pub step: usize,
    /// In percent.
    pub weight: u32,
    pub has_matches: bool,
}

/// The stable Service, the canary and the routes.
#[derive(Clone, Copy)]
pub struct Network<'n> {
    /// Whether the stable Service may be pinned to one revision.
    pub pins: bool,
    /// Whether routes reach the new version through a canary: a second Service, or a subset of a mesh.
    pub has_canary: bool,
    /// The revision that the stable Service is pinned to.
    pub pin: Option<&'n str>,
    /// The revision that the canary selects, if it exists.
    pub canary: Option<&'n str>,
    /// The canary no longer mirrors the stable Service.
    pub is_canary_stale: bool,
    /// The largest weight that a route gives the canary. `None`: every route is as its owner wrote it.
    pub open: Option<u32>,
    /// Whether every route has this split.
    pub carries: &'n dyn Fn(Split) -> bool,
    pub settled: Settled,
    /// Something is missing or is somebody else's, so no route can be opened.
    pub is_blocked: bool,
}

/// Which parts have had the time to take effect since they last changed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Settled {
    pub pin: bool,
    pub canary: bool,
    pub routes: bool,
}

/// The pods behind the Services.
#[derive(Clone, Debug, Default)]
pub struct Endpoints<'e> {
    pub replicas: u32,
    /// The new version's revision, as its pods are labelled.
    pub new: &'e str,
    /// The ready pods that its canary selects, or would.
    pub new_ready: u32,
    pub revisions: BTreeMap<&'e str, Pool>,
    /// Where updates go by ordinal: how many pods can have the new version before the last ready stable pod is due.
    pub before_last_stable: Option<u32>,
}

/// The pods of one revision.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pool {
    pub live: u32,
    /// The ready ones that the stable Service selects, but for a pin.
    pub ready: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Move {
    Pin(String),
    Unpin,
    /// Makes the canary, or points it at the new version.
    Select,
    DropCanary,
    Route(Split),
    /// Puts the routes back as their owner wrote them.
    Close,
}

/// What traffic lets the pods do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Leave {
    ToMove,
    /// No pod is added to the new version. Those of an abandoned one may go.
    ToClear,
    /// Pods follow the replicas, and nothing else.
    None,
}

impl Split {
    /// `None` if it sends nothing.
    pub fn if_any(self) -> Option<Self> {
        (self.weight > 0 || self.has_matches).then_some(self)
    }
}

/// Such as "20%".
impl fmt::Display for Split {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self { has_matches: false, weight, .. } => write!(f, "{weight}%"),
            Self { weight: 0, .. } => write!(f, "matches"),
            Self { weight, .. } => write!(f, "matches and {weight}%"),
        }
    }
}

impl Settled {
    pub const ALL: Self = Self { pin: true, canary: true, routes: true };
}

impl Network<'_> {
    /// Whether traffic goes by the pods alone, as without a release.
    pub fn follows_pods(&self) -> bool {
        self.pin.is_none() && self.settled.pin && self.is_closed()
    }

    /// Whether nothing of a release is left.
    pub fn is_clear(&self) -> bool {
        self.follows_pods() && self.canary.is_none()
    }

    fn is_closed(&self) -> bool {
        self.open.is_none() && self.settled.routes
    }

    fn has_taken(&self, split: Option<Split>) -> bool {
        split.map_or(self.open.is_none(), self.carries) && self.settled.routes
    }

    fn is_pinned_to(&self, revision: &str) -> bool {
        !self.pins || (self.pin == Some(revision) && self.settled.pin)
    }
}

impl Endpoints<'_> {
    /// Adds pods that count as those of an abandoned revision, whatever their label.
    #[must_use]
    pub fn with_leaving(mut self, leaving: &Endpoints<'_>) -> Self {
        self.revisions.insert("(leaving)", leaving.besides(&[]));
        self
    }

    fn ready(&self, revision: &str) -> u32 {
        self.revisions.get(revision).map_or(0, |pool| pool.ready)
    }

    /// The pods of all other revisions.
    fn besides(&self, revisions: &[&str]) -> Pool {
        let others = self.revisions.iter().filter(|(revision, _)| !revisions.contains(revision));
        others
            .fold(Pool::default(), |sum, (_, pool)| Pool { live: sum.live + pool.live, ready: sum.ready + pool.ready })
    }
}
