//! The change that ends a wait. It is the user's to make, so it is no operation of the plan.

use serde_json::Value;

use super::{Body, Target};
use crate::{
    input::{Object, Pod},
    resources::{self, POD},
};

#[derive(Clone, Debug)]
pub struct Cure {
    /// What it does, as a command to the user.
    pub purpose: &'static str,
    pub target: Target,
    pub action: CureAction,
    /// The verb of `podplan` that does it, and its flags. Empty for none.
    pub command: Vec<String>,
}

#[derive(Clone, Debug)]
pub enum CureAction {
    Patch {
        subresource: &'static str,
        body: Body,
    },
    Delete,
    /// Going back to the template of the revision with this number, as `kubectl rollout undo` does.
    Undo(u64),
}

impl Cure {
    /// `None` for an object of a kind that podplan does not know.
    pub fn new(purpose: &'static str, object: &Object<'_>, action: CureAction) -> Option<Self> {
        let kind = resources::find(&object.api_version, &object.kind)?;
        Some(Self { purpose, target: Target::of_object(kind, object), action, command: Vec::new() })
    }

    /// Sets the field at a dotted path.
    pub fn set(purpose: &'static str, object: &Object<'_>, path: &str, value: impl Into<Value>) -> Option<Self> {
        let patch = path.rsplit('.').fold(value.into(), |inner: Value, key| Value::from_iter([(key, inner)]));
        Self::new(purpose, object, CureAction::Patch { subresource: "", body: Body::Document(patch) })
    }

    #[must_use]
    pub fn run_as(self, verb: &str, flags: &[&str]) -> Self {
        Self { command: [verb].iter().chain(flags).map(|&word| word.to_owned()).collect(), ..self }
    }

    pub fn delete(purpose: &'static str, pod: &Pod<'_>) -> Self {
        Self { purpose, target: Target::of(&POD, pod.name()), action: CureAction::Delete, command: Vec::new() }
    }
}
