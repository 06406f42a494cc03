//! A PlanUpdate that takes and gives summaries of pods.

use std::borrow::Cow;

use podplan_api::v1;
use podplan_kubernetes::{
    self as kubernetes,
    input::{Objects, Shapes, Summaries},
    kinds::Rpc,
    plan::Planning,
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
    // Even an error may come of what a summary lacks.
    let (plan, summaries) = if insufficient.is_empty() {
        let plan = planned?;
        // A plan with needs has not read the pods yet.
        let made = if plan.needs.is_empty() { objects.summaries(&shapes) } else { Summaries::default() };
        (plan, message(made))
    } else {
        let mut plan = Planning::for_admission(context);
        let message = format!("the plan needs {} whole", count_of(insufficient.len(), "summarized pod"));
        plan.wait(Code::ObjectsMissing, Verdict::Progressing, message);
        (plan.finish(), v1::Summaries { insufficient, ..Default::default() })
    };
    let plan = Answer::new(common.now, given.answer_encoding()).plan(plan);
    Ok(v1::PlanUpdateResponse { plan: Some(plan), summaries: Some(summaries), ..Default::default() })
}

fn message(Summaries { made, shapes }: Summaries) -> v1::Summaries {
    v1::Summaries {
        insufficient: Vec::new(),
        made: made.into_iter().map(|it| v1::Summary { item: it.item, raw: it.bytes.into(), shape: it.shape }).collect(),
        shapes: shapes.into_iter().map(Into::into).collect(),
    }
}
