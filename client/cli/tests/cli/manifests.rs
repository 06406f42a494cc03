//! Slips in a manifest's type, and the pod that a workload's manifest stands for.

use serde_json::json;

use super::*;

fn object(api_version: &str, kind: &str, spec: &Value) -> String {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "db"}, "spec": spec}).to_string()
}

fn workload(api_version: &str, kind: &str) -> String {
    let volumes = json!([{"name": "data", "emptyDir": {}}, {"name": "tmp", "emptyDir": {}}]);
    let pod = json!({"containers": [{"name": "db", "image": "db:1"}], "volumes": volumes});
    let spec = json!({
        "selector": {"matchLabels": {"app": "db"}}, "template": {"metadata": {"labels": {"app": "db"}}, "spec": pod},
        "volumeClaimTemplates": [{"metadata": {"name": "data"}}], "ordinals": {"start": 3},
    });
    object(api_version, kind, &spec)
}

#[test]
fn a_workloads_pod_has_its_claims() {
    for (api_version, kind, claim) in
        [("apps/v1", "StatefulSet", "data-db-3"), ("apps.kruise.io/v1alpha1", "CloneSet", "data-db-xxxxx")]
    {
        for command in ["inject", "spread"] {
            let output = run(&format!("{command} -f in --pod in -o pod"), &[("in", workload(api_version, kind))]);
            let pod: Value = serde_json::from_slice(&output.stdout).unwrap();
            let claimed = json!({"name": "data", "persistentVolumeClaim": {"claimName": claim}});
            assert_eq!(pod["spec"]["volumes"], json!([claimed, {"name": "tmp", "emptyDir": {}}]), "{command} {kind}");
        }
    }
}

#[test]
fn planning_commands_name_a_slip_in_a_group_version_or_kind() {
    let reference = json!({"apiVersion": "apps.kruise.oi/v1alpha1", "kind": "CloneSet", "name": "db"});
    for (api_version, kind, spec, named) in [
        ("app.kruise.io/v1alpha1", "WorkloadSpread", json!({}), "did you mean apps.kruise.io/v1alpha1?"),
        ("apps.kruise.io/v1alpah1", "SidecarSet", json!({}), "v1alpah1"),
        ("apps.kruise.io", "CloneSet", json!({}), "did you mean apps.kruise.io/v1alpha1?"),
        ("apps.kruise.io/v1alpha1", "SidecarSets", json!({}), "did you mean SidecarSet?"),
        ("rollout.kruise.io/v1beta1", "Rollout", json!({}), "did you mean rollouts.kruise.io/v1beta1?"),
        ("v1", "Deployment", json!({}), "did you mean apps/v1?"),
        ("apps/v2", "StatefulSet", json!({}), "did you mean apps/v1?"),
        ("core/v1", "Pod", json!({}), "did you mean v1?"),
        ("apps.kruise.io/v1alpha1", "WorkloadSpread", json!({"targetRef": reference}), "spec.targetRef.apiVersion"),
        ("rollouts.kruise.io/v1beta1", "Rollout", json!({"workloadRef": reference}), "spec.workloadRef.apiVersion"),
    ] {
        let files = [("in", object(api_version, kind, &spec)), ("db", workload("apps/v1", "StatefulSet"))];
        for command in ["update -f in", "inject -f in --pod db", "spread -f in --pod db"] {
            let message = complaint(command, &files);
            assert!(message.contains(named), "{command}: {message}");
        }
    }
}
