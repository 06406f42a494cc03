//! Steps, rulings and gates in the Facts form. They come down to the revisions and the partition of a plain request.

use podplan_api::v1::{self, ruling::Word};
use podplan_kubernetes::{
    plan::{Outline, Planning},
    release::{explain, limit},
    trial::{self, gates, query::Variables},
};
use podplan_planner::{
    Amount, Code, Event, Time, as_count,
    release::{self, Observed, Status, Strategy},
    rollout::{Counts, Health, Limits, RollingUpdate, Slots, keep_within},
    steps::{MOST_STEPS, Position, Progress, State, Step, Steps},
    trial::{Evidence, Gates, Judgement, Ruling, Stage, Trial, Trouble},
};

use super::{pod::Facts, pods::Pods, read, release_state::Stored, strategy};
use crate::{InvalidRequest, Result, request::Common};

/// The outcome for the release, and the plain request that carries it out.
pub struct Released {
    pub facts: v1::UpdateFacts,
    /// The updated pods that the step allows. `None`: the request's partition holds.
    allowed: Option<u32>,
    halts: bool,
    /// Whether the revision must not become the stable one yet.
    is_held: bool,
    state: String,
    events: Vec<Event>,
}

struct Case<'c> {
    facts: &'c v1::UpdateFacts,
    given: &'c v1::ReleaseFacts,
    pods: &'c Pods<'c>,
    stable: &'c str,
    progress: Progress,
    gates: Gates,
    now: Time,
}

pub fn decide(
    facts: &v1::UpdateFacts,
    given: &v1::ReleaseFacts,
    pods: &Pods<'_>,
    common: &Common<'_>,
    plan: &mut Planning<'_>,
) -> Result<Released> {
    let (steps, mut stored) = (read_steps(facts, given)?, Stored::read(&given.state)?);
    let rollout = strategy::read(facts, common)?;
    let case = Case::read(facts, given, pods, rollout.limits.replicas, common.now)?;
    let (trial, troubles) = (case.ruled(&mut stored), case.troubles());
    let Progress { updated, updated_available, .. } = case.progress;
    let evidence = Evidence {
        updated,
        updated_available,
        troubles: &troubles,
        measurements: &common.measurements,
        is_unreached: false,
    };
    let outline = Outline {
        revision: given.revision.clone(),
        stable: case.stable.to_owned(),
        progress: case.progress,
        ..Outline::default()
    };
    let (allowed, judgement) = if steps.steps.is_empty() {
        plan.outline = Some(outline);
        (None, case.judge(trial.as_ref(), &evidence, rollout))
    } else {
        case.take_step(steps, (trial.as_ref(), &mut stored), &evidence, outline, plan)
    };
    let (halts, stable) = (judgement.halts(), judgement.trial.stable.clone());
    let minutes = trial::report(judgement, case.gates.clone(), || case.variables(&stable), plan)?;
    let is_aborted = minutes.trial.as_ref().is_some_and(Trial::is_aborted);
    let is_held = allowed.is_some() || minutes.trial.as_ref().is_some_and(|trial| trial.holds_back(&given.revision));
    let mut facts = v1::UpdateFacts { update_revision: given.revision.clone(), release: None, ..facts.clone() };
    if is_aborted {
        (facts.update_revision, facts.stable_revision) = (stable.clone(), stable);
        (facts.partition, facts.paused) = (String::new(), false);
    } else if let Some(outline) = plan.outline.as_ref().filter(|_| allowed.is_some()) {
        // The step's limit has the pause in it, and that does not hold a rollback.
        facts.stable_revision.clone_from(&outline.stable);
        facts.paused &= outline.is_under_way();
    }
    let (allowed, halts) = (allowed.filter(|_| !is_aborted), halts && !is_aborted);
    Ok(Released { facts, allowed, halts, is_held, state: stored.text(minutes.trial), events: minutes.events })
}

fn read_steps(facts: &v1::UpdateFacts, given: &v1::ReleaseFacts) -> Result<Steps> {
    let mistakes = [
        (
            !facts.update_revision.is_empty(),
            "facts.updateRevision",
            "must be left out with release, which has the revision",
        ),
        (given.revision.is_empty(), "facts.release.revision", "is required"),
        (!given.steps.is_empty() && !facts.partition.is_empty(), "facts.partition", "cannot be combined with steps"),
        (given.steps.len() > MOST_STEPS, "facts.release.steps", &format!("is above the limit of {MOST_STEPS}")),
        (
            given.ruling.as_ref().is_some_and(|it| it.revision.is_empty()),
            "facts.release.ruling.revision",
            "is required",
        ),
        (given.ruling.as_ref().is_some_and(|it| it.word.is_none()), "facts.release.ruling", "must approve or abort"),
    ];
    if let Some((_, field, problem)) = mistakes.into_iter().find(|(is_there, ..)| *is_there) {
        return Err(InvalidRequest::field(field, problem));
    }
    let mut steps: Vec<Step> = Vec::new();
    for (index, step) in given.steps.iter().enumerate() {
        let field = || format!("facts.release.steps[{index}].replicas");
        if !step.traffic.is_empty() {
            let problem = "cannot be set: only a Rollout routes traffic";
            return Err(InvalidRequest::field(format!("facts.release.steps[{index}].traffic"), problem));
        }
        let size = Step::check_size(read::amount(&step.replicas, field)?, steps.last());
        steps.push(Step {
            size: size.map_err(|rule| InvalidRequest::field(field(), rule))?,
            pause_seconds: step.pause_seconds,
        });
    }
    let threshold = read::amount(&given.failure_threshold, || "facts.release.failureThreshold".to_owned())?;
    Ok(Steps { steps, failure_threshold: threshold.unwrap_or(Amount::ZERO) })
}

impl<'c> Case<'c> {
    fn read(
        facts: &'c v1::UpdateFacts,
        given: &'c v1::ReleaseFacts,
        pods: &'c Pods<'c>,
        replicas: u32,
        now: Time,
    ) -> Result<Self> {
        let settings = given.gates.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let gates = gates::parse(settings, gates::DEFAULT_DEADLINE_SECONDS, given.steps.len())
            .map_err(|(name, problem)| InvalidRequest::field(format!("facts.release.gates[{name:.100?}]"), problem))?;
        let updated = || pods.live().filter(|pod| pod.revision == given.revision);
        let is_available = |pod: &&Facts<'_>| {
            !pod.updating && Health::at(pod.ready_since, facts.min_ready_seconds, now).0 == Health::Available
        };
        let (updated_available, updated) =
            (as_count(updated().filter(is_available).count()), as_count(updated().count()));
        let most_replicas = as_count(pods.live().count()) - updated;
        let progress = Progress { replicas, most_replicas, updated, updated_available, ..Progress::default() };
        let stable = if facts.stable_revision.is_empty() { &given.revision } else { &facts.stable_revision };
        Ok(Self { facts, given, pods, stable, progress, gates, now })
    }

    fn word(&self) -> Option<Word> {
        self.given
            .ruling
            .as_ref()
            .filter(|it| it.revision == self.given.revision && it.attempt == self.given.attempt)?
            .word
    }

    /// The stored trial, with what the user has said since.
    fn ruled(&self, stored: &mut Stored) -> Option<Trial> {
        let (earlier, revision) = (stored.take_trial(), &self.given.revision);
        let mut trial = Trial::open(earlier.as_ref(), revision, self.stable, self.now);
        let is_retried = std::mem::replace(&mut stored.attempt, self.given.attempt) < self.given.attempt;
        trial.ruling = match (trial.ruling.take(), self.word()) {
            (Some(Ruling::Aborted { .. }), word) if is_retried && word != Some(Word::Abort(true)) => {
                Some(Ruling::Retrying)
            }
            (kept @ Some(Ruling::Aborted { .. }), _) => kept,
            (_, Some(Word::Abort(true))) if !trial.is_passed() => Some(Ruling::Aborting),
            (None, Some(Word::ApproveAll(true))) if !trial.is_passed() => Some(Ruling::Approved),
            (None, _) => return earlier,
            (kept, _) => kept,
        };
        Some(trial)
    }

    fn troubles(&self) -> Vec<Trouble> {
        let updated = self.pods.live().filter(|pod| self.gates.watches_pods() && pod.revision == self.given.revision);
        let trouble = |pod: &Facts<'_>| {
            let (failure, restarts) =
                (pod.failure().map(str::to_owned), pod.restarts.saturating_sub(pod.earlier_restarts));
            (failure.is_some() || restarts > 0).then(|| Trouble { pod: pod.name.to_owned(), failure, restarts })
        };
        updated.filter_map(trouble).collect()
    }

    fn variables<'v>(&'v self, stable: &'v str) -> Variables<'v> {
        let names =
            |revision: &str| self.pods.live().filter(|pod| pod.revision == revision).map(|pod| pod.name).collect();
        let (namespace, name, revision) = (&self.given.namespace, &self.facts.name, &self.given.revision);
        Variables { namespace, name, revision, stable, pods: names(revision), stable_pods: names(stable) }
    }

    /// Without steps.
    fn judge(&self, stored: Option<&Trial>, evidence: &Evidence<'_>, rollout: RollingUpdate<'_>) -> Judgement {
        let (Limits { replicas, partition, .. }, Progress { updated, updated_available, .. }) =
            (rollout.limits, self.progress);
        let counts = Counts {
            replicas,
            partition,
            live: as_count(self.pods.live().count()),
            updated,
            updated_available,
            ..Counts::default()
        };
        let is_held = self.facts.paused || self.facts.partition.parse().is_ok_and(|kept: Amount| !kept.is_zero());
        let stage = Stage::of(&RollingUpdate { slots: None, ..rollout }, counts, is_held);
        Trial::try_out(stored, (&self.given.revision, self.stable), &self.gates, evidence, stage, self.now)
    }

    /// Gives the updated pods that the step allows, while the release holds any back.
    fn take_step(
        &self,
        steps: Steps,
        (trial, stored): (Option<&Trial>, &mut Stored),
        evidence: &Evidence<'_>,
        outline: Outline,
        plan: &mut Planning<'_>,
    ) -> (Option<u32>, Judgement) {
        let strategy = Strategy { steps, is_paused: self.facts.paused, ..Strategy::default() };
        let observed = Observed {
            revision: &self.given.revision,
            stable: self.stable,
            progress: self.progress,
            is_held: self.stable != self.given.revision,
            has_old_pods: self.progress.most_replicas > 0,
            is_being_stepped: false,
            limit: limit::parse(&stored.limit),
        };
        let status = self.approved(stored.status(), &strategy.steps);
        let (state, mut judgement) =
            release::decide_on_trial((&strategy, &status), &observed, (&self.gates, trial), evidence, self.now);
        judgement.events.extend(release::events(&strategy, &status, &state));
        explain::explain(&strategy, &state, plan);
        plan.outline = Some(outline.in_steps(&strategy, &state));
        stored.record(&state, &strategy.steps);
        stored.limit = state.holding().map(|running| limit::text(&running.limit)).unwrap_or_default();
        (state.holding().map(|running| running.limit.wanted(self.progress.replicas)), judgement)
    }

    /// An approval counts for the step that it names, once that awaits it and has its pods.
    fn approved<'s>(&self, status: Status<'s>, steps: &Steps) -> Status<'s> {
        let position = status.position;
        let is_named = self.word() == Some(Word::ApproveStep(as_count(position.index + 1)))
            && status.revision == self.given.revision;
        let is_due = is_named && position.state == State::Pausing && steps.has_its_pods(position, &self.progress);
        if is_due { Status { position: Position { state: State::Approved, ..position }, ..status } } else { status }
    }
}

impl Released {
    pub fn restrain(&self, rollout: &mut RollingUpdate<'_>, plan: &mut Planning<'_>) {
        if let Some(allowed) = self.allowed {
            let (replicas, updated) =
                (rollout.limits.replicas, rollout.pods.iter().filter(|pod| pod.is_live() && pod.is_updated()));
            rollout.limits.partition = match rollout.slots {
                Some(Slots::Ordered | Slots::Parallel) => {
                    keep_within(replicas - allowed, replicas, updated.map(|pod| pod.slot))
                }
                _ => replicas - allowed,
            };
        } else if self.halts {
            plan.halt(&mut rollout.pace);
        }
    }

    pub fn conclude(&self, decisions: &mut v1::UpdateDecisions, plan: &mut Planning<'_>) {
        if self.is_held && !self.facts.stable_revision.is_empty() {
            decisions.stable_revision.clone_from(&self.facts.stable_revision);
        }
        if self.allowed.is_some() {
            // The step says in its own terms what it keeps.
            plan.waits.retain(|wait| wait.code != Code::Partition);
        }
        decisions.release_state.clone_from(&self.state);
        decisions.events = self.events.iter().cloned().map(crate::release::event).collect();
    }
}
