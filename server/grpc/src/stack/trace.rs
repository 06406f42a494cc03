//! A call's span and its line in the log. They hold sizes and codes only, since even the text of an error may quote a
//! secret from a pod.

use std::convert::Infallible;

use axum::{extract::Request, response::Response};
use opentelemetry::{
    Context, TraceId,
    propagation::TextMapPropagator,
    trace::{Status, TraceContextExt},
};
use opentelemetry_http::HeaderExtractor;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use tonic::Code;
use tracing::{Instrument, Span, field};
use tracing_opentelemetry::OpenTelemetrySpanExt;

use crate::{
    call::{Call, Next, Outcome, observe},
    failure::Failure,
    metrics::verdict_name,
};

/// The span continues the caller's trace. Without an exporter there is no span, and the log has the caller's trace id.
pub async fn trace(request: Request, next: impl Next) -> Result<Response, Infallible> {
    let rpc = Call::of(&request).rpc;
    let (service, method) = (rpc.service(), rpc.name());
    let span = tracing::info_span!(
        "call",
        otel.name = format!("{service}/{method}"),
        otel.kind = "server",
        rpc.system = "grpc",
        rpc.service = service,
        rpc.method = method,
    );
    let mut context =
        TraceContextPropagator::new().extract_with_context(&Context::new(), &HeaderExtractor(request.headers()));
    if !span.is_disabled() && span.set_parent(context.clone()).is_ok() {
        context = span.context();
    }
    let trace_id = Some(context.span().span_context().trace_id()).filter(|id| *id != TraceId::INVALID);
    let report = |call: &Call, outcome: &Outcome| {
        describe(&span, call, outcome);
        log(call, outcome, trace_id);
    };
    observe(request, next, report).instrument(span.clone()).await
}

fn describe(span: &Span, call: &Call, outcome: &Outcome) {
    if span.is_disabled() {
        return;
    }
    let number = |key: &'static str, value: usize| span.set_attribute(key, i64::try_from(value).unwrap_or(i64::MAX));
    let code = outcome.code();
    number("rpc.grpc.status_code", code as usize);
    if let Some(bytes) = call.request_bytes() {
        number("podplan.request_bytes", bytes);
    }
    match outcome {
        Outcome::Answered(summary) => {
            span.set_attribute("podplan.verdict", verdict_name(summary.verdict));
            number("podplan.objects", summary.objects);
            number("podplan.operations", summary.operations);
            number("podplan.response_bytes", summary.response_bytes);
        }
        Outcome::Failed(Failure::Exceeded(exceeded)) => span.set_attribute("podplan.limit", exceeded.limit.flag()),
        Outcome::Failed(_) => {}
    }
    // By OpenTelemetry's convention, what the caller did wrong is no error of the server's span.
    if matches!(code, Code::DeadlineExceeded | Code::Unimplemented | Code::Internal | Code::Unavailable) {
        let name = Failure::CODES.iter().find(|(known, _)| *known == code).map_or("", |(_, name)| name);
        span.set_status(Status::error(name));
    }
}

fn log(call: &Call, outcome: &Outcome, trace_id: Option<TraceId>) {
    macro_rules! log {
        ($level:ident, $($rest:tt)*) => {
            tracing::$level!(rpc = call.rpc.name(), bytes = call.request_bytes(), trace_id = trace_id.map(field::display), $($rest)*)
        };
    }
    match outcome {
        Outcome::Answered(summary) => log!(
            debug,
            seconds = call.arrived.elapsed().as_secs_f64(),
            verdict = verdict_name(summary.verdict),
            operations = summary.operations,
            "planned"
        ),
        Outcome::Failed(failure) => match failure {
            Failure::Exceeded(exceeded) => log!(warn, limit = exceeded.limit.flag(), "refused a call"),
            Failure::Invalid(invalid) => log!(info, item = invalid.item, "invalid request"),
            Failure::UnknownCompression | Failure::Malformed(_) => log!(info, "unreadable request"),
            Failure::Stalled => log!(info, "a request stalled"),
            Failure::Panicked => log!(error, "a call failed in a panic"),
            Failure::NoMemory => log!(error, "no memory for a call"),
            Failure::DeadlinePassed | Failure::CallerLeft => log!(debug, code = ?failure.code(), "gave up"),
        },
    }
}
