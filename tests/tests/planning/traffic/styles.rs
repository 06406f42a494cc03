//! The steps of each style, and the order of their traffic and pods.

use super::*;

#[test]
fn every_workload_takes_routed_steps_in_each_of_its_styles() -> TestResult {
    for (kind, style) in STYLES.into_iter().chain([("DaemonSet", Style::Partition)]) {
        let mut cluster = releasing(kind, routed(kind, style, two_steps(), by_gateway()), [plain_route()])?;
        for (new, weight) in [(1, 10), (3, 40)] {
            let old = if style == Style::Partition { 6 - new } else { 6 };
            assert_eq!(
                (cluster.images("app"), share(&cluster)),
                (vec![("app:1", old), ("app:2", new)], weight),
                "{kind} {style:?}"
            );
            next_step(&mut cluster)?;
        }
        assert_over(&mut cluster, "app:2")?;
    }
    Ok(())
}

#[test]
fn no_request_without_the_header_reaches_a_canary_of_any_step() -> TestResult {
    let steps = json!([{"replicas": 1, "matches": header()}, {"replicas": 3, "matches": header()}]);
    let mut cluster = settled([
        service("web"),
        plain_route(),
        routed("CloneSet", Style::Partition, steps, by_gateway()),
        workload("CloneSet", 6),
    ])?;
    cluster.start_times(&[1]).set_image("CloneSet/web", "app:2")?.keep_figures().settle()?;
    next_step(&mut cluster)?;
    let requests = cluster.take_requests();
    assert!(requests.iter().all(|it| it.to_new == 0.0 && it.lost == 0.0) && requests.last().unwrap().has_matches);
    Ok(())
}

#[test]
fn a_step_that_takes_every_pod_runs_and_leaves_the_stable_service_its_endpoints() -> TestResult {
    for (replicas, steps) in [
        (1, json!([{"replicas": 1, "traffic": "10%"}])),
        (2, json!([{"replicas": 1, "traffic": "10%"}, {"replicas": 2, "traffic": "100%"}])),
    ] {
        let rollout = routed("Deployment", Style::Partition, steps, by_ingress("nginx"));
        let mut cluster = settled([service("web"), ingress("web", "web"), rollout, workload("Deployment", replicas)])?;
        cluster.keep_figures().set_image("Deployment/web", "app:2")?.settle()?.approve(ROLLOUT)?.check_at_rest()?;
        assert_eq!(cluster.images("app"), [("app:2", replicas as usize)]);
        assert!(cluster.take_requests().iter().all(|it| it.lost == 0.0));
    }
    Ok(())
}

#[test]
fn traffic_leaves_the_old_pods_as_a_partition_step_replaces_them() -> TestResult {
    let steps = json!([{"replicas": 1, "traffic": "10%"}, {"replicas": 5, "traffic": "80%"}]);
    let mut cluster = releasing(
        "AdvancedStatefulSet",
        routed("AdvancedStatefulSet", Style::Partition, steps, by_gateway()),
        [plain_route()],
    )?;
    next_step(cluster.keep_figures())?;
    let mut shares: Vec<u32> = cluster.take_requests().iter().map(|it| (it.to_new * 100.0).round() as u32).collect();
    shares.dedup();
    assert_eq!(shares, [10, 16, 32, 48, 64, 80]);
    Ok(())
}

#[test]
fn a_weight_follows_the_ready_pods_and_no_route_leads_to_none() -> TestResult {
    let rollout = routed("Deployment", Style::Canary, json!([{"replicas": 2, "traffic": "40%"}]), by_gateway());
    let mut cluster = releasing("Deployment", rollout, [plain_route()])?;
    let canaries: Vec<_> = cluster.pods().into_iter().filter(|pod| pod.image("app") == Some("app:2")).collect();
    for (pod, is_sick, weight) in [(0, true, 20), (1, true, 0), (1, false, 20), (0, false, 40)] {
        cluster.set_sick(canaries[pod].name(), is_sick)?.run(10)?;
        assert_eq!(share(&cluster), weight);
    }
    Ok(())
}

#[test]
fn a_release_that_may_be_the_cure_of_an_outage_waits_for_no_pin() -> TestResult {
    let mut cluster = cluster()?;
    let rollout = routed("CloneSet", Style::Partition, two_steps(), by_gateway());
    cluster.break_image("app:1").apply([service("web"), plain_route(), rollout, workload("CloneSet", 6)])?.run(60)?;
    cluster.set_image("CloneSet/web", "app:2")?.run(60)?;
    assert_eq!(share(&cluster), 100);
    Ok(())
}

#[test]
fn a_blue_green_release_ends_without_an_outage_whatever_its_last_step_routes() -> TestResult {
    let lasts = [
        json!({"replicas": "100%"}),
        json!({"replicas": "100%", "traffic": "0%"}),
        json!({"replicas": 2, "traffic": "50%"}),
    ];
    for (last, kind) in lasts.iter().flat_map(|last| [(last, "Deployment"), (last, "CloneSet")]) {
        let steps = json!([{"replicas": 2, "traffic": "20%"}, last]);
        let mut cluster =
            releasing(kind, routed(kind, Style::BlueGreen, steps, by_ingress("nginx")), [ingress("web", "web")])?;
        next_step(cluster.keep_figures().guard(6, 12, 0))?;
        next_step(&mut cluster)?;
        assert!(cluster.take_requests().iter().all(|it| it.lost == 0.0));
        assert_over(&mut cluster, "app:2")?;
    }
    Ok(())
}

#[test]
fn blue_green_runs_without_a_canary_service() -> TestResult {
    let rollout = routed("Deployment", Style::BlueGreen, two_steps(), by_subsets());
    let mut cluster = releasing("Deployment", rollout, [plain_virtual_service(), destination_rule("web", json!([]))])?;
    assert_eq!(
        cluster.get("VirtualService/web")?["spec"]["http"][0]["route"][1],
        json!({"destination": {"host": "web", "subset": "canary"}, "weight": 10})
    );
    assert_eq!(share(&cluster), 10);
    next_step(&mut cluster)?;
    next_step(&mut cluster)?;
    assert_over(&mut cluster, "app:2")
}

#[test]
fn blue_green_keeps_its_old_pods_and_their_claims_when_the_manifest_is_applied_again() -> TestResult {
    let claims = json!({"volumeClaimTemplates": [{"metadata": {"name": "data"}}], "minReadySeconds": 5});
    for (kind, manifest, claims) in
        [("CloneSet", clone_set(6, claims), 12), ("Deployment", deployment(6, json!({"minReadySeconds": 5})), 0)]
    {
        let mut cluster =
            settled([routed(kind, Style::BlueGreen, json!([{"replicas": "100%"}]), json!({})), manifest.clone()])?;
        let second = manifest.to_string().replace("app:1", "app:2");
        cluster.apply(second.as_str())?.settle()?.apply(second.as_str())?.run(3600)?;
        assert_eq!(cluster.images("app"), [("app:1", 6), ("app:2", 6)]);
        cluster.approve(ROLLOUT)?.check_at_rest()?;
        assert_eq!((cluster.images("app"), cluster.list("PersistentVolumeClaim").len()), (vec![("app:2", 6)], claims));
    }
    Ok(())
}

#[test]
fn a_blue_green_step_is_shown_and_approved_in_its_own_status() -> TestResult {
    let mut cluster =
        releasing("CloneSet", routed("CloneSet", Style::BlueGreen, two_steps(), by_gateway()), [plain_route()])?;
    let status = &cluster.get(ROLLOUT)?["status"]["blueGreenStatus"];
    assert_eq!(
        [&status["currentStepState"], &status["updatedReplicas"], &status["updatedReadyReplicas"]],
        [&json!("StepPaused"), &json!(1), &json!(1)]
    );
    cluster
        .edit_status(ROLLOUT, json!({"status": {"blueGreenStatus": {"currentStepState": "StepReady"}}}))?
        .settle()?;
    assert_eq!(share(&cluster), 40);
    cluster.edit_status(ROLLOUT, json!({"status": {"blueGreenStatus": {"nextStepIndex": 1}}}))?.settle()?;
    assert_eq!((share(&cluster), cluster.images("app")), (10, vec![("app:1", 6), ("app:2", 1)]));
    Ok(())
}

#[test]
fn a_canary_deployment_has_the_patched_metadata_and_its_service_follows() -> TestResult {
    let patch = json!({"patchPodTemplateMetadata": {"labels": {"app": "web-next", "track": "canary"}, "annotations": {"note": "new"}}});
    let mut cluster = releasing(
        "Deployment",
        routed("Deployment", Style::Canary, two_steps(), merged(by_gateway(), patch)),
        [plain_route()],
    )?;
    let canary = cluster.pods().into_iter().find(|pod| pod.image("app") == Some("app:2")).unwrap();
    assert_eq!((canary.label("track"), canary.annotation("note"), share(&cluster)), (Some("canary"), Some("new"), 10));
    assert_eq!(
        cluster.get("Service/web-canary")?["spec"]["selector"],
        json!({"app": "web-next", "pod-template-hash": canary.label("pod-template-hash")})
    );
    next_step(&mut cluster)?;
    next_step(&mut cluster)?;
    assert!(cluster.pods().iter().all(|pod| pod.label("track").is_none()));
    assert_over(&mut cluster, "app:2")
}

#[test]
fn a_cloneset_is_the_same_workload_in_either_version() -> TestResult {
    let reference = json!({"spec": {"workloadRef": {"apiVersion": "apps.kruise.io/v1beta1"}}});
    let cluster = releasing(
        "CloneSet",
        merged(routed("CloneSet", Style::BlueGreen, two_steps(), by_gateway()), reference),
        [plain_route()],
    )?;
    assert_eq!((cluster.images("app"), share(&cluster)), (vec![("app:1", 6), ("app:2", 1)], 10));
    Ok(())
}

#[test]
fn a_controller_that_restarts_shortens_no_wait() -> TestResult {
    let routing =
        json!({"trafficRoutings": [{"service": "web", "gateway": {"httpRouteName": "web"}, "gracePeriodSeconds": 60}]});
    let mut first = settled([
        service("web"),
        plain_route(),
        routed("CloneSet", Style::Partition, two_steps(), routing),
        workload("CloneSet", 6),
    ])?;
    first.set_image("CloneSet/web", "app:2")?.run(30)?;
    let mut second = Cluster::default();
    second.restore_at(first.snapshot(), first.now())?.run(29)?;
    assert_eq!(
        (second.images("app"), waits(&second.plan(ROLLOUT)?)[0]),
        (vec![("app:1", 6)], ReasonCode::TrafficSettling)
    );
    assert_eq!(second.run(1)?.images("app"), [("app:1", 5), ("app:2", 1)]);
    Ok(())
}

#[test]
fn a_step_waits_for_its_route_to_be_accepted_and_checks_begin_only_then() -> TestResult {
    let gates =
        json!({"metadata": {"annotations": {"podplan/check.errors.query": "errors", "podplan/check.errors.max": "1"}}});
    let rollout = merged(routed("CloneSet", Style::Partition, two_steps(), by_gateway()), gates);
    let mut cluster = settled([service("web"), plain_route(), rollout, workload("CloneSet", 6)])?;
    let route = cluster.get("HTTPRoute/web")?.key.clone();
    cluster.freeze([route]).set_image("CloneSet/web", "app:2")?.run(600)?;
    let plan = cluster.plan(ROLLOUT)?;
    assert_eq!((waits(&plan)[0], plan.release.unwrap().checks[0].passed), (ReasonCode::RouteNotAccepted, 0));
    let generation = cluster.get("HTTPRoute/web")?["metadata"]["generation"].clone();
    for (truth, code) in [("False", ReasonCode::RouteNotAccepted), ("True", ReasonCode::StepApproval)] {
        let parent = json!({"parentRef": {"name": "edge"}, "conditions": [{"type": "Accepted", "status": truth, "observedGeneration": generation}]});
        cluster.edit_status("HTTPRoute/web", json!({"status": {"parents": [parent]}}))?.run(200)?;
        assert_eq!(waits(&cluster.plan(ROLLOUT)?)[0], code);
    }
    Ok(())
}

#[test]
fn a_paused_release_gets_no_more_traffic_than_it_has() -> TestResult {
    let mut cluster =
        releasing("Deployment", routed("Deployment", Style::Canary, two_steps(), by_gateway()), [plain_route()])?;
    let pause = |is_paused: bool| json!({"spec": {"strategy": {"paused": is_paused}}});
    cluster.approve(ROLLOUT)?.run(2)?.edit(ROLLOUT, pause(true))?.settle()?;
    assert_eq!((share(&cluster), cluster.images("app")), (10, vec![("app:1", 6), ("app:2", 3)]));
    assert_eq!(share(cluster.edit(ROLLOUT, pause(false))?.settle()?), 40);
    Ok(())
}

#[test]
fn a_canary_deployments_pods_are_counted() -> TestResult {
    let cluster =
        releasing("Deployment", routed("Deployment", Style::Canary, two_steps(), by_gateway()), [plain_route()])?;
    let counts = cluster.plan(ROLLOUT)?.budget.unwrap();
    assert_eq!((counts.live, counts.available, counts.updated, counts.updated_available), (7, 7, 1, 1));
    Ok(())
}
