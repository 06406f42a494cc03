//! The figures of a run, for people and for scripts.

use std::{fmt::Write as _, time::Duration};

use indicatif::BinaryBytes;
use serde::Serialize;

use super::{
    args::Load,
    tally::{Counts, Tally, Times},
};
use crate::{error::Error, terminal};

const CODES: [&str; 17] = [
    "OK",
    "CANCELLED",
    "UNKNOWN",
    "INVALID_ARGUMENT",
    "DEADLINE_EXCEEDED",
    "NOT_FOUND",
    "ALREADY_EXISTS",
    "PERMISSION_DENIED",
    "RESOURCE_EXHAUSTED",
    "FAILED_PRECONDITION",
    "ABORTED",
    "OUT_OF_RANGE",
    "UNIMPLEMENTED",
    "INTERNAL",
    "UNAVAILABLE",
    "DATA_LOSS",
    "UNAUTHENTICATED",
];

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    #[serde(skip_serializing_if = "Option::is_none")]
    rate: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    concurrency: Option<u32>,
    seconds: f64,
    pub interrupted: bool,
    #[serde(flatten)]
    total: Figures,
    retries: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    start_delay_ms: Option<Percentiles>,
    kinds: Vec<KindFigures>,
    servers: Vec<ServerFigures>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Figures {
    calls: u64,
    succeeded: u64,
    failed: u64,
    not_sent: u64,
    unfinished: u64,
    throughput: f64,
    goodput: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    latency_ms: Option<Percentiles>,
    #[serde(skip_serializing_if = "Option::is_none")]
    failed_latency_ms: Option<Percentiles>,
    errors: Vec<ErrorFigures>,
    request_bytes: u64,
    response_bytes: u64,
}

#[derive(Clone, Copy, Serialize)]
struct Percentiles {
    mean: f64,
    p50: f64,
    p90: f64,
    p99: f64,
    p999: f64,
    max: f64,
}

#[derive(Serialize)]
struct ErrorFigures {
    code: &'static str,
    count: u64,
    sample: String,
}

#[derive(Serialize)]
struct KindFigures {
    kind: String,
    #[serde(flatten)]
    figures: Figures,
}

#[derive(Serialize)]
struct ServerFigures {
    address: String,
    sent: u64,
}

impl Percentiles {
    fn of(Times(times): &Times) -> Option<Self> {
        let at = |quantile| times.value_at_quantile(quantile) as f64 / 1000.0;
        let mean = times.mean().round() / 1000.0;
        (!times.is_empty()).then(|| Self {
            mean,
            p50: at(0.5),
            p90: at(0.9),
            p99: at(0.99),
            p999: at(0.999),
            max: at(1.0),
        })
    }
}

impl Figures {
    fn of(counts: &Counts, seconds: f64) -> Self {
        let (succeeded, failed) = (counts.succeeded.0.len(), counts.failed.0.len());
        let per_second = |calls: u64| if calls == 0 { 0.0 } else { (calls as f64 / seconds * 1000.0).round() / 1000.0 };
        let error = |(code, (count, sample)): (&i32, &(u64, String))| {
            let code = usize::try_from(*code).ok().and_then(|code| CODES.get(code)).unwrap_or(&"UNKNOWN");
            ErrorFigures { code, count: *count, sample: sample.clone() }
        };
        Self {
            calls: counts.calls,
            succeeded,
            failed,
            not_sent: counts.not_sent,
            unfinished: counts.calls - succeeded - failed - counts.not_sent,
            throughput: per_second(succeeded + failed),
            goodput: per_second(succeeded),
            latency_ms: Percentiles::of(&counts.succeeded),
            failed_latency_ms: Percentiles::of(&counts.failed),
            errors: counts.errors.iter().map(error).collect(),
            request_bytes: counts.request_bytes,
            response_bytes: counts.response_bytes,
        }
    }

    fn outcomes(&self) -> String {
        let mut text = format!("{} succeeded, {} failed", self.succeeded, self.failed);
        for (count, what) in [(self.not_sent, "not sent"), (self.unfinished, "unfinished")] {
            if count > 0 {
                let _ = write!(text, ", {count} {what}");
            }
        }
        text
    }

    fn bytes(&self) -> String {
        format!("{} of requests, {} of responses", BinaryBytes(self.request_bytes), BinaryBytes(self.response_bytes))
    }
}

impl Report {
    pub fn new(load: &Load, kinds: &[String], tally: &Tally, elapsed: Duration, interrupted: bool) -> Self {
        let seconds = elapsed.as_secs_f64();
        let kind =
            |(name, counts): (&String, _)| KindFigures { kind: name.clone(), figures: Figures::of(counts, seconds) };
        let server = |(address, sent): (&String, &u64)| ServerFigures { address: address.clone(), sent: *sent };
        Self {
            rate: load.rate,
            concurrency: load.rate.is_none().then_some(load.concurrency),
            seconds,
            interrupted,
            total: Figures::of(&tally.total, seconds),
            retries: tally.retries,
            start_delay_ms: Percentiles::of(&tally.start_delay),
            kinds: kinds.iter().zip(&tally.kinds).map(kind).collect(),
            servers: load.servers.iter().zip(&tally.sent_to).map(server).collect(),
        }
    }

    pub fn all_succeeded(&self) -> bool {
        self.total.succeeded == self.total.calls
    }

    pub fn json(&self) -> Result<String, Error> {
        let text =
            serde_json::to_string_pretty(self).map_err(|error| Error::failed("cannot print the report", error))?;
        Ok(terminal::json(&text))
    }

    pub fn text(&self) -> String {
        let sections = [self.summary(), self.latencies(), self.mix(), self.replicas(), self.errors()];
        let sections = sections.iter().filter(|lines| !lines.is_empty());
        let printed = |lines: &Vec<String>| lines.iter().map(|line| terminal::line(line) + "\n").collect::<String>();
        sections.map(printed).collect::<Vec<_>>().join("\n")
    }

    fn summary(&self) -> Vec<String> {
        let total = &self.total;
        let pace = match self.rate {
            Some(rate) => format!("at a rate of {rate}/s"),
            None => format!("at a concurrency of {}", self.concurrency.unwrap_or_default()),
        };
        let ending = if self.interrupted { ", interrupted" } else { "" };
        let calls = if total.calls == 1 { "call" } else { "calls" };
        let mut lines = vec![
            format!("{} {calls} in {:.2}s {pace}{ending}: {}", total.calls, self.seconds, total.outcomes()),
            format!("Throughput  {:.1}/s", total.throughput),
            format!("Goodput     {:.1}/s", total.goodput),
            format!("Bytes       {}", total.bytes()),
        ];
        if self.retries > 0 {
            lines.push(format!("Retries     {}, of calls that a server had not begun", self.retries));
        }
        if total.not_sent > 0 {
            lines.push("Not sent    because --max-outstanding calls were open, or --timeout had passed already".into());
        }
        lines
    }

    fn latencies(&self) -> Vec<String> {
        let mut rows = vec![("succeeded".to_owned(), self.total.latency_ms)];
        rows.extend(self.several_kinds().iter().map(|it| (format!("  {}", it.kind), it.figures.latency_ms)));
        rows.push(("failed".to_owned(), self.total.failed_latency_ms));
        rows.push(("start delay".to_owned(), self.start_delay_ms));
        let width = rows.iter().map(|(name, _)| name.len()).max().unwrap_or_default();
        let row =
            |name: &str, cells: [String; 6]| format!("{name:width$}{}", cells.map(|it| format!(" {it:>9}")).concat());
        let figures = rows.iter().filter_map(|(name, times)| {
            times.map(|it| row(name, [it.mean, it.p50, it.p90, it.p99, it.p999, it.max].map(|ms| format!("{ms:.3}"))))
        });
        let head = row("Latency, ms", ["mean", "p50", "p90", "p99", "p99.9", "max"].map(String::from));
        let lines: Vec<String> = [head].into_iter().chain(figures).collect();
        if lines.len() > 1 { lines } else { Vec::new() }
    }

    fn several_kinds(&self) -> &[KindFigures] {
        if self.kinds.len() > 1 { &self.kinds } else { &[] }
    }

    fn mix(&self) -> Vec<String> {
        let line = |KindFigures { kind, figures }: &KindFigures| {
            format!("{kind}: {}; goodput {:.1}/s; {}", figures.outcomes(), figures.goodput, figures.bytes())
        };
        self.several_kinds().iter().map(line).collect()
    }

    fn replicas(&self) -> Vec<String> {
        let several = self.servers.iter().filter(|_| self.servers.len() > 1);
        several.map(|server| format!("{}: {} sent", server.address, server.sent)).collect()
    }

    fn errors(&self) -> Vec<String> {
        self.total.errors.iter().map(|it| format!("{} {}, such as: {}", it.count, it.code, it.sample)).collect()
    }
}
