//! What a failed operation means for the next plans.

use crate::{Code, Time, Verdict, Wait};

const LONGEST_BACK_OFF_SECONDS: u32 = 60;
/// A failure that no plan has retried for this long concerns work that is no longer wanted.
const MEMORY_SECONDS: u32 = 600;
/// One failure may be a hiccup of the API server.
const ATTEMPTS_WHEN_STUCK: u32 = 2;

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
    pub verb: Verb,
    pub subresource: String,
    pub attempts: u32,
    pub failed_at: Time,
    /// The `reason` of the API server's Status.
    pub status_reason: String,
    pub message: String,
}

impl Failure {
    /// The plan was made on an outdated view. The next one is the cure, so nothing is backed off.
    pub fn is_stale_view(&self) -> bool {
        self.status_reason == "Conflict" || (self.status_reason == "NotFound" && self.verb != Verb::Create)
    }

    pub fn is_name_taken(&self) -> bool {
        self.verb == Verb::Create && self.status_reason == "AlreadyExists"
    }

    /// A refusal to create one pod, such as a quota's, is likely to hold for any other.
    pub fn refuses_new_pods(&self) -> bool {
        self.verb == Verb::Create && self.kind == "Pod" && !self.is_name_taken()
    }

    pub fn retry_at(&self) -> Time {
        self.failed_at.plus(2_u32.saturating_pow(self.attempts.saturating_sub(1)).min(LONGEST_BACK_OFF_SECONDS))
    }

    pub fn is_remembered(&self, now: Time) -> bool {
        !self.is_stale_view() && now < self.failed_at.plus(MEMORY_SECONDS)
    }

    pub fn describe(&self) -> String {
        let doing = match self.verb {
            Verb::Create => "creating",
            Verb::Patch => "patching",
            Verb::Delete => "deleting",
        };
        let detail = [&self.message, &self.status_reason].into_iter().find(|text| !text.is_empty());
        format!("{doing} {} {} failed: {}", self.kind, self.name, detail.map_or("no answer", String::as_str))
    }

    pub fn wait(&self) -> Wait {
        let verdict = if self.attempts >= ATTEMPTS_WHEN_STUCK { Verdict::Stuck } else { Verdict::Progressing };
        let message = format!("{} (attempt {})", self.describe(), self.attempts);
        Wait::new(Code::OperationFailed, verdict, message).until(self.retry_at())
    }
}
