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
