//! What a controller owes.

use crate::error::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Duty {
    OneWriter,
    SendNeeds,
    CheckScope,
    Perform,
    ReportFailures,
    SeeOwnWrites,
    WatchReads,
    Retry,
    Resume,
}

impl Duty {
    pub fn name(self) -> &'static str {
        match self {
            Self::OneWriter => "one-writer",
            Self::SendNeeds => "send-needs",
            Self::CheckScope => "check-scope",
            Self::Perform => "perform",
            Self::ReportFailures => "report-failures",
            Self::SeeOwnWrites => "see-own-writes",
            Self::WatchReads => "watch-reads",
            Self::Retry => "retry",
            Self::Resume => "resume",
        }
    }

    pub fn rule(self) -> &'static str {
        match self {
            Self::OneWriter => "Elect a leader, and write only while you are it.",
            Self::SendNeeds => "Send the subject. Fetch what `needs` names, add it to `listed`, and ask again.",
            Self::CheckScope => "Perform no plan with a write that the subject's `rights` in Describe do not allow.",
            Self::Perform => "Perform each operation as it is, and only once all in its `depends_on` have succeeded.",
            Self::ReportFailures => "Send the failed operations, and the plan's `failures`, with the next request.",
            Self::SeeOwnWrites => "Plan again only once your view shows your own writes.",
            Self::WatchReads => "Plan again when anything in `reads` changes.",
            Self::Retry => "Ask again when the planner gives no answer, even if nothing changes.",
            Self::Resume => "At a start, plan for every subject that exists.",
        }
    }
}

#[derive(Debug)]
pub struct Broken {
    pub duty: Duty,
    pub evidence: String,
}

/// Why a scene ends early.
pub enum Halt {
    Broken(Broken),
    Failed(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}
