//! A pod, as much of it as a rollout reads.

use crate::{Label, Time};

#[derive(Clone, Debug)]
pub struct Pod<'a> {
    pub name: &'a str,
    /// How many identical pods this stands for. Above 1 only for pods that are ordered and do not exist yet, so that
    /// a huge ReplicaSet costs no more to plan than a small one.
    pub count: u32,
    pub revision: Revision,
    pub health: Health,
    pub standing: Standing,
    /// How it would move to the other revision.
    pub method: Method,
    pub hold: Hold,
    /// Deleting it frees no room in this plan, because a hook keeps it.
    pub lingers: bool,
    /// It is down for reasons that are not this rollout's, and does not spend the budget.
    pub excused: bool,
    /// It serves although it is not available, so the next slot of an ordered rollout need not wait for it.
    pub lets_next_start: bool,
    pub labels: &'a [Label<'a>],
    /// Empty while it is unscheduled.
    pub node: &'a str,
    pub phase: Phase,
    pub ready_since: Option<Time>,
    /// Where only time keeps it from being available, the seconds from `ready_since` until it is. Otherwise 0.
    pub min_ready_seconds: u32,
    pub restarts: u32,
    pub created_at: Time,
    pub deletion_cost: i32,
    /// Read only in a rollout with slots. One at or above the replicas is not wanted.
    pub slot: u32,
    /// A position in the rollout's layout.
    pub subset: Option<usize>,
    /// Positions in the rollout's disruption budgets.
    pub budgets: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Revision {
    /// The one being rolled out.
    Update,
    /// The last good one, where that is another.
    Stable,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Health {
    /// Not ready, or on its way to a restart. Removing it is free.
    Down,
    /// Serving, but not for long enough to be relied on.
    Ready,
    Available,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Active,
    /// Taken out of service for an update that has not changed its revision yet. It goes before all others.
    Begun,
    /// To be deleted whatever its revision.
    Marked,
    /// Chosen for deletion earlier, and kept by a hook.
    Draining,
    Terminating,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Recreate,
    InPlace,
    /// In place, and without leaving service.
    Harmless,
    /// Neither in place nor by recreation. Scaling in may still delete it.
    Impossible,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hold {
    None,
    /// Not to be touched in this plan. The caller explains why.
    ForNow,
    /// Not to be touched until the user says otherwise.
    LeftAlone,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    Pending,
    Unknown,
    Running,
}

impl Health {
    /// The health of a pod that is ready since `ready_since`, and when it becomes available if it is not yet.
    pub fn at(ready_since: Option<Time>, min_ready_seconds: u32, now: Time) -> (Self, Option<Time>) {
        match ready_since.map(|since| since.plus(min_ready_seconds)) {
            None => (Self::Down, None),
            // Without minReadySeconds, a node's clock that runs ahead must not make a ready pod unavailable.
            Some(at) if min_ready_seconds == 0 || at <= now => (Self::Available, None),
            Some(at) => (Self::Ready, Some(at)),
        }
    }
}

impl<'a> Pod<'a> {
    /// An active pod that is updated by recreation.
    pub fn new(name: &'a str, revision: Revision, health: Health) -> Self {
        Self {
            name,
            count: 1,
            revision,
            health,
            standing: Standing::Active,
            method: Method::Recreate,
            hold: Hold::None,
            lingers: false,
            excused: false,
            lets_next_start: false,
            labels: &[],
            node: "",
            phase: Phase::Running,
            ready_since: None,
            min_ready_seconds: 0,
            restarts: 0,
            created_at: Time::default(),
            deletion_cost: 0,
            slot: 0,
            subset: None,
            budgets: Vec::new(),
        }
    }

    /// As [`Pod::new`], with the health that it has at `now`.
    pub fn ready_since(
        name: &'a str,
        revision: Revision,
        ready_since: Option<Time>,
        min_ready: u32,
        now: Time,
    ) -> Self {
        let (health, available_at) = Health::at(ready_since, min_ready, now);
        Self {
            ready_since,
            min_ready_seconds: available_at.map_or(0, |_| min_ready),
            ..Self::new(name, revision, health)
        }
    }

    /// When time alone makes it available.
    pub fn available_at(&self) -> Option<Time> {
        self.ready_since.filter(|_| self.min_ready_seconds > 0).map(|since| since.plus(self.min_ready_seconds))
    }

    pub fn is_updated(&self) -> bool {
        self.revision == Revision::Update
    }

    pub fn is_live(&self) -> bool {
        self.standing != Standing::Terminating
    }

    /// Whether it counts towards the replicas: live, and not on its way out.
    pub fn is_staying(&self) -> bool {
        matches!(self.standing, Standing::Active | Standing::Begun)
    }

    /// Whether an update can move it to the other revision, now or later.
    pub(crate) fn is_movable(&self) -> bool {
        self.is_staying() && self.hold != Hold::LeftAlone && self.method != Method::Impossible
    }

    /// Its health for the budgets. A pod that has left service is down, whatever it reports.
    pub fn serving(&self) -> Health {
        if matches!(self.standing, Standing::Active | Standing::Marked) { self.health } else { Health::Down }
    }
}
