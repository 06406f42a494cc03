//! The failures that a request reports: what they hold back, and which of them still matter afterwards.

use podplan_planner::{
    Time, Verdict, Wait,
    retry::{Failure, Verb},
};

use crate::Name;

const FAILURES_EXPLAINED: usize = 3;

#[derive(Debug, Default)]
pub struct Failures {
    now: Time,
    /// By kind, namespace and name.
    reported: Vec<Failure>,
    retried: Vec<bool>,
    /// The positions of those that hold back the creation of any pod.
    refusals: Vec<usize>,
}

/// What is left of the failures once the plan is made.
#[derive(Debug, Default)]
pub struct Outcome {
    pub carried: Vec<Failure>,
    pub waits: Vec<Wait>,
    pub requeue_at: Option<Time>,
}

impl Failures {
    /// Keeps the failures that are recent, and whose object `exists` unless it was to be created.
    pub fn new(reported: &[Failure], now: Time, exists: impl Fn(&Failure) -> bool) -> Self {
        let matters = |failure: &&Failure| {
            failure.is_remembered(now) && (failure.is_name_taken() || exists(failure) != (failure.verb == Verb::Create))
        };
        let mut reported: Vec<Failure> = reported.iter().filter(matters).cloned().collect();
        reported.sort();
        let refusals = (0..reported.len()).filter(|&index| reported[index].refuses_new_pods()).collect();
        Self { now, retried: vec![false; reported.len()], reported, refusals }
    }

    /// The failures that a status should show.
    pub fn all(&self) -> impl Iterator<Item = &Failure> {
        self.reported.iter().filter(|failure| is_news(failure, self.now))
    }

    fn on(&self, kind: &str, namespace: &str, name: &str) -> std::ops::Range<usize> {
        let order =
            |failure: &Failure| (&*failure.kind, &*failure.namespace, &*failure.name).cmp(&(kind, namespace, name));
        self.reported.partition_point(|f| order(f).is_lt())..self.reported.partition_point(|f| order(f).is_le())
    }

    fn is_waiting(&self, index: usize) -> bool {
        self.now < self.reported[index].retry_at()
    }

    /// Whether a write to this object has failed so lately that another object should be tried.
    #[inline]
    pub fn is_backed_off(&self, kind: &str, namespace: &str, name: &str) -> bool {
        !self.reported.is_empty() && self.on(kind, namespace, name).any(|index| self.is_waiting(index))
    }

    pub fn is_name_taken(&self, kind: &str, namespace: &str, name: &str) -> bool {
        self.on(kind, namespace, name).any(|index| self.reported[index].is_name_taken())
    }

    /// As [`Failures::is_name_taken`], once a view that lags can no longer be the cause.
    pub fn has_name_stayed_taken(&self, kind: &str, namespace: &str, name: &str) -> bool {
        self.reported[self.on(kind, namespace, name)]
            .iter()
            .any(|failure| failure.is_name_taken() && failure.attempts > 2)
    }

    /// The API server's refusal to resize this pod.
    pub fn refused_resize(&self, namespace: &str, pod: &str) -> Option<&Failure> {
        self.reported[self.on("Pod", namespace, pod)].iter().rfind(|failure| failure.is_refused_resize())
    }

    /// Where each pod has its own place, one that is invalid says nothing of the others.
    pub fn confine_invalid_pods(&mut self) {
        self.refusals.retain(|&index| self.reported[index].status_reason != "Invalid");
    }

    /// The failure to create this object, while it is backed off.
    pub fn refusal_of(&self, kind: &str, namespace: &str, name: &str) -> Option<&Failure> {
        let waiting = self.on(kind, namespace, name).filter(|&index| self.is_waiting(index));
        waiting.map(|index| &self.reported[index]).find(|failure| failure.verb == Verb::Create)
    }

    pub fn are_new_pods_backed_off(&self) -> bool {
        self.refusals.iter().any(|&index| self.is_waiting(index))
    }

    /// Lets an operation into the plan unless it is backed off, and says how often it has failed.
    pub fn attempt(
        &mut self,
        verb: Verb,
        Name { kind, namespace, name, group }: &Name,
        subresource: &str,
    ) -> Option<u32> {
        let is_same = |index: &usize| {
            let failure = &self.reported[*index];
            failure.verb == verb && failure.subresource == subresource && ["", group].contains(&&*failure.group)
        };
        let mut earlier: Vec<usize> = self.on(kind, namespace, name).filter(is_same).collect();
        if verb == Verb::Create && kind == "Pod" {
            earlier.extend(&self.refusals);
        }
        if earlier.iter().any(|&index| self.is_waiting(index)) {
            return None;
        }
        earlier.iter().for_each(|&index| self.retried[index] = true);
        Some(earlier.iter().map(|&index| self.reported[index].attempts).max().unwrap_or(0))
    }

    /// A failure is over once it is retried: if it recurs, the caller reports it anew. One that is due and was not
    /// retried is kept only while `work_remains`, unless it is a fact that later plans need.
    pub fn settle(self, work_remains: bool) -> Outcome {
        let mut outcome = Outcome::default();
        let mut times = Vec::new();
        for (failure, retried) in self.reported.into_iter().zip(self.retried) {
            let is_waiting = self.now < failure.retry_at();
            let is_lasting = failure.is_name_taken() || failure.is_refused_resize();
            let is_kept = !retried && !failure.is_stale_view() && (is_waiting || work_remains || is_lasting);
            let is_shown = is_news(&failure, self.now) || (retried && failure.is_refused_resize());
            if is_waiting {
                times.push(failure.retry_at());
            } else if is_shown && !is_kept && !retried {
                // No object will change, and a condition may still show the failure.
                times.push(self.now.plus(1));
            } else if is_shown && is_kept {
                times.push(failure.forgotten_at());
            }
            if is_shown && (is_kept || retried) && outcome.waits.len() < FAILURES_EXPLAINED {
                let wait = failure.wait();
                outcome.waits.push(if is_waiting {
                    wait
                } else {
                    Wait { verdict: Verdict::Progressing, until: None, ..wait }
                });
            }
            if is_kept {
                outcome.carried.push(failure);
            }
        }
        outcome.requeue_at = times.into_iter().min();
        outcome
    }
}

/// Whether users should hear of it. A refused resize is kept for as long as its pod, which may be long after the
/// template has stopped asking for it.
fn is_news(failure: &Failure, now: Time) -> bool {
    let is_history = failure.is_refused_resize() && now >= failure.retry_at();
    !(failure.is_name_taken() || failure.is_stale_view() || is_history)
}

#[cfg(test)]
mod tests;
