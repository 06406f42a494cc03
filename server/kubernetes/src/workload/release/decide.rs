//! Where a release goes next, under its gates and the user's rulings.

use podplan_planner::{
    Code, Verdict,
    release::{self, Course, Observed, ReleaseState},
    trial::Trial,
};

use super::{Release, explain};
use crate::{
    Result,
    input::{Object, Pod},
    plan::{Outline, Planning},
    resources,
    workload::trial::{self, Candidate, Minutes, gates, record},
};

impl Release<'_> {
    /// Also says what it waits for. `pods_of` gives the active pods of a revision.
    pub fn decide<'a>(
        &self,
        workload: &Object<'a>,
        observed: &Observed<'_>,
        pods_of: &dyn Fn(&str) -> Vec<&'a Pod<'a>>,
        plan: &mut Planning<'a>,
    ) -> Result<(ReleaseState, Minutes)> {
        let (Self { strategy, status, object }, stored) = (self, record::read(workload));
        if strategy.is_off {
            let state = release::decide(strategy, status, observed, Course::Steps, plan.now);
            if !object.meta.is_terminating() {
                plan.wait(Code::RolloutDisabled, Verdict::Held, "the Rollout is disabled, so updates take no steps");
            }
            // Kubernetes' controllers know nothing of an abort, so it ends with the hold.
            let trial = stored.filter(|_| resources::is_kubernetes_own(workload) && self.hands_back(&state, plan));
            return Ok((state, Minutes { trial: trial.map(Trial::passed), events: Vec::new() }));
        }
        let Observed { revision, stable, progress, .. } = *observed;
        let candidate = Candidate { workload, revision, stable, progress, pods_of, suspects: &trial::suspects };
        let gates = gates::of(object, workload)?.or(gates::of(workload, workload)?);
        let troubles = candidate.troubles(&gates, stored.as_ref(), plan)?;
        let evidence = candidate.evidence(&troubles, plan);
        let (state, judgement) =
            release::decide_on_trial((strategy, status), observed, (&gates, stored.as_ref()), &evidence, plan.now);
        explain::explain(strategy, &state, plan);
        plan.outline =
            Some(Outline { rollout: Some(object.name()), ..candidate.outline(None) }.in_steps(strategy, &state));
        // A release that is found at rest, or in the middle of a step, is not written to for the record alone.
        let is_news = stored.is_some()
            || (!gates.is_empty() && state.holding().is_some())
            || state.holding().is_some_and(|running| observed.limit.as_ref() != Some(&running.limit));
        let minutes = candidate.report(judgement, gates, plan)?;
        Ok((state, if is_news { minutes } else { Minutes::default() }))
    }
}
