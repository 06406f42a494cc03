//! A decision's steps, and what becomes of the claims of the pods that they delete.

use podplan_planner::rollout::{Action, Decision};

use super::{CloneSet, claim_change::ClaimChange, claims::instance_id, instances::Instances};
use crate::{
    Result,
    plan::{After, Planning},
};

/// What the steps did, for the rest of the plan.
#[derive(Debug, Default)]
pub struct Stepped<'a> {
    /// The deletions that free room, in order.
    pub room_makers: Vec<After>,
    /// The instance ids of deleted pods whose claims stay for their replacements.
    pub returning_ids: Vec<&'a str>,
}

pub fn write<'a>(
    set: &CloneSet<'_, 'a>,
    decision: &Decision,
    (instances, recorded): (&Instances, After),
    groundwork: &[After],
    plan: &mut Planning<'_>,
) -> Result<Stepped<'a>> {
    let (mut stepped, change) = (Stepped::default(), ClaimChange::of(set));
    let before_deleting = [groundwork, &[recorded]].concat();
    for step in &decision.steps {
        let member = &set.members.pods[step.pod];
        let deletes = step.action == Action::Delete && !set.fleet.is_hooked(member) && !plan.is_full();
        let done = set.fleet.take_step(decision, step, if deletes { &before_deleting } else { groundwork }, plan)?;
        let id = instance_id(&member.pod.meta);
        if deletes && (!set.spec.reuses_claims || instances.discards(id)) {
            set.claims.delete(id, done, plan);
        } else if deletes {
            set.claims.delete_outdated(id, &change, done, plan);
            stepped.returning_ids.extend(set.claims.of(id).any(|claim| !change.outdates(claim)).then_some(id));
        }
        stepped.room_makers.extend(step.frees_room.then_some(done));
    }
    Ok(stepped)
}
