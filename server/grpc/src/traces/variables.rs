//! The `OTEL_*` variables, as OpenTelemetry specifies them: an empty one is unset, names of choices have any case, and
//! a value that cannot be read is ignored with a warning.

use std::{env, time::Duration};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
/// Stands for a timeout of 0, which means none. Timers cannot hold `Duration::MAX`.
const ENDLESS: Duration = Duration::from_secs(u32::MAX as u64);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Transport {
    Grpc,
    Http,
}

pub fn variable(name: &str) -> Option<String> {
    env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// An exporter's variable has a form for traces, which wins over that for all signals.
fn otlp_names(name: &str) -> [String; 2] {
    [format!("OTEL_EXPORTER_OTLP_TRACES_{name}"), format!("OTEL_EXPORTER_OTLP_{name}")]
}

pub fn otlp(name: &str) -> Option<String> {
    otlp_names(name).iter().find_map(|name| variable(name))
}

fn parsed<T>(name: &str, expected: &str, parse: impl Fn(&str) -> Option<T>) -> Option<T> {
    let parsed = parse(&variable(name)?.to_ascii_lowercase());
    if parsed.is_none() {
        tracing::warn!("{name} is ignored; it must be {expected}");
    }
    parsed
}

fn otlp_parsed<T>(name: &str, expected: &str, parse: impl Fn(&str) -> Option<T>) -> Option<T> {
    otlp_names(name).iter().find_map(|name| parsed(name, expected, &parse))
}

pub fn wants_traces() -> bool {
    let is_disabled = parsed("OTEL_SDK_DISABLED", "true or false", |value| value.parse().ok()).unwrap_or(false);
    let has_otlp = |list: &str| list.split(',').any(|exporter| exporter.trim() == "otlp");
    let choice = |list: &str| (has_otlp(list) || list == "none").then(|| has_otlp(list));
    !is_disabled && parsed("OTEL_TRACES_EXPORTER", "otlp or none", choice).unwrap_or_else(|| otlp("ENDPOINT").is_some())
}

pub fn transport() -> Transport {
    let choice = |protocol: &str| match protocol {
        "grpc" => Some(Transport::Grpc),
        // A receiver that takes JSON takes protobuf at the same address.
        "http/protobuf" | "http/json" => Some(Transport::Http),
        _ => None,
    };
    otlp_parsed("PROTOCOL", "grpc or http/protobuf", choice).unwrap_or(Transport::Grpc)
}

pub fn timeout() -> Duration {
    match otlp_parsed("TIMEOUT", "a number of milliseconds", |value| value.parse::<u32>().ok()) {
        None => DEFAULT_TIMEOUT,
        Some(0) => ENDLESS,
        Some(milliseconds) => Duration::from_millis(milliseconds.into()),
    }
}

/// The URL that spans go to.
pub fn endpoint(transport: Transport) -> String {
    let [for_traces, for_all] = otlp_names("ENDPOINT").map(|name| variable(&name));
    let mut url = match (transport, for_traces) {
        (_, Some(url)) => url,
        (Transport::Grpc, None) => for_all.unwrap_or_else(|| "http://localhost:4317".into()),
        (Transport::Http, None) => {
            format!("{}/v1/traces", for_all.as_deref().unwrap_or("http://localhost:4318").trim_end_matches('/'))
        }
    };
    if !url.contains("://") {
        let is_insecure = otlp_parsed("INSECURE", "true or false", |value| value.parse().ok()).unwrap_or(false);
        url.insert_str(0, if is_insecure { "http://" } else { "https://" });
    }
    url
}

/// The library reads these itself, and passes over a mistake in silence.
pub fn warn_of_mistakes() {
    let check = |is_right: fn(&str) -> bool| move |value: &str| is_right(value).then_some(());
    for name in ["SCHEDULE_DELAY", "MAX_QUEUE_SIZE", "MAX_EXPORT_BATCH_SIZE"].map(|name| format!("OTEL_BSP_{name}")) {
        parsed(&name, "a whole number", check(|value| value.parse::<u64>().is_ok()));
    }
    let is_sampler =
        |name: &str| matches!(name.trim_start_matches("parentbased_"), "always_on" | "always_off" | "traceidratio");
    parsed("OTEL_TRACES_SAMPLER", "a sampler such as parentbased_traceidratio", check(is_sampler));
    parsed("OTEL_TRACES_SAMPLER_ARG", "a number such as 0.1", check(|value| value.parse::<f64>().is_ok()));
    otlp_parsed(
        "HEADERS",
        "key=value pairs with commas between",
        check(|list| list.split(',').all(|it| it.contains('='))),
    );
}
