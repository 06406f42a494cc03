//! Both API versions of every kind.

#![cfg(test)]

use podplan_api::v1;
use podplan_simulator::decode;
use podplan_tests::{explore::World, *};

const SPELLING: &str = "podplan.state/spelling";

fn convert(object: &Value, version: &str) -> Value {
    let request = v1::ConvertRequest { version: version.into(), objects: Some(complete(std::slice::from_ref(object))) };
    decode(podplan_service::convert(&request).unwrap().items.first()).unwrap()
}

fn there_and_back(object: &Value) -> Value {
    let is_alpha = object["apiVersion"].as_str().unwrap().ends_with("alpha1");
    let [own, other] = if is_alpha { ["v1alpha1", "v1beta1"] } else { ["v1beta1", "v1alpha1"] };
    convert(&convert(object, other), own)
}

#[test]
fn every_manifest_of_the_search_comes_back_as_it_was() {
    let manifests: Vec<_> = (0..1500).flat_map(|seed| World::new(seed).objects).map(|object| object.render()).collect();
    assert!(manifests.iter().any(|manifest| manifest["apiVersion"] == "rollouts.kruise.io/v1beta1"));
    for mut manifest in manifests {
        // The API server stores no empty labels or annotations.
        manifest["metadata"].as_object_mut().unwrap().retain(|_, value| *value != json!({}));
        if manifest["kind"] == "CloneSet" && manifest["apiVersion"] == "apps.kruise.io/v1beta1" {
            // The marker for Argo CD is the API server's default, which it puts back.
            manifest = merged(manifest, json!({"spec": {"updateStrategy": {"partition": null}}}));
        }
        assert_eq!(there_and_back(&manifest), manifest);
    }
}

#[test]
fn mistakes_and_unknown_fields_come_back_too() {
    for object in [
        clone_set(1, json!({"updateStrategy": {"maxUnavaliable": 1, "type": "Inplace"}, "later": [1]})),
        clone_set(1, json!({"updateStrategy": "fast"})),
        sidecar_set(json!({"namespace": "a", "namespaceSelector": 7})),
        rollout(
            "CloneSet",
            json!([]),
            json!({"objectRef": "web", "strategy": {"canary": {"steps": [3, {"weight": "x"}]}}}),
        ),
        workload_spread("CloneSet", json!([]), json!({"subsets": {"a": 1}})),
    ] {
        assert_eq!(there_and_back(&object), object);
    }
}

#[test]
fn an_edit_in_the_other_version_is_kept() {
    let alpha = clone_set(2, json!({"updateStrategy": {"type": "InPlaceOnly", "partition": 1}}));
    let beta = convert(&alpha, "v1beta1");
    let rolling = json!({"podUpdatePolicy": "InPlaceOnly", "partition": 1});
    assert_eq!(beta["spec"]["updateStrategy"], json!({"type": "RollingUpdate", "rollingUpdate": rolling}));
    let edit = json!({"spec": {"updateStrategy": {"rollingUpdate": {"podUpdatePolicy": "ReCreate", "partition": 2}}}});
    assert_eq!(
        convert(&merged(beta, edit), "v1alpha1")["spec"]["updateStrategy"],
        json!({"type": "ReCreate", "partition": 2})
    );
}

#[test]
fn a_note_of_the_spelling_cannot_change_the_meaning() {
    let note = json!([[["spec", "replicas"], 0], [["metadata", "name"], "other"]]).to_string();
    let beta =
        merged(convert(&clone_set(5, json!({})), "v1beta1"), json!({"metadata": {"annotations": {SPELLING: note}}}));
    let alpha = convert(&beta, "v1alpha1");
    assert_eq!((&alpha["spec"]["replicas"], &alpha["metadata"]["name"]), (&json!(5), &json!("web")));
}

#[test]
fn a_cluster_at_rest_has_no_pod_to_touch_in_the_other_version() -> TestResult {
    let sidecars = merged(
        sidecar_set(json!({"namespace": "shop"})),
        json!({"metadata": {"labels": {"apps.kruise.io/sidecarset-custom-version": "one"}}}),
    );
    let mut cluster = settled(vec![sidecars, workload_spread("CloneSet", json!([2, null]), json!({}))])?;
    cluster.apply(vec![clone_set(4, json!({})), rollout("CloneSet", json!([1, 4]), json!({}))])?.settle()?;
    cluster.set_image("CloneSet/web", "app:2")?.settle()?;
    let mut objects: Vec<_> = cluster.snapshot().iter().map(|object| convert(object, "v1beta1")).collect();
    for kind in ["CloneSet", "SidecarSet", "WorkloadSpread", "Rollout"] {
        let position = objects.iter().position(|object| object["kind"] == kind).unwrap();
        objects.swap(0, position);
        let plan = plan(&objects)?;
        let writes: Vec<_> =
            plan.operations.iter().filter(|it| it.subresource != "status").map(|it| &it.reason).collect();
        assert!(writes.is_empty() && plan.verdict() != Verdict::Stuck, "{kind}: {writes:?} {:?}", plan.waits);
    }
    Ok(())
}
