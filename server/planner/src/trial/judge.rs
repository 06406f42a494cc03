//! Holding a revision against its gates.

use super::{Due, Gates, Measurement, Ruling, Trial, Trouble, checks};
use crate::{
    Code, Event, Round, Time, Verdict, Wait, count_of,
    rollout::{Counts, Pace, RollingUpdate},
};

const BY_USER: &str = "the user asked for it";
/// A pod without a readiness probe is available as soon as it runs, which says nothing of whether it will crash.
const DEFAULT_WATCH_SECONDS: u32 = 60;

/// What is known of the new revision's pods.
#[derive(Clone, Copy, Debug, Default)]
pub struct Evidence<'e> {
    pub updated: u32,
    pub updated_available: u32,
    /// In any order. Needed only where the gates watch pods.
    pub troubles: &'e [Trouble],
    pub measurements: &'e [Measurement],
    /// Routes keep every request from them, so a check has nothing to measure yet.
    pub is_unreached: bool,
}

/// How far the update has come.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stage {
    /// From 0. An update without steps has one.
    pub step: usize,
    /// The step has its pods.
    pub is_settled: bool,
    /// Nothing is to move for now, so no deadline runs.
    pub is_paused: bool,
    /// The revision has every pod, and passes as soon as the step's checks have.
    pub is_last: bool,
}

impl Stage {
    /// Of an update without steps. `is_held`: its spec keeps the revision from some pods, which counts as a first step.
    pub fn of(rollout: &RollingUpdate<'_>, counts: Counts, is_held: bool) -> Self {
        let wanted = counts.replicas - counts.partition;
        let is_last = !is_held
            && wanted > 0
            && rollout.fills_its_slots()
            && rollout.limits.is_proved_by(counts.live, counts.updated, counts.updated_available);
        Self {
            step: usize::from(!is_held),
            is_settled: is_last || (wanted > 0 && counts.updated_available >= wanted),
            is_paused: rollout.pace != Pace::Rolling || wanted == 0,
            is_last,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Judgement {
    /// To store. The events hold once that is done.
    pub trial: Trial,
    pub events: Vec<Event>,
    pub waits: Vec<Wait>,
    /// The checks to measure now.
    pub due: Vec<Due>,
    pub requeue_at: Option<Time>,
}

impl Trial {
    pub fn judge(self, gates: &Gates, evidence: &Evidence<'_>, stage: Stage, now: Time) -> Judgement {
        let mut judgement = Judgement::of(self);
        let trial = &mut judgement.trial;
        trial.is_gated = !gates.is_empty() && !trial.is_passed() && trial.ruling != Some(Ruling::Undone);
        match trial.ruling {
            Some(Ruling::Aborting) => judgement.abort("user", BY_USER.to_owned(), None),
            Some(Ruling::Aborted { .. } | Ruling::Retrying) => {}
            _ if trial.is_gated => judgement.apply(gates, evidence, stage, now),
            _ => {}
        }
        let trial = &judgement.trial;
        if trial.is_aborted() {
            judgement.waits = vec![trial.aborted(evidence.updated)];
            (judgement.due, judgement.requeue_at) = (Vec::new(), None);
        } else if stage.is_last {
            let is_checked = !trial.is_gated || gates.checks.iter().all(|check| trial.clears(check));
            match trial.watch(gates, now) {
                Some(wait) => judgement.waits.push(wait),
                None if is_checked => judgement.pass(),
                None => {}
            }
        }
        judgement
    }

    /// The wait without which a quick update would end before its first crash.
    pub fn watch(&self, gates: &Gates, now: Time) -> Option<Wait> {
        let seconds = gates.watch_seconds.unwrap_or(DEFAULT_WATCH_SECONDS);
        let end = self.watched_since.unwrap_or(now).plus(seconds);
        (self.is_gated && gates.watches_pods() && end > now).then(|| {
            let message = format!("the gates watch for crashes until the new revision has run for {seconds}s");
            Wait::new(Code::CheckPending, Verdict::Progressing, message).until(end)
        })
    }

    /// Judges a revision that takes no steps.
    pub fn try_out(
        stored: Option<&Self>,
        (revision, stable): (&str, &str),
        gates: &Gates,
        evidence: &Evidence<'_>,
        stage: Stage,
        now: Time,
    ) -> Judgement {
        let (trial, retried) = Self::resume(stored, revision, stable, now);
        // The pods of the aborted attempt say nothing of how far the new one has come.
        let mut judgement = trial.judge(gates, evidence, if retried.is_some() { Stage::default() } else { stage }, now);
        judgement.events.splice(..0, retried);
        judgement
    }

    /// Ends it in the revision's favour.
    pub fn conclude(self) -> Judgement {
        let mut judgement = Judgement::of(self);
        judgement.pass();
        judgement
    }

    /// As [`Trial::open`], but a retry that the user has asked for begins, with the event that says so.
    pub fn resume(stored: Option<&Self>, revision: &str, stable: &str, now: Time) -> (Self, Option<Event>) {
        let trial = Self::open(stored, revision, stable, now);
        if trial.ruling != Some(Ruling::Retrying) {
            return (trial, None);
        }
        let event = Event::new(Code::ReleaseRetried, format!("revision {revision} is tried again"));
        (Self::anew(stored, revision, &trial.stable, now), Some(event))
    }

    /// The wait of an aborted revision that has this many pods left.
    pub fn aborted(&self, updated: u32) -> Wait {
        let Self { revision, stable, .. } = self;
        let left = match updated {
            0 => format!("every pod has been given {stable} again"),
            pods => format!("{} yet to go back to {stable}", count_of(pods, "pod")),
        };
        match self.abort_reason() {
            Some(reason) => {
                Wait::new(Code::Aborted, Verdict::Stuck, format!("revision {revision} is aborted: {reason}; {left}"))
            }
            None => Wait::new(
                Code::Aborted,
                Verdict::Progressing,
                format!("revision {revision} is about to be tried again"),
            ),
        }
    }

    /// `None` unless it is aborted, and to stay so.
    pub fn abort_reason(&self) -> Option<&str> {
        match &self.ruling {
            Some(Ruling::Aborting) => Some(BY_USER),
            Some(Ruling::Aborted { reason }) => Some(reason),
            _ => None,
        }
    }
}

impl Judgement {
    fn of(trial: Trial) -> Self {
        Self { trial, events: Vec::new(), waits: Vec::new(), due: Vec::new(), requeue_at: None }
    }

    /// Whether no further pod may be updated in this plan: an abort is yet to be stored, or a check has no data.
    pub fn halts(&self) -> bool {
        self.trial.is_aborted() || self.trial.lacks_data()
    }

    fn apply(&mut self, gates: &Gates, evidence: &Evidence<'_>, stage: Stage, now: Time) {
        if self.trial.step != stage.step {
            checks::begin_step(&mut self.trial, gates, stage.step);
        }
        if let Some((gate, reason, value)) = broken_pod_gate(gates, evidence) {
            return self.abort(gate, reason, Some(value.into()));
        }
        let is_running = evidence.updated_available > 0 || (stage.is_settled && evidence.updated > 0);
        if is_running && gates.watches_pods() {
            self.trial.watched_since.get_or_insert(now);
        }
        checks::run(self, gates, evidence, stage, now);
        let is_moving = !stage.is_settled && !stage.is_paused && !self.halts();
        match gates.deadline_seconds.filter(|_| is_moving) {
            Some(seconds) => self.watch_deadline(seconds, evidence.updated_available, now),
            None => self.trial.best = None,
        }
    }

    fn watch_deadline(&mut self, seconds: u32, available: u32, now: Time) {
        let (best, since) = self.trial.best.filter(|&(best, _)| best >= available).unwrap_or((available, now));
        self.trial.best = Some((best, since));
        if since.plus(seconds) > now {
            return self.requeue_by(since.plus(seconds));
        }
        let reason = format!("no further new pod became available within the deadline of {seconds} seconds");
        self.abort("deadline", reason, Some(now.seconds_since(since) as f64));
    }

    pub(super) fn requeue_by(&mut self, time: Time) {
        self.requeue_at = Some(self.requeue_at.map_or(time, |earlier| earlier.min(time)));
    }

    pub(super) fn abort(&mut self, gate: &str, reason: String, value: Option<f64>) {
        let Trial { revision, stable, .. } = &self.trial;
        let message = format!("revision {revision} is aborted in favour of {stable}: {reason}");
        self.events.push(Event { gate: gate.to_owned(), value, ..Event::new(Code::ReleaseAborted, message) });
        self.trial.proved.retain(|proved| *proved != self.trial.revision);
        self.trial.ruling = Some(Ruling::Aborted { reason });
    }

    fn pass(&mut self) {
        if self.trial.is_gated {
            let message = format!("revision {} has passed its gates", self.trial.revision);
            self.events.push(Event::new(Code::GatesPassed, message));
        }
        self.trial = std::mem::take(&mut self.trial).passed();
        (self.waits, self.due, self.requeue_at) = (Vec::new(), Vec::new(), None);
    }
}

/// The gate, the reason, and the number that decided it.
fn broken_pod_gate(gates: &Gates, evidence: &Evidence<'_>) -> Option<(&'static str, String, u32)> {
    let failing = || evidence.troubles.iter().filter_map(|it| Some((&it.pod, it.failure.as_ref()?)));
    let limit = gates.failing_pods.map(|amount| amount.of(evidence.updated, Round::Up).max(1));
    let count = crate::as_count(failing().count());
    if let Some((pod, failure)) = failing().min().filter(|_| limit.is_some_and(|limit| count >= limit)) {
        let reason = format!("{count} of {} failing; in {pod}, {failure}", count_of(evidence.updated, "new pod"));
        return Some(("failing-pods", reason, count));
    }
    let worst = evidence.troubles.iter().max_by_key(|it| (it.restarts, &it.pod))?;
    let reason = || format!("the new pod {} has had {}", worst.pod, count_of(worst.restarts, "restart"));
    gates.restarts.filter(|&limit| worst.restarts >= limit).map(|_| ("restarts", reason(), worst.restarts))
}
