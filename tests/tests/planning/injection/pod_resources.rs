//! Pods with `spec.resources`.

use super::*;

/// As the API server hands it to a webhook: the pod-level request has been derived from the container's.
fn limited_to(cpu: &str) -> Value {
    let app = json!({"name": "app", "image": "app:1", "resources": {"requests": {"cpu": "500m"}}});
    pod(json!({"containers": [app], "resources": {"limits": {"cpu": cpu}, "requests": {"cpu": "500m"}}}))
}

#[test]
fn the_pods_request_grows_to_cover_its_sidecars() -> TestResult {
    let sidecar = |fields| merged(json!({"name": "log", "image": "log:1"}), fields);
    let requests = |cpu: &str| json!({"resources": {"requests": {"cpu": cpu}}});
    let hot = json!({"upgradeStrategy": {"upgradeType": "HotUpgrade", "hotUpgradeEmptyImage": "empty:1"}});
    for (list, fields, wanted) in [
        ("containers", json!({}), "500m"),
        ("containers", requests("100m"), "600m"),
        ("containers", json!({"resources": {"limits": {"cpu": "200m"}}}), "700m"),
        ("containers", merged(requests("100m"), hot), "700m"),
        ("initContainers", requests("100m"), "500m"),
        ("initContainers", requests("800m"), "800m"),
        ("initContainers", merged(requests("100m"), json!({"restartPolicy": "Always"})), "600m"),
    ] {
        let spec = merged(json!({"containers": []}), json!({list: [sidecar(fields)]}));
        let (plan, pods) = answer(&request(&[sidecar_set(spec)], &[limited_to("1")]))?;
        assert_eq!(pods[0].pod["spec"]["resources"], json!({"limits": {"cpu": "1"}, "requests": {"cpu": wanted}}));
        assert_eq!(plan.warnings, []);
    }
    Ok(())
}

#[test]
fn a_sidecar_gives_way_to_the_pods_limit() -> TestResult {
    let set =
        with_container(json!({"resources": {"limits": {"cpu": "2"}, "requests": {"cpu": "300m", "memory": "1Gi"}}}));
    for (limit, left) in [("600m", "100m"), ("500m", "0")] {
        let (plan, pods) = answer(&request(std::slice::from_ref(&set), &[limited_to(limit)]))?;
        assert_eq!(pods[0].pod["spec"]["resources"], json!({"limits": {"cpu": limit}, "requests": {"cpu": limit}}));
        let wanted = json!({"limits": {"cpu": limit}, "requests": {"cpu": left, "memory": "1Gi"}});
        assert_eq!(pods[0].first()["resources"], wanted);
        assert_eq!(warnings(&plan), [ReasonCode::FieldIgnored]);
    }
    Ok(())
}

#[test]
fn huge_pages_are_added_to_the_pods() -> TestResult {
    let pages = |amount: &str| json!({"limits": {"hugepages-2Mi": amount}, "requests": {"hugepages-2Mi": amount}});
    let app = json!({"name": "app", "image": "app:1", "resources": pages("8Mi")});
    let pod = pod(json!({"containers": [app], "resources": pages("8Mi")}));
    let injected = inject(&[with_container(json!({"resources": pages("4Mi")}))], pod)?;
    assert_eq!(injected.pod["spec"]["resources"], pages("12Mi"));
    Ok(())
}
