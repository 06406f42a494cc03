//! Gates that abort a revision, or make it wait.

use podplan_simulator::{Metrics, Quirks};

use super::*;

const CHECK: [(&str, &str); 3] =
    [("check.errors.query", "errors{pod=~\"{{pods}}\"}"), ("check.errors.max", "1"), ("check.errors.interval", "5s")];

fn under_check(more: &[(&str, &str)]) -> TestResult<Cluster> {
    let [workload, rollout] = stepped().swap_remove(0);
    Ok(settled([workload, gated(rollout, &[&CHECK, more].concat())])?)
}

#[test]
fn pods_that_do_not_come_up_abort_every_kind() -> TestResult {
    for (gate, value, decided) in
        [("abort-after-failing-pods", "1", "failing-pods"), ("abort-on-deadline", "2m", "deadline")]
    {
        let alone = abortable().into_iter().map(|(workload, _)| vec![gated(workload, &[(gate, value)])]);
        let stepped = stepped().into_iter().map(|[workload, rollout]| vec![workload, gated(rollout, &[(gate, value)])]);
        for manifests in alone.chain(stepped) {
            let mut cluster = settled(manifests.clone())?;
            cluster.break_image("app:2").apply(with_image(&manifests[0], "app:2"))?.check_at_rest()?;
            assert_eq!(cluster.images("app"), [("app:1", 6)], "{}", manifests[0]);
            let aborts = announced(&cluster, ReasonCode::ReleaseAborted);
            assert!(matches!(aborts[..], [(it, Some(_))] if it == decided), "{aborts:?} of {}", manifests[0]);
        }
    }
    Ok(())
}

#[test]
fn a_crash_loop_that_shows_only_by_its_exits_aborts_every_kind() -> TestResult {
    for (workload, _) in abortable() {
        let workload = gated(workload, &[("abort-after-failing-pods", "1")]);
        let mut cluster = settled(workload.clone())?;
        cluster.set_quirks(Quirks { reports_exits: true, ..Quirks::default() }).crash_image("app:2");
        cluster.apply(with_image(&workload, "app:2"))?.check_at_rest()?;
        assert_eq!(cluster.images("app"), [("app:1", 6)], "{workload}");
    }
    Ok(())
}

#[test]
fn pods_that_crash_just_after_a_quick_update_abort_every_kind() -> TestResult {
    let gate = [("abort-after-restarts", "1")];
    let alone = abortable().into_iter().map(|(workload, name)| (vec![gated(workload, &gate)], name));
    // Kubernetes' StatefulSet cannot be taken back once every pod has the revision.
    let stepped =
        stepped().into_iter().take(4).map(|[workload, rollout]| (vec![workload, gated(rollout, &gate)], ROLLOUT));
    for ((manifests, subject), crashes) in alone.chain(stepped).flat_map(|it| [(it.clone(), true), (it, false)]) {
        let mut cluster = settled(manifests.clone())?;
        cluster.start_times(&[1]).apply(with_image(&manifests[0], "app:2"))?.run(10)?;
        if subject == ROLLOUT {
            cluster.command(ROLLOUT, Command::Approve { step: None, all: true })?;
        }
        assert_eq!(cluster.run(45)?.images("app"), [("app:2", 6)], "{}", manifests[0]);
        assert!(waits(&cluster.plan(subject)?).contains(&ReasonCode::CheckPending), "{}", manifests[0]);
        if crashes {
            cluster.crash(cluster.pods()[0].name())?.check_at_rest()?;
            assert_eq!(cluster.images("app"), [("app:1", 6)], "{}", manifests[0]);
        } else {
            assert_eq!(cluster.run(15)?.plan(subject)?.verdict(), Verdict::Done, "{}", manifests[0]);
        }
    }
    Ok(())
}

#[test]
fn only_restarts_on_the_new_revision_count() -> TestResult {
    let strategy = json!({"updateStrategy": {"type": "InPlaceIfPossible", "partition": 1}});
    let mut cluster = settled(gated(clone_set(2, strategy), &[("abort-after-restarts", "2")]))?;
    for pod in [cluster.pods(), cluster.pods()].concat() {
        cluster.crash(pod.name())?.settle()?;
    }
    let pods = cluster.set_image("CloneSet/web", "app:2")?.settle()?.pods();
    let canary = pods.iter().find(|pod| pod.image("app") == Some("app:2")).ok_or("no pod is updated")?;
    assert_eq!(cluster.crash(canary.name())?.settle()?.images("app"), [("app:1", 1), ("app:2", 1)]);
    assert_eq!(cluster.crash(canary.name())?.settle()?.images("app"), [("app:1", 2)]);
    assert_eq!(announced(&cluster, ReasonCode::ReleaseAborted), [("restarts", Some(2.0))]);
    Ok(())
}

#[test]
fn each_step_needs_its_own_passes() -> TestResult {
    let mut cluster = under_check(&[("check.errors.count", "3")])?;
    cluster.set_image("CloneSet/web", "app:2")?.run(18)?;
    assert_eq!(cluster.command(ROLLOUT, approve(1))?.outcome, Outcome::Refused);
    run(cluster.settle()?, ROLLOUT, Command::Approve { step: None, all: true })?;
    assert_eq!(cluster.images("app"), [("app:2", 6)]);
    let counts = [ReasonCode::CheckPassed, ReasonCode::StepStarted, ReasonCode::GatesPassed, ReasonCode::ReleaseEnded];
    assert_eq!(counts.map(|code| announced(&cluster, code).len()), [9, 3, 1, 1]);
    Ok(())
}

#[test]
fn one_failure_beyond_the_limit_aborts_even_during_a_pause() -> TestResult {
    let mut cluster = under_check(&[("check.errors.failure-limit", "2")])?;
    cluster.set_image("CloneSet/web", "app:2")?.settle()?.set_metrics(Metrics::Failing).settle()?;
    assert_eq!((cluster.images("app"), announced(&cluster, ReasonCode::CheckFailed).len()), (vec![("app:1", 6)], 3));
    assert_eq!(announced(&cluster, ReasonCode::ReleaseAborted), [("errors", Some(3.0))]);
    Ok(())
}

#[test]
fn no_data_never_passes_and_never_aborts() -> TestResult {
    let mut cluster = under_check(&[("abort-on-deadline", "1m")])?;
    cluster.set_metrics(Metrics::Missing).set_image("CloneSet/web", "app:2")?.settle()?;
    // As `kubectl kruise rollout approve` does it.
    cluster.approve(ROLLOUT)?.run(3600)?;
    let plan = cluster.last_plan(ROLLOUT)?;
    assert_eq!((plan.verdict(), waits(plan)[0]), (Verdict::Stuck, ReasonCode::CheckInconclusive));
    assert_eq!(cluster.images("app"), [("app:1", 5), ("app:2", 1)]);
    assert_eq!(cluster.set_metrics(Metrics::Healthy).settle()?.images("app"), [("app:1", 3), ("app:2", 3)]);
    Ok(())
}

#[test]
fn a_check_of_one_step_holds_no_other() -> TestResult {
    let mut cluster = under_check(&[("check.errors.steps", "2")])?;
    cluster.set_metrics(Metrics::Failing).set_image("CloneSet/web", "app:2")?.settle()?;
    assert_eq!(run(&mut cluster, ROLLOUT, approve(1))?, Outcome::Planned);
    assert_eq!(cluster.images("app"), [("app:1", 6)]);
    Ok(())
}

#[test]
fn a_check_guards_a_workload_or_a_sidecar_set_without_a_rollout() -> TestResult {
    for (metrics, image) in [(Metrics::Healthy, "app:2"), (Metrics::Failing, "app:1")] {
        for (workload, _) in abortable() {
            let mut cluster = settled(gated(workload.clone(), &CHECK))?;
            cluster.set_metrics(metrics).apply(gated(with_image(&workload, "app:2"), &CHECK))?.settle()?;
            assert_eq!(cluster.images("app"), [(image, 6)], "{workload}");
        }
        let set = sidecar_set(json!({"containers": [{"name": "log", "image": "app:1"}]}));
        let mut cluster = settled([gated(set, &CHECK), clone_set(3, json!({}))])?;
        cluster.set_metrics(metrics).set_image("SidecarSet/log", "app:2")?.settle()?;
        assert_eq!(cluster.images("log"), [(image, 3)]);
    }
    Ok(())
}

#[test]
fn a_slip_in_a_gate_is_refused_by_name() -> TestResult {
    let cluster = cluster()?;
    for (gates, named) in [
        (&[("abort-on-deadlin", "true")][..], "abort-on-deadline"),
        (&[("abort-after-restarts", "0")], "from 1 up"),
        (&[("check.errors.query", "up")], "or min is required"),
        (&[("check.errors.maxx", "1")], "did you mean max?"),
        (&[CHECK[0], CHECK[1], ("check.errors.steps", "1")], "belongs on a Rollout"),
    ] {
        let refusal = cluster.review(None, &gated(clone_set(1, json!({})), gates)).err().ok_or("it is accepted")?;
        assert!(refusal.to_string().contains(named), "{refusal}");
    }
    Ok(())
}

#[test]
fn the_last_pod_is_on_trial_too() -> TestResult {
    let steps = rollout("CloneSet", json!([1, 2]), json!({}));
    let mut cluster = settled([clone_set(3, json!({})), gated(steps, &[("abort-on-deadline", "2m")])])?;
    cluster.start_times(&[10, 10, 500]).set_image("CloneSet/web", "app:2")?.settle()?;
    cluster.approve(ROLLOUT)?.settle()?.approve(ROLLOUT)?.settle()?;
    assert_eq!((cluster.images("app"), announced(&cluster, ReasonCode::ReleaseAborted).len()), (vec![("app:1", 3)], 1));
    Ok(())
}

#[test]
fn data_that_stops_in_a_step_keeps_further_pods_from_the_revision() -> TestResult {
    let steps = rollout("CloneSet", json!([1, "100%"]), json!({}));
    let mut cluster = settled([clone_set(6, json!({"updateStrategy": {"maxUnavailable": 1}})), gated(steps, &CHECK)])?;
    cluster.set_image("CloneSet/web", "app:2")?.settle()?.approve(ROLLOUT)?.run(1)?;
    assert_eq!(cluster.set_metrics(Metrics::Missing).run(600)?.images("app"), [("app:1", 4), ("app:2", 2)]);
    assert_eq!(cluster.set_metrics(Metrics::Healthy).check_at_rest()?.images("app"), [("app:2", 6)]);
    Ok(())
}

#[test]
fn a_rollout_can_turn_its_workloads_deadline_off() -> TestResult {
    let [workload, rollout] = stepped().swap_remove(0);
    let mut cluster =
        settled([gated(workload, &[("abort-on-deadline", "1m")]), gated(rollout, &[("abort-on-deadline", "false")])])?;
    cluster.break_image("app:2").set_image("CloneSet/web", "app:2")?.run(600)?;
    assert_eq!(cluster.images("app"), [("app:1", 5), ("app:2", 1)]);
    Ok(())
}
