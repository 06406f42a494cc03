//! A request in, a response out, synchronously. The server, the CLI and the simulator all plan through these functions.

mod answer;
mod call;
mod decoding;
mod describe;
mod differential;
mod error;
mod facts;
mod json;
mod payload;
mod release;
mod request;
mod review;
mod summaries;
pub mod verbs;
mod wire;

use podplan_api::v1::{self, plan_spread_request, plan_update_request};
use podplan_kubernetes::{self as kubernetes, Allowance, Halt};
use prost::Message;

pub use call::{Answered, Bounds, CallError, DEFAULT_MAX_PODS, Rpc, Summary, call};
pub use describe::describe;
#[doc(hidden)]
pub use differential::reader_difference;
pub use error::InvalidRequest;
pub use kubernetes::{Cost, Overrun, Share, diagnosis, input::MAX_NESTING, kinds, resources, spelling};
pub use podplan_planner::printable;
pub use review::{convert, mask, review};

use answer::Answer;
use payload::Payload;
use request::{Common, Texts};

/// The version that every plan names.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

type Result<T> = std::result::Result<T, InvalidRequest>;

/// Answers `PlanUpdate`, for any number of pods. `request.now` must be set.
pub fn plan_update(request: &v1::PlanUpdateRequest) -> Result<v1::PlanUpdateResponse> {
    let mut buffer = Vec::new();
    let payload = match &request.form {
        Some(plan_update_request::Form::Objects(objects)) => Payload::of_objects(objects)?,
        Some(plan_update_request::Form::Facts(facts)) => Payload::of_facts(&facts.pods, &mut buffer),
        None => Payload::default(),
    };
    within_limits(request, |allowance| update(request, payload, allowance))
}

/// Answers `PlanInjection`, for any number of pods. `request.now` must be set.
pub fn plan_injection(request: &v1::PlanInjectionRequest) -> Result<v1::PlanInjectionResponse> {
    let payload = request.objects.as_ref().map(Payload::of_objects).transpose()?;
    within_limits(request, |allowance| injection(request, payload.unwrap_or_default(), allowance))
}

/// Answers `PlanSpread`, for any number of pods. `request.now` must be set.
pub fn plan_spread(request: &v1::PlanSpreadRequest) -> Result<v1::PlanSpreadResponse> {
    let mut buffer = Vec::new();
    let payload = match &request.form {
        Some(plan_spread_request::Form::Objects(objects)) => Payload::of_objects(objects)?,
        Some(plan_spread_request::Form::Facts(facts)) => Payload::of_facts(&facts.pods, &mut buffer),
        None => Payload::default(),
    };
    within_limits(request, |allowance| spread(request, payload, allowance))
}

/// Under a server's limits on cost, so that a plan is cut short in the same place.
fn within_limits<T>(request: &impl Message, plan: impl FnOnce(&Allowance<'_>) -> Result<T>) -> Result<T> {
    let allowance = Allowance::for_request(request.encoded_len());
    let outcome = plan(&allowance);
    match allowance.halt() {
        Some(Halt::TooCostly(overrun)) => Err(overrun.into()),
        _ => outcome,
    }
}

fn update(
    request: &v1::PlanUpdateRequest,
    payload: Payload<'_>,
    allowance: &Allowance<'_>,
) -> Result<v1::PlanUpdateResponse> {
    let common = Common::of_update(request, allowance)?;
    let objects = match &request.form {
        Some(plan_update_request::Form::Objects(objects)) => objects,
        Some(plan_update_request::Form::Facts(_)) if request.edit.is_some() => return Err(needs_objects("edit")),
        Some(plan_update_request::Form::Facts(facts)) => return facts::plan_update(facts, payload.pods, &common),
        None => return Err(no_form()),
    };
    if objects.summarize && request.edit.is_none() {
        return summaries::plan_update(objects, &payload.items, &common);
    }
    let answer = Answer::new(common.now, objects.answer_encoding());
    common.with_objects(objects, &payload.items, |context, subject| {
        let Some(edit) = &request.edit else {
            let plan = kubernetes::plan_subject(kinds::Rpc::Update, context, subject)?;
            return Ok(v1::PlanUpdateResponse { plan: Some(answer.plan(plan)), ..Default::default() });
        };
        let edited = json::text(edit.object.as_ref(), || "edit.object".to_owned())?;
        let stored = json::text(edit.old_object.as_ref(), || "edit.oldObject".to_owned())?;
        let (plan, patch) = kubernetes::plan_edit(context, &edited, &stored, edit.reserve)?;
        Ok(v1::PlanUpdateResponse { plan: Some(answer.plan(plan)), patch: answer.patch(patch), ..Default::default() })
    })
}

fn injection(
    request: &v1::PlanInjectionRequest,
    payload: Payload<'_>,
    allowance: &Allowance<'_>,
) -> Result<v1::PlanInjectionResponse> {
    if request.pods.is_empty() {
        return Err(InvalidRequest::field("pods", "must hold at least one pod to admit"));
    }
    let common = Common::read(request.now, &request.options, 0, &[], allowance)?;
    let nothing = v1::Objects::default();
    let objects = request.objects.as_ref().unwrap_or(&nothing);
    let answer = Answer::new(common.now, objects.answer_encoding());
    let texts = Texts::of_pods(&request.pods, allowance)?;
    common.with_objects(objects, &payload.items, |context, _| {
        let (plan, admitted) = kubernetes::plan_injection(context, &texts.admissions(&request.pods, allowance)?)?;
        Ok(v1::PlanInjectionResponse { plan: Some(answer.plan(plan)), pods: answer.admitted(admitted) })
    })
}

fn spread(
    request: &v1::PlanSpreadRequest,
    payload: Payload<'_>,
    allowance: &Allowance<'_>,
) -> Result<v1::PlanSpreadResponse> {
    let common = Common::read(request.now, &request.options, request.max_operations, &request.failures, allowance)?;
    let objects = match &request.form {
        Some(plan_spread_request::Form::Objects(objects)) => objects,
        Some(plan_spread_request::Form::Facts(_)) if !request.pods.is_empty() => return Err(needs_objects("pods")),
        Some(plan_spread_request::Form::Facts(facts)) => return facts::plan_spread(facts, &payload.pods, &common),
        None => return Err(no_form()),
    };
    let answer = Answer::new(common.now, objects.answer_encoding());
    let texts = Texts::of_pods(&request.pods, allowance)?;
    common.with_objects(objects, &payload.items, |context, subject| {
        let (plan, admitted) = if request.pods.is_empty() {
            (kubernetes::plan_subject(kinds::Rpc::Spread, context, subject)?, Vec::new())
        } else {
            kubernetes::plan_placement(context, subject, &texts.admissions(&request.pods, allowance)?)?
        };
        Ok(v1::PlanSpreadResponse { plan: Some(answer.plan(plan)), pods: answer.admitted(admitted), decisions: None })
    })
}

fn no_form() -> InvalidRequest {
    InvalidRequest::field("form", "is missing; set either objects or facts")
}

fn needs_objects(field: &str) -> InvalidRequest {
    InvalidRequest::field(field, "belongs to the Objects form, and cannot be sent with facts")
}
