//! What each provider writes.

use super::*;

fn stepping(steps: Value, routing: Value, routes: impl IntoIterator<Item = Value>) -> TestResult<Cluster> {
    releasing("Deployment", routed("Deployment", Style::Canary, steps, routing), routes)
}

fn rules(cluster: &Cluster) -> Value {
    cluster.get("HTTPRoute/web").unwrap()["spec"]["rules"].clone()
}

fn http(cluster: &Cluster) -> Value {
    cluster.get("VirtualService/web").unwrap()["spec"]["http"].clone()
}

fn under(path: &str) -> Value {
    json!({"type": "PathPrefix", "value": path})
}

fn exact(name: &str, value: &str) -> Value {
    json!([{"type": "Exact", "name": name, "value": value}])
}

#[test]
fn weights_and_matches_follow_each_other_in_any_order() -> TestResult {
    let steps = json!([{"replicas": 1, "traffic": "20%"}, {"replicas": 1, "matches": header()}, {"replicas": 1, "traffic": "20%"}]);
    let mut cluster = stepping(steps, by_gateway(), [plain_route()])?;
    let weighted = json!([{"backendRefs": [backend("web", 80), backend("web-canary", 20)]}]);
    assert_eq!(rules(&cluster), weighted);
    next_step(&mut cluster)?;
    let copy = json!({"matches": [{"path": under("/"), "headers": exact("beta", "yes")}], "backendRefs": [backend("web-canary", 1)]});
    assert_eq!(rules(&cluster), json!([copy, plain_route()["spec"]["rules"][0]]));
    next_step(&mut cluster)?;
    assert_eq!(rules(&cluster), weighted);
    Ok(())
}

#[test]
fn other_backends_keep_their_share_and_an_httproute_comes_back_whole() -> TestResult {
    let redirect = json!({"filters": [{"type": "RequestRedirect", "requestRedirect": {"statusCode": 301}}]});
    let elsewhere = json!({"backendRefs": [merged(backend("web", 1), json!({"namespace": "other"}))]});
    let own = json!([{"backendRefs": [backend("web", 90), backend("other", 10)]}, redirect, elsewhere]);
    let mut cluster =
        stepping(json!([{"replicas": 1, "traffic": "15%"}]), by_gateway(), [http_route("web", own.clone())])?;
    assert_eq!(
        rules(&cluster),
        json!([{"backendRefs": [backend("web", 153), backend("other", 20), backend("web-canary", 27)]}, redirect, elsewhere])
    );
    next_step(&mut cluster)?;
    assert_eq!(rules(&cluster), own);
    Ok(())
}

#[test]
fn an_edit_by_hand_of_a_route_that_is_open_stays() -> TestResult {
    let own =
        json!([{"backendRefs": [backend("web", 1)]}, {"backendRefs": [backend("web", 50), backend("other", 50)]}]);
    let mut cluster = stepping(json!([{"replicas": 1, "traffic": "20%"}]), by_gateway(), [http_route("web", own)])?;
    let edits = json!([
        {"op": "add", "path": "/spec/rules/0/timeouts", "value": {"request": "5s"}},
        {"op": "add", "path": "/spec/rules/0/backendRefs/0/filters", "value": []},
        {"op": "replace", "path": "/spec/rules/1/backendRefs/1/weight", "value": 25},
    ]);
    next_step(cluster.edit("HTTPRoute/web", edits)?.settle()?)?;
    let edited = json!([{"backendRefs": [merged(backend("web", 1), json!({"filters": []}))], "timeouts": {"request": "5s"}}, {"backendRefs": [backend("web", 50), backend("other", 25)]}]);
    assert_eq!(rules(&cluster), edited);
    Ok(())
}

#[test]
fn each_entry_of_the_matches_keeps_its_own_parts() -> TestResult {
    let matches = json!([{"path": {"value": "/beta"}, "headers": exact("a", "1")}, {"headers": exact("b", "2")}]);
    let own = json!([{"name": "api", "matches": [{"path": under("/api"), "method": "GET"}], "backendRefs": [backend("web", 1)]}, {"backendRefs": [backend("web", 1)]}]);
    let modifier = json!({"set": [{"name": "track", "value": "canary"}]});
    let cluster = stepping(
        json!([{"replicas": 1, "matches": matches, "requestHeaderModifier": modifier}]),
        by_gateway(),
        [http_route("web", own.clone())],
    )?;
    let copy = |matches: Value| json!({"matches": matches, "backendRefs": [backend("web-canary", 1)], "filters": [{"type": "RequestHeaderModifier", "requestHeaderModifier": modifier}]});
    let first = copy(json!([{"path": under("/api"), "method": "GET", "headers": exact("b", "2")}]));
    let second = copy(
        json!([{"path": under("/beta"), "headers": exact("a", "1")}, {"path": under("/"), "headers": exact("b", "2")}]),
    );
    assert_eq!(rules(&cluster), json!([first, own[0], second, own[1]]));
    Ok(())
}

#[test]
fn istio_weighs_rules_that_have_a_match_and_each_rule_once() -> TestResult {
    let to = |subset: &str, weight: u32| json!({"destination": {"host": "web.shop.svc.cluster.local", "subset": subset, "port": {"number": 80}}, "weight": weight});
    let own = json!([{"match": [{"uri": {"prefix": "/"}}], "route": [to("a", 50), to("b", 50)]}]);
    let subsets = destination_rule(
        "web",
        json!([{"name": "a", "labels": {"app": "web"}}, {"name": "b", "labels": {"app": "web"}}]),
    );
    let mut cluster = stepping(
        json!([{"replicas": 1, "traffic": "20%"}]),
        by_istio(),
        [virtual_service("web", own.clone()), subsets],
    )?;
    let canary =
        json!({"destination": {"host": "web-canary.shop.svc.cluster.local", "port": {"number": 80}}, "weight": 20});
    assert_eq!((&http(&cluster)[0]["route"], share(&cluster)), (&json!([to("a", 40), to("b", 40), canary]), 20));
    next_step(&mut cluster)?;
    assert_eq!(http(&cluster), own);
    Ok(())
}

#[test]
fn an_istio_match_keeps_the_rules_own_conditions_and_settings() -> TestResult {
    let own =
        json!({"match": [{"uri": {"prefix": "/api"}}], "timeout": "2s", "route": [{"destination": {"host": "web"}}]});
    let matches = json!([{"headers": [{"name": "User-Agent", "type": "RegularExpression", "value": "pc.*"}], "queryParams": exact("v", "2")}]);
    let step = json!({"replicas": 1, "matches": matches, "requestHeaderModifier": {"add": [{"name": "track", "value": "canary"}], "remove": ["old"]}});
    let cluster = stepping(
        json!([step]),
        by_istio(),
        [virtual_service("web", json!([own])), destination_rule("web", json!([]))],
    )?;
    let copy = json!({
        "match": [{"uri": {"prefix": "/api"}, "headers": {"user-agent": {"regex": "pc.*"}}, "queryParams": {"v": {"exact": "2"}}}],
        "timeout": "2s", "route": [{"destination": {"host": "web-canary"}}], "headers": {"request": {"add": {"track": "canary"}, "remove": ["old"]}},
    });
    assert_eq!(http(&cluster), json!([copy, own]));
    Ok(())
}

#[test]
fn the_canary_subset_has_the_label_that_the_rollout_gives_its_pods() -> TestResult {
    let routing =
        merged(by_subsets(), json!({"patchPodTemplateMetadata": {"labels": {"istio.service.tag": "canary"}}}));
    let mut cluster = stepping(two_steps(), routing, [plain_virtual_service(), destination_rule("web", json!([]))])?;
    let subset = &cluster.get("DestinationRule/web-canary")?["spec"]["subsets"][0];
    assert_eq!((&subset["name"], &subset["labels"]["istio.service.tag"]), (&json!("canary"), &json!("canary")));
    assert_eq!(cluster.get("DestinationRule/web")?["metadata"]["generation"], 1);
    next_step(&mut cluster)?;
    next_step(&mut cluster)?;
    assert_over(&mut cluster, "app:2")
}

#[test]
fn each_class_of_ingress_gets_a_copy_with_its_annotations() -> TestResult {
    let matches = json!([{"headers": [{"name": "beta", "type": "RegularExpression", "value": "y.*"}]}, {"headers": exact("canary-by-cookie", "tester")}]);
    let steps = json!([{"replicas": 1, "traffic": "5%", "matches": matches}, {"replicas": 1, "traffic": "30%"}]);
    let original = merged(
        ingress("web", "web"),
        json!({"metadata": {"annotations": {"team": "shop", "cert-manager.io/issuer": "ca"}}}),
    );
    for (class, prefix) in [("nginx", "nginx"), ("higress", "nginx"), ("mse", "nginx"), ("aliyun-alb", "alb")] {
        let mut cluster = stepping(steps.clone(), by_ingress(class), [original.clone()])?;
        let annotations = |pairs: &[(&str, &str)]| -> Value {
            let own =
                pairs.iter().chain(&[("canary", "true")]).chain([("order", "1")].iter().filter(|_| prefix == "alb"));
            own.map(|(key, text)| (format!("{prefix}.ingress.kubernetes.io/{key}"), *text))
                .chain([("team".to_owned(), "shop")])
                .collect()
        };
        let first = [
            ("canary-weight", "5"),
            ("canary-by-header", "beta"),
            ("canary-by-header-pattern", "y.*"),
            ("canary-by-cookie", "tester"),
        ];
        assert_eq!(cluster.get("Ingress/web-canary")?["metadata"]["annotations"], annotations(&first));
        next_step(&mut cluster)?;
        let copy = cluster.get("Ingress/web-canary")?;
        assert_eq!(
            (&copy["metadata"]["annotations"], &copy["spec"]),
            (&annotations(&[("canary-weight", "30")]), &ingress("web", "web-canary")["spec"])
        );
    }
    Ok(())
}

#[test]
fn the_canary_service_asks_for_no_port_or_address_of_the_stable_one() -> TestResult {
    let spec = json!({"type": "LoadBalancer", "clusterIP": "10.0.0.7", "loadBalancerIP": "192.0.2.1", "ports": [{"port": 80, "nodePort": 30080}]});
    let cluster = stepping(two_steps(), by_gateway(), [plain_route(), merged(service("web"), json!({"spec": spec}))])?;
    let canary = merged(cluster.get("Service/web-canary")?["spec"].clone(), json!({"selector": null}));
    assert_eq!(canary, json!({"type": "NodePort", "ports": [{"port": 80}]}));
    Ok(())
}

#[test]
fn what_is_missing_or_somebody_elses_stops_the_release_and_is_left_alone() -> TestResult {
    let owner = json!({"metadata": {"ownerReferences": [{"apiVersion": "example.com/v1", "kind": "App", "name": "shop", "uid": "1", "controller": true}]}});
    let pinned = merged(service("web"), json!({"spec": {"selector": {"pod-template-hash": "own"}}}));
    for (objects, cause) in [
        (vec![], "HTTPRoute web does not exist"),
        (vec![plain_route(), service("web-canary")], "Service web-canary exists, and Rollout shop/web has not made it"),
        (vec![merged(plain_route(), owner)], "HTTPRoute web is controlled by App shop"),
        (vec![http_route("web", json!([{"backendRefs": [backend("other", 1)]}]))], "leads to Service web"),
        (vec![plain_route(), pinned], "selects by pod-template-hash itself"),
    ] {
        let mut cluster = stepping(two_steps(), by_gateway(), objects.clone())?;
        let wait = cluster.plan(ROLLOUT)?.waits.remove(0);
        assert!(wait.code() == ReasonCode::RouteUnusable && wait.message.contains(cause), "{wait:?}");
        assert_eq!(cluster.images("app"), [("app:1", 6)]);
        cluster.delete(ROLLOUT)?.settle()?;
        for object in objects {
            assert_eq!(cluster.get(&podplan_simulator::Key::of(&object).path())?["spec"], object["spec"]);
        }
    }
    Ok(())
}

#[test]
fn a_provider_that_is_turned_off_is_not_even_read() -> TestResult {
    let mut cluster = settled([
        service("web"),
        plain_route(),
        routed("CloneSet", Style::Partition, two_steps(), by_gateway()),
        workload("CloneSet", 6),
    ])?;
    assert!(cluster.plan(ROLLOUT)?.reads.iter().all(|read| read.kind != "HTTPRoute"));
    cluster.settings.options.insert("route-providers".into(), "ingress".into());
    let plan = cluster.set_image("CloneSet/web", "app:2")?.settle()?.plan(ROLLOUT)?;
    assert!(plan.waits[0].message.contains("routes.gateway") && plan.reads.iter().all(|read| read.kind != "HTTPRoute"));
    assert_eq!(cluster.images("app"), [("app:1", 6)]);
    Ok(())
}

#[test]
fn a_rule_that_its_owner_points_elsewhere_in_mid_release_stays() -> TestResult {
    let mut cluster = stepping(two_steps(), by_gateway(), [plain_route()])?;
    let edited = json!([{"backendRefs": [backend("other", 90), backend("web-canary", 10)]}]);
    cluster.tolerate_breaches().edit("HTTPRoute/web", json!({"spec": {"rules": edited}}))?.settle()?;
    assert_eq!(rules(&cluster), json!([{"backendRefs": [backend("other", 90)]}]));
    Ok(())
}

#[test]
fn a_host_outside_the_cluster_is_not_taken_for_the_service() -> TestResult {
    let to = |host: &str| json!({"route": [{"destination": {"host": host}}]});
    let hosts = json!([to("web.shop.example.com"), to("web.shop.svc.cluster.local")]);
    let cluster =
        stepping(two_steps(), by_istio(), [virtual_service("web", hosts), destination_rule("web", json!([]))])?;
    assert_eq!(http(&cluster)[0], to("web.shop.example.com"));
    assert_eq!(http(&cluster)[1]["route"][1]["destination"]["host"], "web-canary.shop.svc.cluster.local");
    Ok(())
}

#[test]
fn a_route_that_another_release_has_open_is_left_to_that() -> TestResult {
    let record = json!({"podplan.state/route": r#"{"owner": "TrafficRouting shop/gray", "weight": 20}"#});
    let cluster =
        stepping(two_steps(), by_gateway(), [merged(plain_route(), json!({"metadata": {"annotations": record}}))])?;
    assert!(cluster.plan(ROLLOUT)?.waits[0].message.contains("is in use by TrafficRouting shop/gray"));
    assert_eq!((cluster.images("app"), rules(&cluster)), (vec![("app:1", 6)], plain_route()["spec"]["rules"].clone()));
    Ok(())
}

#[test]
fn subsets_keep_the_stable_traffic_off_the_new_pods_in_every_style() -> TestResult {
    let subsets = json!([{"name": "base", "labels": {"app": "web"}}, {"name": "legacy", "labels": {"app": "old"}}]);
    for (kind, style) in STYLES {
        for destination in [json!({"host": "web"}), json!({"host": "web", "subset": "base"})] {
            let routes = [
                virtual_service("web", json!([{"route": [{"destination": destination}]}])),
                destination_rule("web", subsets.clone()),
            ];
            let steps = json!([{"replicas": 3, "traffic": "0%"}, {"replicas": 3, "traffic": "10%"}]);
            let mut cluster = settled(
                [[service("web"), routed(kind, style, steps, by_subsets()), workload(kind, 6)].as_slice(), &routes]
                    .concat(),
            )?;
            cluster.keep_figures().set_image(&name_of(kind), "app:2")?.settle()?;
            let requests = cluster.take_requests();
            assert!(
                requests.iter().skip(1).all(|it| it.to_new == 0.0 && it.lost == 0.0),
                "{kind} {style:?} {requests:?}"
            );
            assert_eq!(
                cluster.get("DestinationRule/web-pinned")?["spec"]["subsets"][2]["labels"],
                json!({"app": "old"})
            );
            next_step(&mut cluster)?;
            assert_eq!(share(cluster.apply(routes.to_vec())?.settle()?), 10, "{kind} {style:?}");
            next_step(cluster.keep_figures())?;
            assert_over(&mut cluster, "app:2")?;
            assert!(cluster.take_requests().iter().all(|it| it.lost == 0.0), "{kind} {style:?}");
        }
    }
    Ok(())
}
