//! The log of what happened to pods.

use std::sync::Arc;

use podplan_api::v1::Reason;

use crate::api::Change;
use crate::{Actor, Object, Seconds};

/// What happened to a pod.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventKind {
    Created,
    /// Its deletion was asked for. It may take a while to go.
    Deleted,
    /// The image of a container was patched.
    Restarted,
    Ready,
    Unready,
}

/// One entry of the log.
#[derive(Clone, Debug)]
pub struct Event {
    pub kind: EventKind,
    pub time: Seconds,
    /// The pod just after the event; for a deletion, just before.
    pub pod: Arc<Object>,
    pub actor: Actor,
    /// The number of the plan whose operation it was. Plans count from 1, over all subjects.
    pub plan: Option<u64>,
    /// The reason of that operation.
    pub reason: Option<Reason>,
}

/// A write of any object, as an observer is told of it.
pub struct Observation<'a> {
    pub time: Seconds,
    pub actor: Actor,
    pub old: Option<&'a Object>,
    pub new: Option<&'a Object>,
    /// The reason of the operation, if a plan asked for the write.
    pub reason: Option<&'a Reason>,
    /// What that operation announces.
    pub events: &'a [podplan_api::v1::Event],
}

pub(crate) type Observer = Box<dyn FnMut(&Observation)>;

/// What a change of a pod amounts to.
pub(crate) fn classify(change: &Change) -> Option<(EventKind, &Arc<Object>)> {
    let Some(old) = &change.old else { return change.new.as_ref().map(|new| (EventKind::Created, new)) };
    let Some(new) = change.new.as_ref().filter(|new| !new.is_terminating()) else {
        return (!old.is_terminating()).then_some((EventKind::Deleted, old));
    };
    if old.running_containers().zip(new.running_containers()).any(|((_, was), (_, is))| was["image"] != is["image"]) {
        return Some((EventKind::Restarted, new));
    }
    match (old.ready_since(), new.ready_since()) {
        (None, Some(_)) => Some((EventKind::Ready, new)),
        (Some(_), None) => Some((EventKind::Unready, new)),
        _ => None,
    }
}
