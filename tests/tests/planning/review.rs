//! What is refused, warned of and filled in when an object is applied.

#![cfg(test)]

use podplan_api::v1;
use podplan_simulator::{decode, encode};
use podplan_tests::*;

fn review(object: &Value, stored: Option<&Value>, others: &[Value]) -> v1::ReviewResponse {
    let (object, old_object) = (Some(encode(object)), stored.map(encode));
    let request = v1::ReviewRequest { object, old_object, objects: Some(complete(others)), ..Default::default() };
    podplan_service::review(&request).unwrap()
}

fn refusal(object: &Value, stored: Option<&Value>, others: &[Value]) -> String {
    review(object, stored, others).refusal.map(|refusal| refusal.message).unwrap_or_default()
}

fn with_defaults(mut object: Value) -> Value {
    let patch = decode(review(&object, None, &[]).patch.as_ref()).unwrap();
    json_patch::patch(&mut object, &serde_json::from_value::<json_patch::Patch>(patch).unwrap()).unwrap();
    object
}

fn with_container(container: Value) -> Value {
    clone_set(
        1,
        json!({"template": {"spec": {"containers": [merged(json!({"name": "app", "image": "app:1"}), container)]}}}),
    )
}

fn in_beta(strategy: Value) -> Value {
    merged(clone_set(1, json!({"updateStrategy": strategy})), json!({"apiVersion": "apps.kruise.io/v1beta1"}))
}

fn named(object: Value, name: &str) -> Value {
    merged(object, json!({"metadata": {"name": name}}))
}

#[test]
fn a_mistake_is_refused_with_its_object_and_field() {
    for (object, parts) in [
        (sidecar_set(json!({"volumess": []})), ["SidecarSet log", "spec.volumess", "volumes"]),
        (
            clone_set(6, json!({"updateStrategy": {"maxUnavaliable": 1}})),
            ["shop/web", "maxUnavaliable", "maxUnavailable"],
        ),
        (with_container(json!({"resorces": {}})), ["shop/web", "containers[0].resorces", "resources"]),
        (with_container(json!({"colour": "red"})), ["shop/web", "containers[0].colour", "field"]),
        (with_container(json!({"ports": [{"containerPort": "http"}]})), ["shop/web", "containerPort", "must"]),
        (clone_set(1, json!({"selector": {"matchLabels": {"app": "db"}}})), ["shop/web", "spec.", "selector"]),
        (advanced_stateful_set(3, json!({"reserveOrdinals": ["4-2"]})), ["shop/web", "reserveOrdinals[0]", "range"]),
        (
            advanced_stateful_set(3, json!({"updateStrategy": {"rollingUpdate": {"maxUnavailable": 2}}})),
            ["shop/web", "maxUnavailable", "Parallel"],
        ),
        (
            advanced_daemon_set(json!({"updateStrategy": {"rollingUpdate": {"partiton": 1}}})),
            ["shop/web", "partiton", "partition"],
        ),
        (
            united_deployment("cloneSetTemplate", 1, json!({"a": {"replicas": 2}}), json!({})),
            ["shop/web", "subsets", "spec.replicas"],
        ),
        (
            united_deployment(
                "deploymentTemplate",
                1,
                json!({"a": {}}),
                json!({"template": {"deploymentTemplate": {"spec": {"stratgy": {}}}}}),
            ),
            ["shop/web", "deploymentTemplate.spec.stratgy", "strategy"],
        ),
        (
            unavailable_budget(json!({"maxUnavailable": 1, "minAvailable": 1})),
            ["shop/web", "maxUnavailable", "exactly one"],
        ),
        (
            clone_set(
                1,
                json!({"template": {"metadata": {"annotations": {"apps.kruise.io/container-launch-priority": "ordered"}}}}),
            ),
            ["shop/web", "launch-priority", "must be Ordered"],
        ),
        (
            clone_set(
                1,
                json!({"volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": {"accessModes": ["RWO"]}}]}),
            ),
            ["shop/web", "accessModes[0]", "ReadWriteOnce"],
        ),
        (in_beta(json!({"partition": 3})), ["shop/web", "updateStrategy.partition", "under rollingUpdate"]),
        (in_beta(json!({"paused": true})), ["shop/web", "updateStrategy.paused", "under rollingUpdate"]),
        (rollout("CloneSet", json!([]), json!({})), ["Rollout shop/web", "steps", "must"]),
        (workload_spread("CloneSet", json!(["many"]), json!({})), ["shop/zones", "subsets[0].maxReplicas", "must"]),
    ] {
        let message = refusal(&object, None, &[]);
        assert!(parts.iter().all(|part| message.contains(part)), "{parts:?}: {message}");
    }
}

#[test]
fn immutable_fields_stay() {
    let both = json!({"matchLabels": {"tier": "a"}});
    let relabelled = clone_set(1, json!({"selector": both, "template": {"metadata": {"labels": {"tier": "a"}}}}));
    let hot = json!({"upgradeType": "HotUpgrade", "hotUpgradeEmptyImage": "empty:1"});
    let hot = sidecar_set(json!({"containers": [{"name": "log", "image": "log:1", "upgradeStrategy": hot}]}));
    let spread = |kind| workload_spread(kind, json!([null]), json!({}));
    for (stored, changed, field) in [
        (clone_set(1, json!({})), relabelled, "spec.selector cannot be changed"),
        (sidecar_set(json!({})), hot, "upgradeType cannot be changed"),
        (spread("CloneSet"), spread("Deployment"), "spec.targetRef cannot be changed"),
    ] {
        assert_eq!(refusal(&changed, None, &[]), "");
        assert!(refusal(&changed, Some(&stored), &[]).contains(field), "{field}");
    }
}

#[test]
fn a_second_object_for_the_same_pods_is_refused() {
    for first in [
        sidecar_set(json!({})),
        workload_spread("CloneSet", json!([null]), json!({})),
        rollout("CloneSet", json!([1]), json!({})),
    ] {
        let (others, name) = (std::slice::from_ref(&first), first["metadata"]["name"].as_str().unwrap());
        assert_eq!(refusal(&first, Some(&first), others), "");
        let message = refusal(&named(first.clone(), "second"), None, others);
        assert!(message.contains("second") && message.contains(name), "{message}");
    }
    let apart = named(sidecar_set(json!({"selector": {"matchLabels": {"app": "db"}}})), "second");
    assert_eq!(refusal(&apart, None, &[sidecar_set(json!({}))]), "");
}

#[test]
fn a_stored_mistake_only_warns_until_another_is_added() {
    let stored = clone_set(6, json!({"updateStrategy": {"maxUnavaliable": 1}}));
    let scaled = review(&merged(stored.clone(), json!({"spec": {"replicas": 2}})), Some(&stored), &[]);
    assert_eq!((scaled.refusal, warnings(&scaled.plan.unwrap())), (None, vec![ReasonCode::ObjectInvalid]));
    let held = merged(stored.clone(), json!({"spec": {"updateStrategy": {"partition": "100%"}}}));
    assert_eq!(refusal(&held, Some(&stored), &[]), "");

    let stored = clone_set(6, json!({"later": 1}));
    assert!(review(&stored, Some(&stored), &[]).patch.is_some());
    for hidden in
        [json!({"updateStrategy": {"maxSurge": "three"}}), json!({"selector": {"matchLabels": {"app": "db"}}})]
    {
        assert!(refusal(&merged(stored.clone(), json!({"spec": hidden})), Some(&stored), &[]).contains("spec.later"));
    }
}

#[test]
fn what_the_api_server_would_refuse_of_every_pod_is_refused_first() {
    let mounts = json!([{"name": "a", "mountPath": "/a"}, {"name": "b", "mountPath": "/a"}]);
    for (container, field) in [
        (json!({"name": "Log_Agent"}), "name"),
        (json!({"imagePullPolicy": "always"}), "imagePullPolicy"),
        (json!({"ports": [{"containerPort": 80, "protocol": "tcp"}]}), "ports[0].protocol"),
        (json!({"ports": [{"containerPort": 80_800}]}), "ports[0].containerPort"),
        (json!({"ports": [{"containerPort": 80, "name": "prometheus-metrics"}]}), "ports[0].name"),
        (json!({"resources": {"requests": {"memory": "1Gi"}, "limits": {"memory": "1G"}}}), "resources.requests"),
        (json!({"readinessProbe": {"periodSeconds": 5}}), "readinessProbe"),
        (json!({"volumeMounts": mounts}), "volumeMounts[1].mountPath"),
        (json!({"env": [{"name": "A", "value": "hunter2", "valueFrom": {"fieldRef": {"fieldPath": "a"}}}]}), "env[0]"),
    ] {
        let sidecar = merged(json!({"name": "log", "image": "log:1"}), container.clone());
        for object in [with_container(container), sidecar_set(json!({"containers": [sidecar]}))] {
            let message = refusal(&object, None, &[]);
            assert!(message.contains(&format!("containers[0].{field}")) && !message.contains("hunter2"), "{message}");
        }
    }
    let mounting = with_container(json!({"volumeMounts": [{"name": "data", "mountPath": "/data"}]}));
    assert!(refusal(&mounting, None, &[]).contains("must name a volume"));
    let claims = json!({"spec": {"volumeClaimTemplates": [{"metadata": {"name": "data"}}]}});
    assert_eq!(refusal(&merged(mounting, claims), None, &[]), "");
}

#[test]
fn an_edit_that_in_place_only_cannot_make_is_a_warning() {
    let in_place_only =
        |container| merged(with_container(container), json!({"spec": {"updateStrategy": {"type": "InPlaceOnly"}}}));
    let warned =
        |container| warnings(&review(&in_place_only(container), Some(&in_place_only(json!({}))), &[]).plan.unwrap());
    assert_eq!(
        (warned(json!({"image": "app:2"})), warned(json!({"args": ["-v"]}))),
        (vec![], vec![ReasonCode::NewPodsOnly])
    );
}

#[test]
fn a_field_that_is_not_acted_on_is_a_warning() {
    let answer = review(&rollout("Job", json!([1]), json!({})), None, &[]);
    assert_eq!(answer.refusal, None);
    assert!(warnings(&answer.plan.unwrap()).contains(&ReasonCode::Unsupported));
}

#[test]
fn defaults_are_filled_in_once_and_restart_nothing() -> TestResult {
    let plain = [sidecar_set(json!({})), clone_set(3, json!({}))];
    let [sidecars, set] = plain.clone().map(with_defaults);
    assert_eq!(
        set["spec"]["updateStrategy"],
        json!({"type": "ReCreate", "partition": 0, "maxUnavailable": "20%", "maxSurge": 0})
    );
    assert_eq!(set["spec"]["template"]["spec"]["containers"][0]["imagePullPolicy"], "Always");
    assert!(sidecars["metadata"]["annotations"]["kruise.io/sidecarset-hash"].is_string());
    assert_eq!([&sidecars, &set].map(|filled| review(filled, None, &[]).patch), [None, None]);

    let mut cluster = settled(plain.to_vec())?;
    assert_eq!(cluster.apply(vec![sidecars, set])?.settle()?.events().len(), 0);
    Ok(())
}

#[test]
fn options_are_checked_without_an_object() {
    let request = v1::ReviewRequest { options: [("rebalanse".into(), "true".into())].into(), ..Default::default() };
    assert!(podplan_service::review(&request).unwrap_err().to_string().contains("rebalance"));
}

#[test]
fn a_pod_gets_one_budget() {
    let budget = unavailable_budget(json!({"maxUnavailable": 1}));
    let other = |labels| named(merged(budget.clone(), json!({"spec": {"selector": {"matchLabels": labels}}})), "other");
    assert!(refusal(&other(json!({"tier": "front"})), None, std::slice::from_ref(&budget)).contains("covers pods of"));
    assert_eq!(refusal(&other(json!({"app": "db"})), None, std::slice::from_ref(&budget)), "");
}

#[test]
fn a_budget_for_an_unknown_kind_is_warned_of() {
    let target = json!({"apiVersion": "apps/v1", "kind": "Pipeline", "name": "web"});
    let budget = unavailable_budget(json!({"selector": null, "targetRef": target, "maxUnavailable": 1}));
    assert_eq!(warnings(&review(&budget, None, &[]).plan.unwrap()), [ReasonCode::WorkloadMissing]);
}
