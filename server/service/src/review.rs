//! The RPCs of `Kinds` that take objects.

use podplan_api::v1;
use podplan_kubernetes::{
    self as kubernetes, Allowance, Invalid, PodChange,
    input::{Objects, Pod},
    resources::POD,
};
use prost_types::Timestamp;

use crate::{
    Result,
    answer::{Answer, reason},
    json,
    payload::Payload,
    request::Common,
    within_limits,
};

/// Answers `Review`.
pub fn review(request: &v1::ReviewRequest) -> Result<v1::ReviewResponse> {
    with_payload(request, request.objects.as_ref(), |payload, allowance| reviewed(request, &payload, allowance))
}

/// Answers `Convert`.
pub fn convert(request: &v1::ConvertRequest) -> Result<v1::ConvertResponse> {
    with_payload(request, request.objects.as_ref(), |payload, allowance| converted(request, &payload, allowance))
}

/// Answers `Mask`.
pub fn mask(request: &v1::MaskRequest) -> Result<v1::MaskResponse> {
    with_payload(request, request.objects.as_ref(), |payload, allowance| masked(request, &payload, allowance))
}

fn with_payload<T>(
    request: &impl prost::Message,
    objects: Option<&v1::Objects>,
    answer: impl FnOnce(Payload<'_>, &Allowance<'_>) -> Result<T>,
) -> Result<T> {
    let payload = objects.map(Payload::of_objects).transpose()?.unwrap_or_default();
    within_limits(request, |allowance| answer(payload, allowance))
}

pub fn reviewed(
    request: &v1::ReviewRequest,
    payload: &Payload<'_>,
    allowance: &Allowance<'_>,
) -> Result<v1::ReviewResponse> {
    let nothing = v1::Objects::default();
    let given = request.objects.as_ref().unwrap_or(&nothing);
    let text = |json, field: &str| Option::map(json, |json| json::text(Some(json), || field.to_owned())).transpose();
    let (new, old) = (text(request.object.as_ref(), "object")?, text(request.old_object.as_ref(), "oldObject")?);
    let object = new.as_deref().map(|json| kubernetes::reviewable(json, allowance)).transpose();
    let object = object.map_err(|invalid| invalid.within("object"))?;
    // What is stored may be past a limit, and must still be replaceable.
    let stored = old.as_deref().and_then(|json| kubernetes::reviewable(json, allowance).ok());
    // Only the review of a pod depends on the time.
    let stored_pod = stored.as_ref().filter(|stored| stored.is(&POD));
    let now = if stored_pod.is_some() { request.now } else { Some(Timestamp::default()) };
    let common = Common::read(now, &request.options, 0, &[], allowance)?;
    let (objects, coverage) = (Objects::parse(&payload.items, allowance)?, Common::coverage(given)?);
    let context = common.context(&objects, &coverage);
    let outcome = match stored_pod {
        None => kubernetes::review(context, object.as_ref(), stored.as_ref())?,
        Some(stored) => {
            let (stored, submitted) = (Pod::parse(stored.json)?, new.as_deref().map(Pod::parse).transpose()?);
            let (subresource, is_dry_run) = (&request.subresource, request.dry_run);
            kubernetes::review_pod(
                context,
                &PodChange { stored: &stored, submitted: submitted.as_ref(), subresource, is_dry_run },
            )?
        }
    };
    let answer = Answer::new(common.now, given.answer_encoding());
    Ok(v1::ReviewResponse {
        plan: Some(v1::Plan { planned_at: None, ..answer.plan(outcome.plan) }),
        refusal: outcome.refusal.map(reason),
        patch: answer.patch(outcome.patch),
    })
}

pub fn converted(
    request: &v1::ConvertRequest,
    payload: &Payload<'_>,
    allowance: &Allowance<'_>,
) -> Result<v1::ConvertResponse> {
    let encoding = request.objects.as_ref().map(v1::Objects::answer_encoding).unwrap_or_default();
    let convert = |(item, json): (usize, &std::borrow::Cow<'_, [u8]>)| {
        let in_item = |invalid: Invalid| Invalid { item: (invalid.field != "version").then_some(item), ..invalid };
        allowance.go_on()?;
        let json = str::from_utf8(json).map_err(|_| in_item(Invalid::request("", "must be UTF-8 JSON")))?;
        Ok(json::encode(&kubernetes::convert(json, &request.version, allowance).map_err(in_item)?, encoding))
    };
    Ok(v1::ConvertResponse { items: payload.items.iter().enumerate().map(convert).collect::<Result<_>>()? })
}

pub fn masked(_: &v1::MaskRequest, payload: &Payload<'_>, allowance: &Allowance<'_>) -> Result<v1::MaskResponse> {
    let raw = |text: String| v1::Json { form: Some(v1::json::Form::Raw(text.into())) };
    Ok(v1::MaskResponse { items: kubernetes::mask(&payload.items, allowance)?.into_iter().map(raw).collect() })
}
