//! A release that Kruise Rollouts began. Its objects are made from podplan's own, by taking away all that is podplan's
//! and adding Kruise's marks.

use super::*;

const CONTROL: &str = "batchrelease.rollouts.kruise.io/control-info";

fn owned_by(owner: &Value) -> Value {
    json!([{"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": owner["metadata"]["name"], "uid": owner["metadata"]["uid"], "controller": true}])
}

/// `leave` gives each object as Kruise would have left it, by a merge patch. It is told the BatchRelease.
fn taken_over(first: &Cluster, leave: impl Fn(&Value, &Value) -> Value) -> TestResult<Cluster> {
    let metadata = json!({"name": "web", "namespace": NAMESPACE, "uid": "batch", "ownerReferences": owned_by(first.get(ROLLOUT)?), "finalizers": ["rollouts.kruise.io/batch-release-finalizer"]});
    let batch = json!({"apiVersion": "rollouts.kruise.io/v1beta1", "kind": "BatchRelease", "metadata": metadata});
    let left = first.snapshot().into_iter().map(|mut object| {
        let annotations = object.pointer_mut("/metadata/annotations").and_then(Value::as_object_mut);
        annotations.into_iter().for_each(|all| {
            all.retain(|key, _| !key.starts_with("podplan.state/") && !key.ends_with("/deployment-strategy"))
        });
        let patch = leave(&object, &batch);
        merged(object, patch)
    });
    let mut cluster = Cluster::default();
    cluster.tolerate_breaches().restore_at(left.chain([batch.clone()]).collect(), first.now())?.settle()?;
    assert!(cluster.events().is_empty() && cluster.list("BatchRelease").is_empty(), "{:?}", cluster.events());
    Ok(cluster)
}

fn finish(cluster: &mut Cluster) -> TestResult {
    assert_eq!(share(cluster), 10);
    next_step(cluster)?;
    assert_eq!(share(cluster), 40);
    next_step(cluster)?;
    assert_eq!((cluster.images("app"), cluster.list("Deployment").len() <= 1), (vec![("app:2", 6)], true));
    assert_eq!((&cluster.get("Service/web")?["spec"], cluster.list("Service").len()), (&service("web")["spec"], 1));
    Ok(())
}

#[test]
fn a_canary_goes_on_with_its_deployment_and_its_route() -> TestResult {
    let first =
        releasing("Deployment", routed("Deployment", Style::Canary, two_steps(), by_gateway()), [plain_route()])?;
    let mut cluster = taken_over(&first, |object, batch| {
        match (object["kind"].as_str(), object["metadata"]["name"] == "web") {
            (Some("Deployment"), true) => {
                json!({"metadata": {"annotations": {CONTROL: "{}"}}, "spec": {"strategy": {"type": "RollingUpdate"}}})
            }
            (Some("Deployment"), false) => {
                json!({"metadata": {"ownerReferences": owned_by(batch), "finalizers": ["finalizer.rollouts.kruise.io/batch-release"]}})
            }
            (Some("Rollout"), _) => {
                json!({"status": {"canaryStatus": {"rolloutHash": "theirs", "canaryRevision": "theirs", "podTemplateHash": "another"}}})
            }
            _ => json!({}),
        }
    })?;
    finish(&mut cluster)?;
    assert_eq!(cluster.get("HTTPRoute/web")?["spec"]["rules"], json!([{"backendRefs": [backend("web", 100)]}]));
    Ok(())
}

#[test]
fn a_blue_green_release_gets_its_settings_its_autoscaler_and_its_snapshot_back() -> TestResult {
    for kind in ["Deployment", "CloneSet"] {
        let target = json!({"kind": kind, "name": "web-DisableByRollout"});
        let autoscaler = json!({"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": {"name": "web", "namespace": NAMESPACE}, "spec": {"scaleTargetRef": target}});
        let first = releasing(
            kind,
            routed(kind, Style::BlueGreen, two_steps(), by_istio()),
            [plain_virtual_service(), destination_rule("web", json!([])), autoscaler],
        )?;
        let marks = json!({CONTROL: "{}", "rollouts.kruise.io/original-deployment-strategy": r#"{"maxUnavailable":1,"maxSurge":2,"minReadySeconds":5}"#});
        let (surging, snapshot) =
            (json!({"maxSurge": 1, "maxUnavailable": 0}), json!({"spec": plain_virtual_service()["spec"]}).to_string());
        let mut cluster = taken_over(&first, |object, _| match object["kind"].as_str() {
            Some("Deployment") => {
                json!({"metadata": {"annotations": marks}, "spec": {"paused": null, "minReadySeconds": 2_147_483_646, "strategy": {"type": "RollingUpdate", "rollingUpdate": surging}}})
            }
            Some("CloneSet") => {
                json!({"metadata": {"annotations": marks}, "spec": {"minReadySeconds": 2_147_483_646, "updateStrategy": merged(surging.clone(), json!({"partition": 0}))}})
            }
            Some("Rollout") => json!({"status": {"canaryStatus": null, "blueGreenStatus": {"rolloutHash": "theirs"}}}),
            Some("VirtualService") => {
                json!({"metadata": {"annotations": {"rollouts.kruise.io/original-spec-configuration": snapshot}}})
            }
            _ => json!({}),
        })?;
        finish(&mut cluster)?;
        let spec = &cluster.get(&name_of(kind))?["spec"];
        let limits = spec.get("updateStrategy").unwrap_or(&spec["strategy"]["rollingUpdate"]);
        assert_eq!([&spec["minReadySeconds"], &limits["maxSurge"], &limits["maxUnavailable"]], [5, 2, 1]);
        assert_eq!(cluster.get("HorizontalPodAutoscaler/web")?["spec"]["scaleTargetRef"]["name"], "web");
        assert_eq!(cluster.get("VirtualService/web")?["spec"], plain_virtual_service()["spec"]);
    }
    Ok(())
}
