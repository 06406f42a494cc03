//! OpenTelemetry traces over OTLP: one span for each call, with sizes and codes and nothing of its objects.

use std::{env, error::Error, fs, time::Duration};

use http::HeaderMap;
use opentelemetry::{
    Context, InstrumentationScope, KeyValue,
    propagation::{Extractor, TextMapPropagator},
    trace::{Span as _, SpanBuilder, SpanKind, Status, TracerProvider},
};
use opentelemetry_otlp::WithTonicConfig;
use opentelemetry_sdk::{
    Resource,
    error::OTelSdkResult,
    propagation::TraceContextPropagator,
    trace::{SdkTracer, SdkTracerProvider, Span, SpanData, SpanExporter},
};
use podplan_api::v1::planner_server::SERVICE_NAME;
use podplan_service::{Answered, Rpc, VERSION};
use tonic::{
    Code,
    transport::{Certificate, ClientTlsConfig, Endpoint, Identity},
};

use crate::{call::Failure, limit::Limit, metrics::verdict_name};

const PROGRAM: &str = "podplan-server";
/// What a dead collector can add to a shutdown.
const FLUSH_TIMEOUT: Duration = Duration::from_millis(500);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Debug, thiserror::Error)]
#[error("cannot send traces: {0}")]
pub struct TracesError(String);

/// Spans wait in a bounded queue for a thread of their own, and are dropped when it is full.
pub struct Traces(SdkTracerProvider);

impl Traces {
    /// `None` unless the `OTEL_*` variables ask for traces. It must be called within the runtime.
    pub fn from_environment() -> Result<Option<Self>, TracesError> {
        if !is_wanted()? {
            return Ok(None);
        }
        if let Some(protocol) = otlp_variable("PROTOCOL").filter(|protocol| protocol != "grpc") {
            return Err(TracesError(format!(
                "OTEL_EXPORTER_OTLP_PROTOCOL is {protocol:?}; set it to grpc, and use the collector's gRPC port (4317)"
            )));
        }
        // The library reads the variables for headers, the timeout, the sampler, the batches and the resource.
        let exporter = opentelemetry_otlp::SpanExporter::builder().with_tonic();
        let exporter = exporter.with_channel(endpoint()?.connect_timeout(CONNECT_TIMEOUT).connect_lazy()).build();
        let exporter = Logged(exporter.map_err(|error| TracesError(error.to_string()))?);
        Ok(Some(Self(SdkTracerProvider::builder().with_batch_exporter(exporter).with_resource(resource()).build())))
    }

    pub(crate) fn tracer(&self) -> Tracer {
        Tracer(self.0.tracer_with_scope(InstrumentationScope::builder(PROGRAM).with_version(VERSION).build()))
    }

    pub(crate) async fn flush(self) {
        if !matches!(tokio::task::spawn_blocking(move || self.0.shutdown_with_timeout(FLUSH_TIMEOUT)).await, Ok(Ok(())))
        {
            tracing::warn!("the last spans did not reach the collector");
        }
    }
}

/// An empty variable counts as unset.
fn variable(name: &str) -> Option<String> {
    env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

fn otlp_variable(name: &str) -> Option<String> {
    variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{name}")).or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{name}")))
}

fn is_true(value: Option<String>) -> bool {
    value.is_some_and(|value| value.eq_ignore_ascii_case("true"))
}

fn is_wanted() -> Result<bool, TracesError> {
    if is_true(variable("OTEL_SDK_DISABLED")) {
        return Ok(false);
    }
    match variable("OTEL_TRACES_EXPORTER").map(|name| name.to_ascii_lowercase()).as_deref() {
        None => Ok(otlp_variable("ENDPOINT").is_some()),
        Some("otlp") => Ok(true),
        Some("none") => Ok(false),
        Some(other) => Err(TracesError(format!("OTEL_TRACES_EXPORTER is {other:?}; set it to otlp or none"))),
    }
}

fn endpoint() -> Result<Endpoint, TracesError> {
    let mut url = otlp_variable("ENDPOINT").unwrap_or_else(|| "http://localhost:4317".to_owned());
    if !url.contains("://") {
        url.insert_str(0, if is_true(otlp_variable("INSECURE")) { "http://" } else { "https://" });
    }
    // The value is not quoted, since a URL may hold a password.
    let unreadable = || TracesError("OTEL_EXPORTER_OTLP_ENDPOINT must be a URL such as http://collector:4317".into());
    let endpoint = Endpoint::from_shared(url).map_err(|_| unreadable())?;
    match endpoint.uri().scheme_str() {
        Some("http") => Ok(endpoint),
        Some("https") => endpoint.tls_config(tls()?).map_err(|error| {
            let cause = error.source().map_or_else(|| error.to_string(), ToString::to_string);
            TracesError(format!("{cause}; OTEL_EXPORTER_OTLP_CERTIFICATE names the collector's PEM authorities"))
        }),
        _ => Err(unreadable()),
    }
}

fn tls() -> Result<ClientTlsConfig, TracesError> {
    let read = |name| {
        let read = |file| fs::read(&file).map_err(|error| TracesError(format!("{file}: {error}")));
        otlp_variable(name).map(read).transpose()
    };
    let tls = match read("CERTIFICATE")? {
        Some(authorities) => ClientTlsConfig::new().ca_certificate(Certificate::from_pem(authorities)),
        None => ClientTlsConfig::new().with_native_roots(),
    };
    match (read("CLIENT_CERTIFICATE")?, read("CLIENT_KEY")?) {
        (Some(certificate), Some(key)) => Ok(tls.identity(Identity::from_pem(certificate, key))),
        (None, None) => Ok(tls),
        _ => Err(TracesError("set both OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE and _CLIENT_KEY, or neither".into())),
    }
}

/// The environment's, with the program's name and version where it gives none.
fn resource() -> Resource {
    let given = Resource::builder().build();
    let name = variable("OTEL_SERVICE_NAME")
        .or_else(|| given.get(&"service.name".into()).map(|name| name.to_string()))
        .filter(|name| !name.starts_with("unknown_service"));
    Resource::builder_empty()
        .with_attribute(KeyValue::new("service.version", VERSION))
        .with_attributes(given.iter().map(|(key, value)| KeyValue::new(key.clone(), value.clone())))
        .with_service_name(name.unwrap_or_else(|| PROGRAM.to_owned()))
        .build()
}

/// Says when spans are lost, which the library does not.
#[derive(Debug)]
struct Logged(opentelemetry_otlp::SpanExporter);

impl SpanExporter for Logged {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        let spans = batch.len();
        self.0.export(batch).await.inspect_err(|error| tracing::warn!(spans, %error, "cannot send traces"))
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.0.set_resource(resource);
    }
}

pub struct Tracer(SdkTracer);

impl Tracer {
    /// Continues the caller's trace. `None` if the call is not sampled.
    pub fn start(&self, rpc: Rpc, headers: &HeaderMap) -> Option<CallSpan> {
        let parent = TraceContextPropagator::new().extract_with_context(&Context::new(), &Headers(headers));
        let builder = SpanBuilder::from_name(format!("{SERVICE_NAME}/{}", rpc.name())).with_kind(SpanKind::Server);
        let mut span = Some(builder.start_with_context(&self.0, &parent)).filter(Span::is_recording)?;
        span.set_attributes([
            KeyValue::new("rpc.system", "grpc"),
            KeyValue::new("rpc.service", SERVICE_NAME),
            KeyValue::new("rpc.method", rpc.name()),
        ]);
        Some(CallSpan(Box::new(span)))
    }
}

struct Headers<'a>(&'a HeaderMap);

impl Extractor for Headers<'_> {
    fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key)?.to_str().ok()
    }

    fn keys(&self) -> Vec<&str> {
        self.0.keys().map(|key| key.as_str()).collect()
    }
}

/// Boxed, so that calls without a span stay small.
pub struct CallSpan(Box<Span>);

impl CallSpan {
    pub fn answered(&mut self, answered: &Answered) {
        self.0.set_attributes([
            KeyValue::new("podplan.verdict", verdict_name(answered.verdict)),
            number("podplan.objects", answered.objects),
            number("podplan.operations", answered.operations),
            number("podplan.response_bytes", answered.response.len()),
        ]);
    }

    pub fn shed(&mut self, limit: Limit) {
        self.0.set_attribute(KeyValue::new("podplan.limit", limit.flag()));
    }

    pub fn end(mut self, code: Code, request_bytes: Option<usize>) {
        self.0.set_attributes(request_bytes.map(|bytes| number("podplan.request_bytes", bytes)));
        self.0.set_attribute(number("rpc.grpc.status_code", code as usize));
        // By OpenTelemetry's convention, what the caller did wrong is no error of the server's span.
        if matches!(code, Code::DeadlineExceeded | Code::Unimplemented | Code::Internal | Code::Unavailable) {
            let name = Failure::CODES.iter().find(|(known, _)| *known == code).map_or("", |(_, name)| name);
            self.0.set_status(Status::error(name));
        }
        self.0.end();
    }
}

fn number(key: &'static str, value: usize) -> KeyValue {
    KeyValue::new(key, i64::try_from(value).unwrap_or(i64::MAX))
}
