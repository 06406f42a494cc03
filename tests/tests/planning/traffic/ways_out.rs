//! However a release ends, no request is lost, and Services and routes are as their owner last wrote them.

use super::*;

fn each_style(way_out: impl Fn(&mut Cluster, &str) -> TestResult<&'static str>) -> TestResult {
    for (kind, style) in STYLES {
        let mut cluster = releasing(kind, routed(kind, style, two_steps(), by_gateway()), [plain_route()])?;
        next_step(&mut cluster)?;
        let image = way_out(cluster.keep_figures(), &name_of(kind))?;
        assert_over(&mut cluster, image).map_err(|fault| format!("{kind} {style:?}: {fault}"))?;
        assert!(cluster.take_requests().iter().all(|it| it.lost == 0.0), "{kind} {style:?}");
    }
    Ok(())
}

#[test]
fn an_abort_takes_the_traffic_away_before_the_pods() -> TestResult {
    each_style(|cluster, name| {
        let pods = cluster.pods().len();
        cluster.clear_events().command(name, Command::Abort)?;
        cluster.run(2)?;
        assert_eq!((share(cluster), cluster.pods().len(), cluster.events().len()), (0, pods, 0));
        Ok("app:1")
    })
}

#[test]
fn a_failing_check_aborts() -> TestResult {
    each_style(|cluster, _| {
        let gates = json!({"metadata": {"annotations": {"podplan/check.errors.query": "errors", "podplan/check.errors.max": "1"}}});
        cluster.set_metrics(podplan_simulator::Metrics::Failing).edit(ROLLOUT, gates)?.run(120)?;
        Ok("app:1")
    })
}

#[test]
fn an_undo_from_a_paused_step_reverts_and_leaves_a_final_state() -> TestResult {
    each_style(|cluster, name| {
        cluster.command(name, Command::Undo { to: None })?;
        let status = &cluster.settle()?.get(ROLLOUT)?["status"];
        assert_eq!(
            (&status["phase"], &status["canaryStatus"]["currentStepState"]),
            (&json!("Healthy"), &json!("Completed"))
        );
        Ok("app:1")
    })
}

#[test]
fn a_new_template_starts_again_from_the_first_step() -> TestResult {
    each_style(|cluster, name| {
        cluster.set_image(name, "app:3")?.settle()?;
        assert_eq!((share(cluster), cluster.images("app").last()), (10, Some(&("app:3", 1))));
        next_step(cluster)?;
        next_step(cluster)?;
        Ok("app:3")
    })
}

#[test]
fn a_new_template_while_a_release_finishes_is_a_new_release() -> TestResult {
    for seconds in [0, 2, 5, 9, 14] {
        each_style(|cluster, name| {
            cluster.approve(ROLLOUT)?.run(seconds)?.set_image(name, "app:3")?.settle()?;
            assert_eq!(
                (share(cluster), cluster.images("app").last()),
                (10, Some(&("app:3", 1))),
                "{name} after {seconds}s"
            );
            next_step(cluster)?;
            next_step(cluster)?;
            Ok("app:3")
        })?;
    }
    Ok(())
}

#[test]
fn disabling_or_deleting_the_rollout_completes_the_release() -> TestResult {
    each_style(|cluster, _| Ok(cluster.edit(ROLLOUT, json!({"spec": {"disabled": true}})).map(|_| "app:2")?))?;
    each_style(|cluster, _| Ok(cluster.delete(ROLLOUT).map(|_| "app:2")?))
}

#[test]
fn scaling_keeps_the_steps_share_and_no_autoscaler_is_touched() -> TestResult {
    for (kind, style) in STYLES.into_iter().filter(|(kind, _)| !kind.ends_with("DaemonSet")) {
        let target = json!({"apiVersion": "apps/v1", "kind": kind, "name": "web"});
        let autoscaler = json!({"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": {"name": "web", "namespace": NAMESPACE}, "spec": {"scaleTargetRef": target}});
        let rollout = routed(kind, style, json!([{"replicas": "50%", "traffic": "30%"}]), by_gateway());
        let mut cluster = releasing(kind, rollout, [plain_route(), autoscaler])?;
        for replicas in [10, 6] {
            cluster.scale(&name_of(kind), replicas)?.settle()?;
            assert_eq!(share(&cluster), 30, "{kind} {style:?} at {replicas}");
        }
        next_step(&mut cluster)?;
        assert_eq!(cluster.get("HorizontalPodAutoscaler/web")?["metadata"]["generation"], 1);
        assert_over(&mut cluster, "app:2")?;
    }
    Ok(())
}

#[test]
fn manifests_that_are_applied_or_edited_in_mid_release_stay() -> TestResult {
    each_style(|cluster, _| {
        let second = http_route("web", json!([{"backendRefs": [backend("web", 3)], "timeouts": {"request": "5s"}}]));
        let ports = merged(service("web"), json!({"spec": {"ports": [{"port": 80}, {"port": 9090}]}}));
        cluster
            .apply([second, ports.clone()])?
            .edit(
                "Service/web",
                json!({"spec": {"selector": {"pod-template-hash": null, "controller-revision-hash": null}}}),
            )?
            .settle()?;
        assert_eq!(
            (share(cluster), &cluster.get("Service/web-canary")?["spec"]["ports"]),
            (40, &ports["spec"]["ports"])
        );
        next_step(cluster)?;
        Ok("app:2")
    })
}

#[test]
fn routes_are_put_back_when_the_workload_goes() -> TestResult {
    let mut cluster =
        releasing("CloneSet", routed("CloneSet", Style::Partition, two_steps(), by_gateway()), [plain_route()])?;
    cluster.delete("CloneSet/web")?.settle()?;
    assert_eq!(
        (&cluster.get("HTTPRoute/web")?["spec"], &cluster.get("Service/web")?["spec"]),
        (&plain_route()["spec"], &service("web")["spec"])
    );
    assert!(cluster.get("Service/web-canary").is_err());
    Ok(())
}

#[test]
fn a_release_keeps_its_style_and_routes_whatever_its_spec_says_since() -> TestResult {
    let mut cluster =
        releasing("Deployment", routed("Deployment", Style::Canary, two_steps(), by_gateway()), [plain_route()])?;
    cluster.apply(routed("Deployment", Style::Partition, two_steps(), json!({})))?.settle()?;
    assert_eq!(
        (cluster.images("app"), &cluster.get("HTTPRoute/web")?["spec"]),
        (vec![("app:1", 6), ("app:2", 1)], &plain_route()["spec"])
    );
    next_step(&mut cluster)?;
    next_step(&mut cluster)?;
    assert_over(&mut cluster, "app:2")
}

#[test]
fn a_stable_minority_among_abandoned_pods_is_restored_before_the_first_step() -> TestResult {
    let steps = json!([{"replicas": 1, "traffic": "10%"}, {"replicas": 5, "traffic": "80%"}]);
    for (kind, style) in STYLES.into_iter().filter(|(_, style)| *style == Style::Partition) {
        let mut cluster = releasing(kind, routed(kind, style, steps.clone(), by_gateway()), [plain_route()])?;
        next_step(&mut cluster)?;
        cluster.keep_figures().set_image(&name_of(kind), "app:3")?.settle()?;
        assert_eq!((cluster.images("app").last(), share(&cluster)), (Some(&("app:3", 1)), 10), "{kind}");
        assert!(cluster.take_requests().iter().all(|it| it.lost == 0.0), "{kind}");
    }
    Ok(())
}

#[test]
fn a_canary_deployment_goes_with_its_main_one() -> TestResult {
    let mut cluster =
        releasing("Deployment", routed("Deployment", Style::Canary, two_steps(), by_gateway()), [plain_route()])?;
    cluster.delete("Deployment/web")?.settle()?;
    assert_eq!((cluster.list("Deployment").len(), cluster.pods().len()), (0, 0));
    Ok(())
}

#[test]
fn a_scale_in_that_gives_the_step_every_pod_keeps_the_new_ones() -> TestResult {
    for kind in ["CloneSet", "Deployment"] {
        let mut cluster = releasing(kind, routed(kind, Style::Partition, two_steps(), by_gateway()), [plain_route()])?;
        next_step(&mut cluster)?;
        let before = cluster.pods();
        cluster.keep_figures().scale(&name_of(kind), 1)?.settle()?;
        assert_eq!(cluster.images("app"), [("app:2", 1)], "{kind}");
        assert!(before.iter().any(|pod| pod.name() == cluster.pods()[0].name()), "{kind}");
        assert!(cluster.take_requests().iter().all(|it| it.lost == 0.0), "{kind}");
    }
    Ok(())
}

#[test]
fn removing_a_finished_step_gives_the_new_version_no_more_traffic() -> TestResult {
    let rollout = |weights: &[u32]| {
        let steps = weights.iter().map(|weight| json!({"replicas": "100%", "traffic": format!("{weight}%")}));
        routed("Deployment", Style::BlueGreen, steps.collect(), by_gateway())
    };
    let mut cluster = releasing("Deployment", rollout(&[0, 10, 50, 100]), [plain_route()])?;
    next_step(&mut cluster)?;
    assert_eq!(share(cluster.apply(rollout(&[10, 50, 100]))?.settle()?), 10);
    next_step(&mut cluster)?;
    assert_eq!(share(&cluster), 50);
    Ok(())
}
