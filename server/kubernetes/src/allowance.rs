//! What one call may cost. Costs are counted from the request and never timed, so that a request always ends the same way.

use std::{
    fmt,
    sync::{
        OnceLock,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use crate::{Invalid, Result};

const MIB: u64 = 1 << 20;
const MILLION: u64 = 1_000_000;

/// What a plan that is cut short leaves for its last operation, its status and its waits.
const ANSWER_RESERVE: u64 = 32 * MIB;
const WORK_RESERVE: u64 = 150 * MILLION;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cost {
    /// Bytes that are held while planning: what is parsed, and what is derived from it.
    Memory,
    /// Bytes that the answer takes before it is encoded.
    Answer,
    /// Steps of about a nanosecond. Only work that can outgrow the request's size is counted.
    Work,
}

/// How much of its limits a call may use. Whichever it is given, a call that ends has the same answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Share {
    /// Enough for everyday calls. A server runs many of these at once.
    Ordinary,
    Whole,
}

impl Cost {
    pub const ALL: [Self; 3] = [Self::Memory, Self::Answer, Self::Work];

    fn limit(self, share: Share, request_bytes: usize) -> u64 {
        let (ordinary, whole, for_each_byte) = match self {
            Self::Memory => (16 * MIB, 64 * MIB, 3),
            Self::Answer => (32 * MIB, 96 * MIB, 1),
            Self::Work => (50 * MILLION, 600 * MILLION, 32),
        };
        (if share == Share::Whole { whole } else { ordinary }) + for_each_byte * request_bytes as u64
    }
}

/// A limit that a call would pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Overrun {
    pub cost: Cost,
    pub limit: u64,
    /// What the last charge was for, as a noun.
    pub purpose: &'static str,
}

impl fmt::Display for Overrun {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.cost {
            Cost::Memory => write!(f, "the call passes its memory limit of {} MiB", self.limit / MIB),
            Cost::Answer => write!(f, "the call passes its answer limit of {} MiB", self.limit / MIB),
            Cost::Work => write!(f, "the call passes its work limit of {} million steps", self.limit / MILLION),
        }?;
        write!(f, " with {}; send fewer or smaller ones", self.purpose)
    }
}

/// Why a plan was given up, where no one field was at fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Halt {
    TooManyPods,
    TooCostly(Overrun),
    Stopped,
}

/// Its errors only unwind the plan. [`Allowance::halt`] says what happened.
pub struct Allowance<'a> {
    max_pods: usize,
    stop: &'a (dyn Fn() -> bool + Sync),
    halt: OnceLock<Halt>,
    threads: usize,
    /// `None`: nothing is counted.
    request_bytes: Option<usize>,
    share: Share,
    /// In the order of [`Cost::ALL`].
    spent: [AtomicU64; 3],
}

/// For an object that is read by itself. The limits on one object bound what that can cost.
pub(crate) static UNMETERED: Allowance<'static> = Allowance::new(None);

impl<'a> Allowance<'a> {
    /// The whole limits of a request of this size, for any number of pods and with no deadline.
    pub const fn for_request(request_bytes: usize) -> Self {
        Self::new(Some(request_bytes))
    }

    const fn new(request_bytes: Option<usize>) -> Self {
        let spent = [const { AtomicU64::new(0) }; 3];
        Self {
            max_pods: usize::MAX,
            stop: &|| false,
            halt: OnceLock::new(),
            threads: 1,
            request_bytes,
            share: Share::Whole,
            spent,
        }
    }

    #[must_use]
    pub fn within(self, max_pods: usize, share: Share, stop: &'a (dyn Fn() -> bool + Sync)) -> Self {
        Self { max_pods, share, stop, ..self }
    }

    /// Lets so many threads read the objects, the caller's own included.
    #[must_use]
    pub fn with_threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    pub fn threads(&self) -> usize {
        self.threads
    }

    pub fn max_pods(&self) -> usize {
        self.max_pods
    }

    pub fn request_bytes(&self) -> usize {
        self.request_bytes.unwrap_or(0)
    }

    pub fn halt(&self) -> Option<Halt> {
        self.halt.get().copied()
    }

    /// Fails once the plan has been given up, or nobody wants it any more. Every loop that can run for long asks.
    pub fn go_on(&self) -> Result<()> {
        if self.halt.get().is_some() || (self.stop)() { self.give_up(Halt::Stopped) } else { Ok(()) }
    }

    #[inline]
    pub fn admit_pods(&self, count: usize) -> Result<()> {
        if count > self.max_pods { self.give_up(Halt::TooManyPods) } else { Ok(()) }
    }

    /// Charges the product of `factors`. Charge before spending, wherever one dimension of a request multiplies another.
    pub fn charge(&self, cost: Cost, factors: &[usize], purpose: &'static str) -> Result<()> {
        let amount = factors.iter().fold(1_u64, |product, &factor| product.saturating_mul(factor as u64));
        self.check(cost, amount, purpose)?;
        self.spent[cost as usize].fetch_add(amount, Relaxed);
        Ok(())
    }

    /// As [`Allowance::charge`], for memory that is given back before the next charge.
    pub fn borrow(&self, bytes: usize, purpose: &'static str) -> Result<()> {
        self.check(Cost::Memory, bytes as u64, purpose)
    }

    /// How many more operations of this cost a plan may hold. It is cut short there, and not refused.
    pub fn room_for(&self, bytes_each: usize, steps_each: usize) -> usize {
        let room = |cost: Cost, reserve: u64, each: usize| {
            let spent = self.spent[cost as usize].load(Relaxed);
            let left = cost.limit(Share::Whole, self.request_bytes()).saturating_sub(spent + reserve);
            left.checked_div(each as u64).and_then(|room| usize::try_from(room).ok()).unwrap_or(usize::MAX)
        };
        room(Cost::Answer, ANSWER_RESERVE, bytes_each).min(room(Cost::Work, WORK_RESERVE, steps_each))
    }

    /// Whether work that the answer can do without is safe to do.
    pub fn is_half_unspent(&self) -> bool {
        let is_half_unspent =
            |cost: Cost| self.spent[cost as usize].load(Relaxed) <= cost.limit(Share::Whole, self.request_bytes()) / 2;
        [Cost::Memory, Cost::Work].into_iter().all(is_half_unspent)
    }

    fn check(&self, cost: Cost, amount: u64, purpose: &'static str) -> Result<()> {
        let limit = self.request_bytes.map_or(u64::MAX, |bytes| cost.limit(self.share, bytes));
        if self.halt.get().is_some() || self.spent[cost as usize].load(Relaxed).saturating_add(amount) > limit {
            return self.give_up(Halt::TooCostly(Overrun { cost, limit, purpose }));
        }
        Ok(())
    }

    /// The first reason stays.
    #[cold]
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
