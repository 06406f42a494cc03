//! Exporting the server's `tracing` spans to OpenTelemetry.

mod exporter;
mod variables;

use std::time::Duration;

use opentelemetry::{InstrumentationScope, KeyValue, trace::TracerProvider};
use opentelemetry_sdk::{Resource, trace::SdkTracerProvider};
use podplan_service::VERSION;
use tracing_subscriber::{Layer, Registry, filter::filter_fn};

use exporter::Exporter;
use variables::variable;

const PROGRAM: &str = "podplan-server";
/// What a dead collector can add to a shutdown.
const FLUSH_TIMEOUT: Duration = Duration::from_millis(500);

/// Spans wait in a bounded queue for a thread of their own, and are dropped when it is full.
pub struct Traces(SdkTracerProvider);

impl Traces {
    /// `None` unless the `OTEL_*` variables ask for traces. A mistake in them is logged, and never stops the planner.
    pub(crate) fn from_environment() -> Option<Self> {
        let exporter = variables::wants_traces().then(Exporter::from_environment)?;
        let exporter = exporter.inspect_err(|error| tracing::error!("traces are off: {error}")).ok()?;
        variables::warn_of_mistakes();
        // The library reads the variables for the sampler, the batches and the resource.
        Some(Self(SdkTracerProvider::builder().with_batch_exporter(exporter).with_resource(resource()).build()))
    }

    /// It takes podplan's own spans, and no event: what libraries record can quote what is on the wire.
    pub(crate) fn layer(&self) -> Box<dyn Layer<Registry> + Send + Sync> {
        let tracer = self.0.tracer_with_scope(InstrumentationScope::builder(PROGRAM).with_version(VERSION).build());
        let spans = tracing_opentelemetry::layer().with_tracer(tracer);
        let spans = spans.with_location(false).with_threads(false).with_target(false).with_tracked_inactivity(false);
        spans.with_filter(filter_fn(|metadata| metadata.is_span() && metadata.target().starts_with("podplan"))).boxed()
    }

    pub async fn flush(self) {
        let flushing = tokio::task::spawn_blocking(move || self.0.shutdown_with_timeout(FLUSH_TIMEOUT));
        if !matches!(flushing.await, Ok(Ok(()))) {
            tracing::warn!("the last spans did not reach the collector");
        }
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
