//! A TrafficRouting that several Rollouts use.

use super::*;

fn user(name: &str) -> [Value; 2] {
    let rollout = routed(
        "Deployment",
        Style::Canary,
        json!([{"replicas": 1}]),
        json!({"trafficRoutingRef": "gray", "patchPodTemplateMetadata": {"labels": {"istio.service.tag": "gray"}}}),
    );
    [rollout, workload("Deployment", 2)]
        .map(|it| serde_json::from_str(&it.to_string().replace("\"web\"", &format!("{name:?}"))).unwrap())
}

#[test]
fn its_routes_are_open_from_the_first_release_with_pods_to_the_last() -> TestResult {
    let shared = traffic_routing(
        "gray",
        &by_ingress("mse")["trafficRoutings"][0],
        json!({"matches": header(), "requestHeaderModifier": {"set": [{"name": "tag", "value": "gray"}]}}),
    );
    let mut cluster = settled(
        [vec![service("web"), ingress("web", "web"), shared], user("web").into(), user("api").into()].concat(),
    )?;
    cluster.set_image("Deployment/web", "app:2")?.set_image("Deployment/api", "app:2")?.run(5)?;
    assert!(cluster.get("Ingress/web-canary").is_err());
    let copy = cluster.settle()?.get("Ingress/web-canary")?;
    assert_eq!(
        (copy.annotation("mse.ingress.kubernetes.io/request-header-control-update"), &copy["spec"]),
        (Some("tag gray\n"), &ingress("web", "web")["spec"])
    );
    assert!(cluster.approve("Rollout/api")?.settle()?.get("Ingress/web-canary").is_ok());
    assert!(cluster.approve(ROLLOUT)?.check_at_rest()?.get("Ingress/web-canary").is_err());
    assert_eq!(
        (&cluster.get("TrafficRouting/gray")?["status"]["phase"], cluster.images("app")),
        (&json!("Healthy"), vec![("app:2", 4)])
    );
    Ok(())
}

#[test]
fn one_that_is_deleted_in_use_puts_its_routes_back_before_it_goes() -> TestResult {
    let shared = traffic_routing("gray", &by_istio()["trafficRoutings"][0], json!({"weight": 25}));
    let mut cluster = settled(
        [vec![service("web"), plain_virtual_service(), destination_rule("web", json!([])), shared], user("web").into()]
            .concat(),
    )?;
    cluster.set_image("Deployment/web", "app:2")?.settle()?;
    assert_eq!(cluster.get("VirtualService/web")?["spec"]["http"][0]["route"][1]["weight"], 25);
    cluster.delete("TrafficRouting/gray")?.settle()?.command(ROLLOUT, Command::Abort)?;
    assert!(cluster.check_at_rest()?.list("TrafficRouting").is_empty());
    assert_eq!(cluster.get("VirtualService/web")?["spec"], plain_virtual_service()["spec"]);
    Ok(())
}
