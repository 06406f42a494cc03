//! A PlanUpdate that takes and gives summaries of pods.

use std::borrow::Cow;

use podplan_api::v1;
use podplan_kubernetes::{
    self as kubernetes,
    input::{Objects, Shapes, Summaries},
    kinds::Rpc,
    plan::{Context, Plan, Planning},
    resources::POD,
};
use podplan_planner::{Code, Verdict, count_of};

use crate::{
    Result,
    answer::Answer,
    request::{Common, subject_of},
};

pub fn plan_update(
    given: &v1::Objects,
    items: &[Cow<'_, [u8]>],
    common: &Common<'_>,
) -> Result<v1::PlanUpdateResponse> {
    let shapes = Shapes::parse(given.shapes.iter().map(|shape| &**shape), common.allowance)?;
    let (objects, coverage) = (Objects::parse_with(items, Some(&shapes), common.allowance)?, Common::coverage(given)?);
    let context = common.context(&objects, &coverage);
    let planned = kubernetes::plan_subject(Rpc::Update, context, subject_of(given).as_ref());
    let insufficient = objects.insufficient();
    // A plan with needs has not read the pods yet. And a summary would take a field that was trimmed away for absent.
    let has_read = planned.as_ref().is_ok_and(|plan| plan.needs.is_empty())
        && !context.trimmed.iter().any(|trim| trim.lacks_fields_of(&POD));
    let Summaries { made, shapes } =
        if has_read { objects.summaries(&shapes, common.allowance)? } else { Summaries::default() };
    // Even an error may come of what a summary lacks.
    let plan = if insufficient.is_empty() { planned? } else { waiting_for(insufficient.len(), context) };
    let summaries = v1::Summaries {
        insufficient,
        made: made.into_iter().map(|it| v1::Summary { item: it.item, raw: it.bytes.into(), shape: it.shape }).collect(),
        shapes: shapes.into_iter().map(Into::into).collect(),
    };
    let plan = Answer::new(common.now, given.answer_encoding()).plan(plan);
    Ok(v1::PlanUpdateResponse { plan: Some(plan), summaries: Some(summaries), ..Default::default() })
}

fn waiting_for(pods: usize, context: Context<'_>) -> Plan {
    let (mut plan, pods) = (Planning::for_admission(context), count_of(pods, "summarized pod"));
    plan.wait(Code::ObjectsMissing, Verdict::Progressing, format!("the plan needs {pods} whole"));
    plan.finish()
}
