//! Holding a Deployment, sharing it with other controllers, and handing it back.

use podplan_tests::*;

use super::{ROLLOUT, releasing, under_rollout};
use crate::deployment::{WEB, limits};

fn saved_strategy(cluster: &Cluster) -> TestResult<Value> {
    let text = cluster.get(WEB)?.annotation("rollouts.kruise.io/deployment-strategy").ok_or("not held")?;
    Ok(serde_json::from_str(text)?)
}

#[test]
fn an_edit_is_held_in_its_own_admission_and_stays_held() -> TestResult {
    let mut cluster = under_rollout(4, limits(1, 0), json!([1, 4]))?;
    let spec = cluster.set_image(WEB, "app:2")?.get(WEB)?["spec"].clone();
    assert_eq!((&spec["paused"], &spec["strategy"]), (&json!(true), &json!({"type": "Recreate"})));
    assert_eq!(saved_strategy(&cluster)?["partition"], 0);

    let unheld = merged(limits(2, 1), json!({"paused": false}));
    cluster.settle()?.edit(WEB, json!({"metadata": {"annotations": null, "labels": null}, "spec": unheld}))?;
    assert_eq!(cluster.get(WEB)?["spec"], spec);
    let limits = json!({"maxSurge": 2, "maxUnavailable": 1});
    assert_eq!(
        saved_strategy(&cluster)?,
        json!({"rollingStyle": "Partition", "partition": 1, "rollingUpdate": limits})
    );
    Ok(())
}

#[test]
fn recreate_is_kept() -> TestResult {
    let mut cluster = releasing(4, json!({"strategy": {"type": "Recreate"}}), json!([1, 4]))?;
    assert_eq!(cluster.images("app"), [("app:1", 3), ("app:2", 1)]);
    assert_eq!(cluster.guard(0, 4, 0).approve(ROLLOUT)?.settle()?.images("app"), [("app:2", 4)]);
    let spec = &cluster.get(WEB)?["spec"];
    assert_eq!((&spec["paused"], &spec["strategy"]), (&Value::Null, &json!({"type": "Recreate"})));
    Ok(())
}

#[test]
fn disabling_or_deleting_the_rollout_hands_back() -> TestResult {
    for deletes in [false, true] {
        let mut cluster = releasing(4, limits(1, 0), json!([1, 4]))?;
        if deletes { cluster.delete(ROLLOUT) } else { cluster.edit(ROLLOUT, json!({"spec": {"disabled": true}})) }?;
        assert_eq!(cluster.guard(4, 5, 0).settle()?.images("app"), [("app:2", 4)]);
        assert_eq!(cluster.list("Rollout").is_empty(), deletes);
    }
    Ok(())
}

#[test]
fn an_option_keeps_the_workload_of_a_deleted_rollout_held() -> TestResult {
    let mut cluster = releasing(4, limits(1, 0), json!([1, 4]))?;
    cluster.settings.options.insert("keep-workload-paused".into(), "true".into());
    assert_eq!(cluster.delete(ROLLOUT)?.settle()?.images("app"), [("app:1", 3), ("app:2", 1)]);
    assert!(cluster.list("Rollout").is_empty());
    Ok(())
}

#[test]
fn a_release_of_openkruise_goes_on_at_its_step() -> TestResult {
    let mut cluster = releasing(6, limits(1, 0), json!([1, 3, 6]))?;
    cluster.approve(ROLLOUT)?.settle()?.clear_events().settings.admit_edits = false;
    let theirs = json!({"canaryRevision": "5d8f", "podTemplateHash": "", "rolloutHash": "77cxd69w47b7"});
    cluster.edit(WEB, json!({"metadata": {"annotations": {"podplan.state/release": null}}}))?;
    cluster.edit_status(ROLLOUT, json!({"status": {"canaryStatus": theirs}}))?.settle()?;
    let status = &cluster.get(ROLLOUT)?["status"]["canaryStatus"];
    assert_eq!((&status["currentStepIndex"], &status["canaryRevision"]), (&json!(2), &json!("5d8f")));
    assert!(cluster.events().is_empty());
    Ok(())
}

#[test]
fn beside_the_native_controller_only_a_held_deployment_is_sized() -> TestResult {
    let mut cluster = under_rollout(4, limits(0, 2), json!([2, 4]))?;
    cluster.settings.options.insert("native-deployments".into(), "true".into());
    assert!(cluster.scale(WEB, 5)?.plan(ROLLOUT)?.operations.is_empty());

    let plan = cluster.scale(WEB, 4)?.set_image(WEB, "app:2")?.plan(ROLLOUT)?;
    let sized: Vec<_> = plan.operations.iter().filter(|operation| operation.kind == "ReplicaSet").collect();
    // Were the old set shrunk while it is alone, that controller would fill it again.
    assert_eq!(sized.iter().map(|operation| operation.verb()).collect::<Vec<_>>(), [Verb::Create, Verb::Patch]);
    assert_eq!(body(sized[0])?["spec"]["replicas"], 1);

    let status = cluster.get(WEB)?["status"].clone();
    assert_eq!(cluster.guard(2, 5, 0).settle()?.images("app"), [("app:1", 2), ("app:2", 2)]);
    assert_eq!(cluster.get(WEB)?["status"], status);
    Ok(())
}

#[test]
fn asking_about_the_deployment_gives_its_rollouts_plan() -> TestResult {
    let mut cluster = releasing(4, limits(1, 0), json!([1, 4]))?;
    let plan = cluster.approve(ROLLOUT)?.plan(WEB)?;
    assert!(!plan.operations.is_empty());
    assert_eq!(plan.operations, cluster.plan(ROLLOUT)?.operations);
    Ok(())
}
