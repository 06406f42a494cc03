//! Steps, rulings and gates for an operator's own kind.

use podplan_api::v1::{self, measurement, ruling::Word};
use podplan_simulator::timestamp;

use super::*;

/// An operator whose pods come up at once, unless their revision is "broken".
struct Operator {
    facts: v1::UpdateFacts,
    release: v1::ReleaseFacts,
    now: i64,
    metric: f64,
    measurements: Vec<v1::Measurement>,
    plan: Plan,
}

impl Operator {
    fn releasing(revision: &str, steps: &[&str], gates: &[(&str, &str)]) -> Self {
        let pods = (0..4).map(|number| pod(format!("web-{number}"), "1", 0)).collect();
        let facts = v1::UpdateFacts {
            name: "web".into(),
            replicas: Some(4),
            stable_revision: "1".into(),
            max_unavailable: "1".into(),
            pods,
            ..Default::default()
        };
        let release = v1::ReleaseFacts {
            revision: revision.into(),
            steps: steps.iter().map(|size| v1::Step { replicas: (*size).into(), ..Default::default() }).collect(),
            gates: gates.iter().map(|&(name, value)| (name.into(), value.into())).collect(),
            ..Default::default()
        };
        Self { facts, release, now: 0, metric: 0.0, measurements: Vec::new(), plan: Plan::default() }
    }

    fn rule(&mut self, word: Word) -> &mut Self {
        let v1::ReleaseFacts { revision, attempt, .. } = self.release.clone();
        self.release.ruling = Some(v1::Ruling { revision, attempt, word: Some(word) });
        self
    }

    /// Gives the pods of the release's revision, once it has had time to end.
    fn settle(&mut self) -> TestResult<usize> {
        (0..60).try_for_each(|_| self.reconcile())?;
        assert_eq!(self.facts.pods.len(), 4);
        Ok(self.facts.pods.iter().filter(|pod| pod.revision == self.release.revision).count())
    }

    fn reconcile(&mut self) -> TestResult {
        self.now += 10;
        let facts = v1::UpdateFacts { release: Some(self.release.clone()), ..self.facts.clone() };
        let answer = podplan_service::plan_update(&v1::PlanUpdateRequest {
            now: Some(timestamp(self.now)),
            form: Some(v1::plan_update_request::Form::Facts(facts)),
            measurements: self.measurements.clone(),
            ..Default::default()
        })?;
        let (plan, decisions) = (answer.plan.unwrap_or_default(), answer.decisions.unwrap_or_default());
        (self.release.state, self.facts.stable_revision) = (decisions.release_state, decisions.stable_revision);
        self.facts.pods.retain(|pod| decisions.deletions.iter().all(|deleted| deleted.name != pod.name));
        self.facts.pods.extend(decisions.creations.into_iter().map(|new| pod(new.name, &new.revision, self.now)));
        for query in &plan.queries {
            let (taken_at, result) = (Some(timestamp(self.now)), Some(measurement::Result::Value(self.metric)));
            self.measurements = vec![v1::Measurement { id: query.id.clone(), taken_at, result }];
        }
        self.plan = plan;
        Ok(())
    }
}

fn pod(name: String, revision: &str, now: i64) -> v1::PodFacts {
    let is_broken = revision == "broken";
    let cause = if is_broken { v1::PodCause::CrashLoop } else { v1::PodCause::Unspecified };
    let ready_since = (!is_broken).then(|| timestamp(now));
    v1::PodFacts { name, revision: revision.into(), ready_since, cause: cause.into(), ..Default::default() }
}

#[test]
fn a_standing_approval_counts_for_its_step_revision_and_attempt_alone() -> TestResult {
    let mut operator = Operator::releasing("2", &["1", "50%", "100%"], &[]);
    assert_eq!((operator.settle()?, waits(&operator.plan)), (1, vec![ReasonCode::StepApproval]));
    assert_eq!(operator.rule(Word::ApproveStep(1)).settle()?, 2);
    assert_eq!(operator.rule(Word::Abort(true)).settle()?, 0);
    assert_eq!(operator.rule(Word::ApproveStep(1)).settle()?, 0);
    operator.release.attempt += 1;
    assert_eq!(operator.settle()?, 1);
    assert_eq!(operator.rule(Word::ApproveAll(true)).settle()?, 4);
    assert_eq!((operator.plan.verdict(), &*operator.facts.stable_revision), (Verdict::Done, "2"));
    operator.release.revision = "3".into();
    assert_eq!(operator.settle()?, 1);
    Ok(())
}

#[test]
fn a_pods_cause_stops_a_release_and_with_a_gate_aborts_it() -> TestResult {
    for steps in [&[][..], &["1", "100%"]] {
        let mut plain = Operator::releasing("broken", steps, &[]);
        assert_eq!((plain.settle()?, plain.plan.verdict()), (1, Verdict::Stuck));
        let mut gated = Operator::releasing("broken", steps, &[("abort-after-failing-pods", "1")]);
        assert_eq!((gated.settle()?, waits(&gated.plan)), (0, vec![ReasonCode::Aborted]));
    }
    Ok(())
}

#[test]
fn a_gate_watches_a_quick_update_for_the_time_that_it_is_given() -> TestResult {
    for (steps, watch) in [(&[][..], "2m"), (&["100%"], "2m"), (&[], "1s")] {
        let mut operator =
            Operator::releasing("2", steps, &[("abort-after-failing-pods", "1"), ("watch-pods-for", watch)]);
        (0..10).try_for_each(|_| operator.reconcile())?;
        assert!(operator.facts.pods.iter().all(|pod| pod.revision == "2"));
        operator.facts.pods[0] = v1::PodFacts { revision: "2".into(), ..pod("late".into(), "broken", 0) };
        assert_eq!(operator.settle()?, if watch == "2m" { 0 } else { 4 });
    }
    Ok(())
}

#[test]
fn the_watch_counts_from_the_first_new_pod_whatever_the_age_of_pods() -> TestResult {
    for is_short_lived in [true, false] {
        let mut operator = Operator::releasing("2", &[], &[("abort-after-restarts", "1")]);
        operator.facts.paused = true;
        operator.settle()?;
        operator.facts.paused = false;
        for seconds in (0..=60).step_by(10) {
            let ready_since = if is_short_lived { operator.now } else { 0 };
            operator.facts.pods = (0..4).map(|number| pod(format!("web-{number}"), "2", ready_since)).collect();
            operator.reconcile()?;
            assert_eq!(operator.plan.verdict() == Verdict::Done, seconds == 60, "after {seconds}s");
        }
    }
    Ok(())
}

#[test]
fn the_container_that_an_update_stops_is_no_crash() -> TestResult {
    for (restarts, is_aborted) in [(3, false), (4, true)] {
        let mut operator = Operator::releasing("broken", &[], &[("abort-after-failing-pods", "1")]);
        let updating = pod("web-0".into(), "broken", 0);
        operator.facts.pods[0] = v1::PodFacts { updating: true, restarts, earlier_restarts: 3, ..updating };
        operator.reconcile()?;
        assert_eq!(waits(&operator.plan).contains(&ReasonCode::Aborted), is_aborted);
    }
    Ok(())
}

#[test]
fn a_measurement_passes_fails_or_holds_a_release() -> TestResult {
    let check = [("check.errors.query", "errors"), ("check.errors.max", "1"), ("check.errors.interval", "10s")];
    for (metric, updated) in [(1.0, 4), (1.5, 0), (f64::INFINITY, 0), (f64::NAN, 1)] {
        let mut operator = Operator { metric, ..Operator::releasing("2", &["1", "100%"], &check) };
        assert_eq!(operator.rule(Word::ApproveStep(1)).settle()?, updated, "{metric}");
    }
    Ok(())
}
