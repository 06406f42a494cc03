//! How few writes a rollout takes.

use std::{cell::Cell, rc::Rc};

use podplan_tests::*;

const SET: &str = "CloneSet/web";

/// Of every change that the controller makes to an object of this kind from now on.
fn count_writes(cluster: &mut Cluster, kind: &'static str) -> Rc<Cell<usize>> {
    let count = Rc::new(Cell::new(0));
    let counter = Rc::clone(&count);
    cluster.observe(move |seen| {
        let is_counted = seen.actor == Actor::Controller && seen.new.is_some_and(|it| it["kind"] == kind);
        counter.set(counter.get() + usize::from(is_counted));
    });
    count
}

#[test]
fn a_new_pod_takes_two_writes_and_an_update_in_place_three() -> TestResult {
    let mut cluster = cluster()?;
    let writes = count_writes(&mut cluster, "Pod");
    cluster.apply(clone_set(10, json!({"updateStrategy": {"type": "InPlaceIfPossible"}})))?.settle()?;
    assert_eq!(writes.take(), 20);
    cluster.set_image(SET, "app:2")?.settle()?;
    assert_eq!(writes.take(), 30);
    Ok(())
}

#[test]
fn only_new_counts_may_wait() -> TestResult {
    for (stale, is_deferrable) in [
        (json!({"readyReplicas": 1}), true),
        (json!({"currentRevision": "web-other"}), false),
        (json!({"observedGeneration": 0}), false),
    ] {
        let mut cluster = settled(clone_set(4, json!({})))?;
        let subjects = cluster.subjects();
        let plan = cluster.freeze(subjects).edit_status(SET, json!({"status": stale}))?.run(1)?.plan(SET)?;
        assert_eq!(plan.operations.last().map(|it| it.deferrable), Some(is_deferrable), "{stale}");
    }
    Ok(())
}

#[test]
fn a_gate_reopens_whatever_the_kubelet_writes_but_not_during_the_next_update() -> TestResult {
    let mut cluster = settled(clone_set(1, json!({"updateStrategy": {"type": "InPlaceIfPossible"}})))?;
    let subjects = cluster.subjects();
    let plan = cluster.set_image(SET, "app:2")?.run(0)?.freeze(subjects).run(60)?.plan(SET)?;
    let reopening: json_patch::Patch = serde_json::from_value(body(operations(&plan, Verb::Patch, "Pod")[0])?)?;
    let fits = |change: Value| {
        let pod = json!({"metadata": cluster.pods()[0]["metadata"], "status": cluster.pods()[0]["status"]});
        let mut pod = merged(pod, json!({"metadata": change}));
        json_patch::patch(&mut pod, &reopening).is_ok() && pod["metadata"]["resourceVersion"] == "later"
    };
    assert!(fits(json!({"resourceVersion": "later"})));
    assert!(!fits(json!({"resourceVersion": "later", "annotations": {"apps.kruise.io/inplace-update-state": "{}"}})));
    Ok(())
}
