//! A mistake that got stored stops its object's update, and nothing else.

#![cfg(test)]

use podplan_tests::*;

const WEB: &str = "CloneSet/web";

fn lose_two(cluster: &mut Cluster) -> TestResult {
    for pod in &cluster.pods()[..2] {
        cluster.lose(pod.name())?;
    }
    cluster.settle()?;
    Ok(())
}

fn assert_invalid(cluster: &Cluster, subject: &str, field: &str) -> TestResult {
    let plan = cluster.last_plan(subject)?;
    assert_eq!((plan.verdict(), waits(plan)[0]), (Verdict::Stuck, ReasonCode::SpecInvalid));
    assert!(plan.waits[0].message.contains(field), "{}", plan.waits[0].message);
    Ok(())
}

#[test]
fn a_clone_set_replaces_lost_pods_and_keeps_its_status_true() -> TestResult {
    let container = |extra| json!({"spec": {"containers": [merged(json!({"name": "app", "image": "app:2"}), extra)]}});
    for (mistake, field) in [
        (json!({"updateStrategy": {"maxUnavaliable": 1}, "template": container(json!({}))}), "maxUnavaliable"),
        (json!({"template": container(json!({"resorces": {}}))}), "resorces"),
        (json!({"minReadySeconds": "soon", "template": container(json!({}))}), "minReadySeconds"),
    ] {
        let mut cluster = settled(clone_set(6, json!({})))?;
        lose_two(cluster.edit(WEB, json!({"spec": mistake}))?.settle()?)?;
        assert_eq!(cluster.images("app"), [("app:1", 6)], "{field}");
        assert_eq!(cluster.get(WEB)?["status"]["readyReplicas"], 6);
        assert_invalid(&cluster, WEB, field)?;

        cluster.edit(WEB, json!([{"op": "add", "path": "/spec", "value": clone_set(6, json!({"template": container(json!({}))}))["spec"]}]))?;
        assert_eq!(cluster.settle()?.images("app"), [("app:2", 6)]);
    }
    Ok(())
}

#[test]
fn a_misspelt_claim_template_costs_no_claim() -> TestResult {
    let claims = json!([{"metadata": {"name": "data"}, "spec": {"resources": {"requests": {"storage": "1Gi"}}}}]);
    let mut cluster = settled(clone_set(3, json!({"volumeClaimTemplates": claims})))?;
    let uids = |cluster: &Cluster| {
        Vec::from_iter(cluster.list("PersistentVolumeClaim").iter().map(|it| it["metadata"]["uid"].clone()))
    };
    let before = uids(&cluster);
    lose_two(cluster.edit(WEB, json!({"spec": {"volumeClaimTemplates": null, "volumeClaimTemplate": claims}}))?)?;
    assert_eq!((cluster.available(), uids(&cluster)), (3, before));
    assert!(cluster.pods().iter().all(|pod| pod["spec"]["volumes"][0]["persistentVolumeClaim"].is_object()));
    Ok(())
}

#[test]
fn a_sidecar_set_injects_its_last_good_revision() -> TestResult {
    let mut cluster = settled(sidecar_set(json!({})))?;
    cluster.apply(clone_set(4, json!({})))?.settle()?;
    let mistake = json!({"volumess": [], "containers": [{"name": "log", "image": "log:2"}]});
    lose_two(cluster.edit("SidecarSet/log", json!({"spec": mistake}))?.settle()?)?;
    assert_eq!(cluster.images("log"), [("log:1", 4)]);
    assert_eq!(cluster.get("SidecarSet/log")?["status"]["matchedPods"], 4);
    assert_invalid(&cluster, "SidecarSet/log", "volumess")
}

#[test]
fn a_set_or_spread_that_was_never_right_lets_pods_pass() -> TestResult {
    let mut cluster = settled(clone_set(3, json!({})))?;
    let owners = cluster.pods()[0]["metadata"]["ownerReferences"].clone();
    cluster
        .apply(vec![sidecar_set(json!({"volumess": []})), workload_spread("CloneSet", json!(["many"]), json!({}))])?;
    let admitted = cluster.admit(merged(pod(json!({})), json!({"metadata": {"ownerReferences": owners}})))?;
    assert_eq!((&admitted["spec"]["affinity"], &admitted["spec"]["containers"][1]), (&Value::Null, &Value::Null));
    Ok(())
}

#[test]
fn a_misspelt_namespace_or_pin_still_holds() -> TestResult {
    let mut cluster = settled(sidecar_set(json!({"namespace": NAMESPACE})))?;
    let pin = json!({"revisionName": cluster.get("SidecarSet/log")?["status"]["latestRevision"]});
    let canary = json!({"containers": [{"name": "log", "image": "log:2"}], "injectionStrategy": {"revision": pin}});
    cluster.edit("SidecarSet/log", json!({"spec": canary}))?.settle()?;
    let slips =
        json!({"namespace": null, "namespce": NAMESPACE, "injectionStrategy": {"revision": null, "revison": pin}});
    cluster.edit("SidecarSet/log", json!({"spec": slips}))?.settle()?;
    cluster.apply(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "bank"}}))?;
    for (namespace, image) in [(NAMESPACE, "log:1"), ("bank", "app:1")] {
        let admitted = cluster.admit(merged(pod(json!({})), json!({"metadata": {"namespace": namespace}})))?;
        assert_eq!(admitted["spec"]["containers"][0]["image"], image);
    }
    Ok(())
}

#[test]
fn sound_claim_templates_serve_beside_a_mistake() -> TestResult {
    let claim = json!({"metadata": {"name": "data", "labels": {"backup": "yes"}}, "spec": {"resources": {"requests": {"storage": "1Gi"}}}});
    let mut cluster = settled(clone_set(0, json!({"volumeClaimTemplates": [claim]})))?;
    cluster.edit(WEB, json!({"spec": {"minReadySecond": 5, "replicas": 2}}))?.settle()?;
    let claims = cluster.list("PersistentVolumeClaim");
    assert_eq!(Vec::from_iter(claims.iter().map(|claim| claim.label("backup"))), [Some("yes"); 2]);
    Ok(())
}

#[test]
fn a_mistake_in_the_limits_takes_no_pod_of_a_surge_and_lets_a_set_at_rest_shrink() -> TestResult {
    let set = || settled(clone_set(3, json!({"updateStrategy": {"maxSurge": 1, "maxUnavailable": 0}})));
    let slip = json!({"maxSurge": null, "maxSurg": 1});
    let mut cluster = set()?;
    cluster.set_image(WEB, "app:2")?.run(1)?.edit(WEB, json!({"spec": {"updateStrategy": slip}}))?.settle()?;
    assert_eq!(cluster.images("app"), [("app:1", 3), ("app:2", 1)]);
    let mut cluster = set()?;
    cluster.edit(WEB, json!({"spec": {"updateStrategy": slip, "replicas": 2}}))?.settle()?;
    assert_eq!(cluster.images("app"), [("app:1", 2)]);
    Ok(())
}
