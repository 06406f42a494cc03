//! A write to the API server, and its refusal.

use serde_json::Value;

use crate::Key;

/// Who writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Actor {
    /// The caller of the simulator.
    User,
    /// The controller that performs podplan's plans.
    Controller,
    /// Kubernetes' own workload controllers.
    Workloads,
    /// The scheduler, a kubelet or the garbage collector.
    System,
}

/// What a request does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Create,
    /// A JSON Patch if the body is a list, or else a merge patch.
    Patch,
    Delete,
}

/// One write.
#[derive(Clone, Debug)]
pub struct Request {
    pub actor: Actor,
    pub action: Action,
    /// The name is empty for a creation by `generateName`.
    pub key: Key,
    /// "status", "resize" or empty.
    pub subresource: String,
    /// The object, the patch or the DeleteOptions.
    pub body: Value,
}

impl Request {
    pub(crate) fn new(actor: Actor, action: Action, key: &Key, body: Value) -> Self {
        Self { actor, action, key: key.clone(), subresource: String::new(), body }
    }

    pub(crate) fn create(actor: Actor, object: Value) -> Self {
        Self::new(actor, Action::Create, &Key::of(&object), object)
    }

    pub(crate) fn on(self, subresource: &str) -> Self {
        Self { subresource: subresource.to_owned(), ..self }
    }
}

/// A refusal, in the terms of Kubernetes' Status.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{reason}: {message}")]
pub struct Status {
    /// Such as "Conflict", "NotFound", "AlreadyExists", "Invalid" or "Forbidden".
    pub reason: &'static str,
    pub message: String,
}

impl Status {
    pub(crate) fn new(reason: &'static str, key: &Key, problem: impl std::fmt::Display) -> Self {
        Self { reason, message: format!("{key} {problem}") }
    }

    /// Whether a quota, a policy or a webhook stood in the way, rather than a fault of the request.
    pub(crate) fn is_imposed(&self) -> bool {
        self.reason == "Forbidden"
    }
}
