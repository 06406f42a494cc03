//! No scaling and no edit gives a revision more pods than the user has allowed.

use podplan_tests::*;

const WEB: &str = "CloneSet/web";

fn scale_through(cluster: &mut Cluster, workload: &str, sizes: &[u32]) -> TestResult {
    for &replicas in sizes {
        cluster.scale(workload, replicas)?.settle()?;
    }
    Ok(())
}

/// Each kind of workload in the first step of a release, with its name.
fn releases(replicas: u32, steps: &Value) -> TestResult<Vec<(Cluster, String)>> {
    let release = |workload: Value| {
        let kind = workload["kind"].as_str().unwrap_or_default().to_owned();
        let (mut cluster, name) =
            (settled([workload, rollout(&kind, steps.clone(), json!({}))])?, format!("{kind}/web"));
        cluster.set_image(&name, "app:2")?.settle()?.clear_events();
        Ok((cluster, name))
    };
    [clone_set(replicas, json!({})), deployment(replicas, json!({}))].into_iter().map(release).collect()
}

#[test]
fn a_step_outlasts_any_scaling() -> TestResult {
    let (whole, partial) = (json!([2, "100%"]), json!([2]));
    for (steps, sizes) in
        [(&whole, &[10, 2, 10][..]), (&whole, &[1, 10]), (&whole, &[10, 0, 10]), (&partial, &[10, 1, 10])]
    {
        for (mut cluster, name) in releases(sizes[0], steps)? {
            scale_through(&mut cluster, &name, &sizes[1..])?;
            assert_eq!(cluster.images("app"), [("app:1", 8), ("app:2", 2)], "{name} {sizes:?}");
            assert_eq!(waits(cluster.last_plan("Rollout/web")?), [ReasonCode::StepApproval]);
        }
    }
    Ok(())
}

#[test]
fn a_template_that_is_changed_while_there_are_no_pods_takes_no_steps() -> TestResult {
    for (mut cluster, name) in releases(4, &json!([1, "100%"]))? {
        cluster.scale(&name, 0)?.settle()?.set_image(&name, "app:3")?.settle()?.scale(&name, 4)?.settle()?;
        assert_eq!(cluster.images("app"), [("app:3", 4)], "{name}");
    }
    let mut cluster = settled([clone_set(0, json!({"updateStrategy": {"partition": 3}}))])?;
    cluster.set_image(WEB, "app:2")?.settle()?.scale(WEB, 4)?.settle()?;
    assert_eq!(cluster.images("app"), [("app:2", 4)]);
    Ok(())
}

#[test]
fn a_partition_outlasts_scaling_to_zero() -> TestResult {
    let mut cluster = settled([clone_set(10, json!({"updateStrategy": {"partition": "90%"}}))])?;
    scale_through(cluster.set_image(WEB, "app:2")?.settle()?, WEB, &[0, 10])?;
    assert_eq!(cluster.images("app"), [("app:1", 9), ("app:2", 1)]);
    Ok(())
}

#[test]
fn a_pause_adds_pods_to_the_stable_revision_even_from_zero() -> TestResult {
    for (workload, pause) in [
        (clone_set(4, json!({})), json!({"updateStrategy": {"paused": true}})),
        (deployment(4, json!({})), json!({"paused": true})),
    ] {
        let name = format!("{}/web", workload["kind"].as_str().unwrap_or_default());
        let mut cluster = settled([workload])?;
        cluster.set_image(&name, "app:2")?.run(1)?.edit(&name, json!({"spec": pause}))?.settle()?;
        scale_through(&mut cluster, &name, &[0, 6])?;
        assert_eq!(cluster.images("app"), [("app:1", 6)], "{name}");
    }
    Ok(())
}

#[test]
fn scaling_in_during_a_step_keeps_the_canaries() -> TestResult {
    for (replicas, images) in [(5, vec![("app:1", 2), ("app:2", 3)]), (1, vec![("app:2", 1)])] {
        for (mut cluster, name) in releases(8, &json!([3, "100%"]))? {
            cluster.guard(replicas, 8, 0).scale(&name, replicas as u32)?.settle()?;
            assert_eq!((cluster.images("app"), cluster.events_of(&[EventKind::Created]).len()), (images.clone(), 0));
        }
    }
    Ok(())
}

#[test]
fn a_pod_that_a_hook_prepares_holds_its_place() -> TestResult {
    let mut cluster = settled([clone_set(
        2,
        json!({
            "updateStrategy": {"type": "InPlaceIfPossible", "partition": 1},
            "lifecycle": {"inPlaceUpdate": {"labelsHandler": {"hook": "on"}}},
            "template": {"metadata": {"labels": {"hook": "on"}}},
        }),
    )])?;
    let is_preparing = |pod: &Object| pod.label("lifecycle.apps.kruise.io/state") == Some("PreparingUpdate");
    let (preparing, other): (Vec<_>, Vec<_>) =
        cluster.set_image(WEB, "app:2")?.settle()?.pods().into_iter().partition(|pod| is_preparing(pod));
    cluster.delete(&other[0].key.path())?.settle()?;
    assert_eq!(cluster.images("app"), [("app:1", 2)]);
    assert!(is_preparing(cluster.get(&preparing[0].key.path())?));
    Ok(())
}

#[test]
fn a_summary_never_counts_more_pods_than_it_wants() -> TestResult {
    let cluster = settled([clone_set(5, json!({"updateStrategy": {"partition": 1}}))])?;
    assert_eq!(cluster.plan(WEB)?.summary, "5 pods updated and 4 wanted, 5 available");
    Ok(())
}

#[test]
fn a_template_edit_that_also_scales_in_takes_its_steps() -> TestResult {
    for (steps, replicas, admit_edits) in
        [(json!([2, "100%"]), 0, true), (json!([2]), 2, true), (json!([2, "100%"]), 0, false)]
    {
        for (workload, kind) in [(clone_set(10, json!({})), "CloneSet"), (deployment(10, json!({})), "Deployment")] {
            let (mut cluster, name) =
                (settled([workload, rollout(kind, steps.clone(), json!({}))])?, format!("{kind}/web"));
            cluster.settings.admit_edits = admit_edits;
            let template = json!({"spec": {"containers": [{"name": "app", "image": "app:2"}]}});
            cluster.edit(&name, json!({"spec": {"replicas": replicas, "template": template}}))?.settle()?;
            assert_eq!(
                cluster.scale(&name, 10)?.settle()?.images("app"),
                [("app:1", 8), ("app:2", 2)],
                "{name} {steps}"
            );
        }
    }
    Ok(())
}

#[test]
fn a_paused_deployment_that_is_reverted_adds_pods_of_its_template() -> TestResult {
    let (name, limits) =
        ("Deployment/web", json!({"strategy": {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": 2}}}));
    let mut cluster = settled([deployment(10, limits)])?;
    cluster.set_image(name, "app:2")?.run(1)?.edit(name, json!({"spec": {"paused": true}}))?.settle()?;
    cluster.set_image(name, "app:1")?.settle()?.scale(name, 20)?.settle()?;
    assert_eq!(cluster.images("app"), [("app:1", 18), ("app:2", 2)]);
    Ok(())
}
