//! Where a release goes next, under its gates, its routes and the user's rulings.

use podplan_planner::{
    Code, Verdict,
    release::{self, Course, Observed, ReleaseState, Status},
    traffic::{Endpoints, unrouted_steps},
    trial::{Evidence, Trial},
};

use super::{
    Release, explain,
    last_stable::LastStable,
    traffic::{Survey, Versions},
};
use crate::{
    Result,
    input::{Object, Pod},
    plan::{After, Draft, Outline, Planning},
    resources,
    workload::trial::{self, Candidate, Minutes, gates, record},
};

/// A workload as a release sees it.
pub struct Subject<'s, 'a> {
    pub object: &'s Object<'a>,
    pub observed: Observed<'s>,
    /// The active pods of a revision.
    pub pods_of: &'s dyn Fn(&str) -> Vec<&'a Pod<'a>>,
    pub versions: Versions<'s>,
    /// The pods of an outdated canary Deployment. They go even if their revision has become the stable one.
    pub leaving: &'s [&'s Pod<'s>],
    /// Whether each update begins with the last ordinal, and so with the pods of the update before.
    pub goes_by_ordinal: bool,
}

impl Release<'_> {
    /// Also moves the traffic, and says what it waits for. `secured` is the write of the Rollout's finalizer.
    pub fn decide<'a>(
        &self,
        mut subject: Subject<'_, 'a>,
        (rollout, secured): (&mut Draft, After),
        plan: &mut Planning<'a>,
    ) -> Result<(ReleaseState, Minutes)> {
        let carries = |split| self.wiring.as_ref().is_some_and(|wiring| wiring.carries(split));
        let last_stable = self.wiring.as_ref().and_then(|_| LastStable::of(&subject));
        let (progress, versions) = (&mut subject.observed.progress, subject.versions);
        let survey = self.wiring.as_ref().map(|wiring| {
            let network = wiring.network(&carries, versions);
            let endpoints =
                wiring.endpoints(progress.replicas, versions).with_leaving(&wiring.endpoints(0, ("", subject.leaving)));
            let endpoints = Endpoints { before_last_stable: last_stable.as_ref().map(|it| it.after), ..endpoints };
            progress.unrouted = unrouted_steps(&self.strategy, progress, &network, &endpoints);
            Survey { wiring, network, endpoints, versions, last_stable }
        });
        let mut steer = |state: &mut ReleaseState, plan: &mut Planning<'_>| match &survey {
            Some(survey) => self.steer(survey, (state, Some(&subject.observed)), (rollout, secured), plan),
            None => Ok(()),
        };
        if self.strategy.is_off {
            let mut state = release::decide(&self.strategy, &self.status, &subject.observed, Course::Steps, plan.now);
            steer(&mut state, plan)?;
            let minutes = self.switch_off(subject.object, &state, plan);
            return Ok((state, minutes));
        }
        let network = survey.as_ref().map(|survey| &survey.network);
        let is_unreached =
            network.is_some_and(|it| it.open.is_none() && (!it.pins || it.pin == Some(subject.observed.stable)));
        let decided = self.judge(&subject, is_unreached, steer, plan)?;
        plan.outline.iter_mut().for_each(|outline| outline.traffic = network.and_then(|network| network.open));
        Ok(decided)
    }

    fn switch_off(&self, workload: &Object<'_>, state: &ReleaseState, plan: &mut Planning<'_>) -> Minutes {
        if !self.object.meta.is_terminating() {
            plan.wait(Code::RolloutDisabled, Verdict::Held, "the Rollout is disabled, so updates take no steps");
        }
        // Kubernetes' controllers know nothing of an abort, so it ends with the hold.
        let trial =
            record::read(workload).filter(|_| resources::is_kubernetes_own(workload) && self.hands_back(state, plan));
        Minutes { trial: trial.map(Trial::passed), events: Vec::new() }
    }

    /// `is_unreached`: the routes keep every request from the new pods.
    fn judge<'a>(
        &self,
        &Subject { object: workload, ref observed, pods_of, goes_by_ordinal, .. }: &Subject<'_, 'a>,
        is_unreached: bool,
        mut steer: impl FnMut(&mut ReleaseState, &mut Planning<'_>) -> Result<()>,
        plan: &mut Planning<'a>,
    ) -> Result<(ReleaseState, Minutes)> {
        let (Self { strategy, status, object, .. }, stored) = (self, record::read(workload));
        // The status also counts pods that are nothing to fall back on: a canary Deployment's, and those that the first
        // steps would take from under the stable Service.
        let has_ready_pods = status.has_ready_pods
            && !(goes_by_ordinal && self.wiring.is_some())
            && pods_of(status.revision).iter().any(|pod| pod.ready_since().is_some());
        let status = &Status { has_ready_pods, ..*status };
        let Observed { revision, stable, progress, .. } = *observed;
        let candidate = Candidate { workload, revision, stable, progress, pods_of, suspects: &trial::suspects };
        let gates = gates::of(object, workload)?.or(gates::of(workload, workload)?);
        let troubles = candidate.troubles(&gates, stored.as_ref(), plan)?;
        let evidence = Evidence { is_unreached, ..candidate.evidence(&troubles, plan) };
        let (mut state, judgement) =
            release::decide_on_trial((strategy, status), observed, (&gates, stored.as_ref()), &evidence, plan.now);
        steer(&mut state, plan)?;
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
