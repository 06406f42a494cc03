//! What is refused when a Rollout is applied.

use super::*;

fn refusal(cluster: &Cluster, manifest: &Value) -> String {
    let stored = cluster.get(ROLLOUT).ok().map(|stored| &**stored);
    cluster.review(stored, manifest).err().map(|refusal| refusal.to_string()).unwrap_or_default()
}

#[test]
fn a_mistake_or_a_route_that_needs_a_script_is_refused_by_name() -> TestResult {
    let apisix = json!({"trafficRoutings": [{"service": "web", "customNetworkRefs": [{"apiVersion": "apisix.apache.org/v2", "kind": "ApisixRoute", "name": "web"}]}]});
    let step = |fields: Value| json!([merged(json!({"replicas": 1}), fields)]);
    let two_headers = json!({"matches": [{"headers": [{"name": "a", "value": "1"}, {"name": "b", "value": "2"}]}]});
    let no_rule = json!({"trafficRoutings": [{"service": "web", "customNetworkRefs": [istio_reference("VirtualService", "web")]}]});
    for (steps, routing, part) in [
        (two_steps(), apisix, "customNetworkRefs[0] is a \"ApisixRoute\""),
        (two_steps(), by_ingress("traefik"), "classType needs a script"),
        (
            two_steps(),
            merged(by_gateway(), json!({"disableGenerateCanaryService": true})),
            "gateway needs a canary Service",
        ),
        (two_steps(), merged(by_subsets(), no_rule), "must name a DestinationRule too"),
        (two_steps(), json!({"trafficRoutings": [{"service": "web"}]}), "must name a route"),
        (step(json!({"traffic": "120%"})), by_gateway(), "steps[0].traffic must be a whole percentage"),
        (step(json!({"matches": [{}]})), by_gateway(), "would match every request"),
        (
            step(json!({"matches": [{"headers": [{"name": "a", "value": "1\nb"}]}]})),
            by_ingress("nginx"),
            "must be one line",
        ),
        (step(two_headers), by_ingress("nginx"), "matches would match nothing"),
    ] {
        let refused = refusal(&cluster()?, &routed("Deployment", Style::Canary, steps, routing));
        assert!(refused.contains(part), "{refused:?} lacks {part}");
    }
    assert!(
        refusal(&cluster()?, &routed("StatefulSet", Style::BlueGreen, two_steps(), json!({})))
            .contains("blueGreen is for a Deployment or a CloneSet")
    );
    Ok(())
}

#[test]
fn the_style_and_the_routes_can_change_once_the_release_is_aborted() -> TestResult {
    let mut cluster =
        releasing("Deployment", routed("Deployment", Style::Canary, two_steps(), by_gateway()), [plain_route()])?;
    let edits = [
        routed("Deployment", Style::BlueGreen, two_steps(), by_gateway()),
        routed("Deployment", Style::Canary, two_steps(), by_ingress("nginx")),
    ];
    assert!(
        refusal(&cluster, &edits[0]).contains("cannot change its style")
            && refusal(&cluster, &edits[1]).contains("cannot name other routes")
    );
    cluster.command(ROLLOUT, Command::Abort)?;
    cluster.settle()?;
    assert_eq!(edits.map(|edit| refusal(&cluster, &edit)), ["", ""]);
    Ok(())
}
