//! The edits of an Advanced StatefulSet that end its waits.

use podplan_planner::{Code, Wait};

use crate::{
    input::Object,
    plan::{Cure, Planning},
    workload::cures,
};

pub fn cure(wait: &Wait, set: &Object<'_>, plan: &Planning<'_>) -> Option<Cure> {
    match wait.code {
        Code::NotUpdatable => Cure::set(
            "Allow pods to be recreated",
            set,
            "spec.updateStrategy.rollingUpdate.podUpdatePolicy",
            "InPlaceIfPossible",
        ),
        _ => cures::lift_hold(wait, set, plan),
    }
}
