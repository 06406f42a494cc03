//! What has become of the calls so far.

use std::{collections::BTreeMap, time::Duration};

use hdrhistogram::Histogram;
use tonic::Status;

use crate::error::Error;

const LONGEST_SAMPLE: usize = 400;

/// In microseconds, to three digits.
#[derive(Clone)]
pub struct Times(pub Histogram<u64>);

impl Times {
    pub fn new() -> Result<Self, Error> {
        const TWO_DAYS: u64 = 2 * 24 * 3600 * 1_000_000;
        Histogram::new_with_max(TWO_DAYS, 3).map(Self).map_err(|error| Error::failed("cannot keep latencies", error))
    }

    pub fn record(&mut self, time: Duration) {
        self.0.saturating_record(u64::try_from(time.as_micros()).unwrap_or(u64::MAX));
    }
}

/// The calls of one kind, or of all.
#[derive(Clone)]
pub struct Counts {
    /// Those that were due, whatever became of them.
    pub calls: u64,
    pub not_sent: u64,
    pub succeeded: Times,
    pub failed: Times,
    /// By gRPC code: how many, and the first message.
    pub errors: BTreeMap<i32, (u64, String)>,
    pub request_bytes: u64,
    pub response_bytes: u64,
}

impl Counts {
    pub fn record(&mut self, latency: Duration, outcome: &Result<usize, Status>) {
        match outcome {
            Ok(bytes) => {
                self.succeeded.record(latency);
                self.response_bytes += *bytes as u64;
            }
            Err(status) => {
                self.failed.record(latency);
                let sample = || (0, status.message().chars().take(LONGEST_SAMPLE).collect());
                self.errors.entry(status.code().into()).or_insert_with(sample).0 += 1;
            }
        }
    }
}

#[derive(Clone)]
pub struct Tally {
    pub total: Counts,
    pub kinds: Vec<Counts>,
    /// Calls sent to each server, retries included.
    pub sent_to: Vec<u64>,
    pub retries: u64,
    /// At a fixed rate: from when a call was due until it was started.
    pub start_delay: Times,
}

impl Tally {
    pub fn new(kinds: usize, servers: usize) -> Result<Self, Error> {
        let total = Counts {
            calls: 0,
            not_sent: 0,
            succeeded: Times::new()?,
            failed: Times::new()?,
            errors: BTreeMap::new(),
            request_bytes: 0,
            response_bytes: 0,
        };
        let kinds = vec![total.clone(); kinds];
        Ok(Self { total, kinds, sent_to: vec![0; servers], retries: 0, start_delay: Times::new()? })
    }

    pub fn count(&mut self, kind: usize, change: impl Fn(&mut Counts)) {
        change(&mut self.total);
        change(&mut self.kinds[kind]);
    }
}
