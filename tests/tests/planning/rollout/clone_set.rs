//! A Rollout on a CloneSet.

use podplan_tests::*;

use super::{ROLLOUT, pause};

const WEB: &str = "CloneSet/web";

fn releasing(workload: Value, rollout: Value, admits: bool) -> TestResult<Cluster> {
    let mut cluster = settled(vec![workload, rollout])?;
    cluster.settings.admit_edits = admits;
    cluster.set_image(WEB, "app:2")?.settle()?;
    Ok(cluster)
}

#[test]
fn steps_and_a_hotfix_move_the_partition_with_or_without_admission() -> TestResult {
    for (version, admits) in [("v1alpha1", true), ("v1beta1", true), ("v1alpha1", false), ("v1beta1", false)] {
        let workload = merged(clone_set(6, json!({})), json!({"apiVersion": format!("apps.kruise.io/{version}")}));
        let mut cluster = releasing(workload, rollout("CloneSet", json!([1, "50%", 6]), json!({})), admits)?;
        assert_eq!(cluster.images("app"), [("app:1", 5), ("app:2", 1)]);
        assert_eq!(cluster.approve(ROLLOUT)?.settle()?.images("app"), [("app:1", 3), ("app:2", 3)]);
        assert_eq!(cluster.set_image(WEB, "app:3")?.settle()?.images("app").last(), Some(&("app:3", 1)));
        cluster.approve(ROLLOUT)?.settle()?.approve(ROLLOUT)?.settle()?;
        assert_eq!(cluster.images("app"), [("app:3", 6)]);
        assert!(cluster.get(WEB)?["spec"].to_string().contains(r#""partition":0"#));
        assert_eq!(cluster.get(ROLLOUT)?["status"]["phase"], "Healthy");
    }
    Ok(())
}

#[test]
fn a_percentage_is_rounded_once_and_scaling_does_not_inflate_it() -> TestResult {
    let mut cluster = releasing(clone_set(6, json!({})), rollout("CloneSet", json!(["1%", "100%"]), json!({})), true)?;
    assert_eq!(cluster.scale(WEB, 150)?.settle()?.images("app"), [("app:1", 148), ("app:2", 2)]);
    Ok(())
}

#[test]
fn a_pause_stops_the_running_step() -> TestResult {
    let workload = clone_set(8, json!({"updateStrategy": {"maxUnavailable": 1}}));
    let mut cluster = settled(vec![workload, rollout("CloneSet", json!([4, 8]), json!({}))])?;
    cluster.set_image(WEB, "app:2")?.run(1)?;
    assert_eq!(pause(&mut cluster, true)?.settle()?.images("app"), [("app:1", 7), ("app:2", 1)]);
    Ok(())
}

#[test]
fn a_rollback_is_at_once_unless_it_is_asked_to_take_steps() -> TestResult {
    for (in_steps, reverted) in [("false", 8), ("true", 5)] {
        let annotations = json!({"metadata": {"annotations": {"rollouts.kruise.io/rollback-in-batch": in_steps}}});
        let rollout = merged(rollout("CloneSet", json!(["25%", "50%", "100%"]), json!({})), annotations);
        let mut cluster = releasing(clone_set(8, json!({})), rollout, true)?;
        cluster.approve(ROLLOUT)?.settle()?.set_image(WEB, "app:1")?.settle()?;
        assert_eq!(cluster.images("app")[0], ("app:1", reverted));
    }
    Ok(())
}

#[test]
fn the_last_pod_of_a_release_gets_its_revision_though_it_waits_for_its_claims() -> TestResult {
    let workload = clone_set(3, json!({"volumeClaimTemplates": [{"metadata": {"name": "data"}}]}));
    let mut cluster = settled([workload, rollout("CloneSet", json!([2]), json!({}))])?;
    cluster.set_image("CloneSet/web", "app:2")?.settle()?.approve(ROLLOUT)?.settle()?;
    assert_eq!((cluster.images("app"), cluster.events_of(&[EventKind::Created]).len()), (vec![("app:2", 3)], 3));
    Ok(())
}
