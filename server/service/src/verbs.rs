//! What the command line does to a release. It plans these itself, so they are no RPCs.

use podplan_api::v1::{self, plan_update_request::Form};
use podplan_kubernetes::{Name, plan::Context, verbs};
pub use verbs::{
    Action, Outcome, Revision, Verb,
    changes::{self, Change},
};

use crate::{Result, answer::Answer, needs_objects, payload::Payload, request::Common, within_limits};

/// As [`verbs::Acted`], with the plan as the contract has it.
#[derive(Debug)]
pub struct Acted {
    pub plan: v1::Plan,
    pub outcome: Outcome,
    pub pinned: Action,
}

/// Plans an action on the request's subject.
pub fn act(request: &v1::PlanUpdateRequest, action: &Action) -> Result<Acted> {
    with_subject(request, |context, subject, answer| {
        let verbs::Acted { plan, outcome, pinned } = verbs::act(context, subject, action)?;
        Ok(Acted { plan: answer.plan(plan), outcome, pinned })
    })
}

/// The subject's revisions, oldest first. The plan has the needs and the release, or else says why there is none.
pub fn history(request: &v1::PlanUpdateRequest) -> Result<(v1::Plan, Vec<Revision>)> {
    with_subject(request, |context, subject, answer| {
        let (plan, revisions) = verbs::history(context, subject)?;
        Ok((answer.plan(plan), revisions))
    })
}

fn with_subject<T>(
    request: &v1::PlanUpdateRequest,
    work: impl FnOnce(Context<'_>, Option<&Name>, Answer) -> Result<T>,
) -> Result<T> {
    let Some(Form::Objects(objects)) = &request.form else { return Err(needs_objects("a verb")) };
    let payload = Payload::of_objects(objects)?;
    within_limits(request, |allowance| {
        let common = Common::of_update(request, allowance)?;
        let answer = Answer::new(common.now, objects.answer_encoding());
        common.with_objects(objects, &payload.items, |context, subject| work(context, subject, answer))
    })
}
