//! A set's volume whose name the pod uses too.

use super::*;

fn volume(source: &Value) -> Value {
    merged(json!({"name": "conf"}), source.clone())
}

fn mounter(name: &str) -> Value {
    json!({"name": name, "image": "side:1", "volumeMounts": [{"name": "conf", "mountPath": format!("/{name}")}]})
}

fn declaring(name: &str, source: &Value) -> Value {
    named(name, json!({"containers": [mounter(name)], "volumes": [volume(source)]}))
}

fn app_with(source: &Value) -> Value {
    pod(json!({"containers": [mounter("app")], "volumes": [volume(source)]}))
}

/// The volume that a container has at a path.
fn mounted<'p>(pod: &'p Value, container: &str, path: &str) -> &'p Value {
    let find = |list: &'p Value, key: &str, wanted: &Value| list.as_array()?.iter().find(|item| item[key] == *wanted);
    let lists = [&pod["spec"]["containers"], &pod["spec"]["initContainers"]];
    let container = lists.into_iter().find_map(|list| find(list, "name", &json!(container)));
    let mount = container.and_then(|container| find(&container["volumeMounts"], "mountPath", &json!(path)));
    mount.and_then(|mount| find(&pod["spec"]["volumes"], "name", &mount["name"])).unwrap_or(&Value::Null)
}

fn secret(name: &str) -> Value {
    json!({"secret": {"secretName": name}})
}

#[test]
fn a_sidecar_gets_its_own_volume_where_the_pods_may_hold_secrets() -> TestResult {
    for theirs in [
        secret("db"),
        json!({"projected": {"sources": [{"configMap": {"name": "c"}}, {"secret": {"name": "db"}}]}}),
        json!({"projected": {"sources": [{"serviceAccountToken": {"path": "token"}}]}}),
        json!({"csi": {"driver": "secrets-store.csi.k8s.io"}}),
    ] {
        let injected = inject(&[declaring("log", &json!({"configMap": {"name": "rules"}}))], app_with(&theirs))?;
        assert_eq!(mounted(&injected.pod, "log", "/log")["configMap"]["name"], "rules");
        assert_eq!(*mounted(&injected.pod, "app", "/app"), volume(&theirs));
        assert_eq!(injected.findings(), [ReasonCode::InjectedLatest, ReasonCode::VolumeRenamed]);
    }
    Ok(())
}

#[test]
fn a_sets_secret_is_replaced_by_no_other_volume() -> TestResult {
    for (theirs, volumes) in [(secret("db"), 2), (json!({"emptyDir": {}}), 2), (secret("log"), 1)] {
        let injected = inject(&[declaring("log", &secret("log"))], app_with(&theirs))?;
        assert_eq!(mounted(&injected.pod, "log", "/log")["secret"]["secretName"], "log");
        assert_eq!(injected.names("volumes").len(), volumes);
    }
    Ok(())
}

#[test]
fn log_and_data_volumes_are_shared_with_a_finding() -> TestResult {
    for theirs in [json!({"hostPath": {"path": "/logs"}}), json!({"persistentVolumeClaim": {"claimName": "data"}})] {
        let injected = inject(&[declaring("log", &json!({"emptyDir": {}}))], app_with(&theirs))?;
        assert_eq!(*mounted(&injected.pod, "log", "/log"), volume(&theirs));
        assert_eq!(injected.findings(), [ReasonCode::InjectedLatest, ReasonCode::VolumeShared]);
    }
    Ok(())
}

#[test]
fn init_and_hot_sidecars_share_the_renamed_volume_and_shared_mounts_keep_the_pods() -> TestResult {
    let hot = json!({"upgradeType": "HotUpgrade", "hotUpgradeEmptyImage": "empty:1"});
    let mesh = merged(mounter("mesh"), json!({"upgradeStrategy": hot, "shareVolumePolicy": {"type": "enabled"}}));
    let spec = json!({"containers": [mesh], "initContainers": [mounter("setup")], "volumes": [{"name": "conf"}]});
    let injected = inject(&[named("mesh", spec), declaring("log", &json!({}))], app_with(&secret("db")))?;
    for (container, path) in [("mesh-1", "/mesh"), ("mesh-2", "/mesh"), ("setup", "/setup"), ("log", "/log")] {
        assert!(mounted(&injected.pod, container, path)["emptyDir"].is_object(), "{container}");
    }
    assert_eq!(injected.names("volumes").len(), 2);
    assert_eq!(*mounted(&injected.pod, "mesh-1", "/app"), volume(&secret("db")));
    Ok(())
}

#[test]
fn a_set_cannot_mount_another_sets_secret() -> TestResult {
    let sets = [declaring("a", &secret("a")), named("b", json!({"containers": [mounter("b")]}))];
    let refused = inject(&sets, pod(json!({})))?;
    for words in ["SidecarSet b: ", "belongs to SidecarSet a", "declare it identically in both sets"] {
        refused.assert_refused(ReasonCode::SourceInvalid, words);
    }
    let shared = inject(&[declaring("a", &secret("a")), declaring("b", &secret("a"))], pod(json!({})))?;
    assert_eq!(mounted(&shared.pod, "b", "/b")["secret"]["secretName"], "a");
    assert_eq!(shared.names("volumes"), ["conf"]);
    Ok(())
}
