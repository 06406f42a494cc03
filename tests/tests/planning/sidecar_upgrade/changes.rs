//! Which changes reach running pods, and what is recorded of them.

use super::*;

#[test]
fn a_change_beyond_the_image_names_its_field_until_it_is_undone() -> TestResult {
    let mut cluster = fleet(2, json!({}))?;
    let containers = |env: Value| json!({"spec": {"containers": [{"name": "log", "image": "log:2", "env": env}]}});
    cluster.edit(SET, containers(json!([{"name": "A", "value": "1"}])))?.settle()?;
    let plan = cluster.last_plan(SET)?;
    assert_eq!((waits(plan), plan.verdict()), (vec![ReasonCode::NotUpdatable], Verdict::Stuck));
    assert!(plan.waits[0].pods[0].cause.contains("spec.containers[log].env changed"));
    assert_eq!(cluster.pods()[0].condition("SidecarSetUpgradable")["status"], "False");

    assert_eq!(cluster.edit(SET, containers(json!([])))?.settle()?.images("log"), [("log:2", 2)]);
    assert_eq!(cluster.pods()[0].condition("SidecarSetUpgradable")["status"], "True");
    Ok(())
}

#[test]
fn a_pull_policy_that_follows_the_tag_does_not_block() -> TestResult {
    let mut cluster = fleet(2, json!({}))?;
    for image in ["log:latest", "log:2"] {
        assert_eq!(cluster.set_image(SET, image)?.settle()?.images("log"), [(image, 2)]);
    }
    cluster
        .edit(SET, json!({"spec": {"containers": [{"name": "log", "image": "log:3", "imagePullPolicy": "Always"}]}}))?;
    assert_eq!(cluster.settle()?.images("log"), [("log:2", 2)]);
    Ok(())
}

#[test]
fn a_native_sidecar_is_not_upgraded() -> TestResult {
    let native = |image: &str| json!({"initContainers": [{"name": "mesh", "image": image, "restartPolicy": "Always"}]});
    let mut cluster = fleet(1, native("mesh:1"))?;
    let plan = cluster.edit(SET, json!({"spec": native("mesh:2")}))?.settle()?.last_plan(SET)?;
    assert!(plan.waits[0].pods[0].cause.contains("spec.initContainers[mesh].image changed"));
    Ok(())
}

#[test]
fn annotations_are_patched_without_a_restart_and_volumes_warn() -> TestResult {
    let mut cluster = fleet(3, json!({}))?;
    cluster.edit(SET, json!({"spec": {"patchPodMetadata": [{"annotations": {"log/level": "debug"}}]}}))?.run(0)?;
    assert!(cluster.pods().iter().all(|pod| pod.annotation("log/level") == Some("debug")));
    cluster.edit(SET, json!({"spec": {"volumes": [{"name": "logs"}]}}))?.settle()?;
    assert_eq!((warnings(cluster.last_plan(SET)?), restarted(&cluster)), (vec![ReasonCode::NewPodsOnly], vec![]));
    Ok(())
}

#[test]
fn hashes_of_an_older_openkruise_restart_nothing_and_stale_ones_hide_no_edit() -> TestResult {
    let cluster = fleet(2, json!({}))?;
    let revision = cluster.list("ControllerRevision").remove(0);
    let hash = revision.annotation("kruise.io/sidecarset-hash").ok_or("no hash")?;
    let mut objects: Vec<Value> = serde_json::from_str(&json!(objects(&cluster)).to_string().replace(hash, "older"))?;
    assert_eq!(plan(&objects)?.operations, []);

    objects[0]["metadata"]["annotations"] = json!({"kruise.io/sidecarset-hash": "older"});
    objects[0]["spec"]["containers"][0]["image"] = json!("log:2");
    assert_eq!(operations(&plan(&objects)?, Verb::Patch, "Pod").len(), 1);
    Ok(())
}

#[test]
fn history_is_pruned_around_what_is_running() -> TestResult {
    let mut cluster = fleet(2, json!({"revisionHistoryLimit": 3, "updateStrategy": {"paused": true}}))?;
    for image in ["log:2", "log:3", "log:4", "log:5", "log:4"] {
        cluster.set_image(SET, image)?.settle()?;
    }
    let mut revisions = cluster.list("ControllerRevision");
    revisions.sort_by_key(|revision| revision["revision"].as_i64());
    let images: Vec<_> = revisions.iter().map(|revision| &revision["data"]["spec"]["containers"][0]["image"]).collect();
    assert_eq!(images, ["log:1", "log:5", "log:4"]);
    Ok(())
}

#[test]
fn storing_defaults_restarts_nothing() -> TestResult {
    let mut cluster = fleet(2, json!({}))?;
    cluster.edit(SET, json!({"metadata": {"annotations": {"podplan/store-defaults": "true"}}}))?.settle()?;
    let (set, revisions, key) = (cluster.get(SET)?, cluster.list("ControllerRevision"), "kruise.io/sidecarset-hash");
    assert_eq!(set["spec"]["containers"][0]["podInjectPolicy"], "BeforeAppContainer");
    assert_eq!((set.annotation(key), revisions.len()), (revisions[0].annotation(key), 1));
    assert_eq!(restarted(&cluster).len(), 0);
    Ok(())
}

#[test]
fn a_misspelt_strategy_is_an_error() {
    let error = plan(&[sidecar_set(json!({"updateStrategy": {"partiton": 2}}))]).unwrap_err().to_string();
    assert!(error.contains("spec.updateStrategy.partiton") && error.contains("partition?"), "{error}");
}
