//! Approving, aborting and undoing.

use super::*;

#[test]
fn an_approval_counts_once_for_the_step_that_it_names() -> TestResult {
    for [workload, rollout] in stepped() {
        let mut cluster = settled([workload.clone(), rollout])?;
        cluster.apply(with_image(&workload, "app:2"))?.settle()?;
        assert_eq!(run(&mut cluster, ROLLOUT, approve(2))?, Outcome::Refused);
        assert_eq!(run(&mut cluster, ROLLOUT, approve(1))?, Outcome::Planned);
        assert_eq!(run(&mut cluster, ROLLOUT, approve(1))?, Outcome::Unneeded);
        cluster.repeat_approvals()?.settle()?;
        assert_eq!((cluster.images("app"), cluster.list("Event").len()), (vec![("app:1", 3), ("app:2", 3)], 1));

        cluster.apply(with_image(&workload, "app:3"))?.settle()?.repeat_approvals()?.settle()?;
        assert_eq!(cluster.images("app").last(), Some(&("app:3", 1)), "{workload}");
        run(&mut cluster, ROLLOUT, Command::Approve { step: None, all: true })?;
        assert_eq!(cluster.images("app"), [("app:3", 6)]);
        cluster.apply(with_image(&workload, "app:4"))?.settle()?;
        assert_eq!(cluster.images("app"), [("app:3", 5), ("app:4", 1)]);
    }
    Ok(())
}

#[test]
fn a_broken_canary_cannot_be_approved() -> TestResult {
    for [workload, rollout] in stepped() {
        let mut cluster = settled([workload.clone(), rollout])?;
        cluster.break_image("app:2").apply(with_image(&workload, "app:2"))?.settle()?;
        for command in [approve(None), approve(1), Command::Approve { step: None, all: true }] {
            assert_eq!(run(&mut cluster, ROLLOUT, command)?, Outcome::Refused);
        }
    }
    Ok(())
}

#[test]
fn an_abort_outlasts_the_manifest_and_scaling_until_a_retry_starts_at_the_first_step() -> TestResult {
    for [workload, rollout] in stepped() {
        let (mut cluster, release) = (settled([workload.clone(), rollout])?, with_image(&workload, "app:2"));
        cluster.apply(release.clone())?.settle()?;
        run(&mut cluster, ROLLOUT, approve(1))?;
        assert_eq!(run(&mut cluster, ROLLOUT, Command::Abort)?, Outcome::Planned);
        assert_eq!(run(&mut cluster, ROLLOUT, Command::Abort)?, Outcome::Unneeded);
        assert_eq!(run(&mut cluster, ROLLOUT, approve(None))?, Outcome::Refused);
        // Without pods, Kubernetes takes a StatefulSet's update for complete.
        let fewest = u32::from(workload["apiVersion"] == "apps/v1" && workload["kind"] == "StatefulSet");
        let emptied = if workload["kind"] == "DaemonSet" { json!({}) } else { json!({"spec": {"replicas": fewest}}) };
        cluster.apply(merged(release.clone(), emptied))?.settle()?.apply(release)?.check_at_rest()?;
        assert_eq!(cluster.images("app"), [("app:1", 6)], "{workload}");
        assert_eq!(waits(cluster.last_plan(ROLLOUT)?), [ReasonCode::Aborted]);
        assert_eq!(announced(&cluster, ReasonCode::ReleaseAborted), [("user", None)]);

        run(&mut cluster, ROLLOUT, Command::Retry)?;
        assert_eq!(cluster.images("app"), [("app:1", 5), ("app:2", 1)], "{workload}");
    }
    Ok(())
}

#[test]
fn a_workload_without_a_rollout_is_aborted_until_its_next_template() -> TestResult {
    for (workload, name) in abortable() {
        let mut cluster = settled(workload.clone())?;
        assert_eq!(run(&mut cluster, name, Command::Abort)?, Outcome::Refused);
        cluster.apply(with_image(&workload, "app:2"))?.run(15)?;
        assert_eq!(run(&mut cluster, name, Command::Abort)?, Outcome::Planned, "{workload}");
        assert_eq!(cluster.check_at_rest()?.images("app"), [("app:1", 6)]);
        assert!(cluster.get(name)?["spec"].to_string().contains("app:2"));
        assert_eq!(cluster.apply(with_image(&workload, "app:3"))?.check_at_rest()?.images("app"), [("app:3", 6)]);
    }
    Ok(())
}

#[test]
fn an_aborted_sidecar_goes_back_and_is_not_injected() -> TestResult {
    let mut cluster = settled([sidecar_set(json!({})), clone_set(4, json!({}))])?;
    cluster.set_image("SidecarSet/log", "log:2")?.run(15)?;
    run(&mut cluster, "SidecarSet/log", Command::Abort)?;
    assert_eq!(cluster.scale("CloneSet/web", 5)?.check_at_rest()?.images("log"), [("log:1", 5)]);
    Ok(())
}

#[test]
fn a_plain_deployment_cannot_be_aborted() -> TestResult {
    let mut cluster = settled(deployment(6, json!({})))?;
    cluster.set_image("Deployment/web", "app:2")?.run(5)?;
    assert_eq!(run(&mut cluster, "Deployment/web", Command::Abort)?, Outcome::Refused);
    Ok(())
}

#[test]
fn undo_puts_back_the_whole_template_and_takes_no_steps() -> TestResult {
    for [workload, rollout] in stepped() {
        let mut cluster = settled([workload.clone(), rollout])?;
        let containers = json!([{"name": "app", "image": "app:2", "env": [{"name": "NEW", "value": "secret"}]}]);
        cluster
            .apply(merged(workload.clone(), json!({"spec": {"template": {"spec": {"containers": containers}}}})))?
            .settle()?;
        run(&mut cluster, ROLLOUT, Command::Approve { step: None, all: true })?;
        let changes: Vec<String> = cluster.history(ROLLOUT)?[1].changes.iter().map(ToString::to_string).collect();
        assert_eq!(
            changes,
            ["template.spec.containers[app].env[NEW] added", "template.spec.containers[app].image: app:1 -> app:2"]
        );
        assert_eq!(run(&mut cluster, ROLLOUT, Command::Undo { to: Some(9) })?, Outcome::Refused);
        run(&mut cluster, ROLLOUT, Command::Undo { to: None })?;
        assert_eq!(cluster.check_at_rest()?.images("app"), [("app:1", 6)], "{workload}");
        assert!(cluster.pods().iter().all(|pod| !pod["spec"].to_string().contains("NEW")));
    }
    Ok(())
}

#[test]
fn a_revision_that_was_never_stable_takes_its_steps_again() -> TestResult {
    let [workload, rollout] = stepped().swap_remove(0);
    let mut cluster = settled([workload.clone(), rollout])?;
    cluster.apply(with_image(&workload, "app:2"))?.settle()?.apply(workload)?.settle()?;
    let canary =
        cluster.history(ROLLOUT)?.into_iter().find(|revision| !revision.was_stable).ok_or("all were stable")?;
    run(&mut cluster, ROLLOUT, Command::Undo { to: Some(canary.number) })?;
    assert_eq!(cluster.images("app"), [("app:1", 5), ("app:2", 1)]);
    Ok(())
}

#[test]
fn new_pods_are_labelled_with_their_step() -> TestResult {
    for [workload, rollout] in stepped() {
        let mut cluster = settled([workload.clone(), rollout])?;
        let id = json!({"metadata": {"labels": {"rollouts.kruise.io/rollout-id": "seven"}}});
        cluster.apply(merged(with_image(&workload, "app:2"), id))?.settle()?;
        run(&mut cluster, ROLLOUT, approve(1))?;
        let pods = cluster.pods();
        let of_release = pods.iter().filter(|pod| pod.label("rollouts.kruise.io/rollout-id") == Some("seven"));
        let mut batches: Vec<_> =
            of_release.filter_map(|pod| pod.label("rollouts.kruise.io/rollout-batch-id")).collect();
        batches.sort_unstable();
        assert_eq!(batches, ["1", "2", "2"], "{workload}");
    }
    Ok(())
}

#[test]
fn a_second_undo_does_not_bring_the_bad_revision_back() -> TestResult {
    let mut cluster = settled(clone_set(3, json!({})))?;
    cluster.set_image("CloneSet/web", "app:2")?.settle()?;
    let outcomes = [(); 2].map(|()| run(&mut cluster, "CloneSet/web", Command::Undo { to: None }).unwrap());
    assert_eq!((outcomes, cluster.images("app")), ([Outcome::Planned, Outcome::Unneeded], vec![("app:1", 3)]));
    Ok(())
}

#[test]
fn the_rest_can_be_approved_while_a_later_step_is_under_way() -> TestResult {
    let [workload, rollout] = stepped().swap_remove(0);
    let mut cluster = settled([workload, rollout])?;
    cluster.set_image("CloneSet/web", "app:2")?.settle()?.approve(ROLLOUT)?.run(1)?;
    assert_eq!(run(&mut cluster, ROLLOUT, Command::Approve { step: None, all: true })?, Outcome::Planned);
    assert_eq!(cluster.images("app"), [("app:2", 6)]);
    Ok(())
}
