//! Prometheus metrics. Every series is made at the start, so a call looks up no label and a first increase shows.

mod gauges;
mod http;

use podplan_api::v1::{ReasonCode, Verdict};
use podplan_service::{Rpc, Summary};
use prometheus_client::{
    encoding::prometheus_text,
    metrics::{
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::{Metric, Registry},
};
use tonic::Code;

pub use http::serve;

use crate::{
    call::{Call, Outcome},
    failure::Failure,
    lanes::Lanes,
    limit::Limit,
};

const SECONDS: [f64; 16] =
    [0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0];
/// No value of the contract's enums is as high.
const ENUM_NUMBERS: i32 = 4096;

type Labels = Vec<(&'static str, String)>;
type Series<M> = Family<Labels, M, fn() -> M>;

pub struct Metrics {
    registry: Registry,
    /// In the order of `Rpc`.
    rpcs: [OfRpc; Rpc::ALL.len()],
    /// By the number of the reason's code.
    reasons: Vec<Option<Counter>>,
}

struct OfRpc {
    calls: Vec<(Code, Counter)>,
    verdicts: Vec<(Verdict, Counter)>,
    shed: Vec<(Limit, Counter)>,
    operations: Counter,
    seconds: Histogram,
    request_bytes: Histogram,
    response_bytes: Histogram,
}

impl Metrics {
    pub fn new(lanes: &Lanes) -> Self {
        let mut registry = Registry::default();
        registry.register_collector(Box::new(gauges::Process::new()));
        let own = registry.sub_registry_with_prefix("podplan_server");
        own.register_collector(Box::new(gauges::InFlight(lanes.clone())));
        let build: Series<Gauge> = family(own, "build_info", "Always 1, with the server's version", Gauge::default);
        build.get_or_create(&vec![("version", podplan_service::VERSION.to_owned())]).set(1);

        let counter = Counter::default;
        let sizes = || Histogram::new(exponential_buckets(256.0, 4.0, 12));
        let calls = family(own, "calls", "Calls ended, by their gRPC status code", counter);
        let shed = family(own, "shed_calls", "Calls refused, by the flag of the limit that they met", counter);
        let verdicts = family(own, "plans", "Plans answered, by their verdict", counter);
        let operations = family(own, "operations", "Operations and decisions in the plans answered", counter);
        let reasons = family(own, "reasons", "Reasons given in the plans answered", counter);
        let help = "Time from a call's headers to its plan, for calls that got one";
        let seconds = family(own, "call_duration_seconds", help, || Histogram::new(SECONDS));
        let request_bytes = family(own, "request_bytes", "Sizes of requests, the refused ones included", sizes);
        let response_bytes = family(own, "response_bytes", "Sizes of answers", sizes);

        let rpcs = Rpc::ALL.map(|rpc| {
            let alone = vec![("rpc", rpc.name().to_owned())];
            let with = |family: &Series<Counter>, label, value: &str| {
                family.get_or_create_owned(&vec![("rpc", rpc.name().to_owned()), (label, value.to_owned())])
            };
            let known_verdicts = (1..ENUM_NUMBERS).filter_map(|number| Verdict::try_from(number).ok());
            OfRpc {
                calls: Failure::CODES.map(|(code, name)| (code, with(&calls, "code", name))).into(),
                verdicts: known_verdicts.map(|kind| (kind, with(&verdicts, "verdict", &verdict_name(kind)))).collect(),
                shed: Limit::all().map(|limit| (limit, with(&shed, "limit", limit.flag()))).collect(),
                operations: operations.get_or_create_owned(&alone),
                seconds: seconds.get_or_create_owned(&alone),
                request_bytes: request_bytes.get_or_create_owned(&alone),
                response_bytes: response_bytes.get_or_create_owned(&alone),
            }
        });
        let of_reason = |number| {
            let name = ReasonCode::try_from(number).ok().filter(|_| number > 0)?.as_str_name();
            Some(reasons.get_or_create_owned(&vec![("reason", name.trim_start_matches("REASON_CODE_").to_owned())]))
        };
        Self { reasons: (0..ENUM_NUMBERS).map(of_reason).collect(), registry, rpcs }
    }

    pub fn record(&self, call: &Call, outcome: &Outcome) {
        let of_rpc = &self.rpcs[call.rpc as usize];
        match outcome {
            Outcome::Answered(summary) => {
                of_rpc.seconds.observe(call.arrived.elapsed().as_secs_f64());
                self.count_plan(of_rpc, summary);
            }
            Outcome::Failed(Failure::Exceeded(exceeded)) => count(&of_rpc.shed, exceeded.limit),
            Outcome::Failed(_) => {}
        }
        count(&of_rpc.calls, outcome.code());
        if let Some(bytes) = call.request_bytes() {
            of_rpc.request_bytes.observe(bytes as f64);
        }
    }

    fn count_plan(&self, of_rpc: &OfRpc, summary: &Summary) {
        count(&of_rpc.verdicts, summary.verdict);
        of_rpc.operations.inc_by(summary.operations as u64);
        of_rpc.response_bytes.observe(summary.response_bytes as f64);
        for &(code, times) in &summary.reasons {
            if let Some(Some(counter)) = self.reasons.get(code as usize) {
                counter.inc_by(times.into());
            }
        }
    }

    /// In the text format 0.0.4, which every scraper reads.
    pub fn text(&self) -> String {
        let mut text = String::new();
        // Writing to a string cannot fail.
        let _ = prometheus_text::encode(&mut text, &self.registry);
        text
    }
}

pub fn verdict_name(verdict: Verdict) -> String {
    verdict.as_str_name().trim_start_matches("VERDICT_").to_ascii_lowercase()
}

fn family<M>(registry: &mut Registry, name: &str, help: &str, new: fn() -> M) -> Series<M>
where
    Series<M>: Metric,
{
    let family = Family::new_with_constructor(new);
    registry.register(name, help, family.clone());
    family
}

fn count<K: PartialEq>(counters: &[(K, Counter)], key: K) {
    if let Some((_, counter)) = counters.iter().find(|(candidate, _)| *candidate == key) {
        counter.inc();
    }
}
