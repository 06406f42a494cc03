//! Variables that refer to each other, and variables that nothing acts on.

use super::*;

fn variables(pairs: &[(&str, &str)]) -> Value {
    pairs.iter().map(|(name, value)| json!({"name": name, "value": value})).collect()
}

fn app_with(env: Value) -> Value {
    pod(json!({"containers": [{"name": "app", "image": "app:1", "env": env}]}))
}

fn taking(names: &[&str]) -> Value {
    json!({"transferEnv": [{"sourceContainerName": "app", "envNames": names}]})
}

#[test]
fn a_transferred_variable_follows_those_it_refers_to() -> TestResult {
    let env = variables(&[("REGION", "eu"), ("HOST", "db.$(REGION)"), ("DSN", "//$(HOST)"), ("A", "$$(REGION)")]);
    let injected = inject(&[with_container(taking(&["REGION", "HOST", "DSN", "A"]))], app_with(env))?;
    assert_eq!(names(&injected.first()["env"]), ["IS_INJECTED", "A", "REGION", "HOST", "DSN"]);
    Ok(())
}

#[test]
fn the_sidecars_own_variables_can_use_transferred_ones_in_every_kind_of_sidecar() -> TestResult {
    let own = variables(&[("DIR", "/logs/$(POD)"), ("LITERAL", "$(LEVEL)"), ("LEVEL", "info")]);
    let sidecar = merged(taking(&["POD"]), json!({"name": "log", "image": "log:1", "env": own}));
    let set = sidecar_set(json!({"containers": null, "initContainers": [sidecar]}));
    let injected = inject(&[set], app_with(variables(&[("POD", "web")])))?;
    let wanted = ["LITERAL", "LEVEL", "IS_INJECTED", "POD", "DIR"];
    assert_eq!(names(&injected.pod["spec"]["initContainers"][0]["env"]), wanted);

    let hot = json!({"upgradeType": "HotUpgrade", "hotUpgradeEmptyImage": "empty:1"});
    let env = variables(&[("SOCKET", "/run/$(SIDECARSET_VERSION)")]);
    let injected = inject(&[with_container(json!({"env": env, "upgradeStrategy": hot}))], pod(json!({})))?;
    for half in 0..2 {
        let wanted = ["IS_INJECTED", "SIDECARSET_VERSION", "SOCKET", "SIDECARSET_VERSION_ALT"];
        assert_eq!(names(&injected.pod["spec"]["containers"][half]["env"]), wanted);
    }
    Ok(())
}

#[test]
fn what_a_copied_variable_refers_to_comes_along_unless_it_is_a_secret() -> TestResult {
    let password = json!({"name": "PASSWORD", "valueFrom": {"secretKeyRef": {"name": "db", "key": "password"}}});
    let dsn = json!({"name": "DSN", "value": "$(PASSWORD)@$(HOST)"});
    let app = app_with(json!([password, {"name": "OTHER", "value": "x"}, {"name": "HOST", "value": "db"}, dsn]));

    let (plan, pods) = answer(&request(&[with_container(taking(&["DSN"]))], std::slice::from_ref(&app)))?;
    assert_eq!(names(&pods[0].first()["env"]), ["IS_INJECTED", "HOST", "DSN"]);
    assert!(plan.warnings[0].message.contains("$(PASSWORD)"), "{:?}", plan.warnings);

    let (plan, pods) = answer(&request(&[with_container(taking(&["DSN", "PASSWORD"]))], &[app]))?;
    assert_eq!(names(&pods[0].first()["env"]), ["IS_INJECTED", "HOST", "PASSWORD", "DSN"]);
    assert_eq!(plan.warnings, []);
    Ok(())
}

#[test]
fn a_shared_sub_path_gets_its_whole_chain_and_nothing_escaped() -> TestResult {
    let env = variables(&[("POD", "web"), ("DIR", "logs/$(POD)"), ("TOKEN", "t")]);
    let mount = json!({"name": "logs", "mountPath": "/logs", "subPathExpr": "$(DIR)/$$(TOKEN)"});
    let app = pod(json!({"containers": [{"name": "app", "image": "app:1", "env": env, "volumeMounts": [mount]}]}));
    let injected = inject(&[with_container(json!({"shareVolumePolicy": {"type": "enabled"}}))], app)?;
    assert_eq!(names(&injected.first()["env"]), ["IS_INJECTED", "POD", "DIR"]);
    Ok(())
}

#[test]
fn a_kruise_variable_is_named_wherever_it_is_set() -> TestResult {
    for name in ["KRUISE_TERMINATE_SIDECAR_WHEN_JOB_EXIT_WITH_IMAGE", "KRUISE_NEW"] {
        let env = variables(&[(name, "1"), ("KRUISE_CONTAINER_BARRIER", "true")]);
        let (set, app) = (with_container(json!({"env": env})), app_with(env));
        let template = json!({"template": {"spec": app["spec"]}});
        let subsets = json!({"subsets": [{"name": "all", "patch": {"spec": app["spec"]}}]});
        for plan in [
            answer(&request(std::slice::from_ref(&set), &[pod(json!({}))]))?.0,
            answer(&request(&[], std::slice::from_ref(&app)))?.0,
            plan(&[set])?,
            plan(&[clone_set(1, template.clone())])?,
            plan(&[deployment(1, template)])?,
            plan(&[workload_spread("CloneSet", json!([]), subsets)])?,
        ] {
            assert_eq!(warnings(&plan), [ReasonCode::FieldIgnored], "{}", plan.summary);
            assert!(plan.warnings[0].message.contains(name), "{:?}", plan.warnings);
        }
    }
    Ok(())
}

#[test]
fn the_first_transfer_whose_source_has_a_variable_gives_it() -> TestResult {
    let container = |name: &str| json!({"name": name, "env": variables(&[("X", name), ("Y", name)])});
    let transfer = |source: &str, name: &str| json!({"sourceContainerName": source, "envName": name});
    let set = with_container(json!({"transferEnv": [transfer("a", "X"), transfer("b", "Y"), transfer("a", "Y")]}));
    let injected = inject(&[set], pod(json!({"containers": [container("a"), container("b")]})))?;
    assert_eq!(injected.first()["env"], variables(&[("IS_INJECTED", "true"), ("X", "a"), ("Y", "b")]));
    Ok(())
}
