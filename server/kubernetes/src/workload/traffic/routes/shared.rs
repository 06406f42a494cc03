//! A TrafficRouting, as a Rollout sees it: a route that is open while it has the Rollout's finalizer.

use serde_json::Value;

use super::{Acceptance, Route};
use crate::{
    Name, Result,
    input::Object,
    plan::{After, Draft, Planning, Write},
    resources::TRAFFIC_ROUTING,
    workload::traffic::shift::Shift,
};

pub const FINALIZER_PREFIX: &str = "progressing.rollouts.kruise.io/";
/// Its phases once its routes are open, and while they are being closed.
pub const IN_FORCE: &str = "Progressing";
pub const WINDING_DOWN: &str = "Finalizing";

pub struct Shared<'a> {
    object: &'a Object<'a>,
    finalizer: String,
}

impl<'a> Shared<'a> {
    pub fn of(object: &'a Object<'a>, rollout: &Object<'_>) -> Self {
        let name = podplan_planner::names::label_value(&rollout.meta.name);
        Self { object, finalizer: format!("{FINALIZER_PREFIX}{name}") }
    }

    fn finalizers(&self) -> impl Iterator<Item = &str> {
        self.object.meta.finalizers.iter().map(|finalizer| finalizer.as_str())
    }

    fn is_joined(&self) -> bool {
        self.finalizers().any(|finalizer| finalizer == self.finalizer)
    }
}

impl Route for Shared<'_> {
    fn name(&self) -> Name {
        self.object.name()
    }

    fn weight(&self) -> Option<u32> {
        let own = || self.object.value().ok()?["spec"]["strategy"]["weight"].as_u64()?.try_into().ok();
        self.is_joined().then(|| own().unwrap_or(0))
    }

    fn state(&self) -> String {
        self.is_joined().to_string()
    }

    fn carries(&self, _: &Shift) -> bool {
        self.is_joined()
    }

    fn write(&self, shift: Option<&Shift>, write: Write, plan: &mut Planning<'_>) -> Result<After> {
        let mut draft = Draft::of(&TRAFFIC_ROUTING, self.object)?;
        draft.set_finalizer(&self.finalizer, shift.is_some());
        Ok(plan.patch(&mut draft, write))
    }

    fn obstacle(&self) -> Option<String> {
        self.object.meta.is_terminating().then(|| format!("{} is being deleted", self.name()))
    }

    fn acceptance(&self) -> Acceptance {
        let status: Value = self.object.status();
        let is_used = self.finalizers().any(|finalizer| finalizer.starts_with(FINALIZER_PREFIX));
        match (self.is_joined(), status["phase"].as_str().unwrap_or_default()) {
            (true, IN_FORCE) => Acceptance::Accepted,
            (true, _) => Acceptance::Pending,
            (false, IN_FORCE | WINDING_DOWN) if !is_used => Acceptance::Pending,
            (false, _) => Acceptance::Accepted,
        }
    }
}
