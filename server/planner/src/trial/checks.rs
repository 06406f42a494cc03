//! Metric checks: when each is measured, and what a measurement counts for.

use super::{Check, Evidence, Gates, Judgement, Measurement, Stage, Tally, Trial};
use crate::{Code, Event, Time, Verdict, Wait, count_of, names::digest};

/// A check without data for this long will not get any by itself.
const MISSES_WHEN_STUCK: u32 = 5;
const LONGEST_CAUSE: usize = 200;

/// A check to measure.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Due {
    /// Its position among the checks.
    pub check: usize,
    /// What its measurement must carry. No other revision, attempt or step has it.
    pub id: String,
}

/// Each step needs passes of its own. A check of the whole release keeps its failures.
pub(super) fn begin_step(trial: &mut Trial, gates: &Gates, step: usize) {
    let lasting: Vec<String> = gates.checks.iter().filter(|check| check.steps.is_empty()).map(Check::key).collect();
    trial.tallies.retain(|tally| lasting.contains(&tally.key));
    trial.tallies.iter_mut().for_each(|tally| tally.passed = 0);
    (trial.step, trial.settled_since, trial.best) = (step, None, None);
}

pub(super) fn run(judgement: &mut Judgement, gates: &Gates, evidence: &Evidence<'_>, stage: Stage, now: Time) {
    let trial = &mut judgement.trial;
    let has_checks = !gates.checks.is_empty();
    let is_serving = evidence.updated_available > 0 && (stage.is_settled || !evidence.is_unreached);
    trial.serving_since = trial.serving_since.or(is_serving.then_some(now)).filter(|_| has_checks);
    trial.settled_since = trial.settled_since.or(Some(now)).filter(|_| has_checks && stage.is_settled);
    let earlier = std::mem::take(&mut trial.tallies);
    for (position, check) in gates.checks.iter().enumerate().filter(|(_, check)| check.applies_to(stage.step)) {
        let key = check.key();
        let tally = earlier.iter().find(|tally| tally.key == key).cloned().unwrap_or(Tally { key, ..Tally::default() });
        let mut run = Run { check, tally, stage, judgement };
        if !run.judgement.trial.is_aborted() {
            run.measure(position, evidence, now);
            run.explain(evidence);
        }
        let tally = run.tally;
        judgement.trial.tallies.extend(tally.measured_at.is_some().then_some(tally));
    }
}

struct Run<'r> {
    check: &'r Check,
    tally: Tally,
    stage: Stage,
    judgement: &'r mut Judgement,
}

impl Run<'_> {
    /// From when it is measured. `None`: not now.
    fn start(&self, evidence: &Evidence<'_>) -> Option<Time> {
        let trial = &self.judgement.trial;
        if self.check.steps.is_empty() {
            trial.serving_since.filter(|_| evidence.updated_available > 0)
        } else {
            trial.settled_since.filter(|_| self.stage.is_settled && !self.tally.clears(self.check))
        }
    }

    fn id(&self) -> String {
        let Trial { revision, since, step, .. } = &self.judgement.trial;
        format!("{}/{:x}", self.tally.key, digest(&[revision, &since.0.to_string(), &step.to_string()]) >> 32)
    }

    fn measure(&mut self, position: usize, evidence: &Evidence<'_>, now: Time) {
        let Some(start) = self.start(evidence) else {
            // Without a new pod there is nothing to have data about, and a halt would keep it so.
            self.tally.missed = 0;
            return;
        };
        let (id, interval) = (self.id(), self.check.interval_seconds);
        let mut next = self.tally.measured_at.unwrap_or(start).max(start).plus(interval);
        let fitting = evidence.measurements.iter().filter(|it| it.id == id && (next..=now).contains(&it.taken_at));
        if let Some(measurement) = fitting.max_by_key(|it| it.taken_at) {
            self.count(measurement);
            next = measurement.taken_at.plus(interval);
        }
        match self.start(evidence) {
            Some(_) if next <= now => self.judgement.due.push(Due { check: position, id }),
            Some(_) => self.judgement.requeue_by(next),
            None => {}
        }
    }

    /// A result that would change only the time is not recorded. The caller sends it again, which keeps the interval.
    fn count(&mut self, measurement: &Measurement) {
        let (check, earlier) = (self.check, self.tally.clone());
        let value =
            measurement.value.clone().and_then(|it| if it.is_nan() { Err("it is NaN".to_owned()) } else { Ok(it) });
        let event = match &value {
            Err(cause) => self.miss(cause),
            Ok(value) if check.range.contains(*value) => self.pass(*value, measurement.taken_at),
            Ok(value) => self.fail(*value),
        };
        if self.tally == earlier {
            return;
        }
        self.tally.measured_at = Some(measurement.taken_at);
        let value = value.ok();
        value.inspect(|value| self.tally.last = value.to_string());
        self.judgement.events.extend(event.map(|event| Event { gate: check.name.clone(), value, ..event }));
        if self.tally.failed > check.failure_limit {
            let (times, last) = (count_of(self.tally.failed, "time"), &self.tally.last);
            let reason = format!("check {} failed {times}, last with {last}; it must be {}", check.name, check.range);
            self.judgement.abort(&check.name, reason, value);
        }
    }

    fn miss(&mut self, cause: &str) -> Option<Event> {
        self.tally.last = cause.chars().take(LONGEST_CAUSE).collect();
        self.tally.missed = self.tally.missed.saturating_add(1).min(MISSES_WHEN_STUCK);
        Some(Event::new(Code::CheckMissed, format!("check {} has no value: {}", self.check.name, self.tally.last)))
    }

    /// It counts only if the step had its pods all through the interval before it.
    fn pass(&mut self, value: f64, taken_at: Time) -> Option<Event> {
        let (Check { name, count, range, interval_seconds, .. }, since) =
            (self.check, self.judgement.trial.settled_since);
        self.tally.missed = 0;
        let has_soaked = self.stage.is_settled && since.is_some_and(|since| since.plus(*interval_seconds) <= taken_at);
        (has_soaked && self.tally.passed < *count).then(|| {
            self.tally.passed += 1;
            Event::new(
                Code::CheckPassed,
                format!("check {name} is {value}, and {range}: pass {} of {count}", self.tally.passed),
            )
        })
    }

    fn fail(&mut self, value: f64) -> Option<Event> {
        let Check { name, range, failure_limit, .. } = self.check;
        (self.tally.missed, self.tally.failed) = (0, self.tally.failed.saturating_add(1));
        let failures = format!("failure {}, of {failure_limit} tolerated", self.tally.failed);
        Some(Event::new(Code::CheckFailed, format!("check {name} is {value}, and must be {range}: {failures}")))
    }

    fn explain(&mut self, evidence: &Evidence<'_>) {
        let (Check { name, count, interval_seconds, .. }, Tally { passed, missed, last, .. }) =
            (self.check, &self.tally);
        if *missed > 0 {
            let verdict = if *missed >= MISSES_WHEN_STUCK { Verdict::Stuck } else { Verdict::Progressing };
            let message = format!("check {name} has no value, so the release waits: {last}");
            self.judgement.waits.push(Wait::new(Code::CheckInconclusive, verdict, message));
        } else if self.stage.is_settled && passed < count && self.start(evidence).is_some() {
            let message = format!("check {name} has passed {passed} of {count} times, {interval_seconds}s apart");
            self.judgement.waits.push(Wait::new(Code::CheckPending, Verdict::Progressing, message));
        }
    }
}
