//! Status and conditions.

use super::*;

#[test]
fn the_deadline_runs_from_the_last_progress() -> TestResult {
    let mut cluster =
        settled([clone_set(4, json!({"progressDeadlineSeconds": 25, "updateStrategy": {"maxUnavailable": 1}}))])?;
    cluster.run(86_400)?.set_image(WEB, "app:2")?;
    for _ in 0..35 {
        assert_eq!(condition(cluster.run(1)?, "Progressing")?["reason"], "CloneSetUpdated");
    }
    assert_eq!(condition(cluster.settle()?, "Progressing")?["reason"], "CloneSetAvailable");
    cluster.break_image("app:3").set_image(WEB, "app:3")?.run(24)?;
    assert_eq!(condition(&cluster, "Progressing")?["status"], "True");
    assert_eq!(condition(cluster.run(2)?, "Progressing")?["reason"], "ProgressDeadlineExceeded");
    assert!(waits(cluster.last_plan(WEB)?).contains(&ReasonCode::DeadlineExceeded));
    Ok(())
}

#[test]
fn progressing_has_the_messages_that_tools_compare() -> TestResult {
    let beta = json!({"apiVersion": "apps.kruise.io/v1beta1"});
    for (version, strategy, reason, message) in [
        (json!({}), json!({}), "CloneSetAvailable", "CloneSet is available"),
        (json!({}), json!({"paused": true}), "CloneSetPaused", "CloneSet is paused"),
        (
            json!({}),
            json!({"partition": 1}),
            "ProgressPartitionAvailable",
            "CloneSet has been paused due to partition ready",
        ),
        (beta, json!({"type": "OnDelete"}), "CloneSetUpdated", "CloneSet is progressing"),
    ] {
        let set = clone_set(2, json!({"progressDeadlineSeconds": 60, "updateStrategy": strategy}));
        let mut cluster = settled([merged(set, version)])?;
        let found = condition(cluster.set_image(WEB, "app:2")?.settle()?.run(120)?, "Progressing")?;
        assert_eq!([&found["reason"], &found["message"]], [reason, message]);
    }
    let mut cluster = settled([clone_set(2, json!({"progressDeadlineSeconds": 60}))])?;
    cluster.break_image("app:2").set_image(WEB, "app:2")?.run(120)?;
    let revision = cluster.get(WEB)?["status"]["updateRevision"].as_str().unwrap_or_default().to_owned();
    assert_eq!(
        condition(&cluster, "Progressing")?["message"],
        format!("CloneSet revision {revision} has timed out progressing")
    );
    Ok(())
}

#[test]
fn a_crashing_revision_never_becomes_the_current_one() -> TestResult {
    let mut cluster = settled([strategy(2, json!({"maxUnavailable": 2}))])?;
    let good = cluster.get(WEB)?["status"]["currentRevision"].clone();
    cluster.break_image("app:2").set_image(WEB, "app:2")?.settle()?;
    let status = &cluster.get(WEB)?["status"];
    assert_eq!((&status["currentRevision"], &status["updatedReplicas"]), (&good, &json!(2)));
    Ok(())
}

#[test]
fn stored_defaults_equal_the_revision_and_restart_nothing() -> TestResult {
    let mut cluster = settled([clone_set(2, json!({}))])?;
    cluster.edit(WEB, json!({"metadata": {"annotations": {"podplan/store-defaults": "true"}}}))?.settle()?;
    let revisions = cluster.list("ControllerRevision");
    assert_eq!(cluster.get(WEB)?["spec"]["template"]["spec"], revisions[0]["data"]["spec"]["template"]["spec"]);
    assert_eq!((revisions.len(), cluster.events().len()), (1, 0));
    Ok(())
}

#[test]
fn one_sick_pod_does_not_keep_a_good_revision_from_becoming_current() -> TestResult {
    let mut cluster = settled([strategy(4, json!({"type": "InPlaceIfPossible", "maxUnavailable": 2}))])?;
    let sick = names(&cluster).remove(0);
    let status = &cluster.set_sick(&sick, true)?.set_image(WEB, "app:2")?.settle()?.get(WEB)?["status"];
    assert_eq!((&status["currentRevision"], &status["availableReplicas"]), (&status["updateRevision"], &json!(3)));
    Ok(())
}
