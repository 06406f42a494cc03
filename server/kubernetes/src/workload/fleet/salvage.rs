//! What can be relied on in a stored spec that has a mistake.

use podplan_planner::{
    Selector,
    rollout::{Hold, RollingUpdate},
};
use serde_json::Value;

use super::{Fleet, spec::read_template};
use crate::{
    input::Object,
    plan::Planning,
    podspec::{Shape, Unknown, check_fields},
    workload::revisions::recorded_template,
};

/// The spec's own template if that is sound, or else the one of the revision named `last`; and whether it is its own.
pub fn template(set: &Object<'_>, selector: &Selector, last: &str, plan: &mut Planning<'_>) -> Option<(Value, bool)> {
    let field = set.root().ok()?.get("spec.template");
    let is_spelt_right =
        field.value().is_some_and(|value| check_fields(Shape::PodTemplate, value, Unknown::Misspelt).is_ok());
    let own = is_spelt_right.then(|| read_template(&field, selector, plan).ok()).flatten();
    own.map(|template| (template, true)).or_else(|| Some((recorded_template(set, last, plan)?, false)))
}

/// What a spec with a mistake can still be trusted for.
#[derive(Clone, Copy, Debug)]
pub struct Trust {
    /// If not, the last one that was recorded stands in.
    pub has_template: bool,
    /// Whether all that decides which pods go, and how, is sound.
    pub may_remove: bool,
}

impl Trust {
    pub const FULL: Self = Self { has_template: true, may_remove: true };

    /// Keeps every pod that has not finished, unless pods may go.
    pub fn restrain(self, fleet: &Fleet<'_, '_>, rollout: &mut RollingUpdate<'_>) {
        let pods = fleet.members.pods.iter().zip(&mut rollout.pods);
        pods.filter(|(member, _)| !self.may_remove && !member.is_finished())
            .for_each(|(_, pod)| pod.hold = Hold::ForNow);
    }
}
