//! What is told of a call, in metrics, the log and its span: sizes and codes only, since even the text of an error may
//! quote a secret from a pod.

use std::time::{Duration, Instant};

use podplan_service::{Answered, Rpc};
use tonic::Code;

use super::{Failure, deadline::Deadline};
use crate::{
    metrics::{Metrics, verdict_name},
    traces::CallSpan,
};

/// A caller's clock starts before the server's, so one that gives up at its deadline seems to leave a little early.
const CLOCK_LEAD: Duration = Duration::from_millis(10);

/// Ends when it is dropped, which is all that happens to a call whose caller goes away.
pub struct Record<'a> {
    metrics: &'a Metrics,
    rpc: Rpc,
    started: Instant,
    deadline: Deadline,
    span: Option<CallSpan>,
    request_bytes: Option<usize>,
    code: Code,
}

impl<'a> Record<'a> {
    pub fn new(metrics: &'a Metrics, rpc: Rpc, started: Instant, deadline: Deadline, span: Option<CallSpan>) -> Self {
        Self { metrics, rpc, started, deadline, span, request_bytes: None, code: Code::Cancelled }
    }

    pub fn announced(&mut self, request_bytes: usize) {
        self.request_bytes = Some(request_bytes);
    }

    pub fn answered(&mut self, answered: &Answered) {
        self.code = Code::Ok;
        let elapsed = self.started.elapsed();
        self.metrics.answered(self.rpc, answered, elapsed);
        if let Some(span) = &mut self.span {
            span.answered(answered);
        }
        tracing::debug!(
            rpc = self.rpc.name(),
            bytes = self.request_bytes,
            seconds = elapsed.as_secs_f64(),
            verdict = verdict_name(answered.verdict),
            operations = answered.operations,
            "planned"
        );
    }

    pub fn failed(&mut self, failure: &Failure) {
        self.code = failure.code();
        let (rpc, bytes) = (self.rpc.name(), self.request_bytes);
        match failure {
            Failure::Exceeded(exceeded) => {
                self.metrics.shed(self.rpc, exceeded.limit);
                if let Some(span) = &mut self.span {
                    span.shed(exceeded.limit);
                }
                tracing::warn!(rpc, bytes, limit = exceeded.limit.flag(), "refused a call");
            }
            Failure::Invalid(invalid) => tracing::info!(rpc, bytes, item = invalid.item, "invalid request"),
            Failure::Compressed | Failure::Malformed(_) => tracing::info!(rpc, bytes, "unreadable request"),
            Failure::Stalled => tracing::info!(rpc, bytes, "a request stalled"),
            Failure::Panicked => tracing::error!(rpc, bytes, "a call failed in a panic"),
            Failure::NoMemory => tracing::error!(rpc, bytes, "no memory for a request"),
            Failure::DeadlinePassed | Failure::CallerLeft => {}
        }
    }
}

impl Drop for Record<'_> {
    fn drop(&mut self) {
        if self.code == Code::Cancelled && self.deadline.has_passed_at(Instant::now() + CLOCK_LEAD) {
            self.code = Code::DeadlineExceeded;
        }
        if matches!(self.code, Code::Cancelled | Code::DeadlineExceeded) {
            tracing::debug!(rpc = self.rpc.name(), bytes = self.request_bytes, code = ?self.code, "gave up");
        }
        self.metrics.ended(self.rpc, self.code, self.request_bytes);
        if let Some(span) = self.span.take() {
            span.end(self.code, self.request_bytes);
        }
    }
}
