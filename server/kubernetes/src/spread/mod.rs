//! WorkloadSpread: placing pods at admission, and the upkeep of a layout.

use podplan_planner::rollout::Rollout;

use crate::{
    Admission, Admitted, Invalid, Result,
    input::{Object, Pod},
    plan::Planning,
};

pub fn plan_upkeep<'a>(subject: &'a Object<'a>, _plan: &mut Planning<'a>) -> Result<()> {
    Err(subject.invalid("kind", "is not planned yet"))
}

/// Places each pod by the WorkloadSpread that its owners lead to, or by `only` that one.
pub fn admit<'a>(
    _only: Option<&'a Object<'a>>,
    _pods: &[Admission<'_>],
    _plan: &mut Planning<'a>,
) -> Result<Vec<Admitted>> {
    Err(Invalid::request("pods", "are not placed yet"))
}

/// Gives a workload's rollout the layout of its WorkloadSpread, if it has one, and each pod its subset. `pods` are
/// those of the rollout, in its order. The caller has required the namespace's WorkloadSpreads.
pub fn apply_layout(_workload: &Object<'_>, _rollout: &mut Rollout<'_>, _pods: &[&Pod<'_>], _plan: &mut Planning<'_>) {}
