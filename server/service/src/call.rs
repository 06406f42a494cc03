//! A whole call, from encoded request to encoded response, within bounds.

use std::{collections::BTreeMap, time::SystemTime};

use podplan_api::{numbers, v1};
use podplan_kubernetes::{Allowance, Halt, Overrun, Share};
use prost::{Message, bytes::Bytes};
use tracing::info_span;

use crate::{
    InvalidRequest, Result,
    payload::{HasFacts, Payload},
    review,
    wire::{Fields, Value},
};

/// Kubernetes supports 150,000 pods in a cluster.
pub const DEFAULT_MAX_PODS: usize = 250_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rpc {
    PlanUpdate,
    PlanInjection,
    PlanSpread,
    Describe,
    Review,
    Convert,
    Mask,
}

impl Rpc {
    pub const ALL: [Self; 7] = [
        Self::PlanUpdate,
        Self::PlanInjection,
        Self::PlanSpread,
        Self::Describe,
        Self::Review,
        Self::Convert,
        Self::Mask,
    ];

    pub fn service(self) -> &'static str {
        match self {
            Self::PlanUpdate | Self::PlanInjection | Self::PlanSpread => v1::planner_server::SERVICE_NAME,
            Self::Describe | Self::Review | Self::Convert | Self::Mask => v1::kinds_server::SERVICE_NAME,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::PlanUpdate => "PlanUpdate",
            Self::PlanInjection => "PlanInjection",
            Self::PlanSpread => "PlanSpread",
            Self::Describe => "Describe",
            Self::Review => "Review",
            Self::Convert => "Convert",
            Self::Mask => "Mask",
        }
    }

    /// Whether a webhook is waiting for the answer to this encoded request.
    pub fn is_admission(self, request: &[u8]) -> bool {
        let admitted = match self {
            Self::PlanInjection | Self::Review | Self::Convert => return true,
            Self::Describe | Self::Mask => return false,
            Self::PlanUpdate => numbers::plan_update_request::EDIT,
            Self::PlanSpread => numbers::plan_spread_request::PODS,
        };
        let mut fields = Fields(request);
        std::iter::from_fn(|| fields.read())
            .any(|(number, value)| number == admitted && matches!(value, Value::Bytes(_)))
    }
}

#[derive(Clone, Copy)]
pub struct Bounds<'a> {
    /// The most pods in a request, and the most other objects.
    pub max_pods: usize,
    /// How much of the limits on its cost the call may use.
    pub share: Share,
    /// How many threads may read a large request, the calling one included.
    pub threads: usize,
    /// Asked all through the plan, which is given up once it says true.
    pub stop: &'a (dyn Fn() -> bool + Sync),
}

#[derive(Clone, Debug)]
pub struct Answered {
    pub response: Vec<u8>,
    pub summary: Summary,
}

/// Figures about a response that are safe to log.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    pub response_bytes: usize,
    pub verdict: v1::Verdict,
    /// Operations, or decisions in the Facts form.
    pub operations: usize,
    /// The request's `objects.items` or `facts.pods`.
    pub objects: usize,
    /// How often each reason is given, by code.
    pub reasons: Vec<(v1::ReasonCode, u32)>,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum CallError {
    #[error(transparent)]
    Invalid(InvalidRequest),
    #[error("the request has more than {limit} pods, or more than {limit} other objects")]
    TooManyPods { limit: usize },
    #[error("{0}")]
    TooCostly(Overrun),
    #[error("the plan was stopped")]
    Stopped,
}

/// Answers an encoded request. One without a time is planned at `now`.
pub fn call(
    rpc: Rpc,
    request: Bytes,
    now: SystemTime,
    bounds: &Bounds<'_>,
) -> std::result::Result<Answered, CallError> {
    let &Bounds { max_pods, share, threads, stop } = bounds;
    let allowance = Allowance::for_request(request.len()).within(max_pods, share, stop).with_threads(threads);
    let outcome = match rpc {
        Rpc::PlanUpdate => update(&request, now, &allowance),
        Rpc::PlanInjection => injection(&request, now, &allowance),
        Rpc::PlanSpread => spread(&request, now, &allowance),
        Rpc::Describe => about_kinds(&request, &allowance, |request, _, _| Ok(crate::describe(request))),
        Rpc::Review => about_kinds(&request, &allowance, |request: &mut v1::ReviewRequest, payload, allowance| {
            request.now.get_or_insert_with(|| now.into());
            review::reviewed(request, payload, allowance)
        }),
        Rpc::Convert => about_kinds(&request, &allowance, |request, payload, allowance| {
            review::converted(request, payload, allowance)
        }),
        Rpc::Mask => {
            about_kinds(&request, &allowance, |request, payload, allowance| review::masked(request, payload, allowance))
        }
    };
    // Checked even after a success, since an admission turns some errors into the refusal of one pod.
    match allowance.halt() {
        Some(Halt::TooManyPods) => Err(CallError::TooManyPods { limit: max_pods }),
        Some(Halt::TooCostly(overrun)) => Err(CallError::TooCostly(overrun)),
        Some(Halt::Stopped) => Err(CallError::Stopped),
        None => outcome.map_err(CallError::Invalid),
    }
}

fn update(request: &[u8], now: SystemTime, allowance: &Allowance<'_>) -> Result<Answered> {
    let planning = info_span!("plan").entered();
    let (mut request, payload) = Payload::split::<v1::PlanUpdateRequest>(request, HasFacts::Yes, allowance)?;
    request.now.get_or_insert_with(|| now.into());
    let mut tally = Tally::of(&payload);
    let response = crate::update(&request, payload, allowance)?;
    planning.exit();
    if let Some(decisions) = &response.decisions {
        tally.operations(decisions.deletions.iter().chain(&decisions.updates).map(|decision| &decision.reason));
        tally.operations(decisions.creations.iter().map(|creation| &creation.reason));
    }
    Ok(tally.finish(response.plan.as_ref(), &[], &response))
}

fn injection(request: &[u8], now: SystemTime, allowance: &Allowance<'_>) -> Result<Answered> {
    let planning = info_span!("plan").entered();
    let (mut request, payload) = Payload::split::<v1::PlanInjectionRequest>(request, HasFacts::No, allowance)?;
    request.now.get_or_insert_with(|| now.into());
    let tally = Tally::of(&payload);
    let response = crate::injection(&request, payload, allowance)?;
    planning.exit();
    Ok(tally.finish(response.plan.as_ref(), &response.pods, &response))
}

fn spread(request: &[u8], now: SystemTime, allowance: &Allowance<'_>) -> Result<Answered> {
    let planning = info_span!("plan").entered();
    let (mut request, payload) = Payload::split::<v1::PlanSpreadRequest>(request, HasFacts::Yes, allowance)?;
    request.now.get_or_insert_with(|| now.into());
    let mut tally = Tally::of(&payload);
    let response = crate::spread(&request, payload, allowance)?;
    planning.exit();
    if let Some(decisions) = &response.decisions {
        tally.operations(decisions.deletions.iter().map(|deletion| &deletion.reason));
        tally.operations(decisions.placements.iter().map(|placement| &placement.reason));
        tally.operations += decisions.deletion_costs.len();
    }
    Ok(tally.finish(response.plan.as_ref(), &response.pods, &response))
}

fn about_kinds<Request: Message + Default, Response: Message>(
    request: &[u8],
    allowance: &Allowance<'_>,
    answer: impl FnOnce(&mut Request, &Payload<'_>, &Allowance<'_>) -> Result<Response>,
) -> Result<Answered> {
    let (mut request, payload) = Payload::split(request, HasFacts::No, allowance)?;
    Ok(Tally::of(&payload).finish(None, &[], &answer(&mut request, &payload, allowance)?))
}

struct Tally {
    objects: usize,
    operations: usize,
    reasons: BTreeMap<i32, u32>,
}

impl Tally {
    fn of(payload: &Payload<'_>) -> Self {
        Self { objects: payload.items.len() + payload.pods.len(), operations: 0, reasons: BTreeMap::new() }
    }

    fn codes(&mut self, codes: impl Iterator<Item = i32>) {
        codes.for_each(|code| *self.reasons.entry(code).or_default() += 1);
    }

    fn operations<'r>(&mut self, reasons: impl Iterator<Item = &'r Option<v1::Reason>>) {
        for reason in reasons {
            self.operations += 1;
            self.codes(reason.iter().map(|reason| reason.code));
        }
    }

    fn finish(mut self, plan: Option<&v1::Plan>, pods: &[v1::AdmissionResult], response: &impl Message) -> Answered {
        if let Some(plan) = plan {
            self.operations(plan.operations.iter().map(|operation| &operation.reason));
            self.codes(plan.waits.iter().map(|wait| wait.code).chain(plan.warnings.iter().map(|warning| warning.code)));
        }
        for pod in pods {
            let findings = pod.findings.iter().flat_map(|finding| &finding.reason);
            self.codes(findings.chain(&pod.refusal).map(|reason| reason.code));
        }
        let known = |(code, count)| Some((v1::ReasonCode::try_from(code).ok()?, count));
        let response = info_span!("encode").in_scope(|| response.encode_to_vec());
        let summary = Summary {
            response_bytes: response.len(),
            verdict: plan.map(v1::Plan::verdict).unwrap_or_default(),
            operations: self.operations,
            objects: self.objects,
            reasons: self.reasons.into_iter().filter_map(known).collect(),
        };
        Answered { response, summary }
    }
}
