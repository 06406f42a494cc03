//! What a pod is given.

use super::*;

#[test]
fn a_manifest_gets_the_hashes_that_openkruise_computes() -> TestResult {
    let annotations = &inject(&[sidecar_set(json!({}))], pod(json!({})))?.pod["metadata"]["annotations"];
    for (key, hash) in [
        ("kruise.io/sidecarset-hash", "f4z74444x5c84fw5v789f59d7fwbdd47dwvbw4bv9vwx4fxv24x4b488v4d54wc4"),
        ("kruise.io/sidecarset-hash-without-image", "4424wfff8b57d47vb7684zc4bb5478vxwwdcz7dd2xdwbf4d4446424d4w29cwd5"),
    ] {
        let entries: Value = serde_json::from_str(annotations[key].as_str().ok_or(key)?)?;
        assert_eq!(entries["log"]["hash"], hash);
    }
    Ok(())
}

#[test]
fn a_second_pass_changes_nothing_and_unknown_fields_survive() -> TestResult {
    let sets = [sidecar_set(json!({}))];
    let once = inject(&sets, pod(json!({"later": {"big": 9_007_199_254_740_993_u64}})))?;
    assert_eq!(once.pod["spec"]["later"]["big"], 9_007_199_254_740_993_u64);
    assert_eq!(decode(once.result.patch.as_ref())?.as_array().map(Vec::len), Some(2));
    let twice = inject(&sets, once.pod.clone())?;
    assert_eq!((twice.findings(), twice.result.patch), (vec![ReasonCode::AlreadyAdmitted], None));

    let copied = merged(pod(json!({})), json!({"metadata": once.pod["metadata"]}));
    assert_eq!(inject(&sets, copied)?.names("containers"), ["log", "app"]);
    Ok(())
}

#[test]
fn sets_have_a_fixed_order_and_init_containers_keep_theirs() -> TestResult {
    let init = |name: &str| json!({"name": name, "image": "init:1"});
    let last = json!({"name": "last", "image": "last:1", "podInjectPolicy": "AfterAppContainer"});
    let sets = [
        named("b", json!({"initContainers": [init("b-setup"), init("a-use")]})),
        named("z", json!({"namespace": NAMESPACE})),
        named("c", json!({"containers": [last]})),
        named("a", json!({})),
    ];
    let mut request = request(&sets, &[pod(json!({"initContainers": [init("own")]}))]);
    let injected = answer(&request)?.1.remove(0);
    assert_eq!(injected.names("containers"), ["z", "a", "b", "app", "last"]);
    assert_eq!(injected.names("initContainers"), ["own", "b-setup", "a-use"]);

    request.options.insert("sort-sidecars-by-name".into(), "true".into());
    assert_eq!(answer(&request)?.1[0].names("containers"), ["a", "b", "z", "app", "last"]);
    Ok(())
}

#[test]
fn clashes_refuse_the_pod_and_name_both_sides() -> TestResult {
    let refused = inject(&[with_container(json!({"name": "app"}))], pod(json!({})))?;
    refused.assert_refused(ReasonCode::NameClash, "SidecarSet log would overwrite the pod's own container \"app\"");

    let twin = named("twin", json!({"containers": [{"name": "log", "image": "other:1"}]}));
    inject(&[sidecar_set(json!({})), twin], pod(json!({})))?.assert_refused(ReasonCode::NameClash, "of SidecarSet log");

    let mounting = |name: &str| {
        let container = json!({"name": name, "image": "x:1", "volumeMounts": [{"name": "data", "mountPath": "/d"}]});
        named(name, json!({"containers": [container], "volumes": [{"name": "data", "hostPath": {"path": name}}]}))
    };
    inject(&[mounting("a"), mounting("b")], pod(json!({})))?.assert_refused(ReasonCode::NameClash, "volume \"data\"");
    Ok(())
}

#[test]
fn mounts_devices_variables_and_secrets_are_shared() -> TestResult {
    let variables = ["DIR", "OWN", "B", "A", "SECRET"].map(|name| json!({"name": name, "value": "app"}));
    let app = json!({
        "name": "app", "image": "app:1", "env": variables,
        "volumeMounts": [
            {"name": "hidden", "mountPath": "/own"}, {"name": "logs", "mountPath": "/logs", "subPathExpr": "x/$(DIR)"},
        ],
        "volumeDevices": [{"name": "disk", "devicePath": "/dev/x"}],
    });
    let source = json!({"fieldRef": {"fieldPath": "metadata.labels['main']"}});
    let set = with_container(json!({
        "env": [{"name": "OWN", "value": "sidecar"}], "volumeMounts": [{"name": "own", "mountPath": "/own"}],
        "shareVolumePolicy": {"type": "enabled"}, "shareVolumeDevicePolicy": {"type": "enabled"},
        "transferEnv": [{"sourceContainerNameFrom": source, "envName": "B", "envNames": ["OWN", "A", "NONE"]}],
    }));
    let secrets = json!([{"name": "shared"}, {"name": "infra"}]);
    let set =
        merged(set, json!({"spec": {"volumes": [{"name": "unused"}, {"name": "own"}], "imagePullSecrets": secrets}}));
    let pod = pod(json!({"containers": [app], "imagePullSecrets": [{"name": "shared"}]}));
    let injected = inject(&[set], merged(pod, json!({"metadata": {"labels": {"main": "app"}}})))?;

    assert_eq!(names(&injected.first()["env"]), ["OWN", "IS_INJECTED", "A", "B", "DIR"]);
    assert_eq!(injected.first()["env"][0]["value"], "sidecar");
    assert_eq!(names(&injected.first()["volumeMounts"]), ["own", "logs"]);
    assert_eq!(names(&injected.first()["volumeDevices"]), ["disk"]);
    assert_eq!((injected.names("volumes"), injected.names("imagePullSecrets")), (vec!["own"], vec!["shared", "infra"]));
    Ok(())
}

#[test]
fn the_token_is_mounted_only_where_the_api_server_would() -> TestResult {
    for (volume, automount, is_mounted) in
        [("kube-api-access-x", None, true), ("kube-api-access-x", Some(false), false), ("by-hand", None, false)]
    {
        let mount = json!({"name": volume, "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount"});
        let app = json!({"name": "app", "image": "app:1", "volumeMounts": [mount]});
        let pod = pod(json!({"containers": [app], "automountServiceAccountToken": automount}));
        assert_eq!(inject(&[sidecar_set(json!({}))], pod)?.first()["volumeMounts"].is_array(), is_mounted, "{volume}");
    }
    Ok(())
}

#[test]
fn resources_follow_the_pods() -> TestResult {
    let sized = |name: &str, limits: Value| json!({"name": name, "image": "app:1", "resources": {"limits": limits, "requests": {"memory": "512Mi"}}});
    let containers = [sized("a", json!({"cpu": "400m", "memory": "1Gi"})), sized("b", json!({"cpu": 0.2}))];
    let resources = |mode: &str, regex: &str, cpu: &str| {
        let formulas = json!({"limits": {"cpu": cpu, "memory": "memory - 64Mi"}, "requests": {"memory": "memory*30%"}});
        let policy =
            json!({"targetContainersMode": mode, "targetContainersNameRegex": regex, "resourcesExpr": formulas});
        inject(&[with_container(json!({"resourcesPolicy": policy}))], pod(json!({"containers": containers})))
    };
    assert_eq!(
        resources("sum", "", "max(cpu*50%, 50m)")?.first()["resources"],
        json!({"limits": {"cpu": "300m"}, "requests": {"memory": "322122547"}})
    );
    assert_eq!(resources("max", "", "cpu")?.first()["resources"]["limits"], json!({"cpu": "400m"}));
    assert_eq!(resources("sum", "^a$", "1")?.first()["resources"]["limits"], json!({"cpu": "1", "memory": "960Mi"}));
    for (regex, cpu, words) in [
        ("", "cpu*cpu", "limits.cpu multiplies"),
        ("", "100MB", "unknown unit"),
        ("^none$", "cpu", "matches none"),
        ("(a{1000}){1000}", "cpu", "simpler regular expression"),
    ] {
        resources("sum", regex, cpu)?.assert_refused(ReasonCode::SourceInvalid, words);
    }
    Ok(())
}

#[test]
fn annotations_follow_their_policy() -> TestResult {
    let annotated = merged(pod(json!({})), json!({"metadata": {"annotations": {"k": r#"{"a":1,"b":2}"#}}}));
    let patched = |policy: &str| {
        let patch = json!({"patchPolicy": policy, "annotations": {"k": r#"{"b":null,"c":3}"#}});
        inject(&[sidecar_set(json!({"patchPodMetadata": [patch]}))], annotated.clone())
    };
    for (policy, wanted) in
        [("Retain", r#"{"a":1,"b":2}"#), ("Overwrite", r#"{"b":null,"c":3}"#), ("MergePatchJson", r#"{"a":1,"c":3}"#)]
    {
        assert_eq!(patched(policy)?.pod["metadata"]["annotations"]["k"], wanted);
    }
    patched("overwrite")?.assert_refused(ReasonCode::SourceInvalid, "patchPolicy must be one of");
    Ok(())
}

#[test]
fn the_allow_list_limits_annotations() -> TestResult {
    let set = |key: &str| sidecar_set(json!({"patchPodMetadata": [{"annotations": {key: "1"}}]}));
    let rules = json!({"rules": [
        {"allowedAnnotationKeyExprs": ["^log/"]},
        {"selector": {"matchLabels": {"trusted": "yes"}}, "allowedAnnotationKeyExprs": [".*"]},
    ]});
    let list = json!({
        "apiVersion": "v1", "kind": "ConfigMap",
        "metadata": {"name": "kruise-configuration", "namespace": "kruise-system"},
        "data": {"SidecarSet_PatchPodMetadata_WhiteList": rules.to_string()},
    });
    let trusted = merged(set("other"), json!({"metadata": {"labels": {"trusted": "yes"}}}));
    for allowed in [set("log/level"), trusted] {
        assert_eq!(inject(&[allowed, list.clone()], pod(json!({})))?.result.refusal, None);
    }
    inject(&[set("other"), list], pod(json!({})))?.assert_refused(ReasonCode::SourceInvalid, "\"other\"");

    let mut without_list = request(&[set("log/level")], &[pod(json!({}))]);
    without_list.options.insert("require-annotation-allow-list".into(), "true".into());
    answer(&without_list)?.1[0].assert_refused(ReasonCode::SourceInvalid, "must allow");
    Ok(())
}

#[test]
fn an_allow_list_without_a_rule_for_the_set_does_not_limit_it() -> TestResult {
    let for_others = json!({"selector": {"matchLabels": {"team": "mesh"}}, "allowedAnnotationKeyExprs": ["^mesh/"]});
    for rules in [json!([]), json!([for_others]), json!([{"allowedAnnotationKeyExprs": []}])] {
        let list = json!({
            "apiVersion": "v1", "kind": "ConfigMap",
            "metadata": {"name": "kruise-configuration", "namespace": "kruise-system"},
            "data": {"SidecarSet_PatchPodMetadata_WhiteList": json!({"rules": rules}).to_string()},
        });
        let objects = [sidecar_set(json!({"patchPodMetadata": [{"annotations": {"log/level": "1"}}]})), list];
        let mut request = request(&objects, &[pod(json!({}))]);
        assert_eq!(answer(&request)?.1[0].pod["metadata"]["annotations"]["log/level"], "1");
        plan(&objects)?;

        request.options.insert("require-annotation-allow-list".into(), "true".into());
        answer(&request)?.1[0].assert_refused(ReasonCode::SourceInvalid, "must allow");
    }
    Ok(())
}

#[test]
fn a_set_cannot_patch_what_controllers_record_on_a_pod() -> TestResult {
    for key in ["apps.kruise.io/matched-workloadspread", "batch.kubernetes.io/job-completion-index"] {
        let set = sidecar_set(json!({"patchPodMetadata": [{"annotations": {key: "1"}, "patchPolicy": "Overwrite"}]}));
        inject(&[set], pod(json!({})))?.assert_refused(ReasonCode::SourceInvalid, "cannot be patched");
    }
    Ok(())
}
