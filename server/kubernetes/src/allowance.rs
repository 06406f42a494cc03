//! How far one plan may go. Reaching the end fails the plan; it never makes a smaller one.

use std::{fmt, sync::OnceLock};

use crate::{Invalid, Result};

/// Why a plan was given up, where its input was not at fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Halt {
    TooManyPods,
    Stopped,
}

/// Its errors only unwind the plan. [`Allowance::halt`] says what happened.
pub struct Allowance<'a> {
    max_pods: usize,
    stop: &'a (dyn Fn() -> bool + Sync),
    halt: OnceLock<Halt>,
    threads: usize,
}

impl<'a> Allowance<'a> {
    pub fn new(max_pods: usize, stop: &'a (dyn Fn() -> bool + Sync)) -> Self {
        Self { max_pods, stop, halt: OnceLock::new(), threads: 1 }
    }

    /// Lets so many threads read the objects, the caller's own included.
    #[must_use]
    pub fn with_threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    pub fn threads(&self) -> usize {
        self.threads
    }

    pub fn unlimited() -> Self {
        Self::new(usize::MAX, &|| false)
    }

    pub fn halt(&self) -> Option<Halt> {
        self.halt.get().copied()
    }

    /// Fails once nobody wants the plan any more. Every loop that can run for long asks.
    pub fn go_on(&self) -> Result<()> {
        if (self.stop)() { self.give_up(Halt::Stopped) } else { Ok(()) }
    }

    #[inline]
    pub fn admit_pods(&self, count: usize) -> Result<()> {
        if count > self.max_pods { self.give_up(Halt::TooManyPods) } else { Ok(()) }
    }

    fn give_up(&self, halt: Halt) -> Result<()> {
        self.halt.get_or_init(|| halt);
        Err(Invalid::request("", "the plan was given up"))
    }
}

impl fmt::Debug for Allowance<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Allowance").field("max_pods", &self.max_pods).field("halt", &self.halt).finish()
    }
}
