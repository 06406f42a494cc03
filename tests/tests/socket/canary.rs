//! A recreated pod is born with the sidecar revision that it would be upgraded to.

use podplan_tests::{Cluster, EventKind, TestResult, Value, json, merged, pod};

use crate::{example, play, variant};

fn start_canary(cluster: &mut Cluster, policy: &str, strategy: Value) -> TestResult {
    cluster.apply(example("canary/1-sidecarset.yaml")?)?.settle()?;
    cluster.apply(example("canary/2-deployments.yaml")?)?.settle()?;
    let spec = json!({"injectionStrategy": {"revision": {"policy": policy}}, "updateStrategy": strategy});
    cluster.apply(variant("canary/3-canary.yaml", json!({"spec": spec}))?)?.settle()?;
    Ok(())
}

/// Loses a pod that has this sidecar image, and checks that its replacement has the same from birth.
fn assert_returns_with(cluster: &mut Cluster, image: &str) -> TestResult {
    let lost = cluster.pods().into_iter().find(|pod| pod.image("log") == Some(image)).ok_or("no pod has the image")?;
    cluster.lose(lost.name())?.clear_events().settle()?;
    let events = cluster.events_of(&[EventKind::Created, EventKind::Restarted]);
    let seen: Vec<_> = events.iter().map(|event| (event.kind, event.pod.image("log"))).collect();
    assert_eq!(seen, [(EventKind::Created, Some(image))]);
    Ok(())
}

#[test]
fn the_update_selector_decides_under_either_policy() -> TestResult {
    play(["Always", "Partial"], |cluster, policy| {
        start_canary(cluster, policy, json!({}))?;
        assert_eq!(cluster.images("log"), [("log:1", 3), ("log:2", 1)]);
        assert_returns_with(cluster, "log:2")?;
        assert_returns_with(cluster, "log:1")
    })
}

#[test]
fn a_partition_decides_by_counting() -> TestResult {
    play([json!(2), json!("50%")], |cluster, partition| {
        start_canary(cluster, "Partial", json!({"selector": null, "partition": partition}))?;
        for image in ["log:2", "log:1", "log:1", "log:2"] {
            assert_returns_with(cluster, image)?;
            assert_eq!(cluster.images("log"), [("log:1", 2), ("log:2", 2)]);
        }
        Ok(())
    })
}

#[test]
fn the_pin_holds_while_paused_or_without_a_selector_and_no_pin_gives_the_latest() -> TestResult {
    let cases = [
        (json!({"updateStrategy": {"paused": true}}), "log:1"),
        (json!({"updateStrategy": {"selector": null}}), "log:1"),
        (json!({"updateStrategy": {"paused": true}, "injectionStrategy": null}), "log:2"),
    ];
    play(cases, |cluster, (spec, image)| {
        start_canary(cluster, "Always", json!({}))?;
        cluster.edit("SidecarSet/log", json!({"spec": spec}))?.settle()?;
        let canary =
            merged(pod(json!({})), json!({"metadata": {"namespace": "default", "labels": {"track": "canary"}}}));
        assert_eq!(cluster.admit(canary)?.image("log"), Some(*image));
        Ok(())
    })
}
