//! Rollouts over both StatefulSets and both DaemonSets.

#![cfg(test)]

use podplan_tests::*;

const ROLLOUT: &str = "Rollout/web";

/// Each has six pods, and is at the first step of the release of this image.
fn releasing(image: &str) -> TestResult<Vec<(&'static str, Cluster)>> {
    let mut all = Vec::new();
    for (kind, name, set) in [
        ("StatefulSet", "StatefulSet/web", stateful_set(6, json!({}))),
        ("AdvancedStatefulSet", "StatefulSet/web", advanced_stateful_set(6, json!({}))),
        ("DaemonSet", "DaemonSet/web", daemon_set(json!({}))),
        ("AdvancedDaemonSet", "DaemonSet/web", advanced_daemon_set(json!({}))),
    ] {
        let mut cluster = settled([set, rollout(kind, json!([1, "50%", "100%"]), json!({}))])?;
        cluster.guard(5, 6, 0).break_image("app:broken").set_image(name, image)?.settle()?;
        assert_eq!(cluster.images("app"), [("app:1", 5), (image, 1)], "{kind}");
        all.push((name, cluster));
    }
    Ok(all)
}

#[test]
fn each_step_waits_for_its_approval() -> TestResult {
    for (name, mut cluster) in releasing("app:2")? {
        assert_eq!(cluster.approve(ROLLOUT)?.settle()?.images("app"), [("app:1", 3), ("app:2", 3)]);
        assert_eq!(cluster.approve(ROLLOUT)?.check_at_rest()?.images("app"), [("app:2", 6)]);
        assert_eq!(cluster.get(name)?.annotation("rollouts.kruise.io/in-progressing"), None);
        assert_ne!(cluster.get(name)?["spec"]["updateStrategy"]["type"], "OnDelete");
    }
    Ok(())
}

#[test]
fn a_broken_canary_is_reverted_with_no_deletion_by_hand() -> TestResult {
    for (name, mut cluster) in releasing("app:broken")? {
        assert_eq!(cluster.last_plan(ROLLOUT)?.verdict(), Verdict::Stuck);
        assert_eq!(cluster.set_image(name, "app:1")?.check_at_rest()?.images("app"), [("app:1", 6)]);
    }
    Ok(())
}

#[test]
fn a_second_edit_does_not_make_the_hold_the_sets_own_strategy() -> TestResult {
    for (name, mut cluster) in releasing("app:2")? {
        cluster.set_image(name, "app:3")?.settle()?.approve(ROLLOUT)?.settle()?.approve(ROLLOUT)?.check_at_rest()?;
        assert_eq!(cluster.images("app"), [("app:3", 6)]);
        assert_ne!(cluster.get(name)?["spec"]["updateStrategy"]["type"], "OnDelete");
    }
    Ok(())
}

#[test]
fn deleting_the_rollout_lets_the_update_run() -> TestResult {
    for (_, mut cluster) in releasing("app:2")? {
        assert_eq!(cluster.delete(ROLLOUT)?.check_at_rest()?.images("app"), [("app:2", 6)]);
    }
    Ok(())
}

#[test]
fn a_node_that_a_bad_agent_has_made_unready_spends_a_native_sets_budget() -> TestResult {
    let mut cluster = settled([daemon_set(json!({})), rollout("DaemonSet", json!(["100%"]), json!({}))])?;
    cluster.break_image("app:2").set_image("DaemonSet/web", "app:2")?.settle()?;
    let broken = cluster.pods().into_iter().find(|pod| pod.image("app") == Some("app:2")).unwrap();
    let taint = json!({"spec": {"taints": [{"key": "dedicated", "effect": "NoSchedule"}]}});
    cluster.edit(&format!("Node/{}", broken.node().unwrap()), taint)?.settle()?;
    assert_eq!(cluster.images("app"), [("app:1", 5), ("app:2", 1)]);
    Ok(())
}

#[test]
fn an_abort_refills_the_nodes_of_a_set_that_scales_by_its_partition() -> TestResult {
    let annotations = json!({"metadata": {"annotations": {"daemonset.kruise.io/progressive-create-pod": "true"}}});
    let set = merged(advanced_daemon_set(json!({})), annotations);
    let mut cluster = settled([set, rollout("AdvancedDaemonSet", json!([1, "100%"]), json!({}))])?;
    cluster.set_image("DaemonSet/web", "app:2")?.settle()?;
    cluster.command("DaemonSet/web", podplan_service::verbs::Verb::Abort)?;
    assert_eq!(cluster.check_at_rest()?.images("app"), [("app:1", 6)]);
    Ok(())
}
