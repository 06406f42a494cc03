//! What a failed operation means for the next plans.

use crate::{Code, Time, Verdict, Wait, text::printable};

const LONGEST_BACK_OFF_SECONDS: u32 = 60;
/// A failure that no plan has retried for this long concerns work that is no longer wanted.
const MEMORY_SECONDS: u32 = 600;
/// One failure may be a hiccup of the API server.
const ATTEMPTS_WHEN_STUCK: u32 = 2;
/// A busy object can lose several races in a row with nothing wrong.
const CONFLICTS_WHEN_STUCK: u32 = 5;
/// How often in a row an outdated view is believed to be the cause of a failure.
const STALE_VIEWS_EXCUSED: u32 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verb {
    Create,
    Patch,
    Delete,
}

/// An operation that the caller reports as failed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Failure {
    pub kind: String,
    pub namespace: String,
    pub name: String,
    pub group: String,
    pub verb: Verb,
    pub subresource: String,
    pub attempts: u32,
    pub failed_at: Time,
    /// The `reason` of the API server's Status.
    pub status_reason: String,
    pub message: String,
}

impl Failure {
    /// The plan was made on an outdated view. The next one is the cure, so nothing is backed off or reported.
    pub fn is_stale_view(&self) -> bool {
        self.counted_attempts() == 0
    }

    /// The attempts that an outdated view does not explain. A write that fails on every new view has another cause.
    fn counted_attempts(&self) -> u32 {
        let is_gone = self.status_reason == "NotFound" && self.verb != Verb::Create && !self.is_refused_resize();
        let excused = if is_gone || self.is_conflict() { STALE_VIEWS_EXCUSED } else { 0 };
        self.attempts.max(1).saturating_sub(excused)
    }

    fn is_conflict(&self) -> bool {
        self.status_reason == "Conflict"
    }

    /// The API server will not resize this pod, or has no `resize` subresource. Time does not change that.
    pub fn is_refused_resize(&self) -> bool {
        self.subresource == "resize"
            && matches!(&*self.status_reason, "Invalid" | "Forbidden" | "NotFound" | "MethodNotAllowed" | "BadRequest")
    }

    pub fn is_name_taken(&self) -> bool {
        self.verb == Verb::Create && self.status_reason == "AlreadyExists"
    }

    /// A refusal to create one pod, such as a quota's, is likely to hold for any other.
    pub fn refuses_new_pods(&self) -> bool {
        self.verb == Verb::Create && self.kind == "Pod" && !self.is_name_taken()
    }

    pub fn retry_at(&self) -> Time {
        let doublings = self.counted_attempts().checked_sub(1);
        self.failed_at.plus(doublings.map_or(0, |times| 2_u32.saturating_pow(times).min(LONGEST_BACK_OFF_SECONDS)))
    }

    pub fn is_remembered(&self, now: Time) -> bool {
        self.is_refused_resize() || now < self.forgotten_at()
    }

    pub fn forgotten_at(&self) -> Time {
        self.failed_at.plus(MEMORY_SECONDS)
    }

    pub fn describe(&self) -> String {
        let doing = match self.verb {
            Verb::Create => "creating",
            Verb::Patch => "patching",
            Verb::Delete => "deleting",
        };
        let detail = [&self.message, &self.status_reason].into_iter().find(|text| !text.is_empty());
        let detail = detail.map_or("no answer", String::as_str);
        // The later lines of the API server's answer are a diff of the pod's spec, which may hold secrets.
        let detail = detail.split('\n').next().unwrap_or_default();
        printable(format!("{doing} {} {} failed: {detail}", self.kind, self.name)).into_owned()
    }

    pub fn wait(&self) -> Wait {
        let limit = if self.is_conflict() { CONFLICTS_WHEN_STUCK } else { ATTEMPTS_WHEN_STUCK };
        let verdict = if self.counted_attempts() >= limit { Verdict::Stuck } else { Verdict::Progressing };
        let message = format!("{} (attempt {})", self.describe(), self.attempts);
        Wait::new(Code::OperationFailed, verdict, message).until(self.retry_at())
    }
}
