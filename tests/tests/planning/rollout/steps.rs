//! Walking the steps.

use podplan_tests::*;

use super::{ROLLOUT, in_beta, pause, releasing, under_rollout};
use crate::deployment::{WEB, limits};

fn with_steps(steps: Value) -> Value {
    json!({"strategy": {"canary": {"steps": steps}}})
}

#[test]
fn mixed_steps_are_walked_in_both_versions_however_plans_are_cut_or_views_lag() -> TestResult {
    let alpha = rollout("Deployment", json!(["20%", 5, 10]), json!({}));
    for (manifest, first, lag) in [(alpha.clone(), None, 0), (in_beta(alpha.clone()), Some(1), 0), (alpha, None, 2)] {
        let mut cluster = settled(vec![deployment(10, limits(0, 2)), manifest])?;
        (cluster.settings.perform_first, cluster.settings.view_lag) = (first, lag);
        cluster.guard(8, 10, 0).set_image(WEB, "app:2")?.settle()?;
        for updated in [2, 5] {
            assert_eq!(cluster.images("app"), [("app:1", 10 - updated), ("app:2", updated)]);
            assert_eq!(waits(cluster.last_plan(ROLLOUT)?), [ReasonCode::StepApproval]);
            cluster.approve(ROLLOUT)?.settle()?;
        }
        assert_eq!(cluster.images("app"), [("app:2", 10)]);
        assert_eq!(cluster.get(ROLLOUT)?.condition("Succeeded")["status"], "True", "a full last step does not wait");
        assert_eq!(cluster.get(WEB)?["spec"]["strategy"], limits(0, 2)["strategy"]);
    }
    Ok(())
}

#[test]
fn a_timed_pause_begins_after_the_soak() -> TestResult {
    let steps = with_steps(json!([{"weight": 25, "pause": {"duration": 60}}, {"weight": 100}]));
    let spec = merged(limits(4, 0), json!({"minReadySeconds": 300}));
    let mut cluster = settled(vec![deployment(4, spec), rollout("Deployment", json!([]), steps)])?;
    assert_eq!(cluster.set_image(WEB, "app:2")?.run(369)?.images("app"), [("app:1", 3), ("app:2", 1)]);
    assert_eq!(cluster.run(1)?.images("app"), [("app:1", 3), ("app:2", 4)]);
    Ok(())
}

#[test]
fn a_partial_last_step_is_warned_of() -> TestResult {
    let mut cluster = releasing(4, limits(1, 0), json!(["50%"]))?;
    assert_eq!(warnings(cluster.last_plan(ROLLOUT)?), [ReasonCode::LastStepPartial]);
    assert_eq!(cluster.guard(4, 5, 0).approve(ROLLOUT)?.settle()?.images("app"), [("app:2", 4)]);
    Ok(())
}

#[test]
fn a_pause_stops_the_running_step() -> TestResult {
    let mut cluster = under_rollout(20, limits(0, 2), json!(["50%", "100%"]))?;
    cluster.set_image(WEB, "app:2")?.run(1)?;
    assert_eq!(pause(&mut cluster, true)?.settle()?.images("app"), [("app:1", 18), ("app:2", 2)]);
    assert_eq!(pause(&mut cluster, false)?.settle()?.images("app"), [("app:1", 10), ("app:2", 10)]);
    Ok(())
}

#[test]
fn jumps_move_pods_both_ways() -> TestResult {
    let mut cluster = releasing(10, limits(2, 0), json!([2, 5, 8, 10]))?;
    cluster.guard(10, 12, 0);
    for (step, updated) in [(3, 8), (1, 2)] {
        cluster.edit_status(ROLLOUT, json!({"status": {"canaryStatus": {"nextStepIndex": step}}}))?.settle()?;
        assert_eq!(cluster.images("app"), [("app:1", 10 - updated), ("app:2", updated)]);
    }
    Ok(())
}

#[test]
fn edited_steps_release_more_pods_only_if_the_current_one_grew() -> TestResult {
    for (edited, step, updated) in
        [(json!([1, 4, 10]), 1, 3), (json!([1, 10]), 1, 3), (json!([1, 3, 10]), 2, 3), (json!([4, 6, 10]), 1, 4)]
    {
        let mut cluster = releasing(10, limits(2, 0), json!([3, 6, 10]))?;
        cluster.apply(rollout("Deployment", edited.clone(), json!({})))?.settle()?;
        assert_eq!(cluster.get(ROLLOUT)?["status"]["canaryStatus"]["currentStepIndex"], step, "{edited}");
        assert_eq!(cluster.images("app"), [("app:1", 10 - updated), ("app:2", updated)], "{edited}");
    }
    Ok(())
}

#[test]
fn scaling_keeps_the_share_of_the_step() -> TestResult {
    let mut cluster = releasing(10, limits(2, 0), json!(["50%", "100%"]))?;
    for half in [10, 2] {
        cluster.guard(2 * half, 2 * half + 2, 0).scale(WEB, 2 * half as u32)?.settle()?;
        assert_eq!(cluster.images("app"), [("app:1", half), ("app:2", half)]);
    }
    Ok(())
}

#[test]
fn a_stored_rollout_that_podplan_cannot_drive_gets_a_wait_and_no_operations() -> TestResult {
    let scripted = json!({"strategy": {"canary": {"trafficRoutings": [{"service": "web", "ingress": {"name": "web", "classType": "traefik"}}]}}});
    for manifest in [rollout("Deployment", json!([1]), scripted), rollout("Job", json!([1]), json!({}))] {
        let plan = plan(&[manifest, deployment(3, json!({}))])?;
        assert_eq!((waits(&plan), plan.operations.len()), (vec![ReasonCode::Unsupported], 0));
    }
    Ok(())
}

#[test]
fn bad_steps_name_their_field() {
    for (steps, field) in [
        (json!([]), "canary.steps must"),
        (json!([{"replicas": 3}, {"replicas": 2}]), "steps[1].replicas"),
        (json!([{"replicas": "101%"}]), "steps[0].replicas"),
        (json!([{"replicas": 1, "pause": {"duraton": 1}}]), "did you mean duration"),
    ] {
        let error = plan(&[rollout("Deployment", json!([]), with_steps(steps))]).unwrap_err().to_string();
        assert!(error.contains(field), "{error}");
    }
}

fn recreating(steps: Value) -> TestResult<Cluster> {
    let workload = deployment(1, json!({"strategy": {"type": "Recreate"}}));
    Ok(settled([workload, rollout("Deployment", steps, json!({}))])?)
}

#[test]
fn recreate_starts_no_pod_until_the_old_one_is_gone() -> TestResult {
    for steps in [json!(["100%"]), json!([1, "100%"])] {
        let mut cluster = recreating(steps)?;
        cluster.set_image("Deployment/web", "app:2")?.run(1)?;
        assert!(cluster.list("Pod").iter().all(|pod| pod.is_terminating()));
        assert_eq!(cluster.settle()?.images("app"), [("app:2", 1)]);
    }
    Ok(())
}
