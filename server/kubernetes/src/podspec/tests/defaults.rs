use serde_json::{Value, json};

use crate::podspec::{
    default_clone_set_template, default_kubernetes_template, default_sidecar_container, default_volume,
};

fn after(defaults: fn(&mut Value), mut value: Value) -> Value {
    defaults(&mut value);
    value
}

#[test]
fn a_clone_set_always_pulls_its_regular_containers() {
    let container = |pull: &str| {
        json!({
            "image": "a:1", "imagePullPolicy": pull,
            "terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File",
        })
    };
    let template = json!({"spec": {"containers": [{"image": "a:1"}], "initContainers": [{"image": "a:1"}]}});
    let mut expected = json!({"spec": {
        "containers": [container("Always")], "initContainers": [container("IfNotPresent")],
        "dnsPolicy": "ClusterFirst", "restartPolicy": "Always", "schedulerName": "default-scheduler",
        "securityContext": {}, "terminationGracePeriodSeconds": 30,
    }});
    assert_eq!(after(default_clone_set_template, template.clone()), expected);
    expected["spec"]["containers"][0] = container("IfNotPresent");
    assert_eq!(after(default_kubernetes_template, template), expected);
}

#[test]
fn the_pull_policy_follows_the_tag() {
    for (image, policy) in [
        ("log", "Always"),
        ("localhost:5000/log", "Always"),
        ("log:latest@sha256:aa", "Always"),
        ("log@sha256:aa", "IfNotPresent"),
        ("", "IfNotPresent"),
    ] {
        assert_eq!(after(default_sidecar_container, json!({"image": image}))["imagePullPolicy"], policy, "{image}");
    }
}

#[test]
fn a_sidecar_keeps_its_startup_probe_as_written() {
    let probe = json!({"httpGet": {"port": 80}, "periodSeconds": 0, "failureThreshold": 9});
    let given = json!({"startupProbe": probe, "livenessProbe": probe, "resources": {"limits": {"cpu": "100u"}}});
    let sidecar = after(default_sidecar_container, given);
    let defaulted = json!({
        "httpGet": {"port": 80, "path": "/", "scheme": "HTTP"},
        "timeoutSeconds": 1, "periodSeconds": 10, "successThreshold": 1, "failureThreshold": 9,
    });
    assert_eq!((&sidecar["startupProbe"], &sidecar["livenessProbe"]), (&probe, &defaulted));
    assert_eq!(sidecar["resources"]["limits"]["cpu"], "1m");
}

#[test]
fn a_transferred_variable_gets_a_version_on_its_field_reference() {
    let given = json!({"transferEnv": [{"sourceContainerNameFrom": {"fieldRef": {}}}]});
    let sidecar = after(default_sidecar_container, given);
    assert_eq!(sidecar["transferEnv"][0]["sourceContainerNameFrom"]["fieldRef"], json!({"apiVersion": "v1"}));
}

#[test]
fn the_newer_service_account_field_wins() {
    for spec in [
        json!({"serviceAccount": "a", "serviceAccountName": ""}),
        json!({"serviceAccountName": "a"}),
        json!({"serviceAccount": "b", "serviceAccountName": "a"}),
    ] {
        let spec = &after(default_kubernetes_template, json!({"spec": spec}))["spec"];
        assert_eq!([&spec["serviceAccount"], &spec["serviceAccountName"]], ["a", "a"]);
    }
}

#[test]
fn volumes_get_a_source_and_modes_but_keep_a_chosen_zero() {
    for (given, expected) in [
        (json!({"name": "v"}), json!({"name": "v", "emptyDir": {}})),
        (json!({"futureSource": {}}), json!({"futureSource": {}})),
        (json!({"hostPath": {}}), json!({"hostPath": {"type": ""}})),
        (json!({"secret": {"defaultMode": 0}}), json!({"secret": {"defaultMode": 0}})),
        (
            json!({"projected": {"sources": [{"serviceAccountToken": {}}]}}),
            json!({"projected": {
                "defaultMode": 420, "sources": [{"serviceAccountToken": {"expirationSeconds": 3600}}],
            }}),
        ),
    ] {
        assert_eq!(after(default_volume, given), expected);
    }
}

#[test]
fn parts_of_the_wrong_type_are_left_alone() {
    for odd in [json!(null), json!(1), json!([{}]), json!({"spec": []})] {
        assert_eq!(after(default_kubernetes_template, odd.clone()), odd);
    }
    let template = after(default_clone_set_template, json!({"spec": {"containers": [1, {"ports": "80"}]}}));
    assert_eq!(template["spec"]["containers"][0], 1);
    assert_eq!(template["spec"]["containers"][1]["ports"], "80");
}
