//! Reasons, waits and verdicts. Being blocked is part of a plan, not an error.

use crate::{Code, Time};

/// A wait names at most this many pods; its count covers the rest.
const NAMED_PODS: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reason {
    pub code: Code,
    pub message: String,
}

impl Reason {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }
}

/// Something that has happened in a release, once the write that records it has succeeded.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub reason: Reason,
    /// The gate or the check that it is about. Empty for none.
    pub gate: String,
    /// The number that decided it. For a step, its number from 1.
    pub value: Option<f64>,
}

impl Event {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { reason: Reason::new(code, message), gate: String::new(), value: None }
    }
}

/// Ordered by how much attention each deserves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Done,
    Held,
    Progressing,
    Stuck,
}

impl Verdict {
    /// The verdict of a plan. One that starts something is progressing, whatever else it waits for.
    pub fn of(starts_work: bool, waits: &[Wait]) -> Self {
        if starts_work { Self::Progressing } else { waits.iter().map(|wait| wait.verdict).max().unwrap_or(Self::Done) }
    }
}

/// Work left undone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wait {
    pub code: Code,
    pub verdict: Verdict,
    pub message: String,
    pub pods: Vec<Blocker>,
    pub pod_count: u32,
    /// When time alone changes it. The plan asks to be called again then.
    pub until: Option<Time>,
}

/// A pod that a wait is about.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Blocker {
    pub namespace: String,
    pub name: String,
    pub cause: String,
    pub since: Option<Time>,
}

impl Wait {
    pub fn new(code: Code, verdict: Verdict, message: impl Into<String>) -> Self {
        Self { code, verdict, message: message.into(), pods: Vec::new(), pod_count: 0, until: None }
    }

    /// Names the first few of `count` pods. Only those are drawn from the iterator.
    #[must_use]
    pub fn about(mut self, count: usize, pods: impl IntoIterator<Item = Blocker>) -> Self {
        self.pods = pods.into_iter().take(NAMED_PODS).collect();
        self.pod_count = as_count(count);
        self
    }

    #[must_use]
    pub fn until(mut self, time: impl Into<Option<Time>>) -> Self {
        self.until = time.into();
        self
    }
}

/// A length as a count. No input has more items than fit.
pub fn as_count(length: usize) -> u32 {
    u32::try_from(length).unwrap_or(u32::MAX)
}

/// "1 pod", "2 pods".
pub fn count_of<N: std::fmt::Display + PartialEq + From<u8>>(count: N, noun: &str) -> String {
    if count == N::from(1) { format!("1 {noun}") } else { format!("{count} {noun}s") }
}
