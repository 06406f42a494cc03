//! The time between an edit's admission and its being stored.

use podplan_tests::*;

use super::{ROLLOUT, releasing, under_rollout};
use crate::deployment::{WEB, limits};

/// Gives the Deployment as it was admitted. Only its reservation is stored.
fn admit_only(cluster: &mut Cluster, image: &str) -> TestResult<Value> {
    let mut edited = cluster.get(WEB)?.json.clone();
    edited["spec"]["template"]["spec"]["containers"][0]["image"] = image.into();
    Ok(cluster.admit_edit(&cluster.get(WEB)?.clone(), edited)?)
}

#[test]
fn a_rollout_is_neither_done_nor_stuck_while_an_edit_may_arrive() -> TestResult {
    for (image, verdict) in [("app:1", Verdict::Done), ("app:broken", Verdict::Stuck)] {
        let mut cluster = under_rollout(4, limits(1, 0), json!([1, 4]))?;
        cluster.break_image("app:broken").set_image(WEB, image)?.settle()?;
        admit_only(&mut cluster, "app:3")?;
        assert_eq!(cluster.run(39)?.plan(ROLLOUT)?.verdict(), Verdict::Progressing);
        assert_eq!(cluster.run(1)?.plan(ROLLOUT)?.verdict(), verdict);
        assert!(!cluster.get(ROLLOUT)?["status"].to_string().contains("EditAdmitted"));
    }
    Ok(())
}

#[test]
fn a_refused_edit_does_not_stop_a_release() -> TestResult {
    let mut cluster = releasing(2, limits(1, 0), json!([1, 2]))?;
    admit_only(&mut cluster, "app:3")?;
    assert_eq!(cluster.approve(ROLLOUT)?.run(30)?.images("app"), [("app:2", 2)]);
    Ok(())
}

#[test]
fn a_deleted_rollout_stays_to_lift_the_hold_that_is_on_its_way() -> TestResult {
    for is_stored in [true, false] {
        let mut cluster = settled(deployment(4, limits(1, 0)))?;
        // No plan has given it a finalizer yet.
        cluster.apply(rollout("Deployment", json!([1, 4]), json!({})))?;
        let mut held = admit_only(&mut cluster, "app:2")?;
        assert_eq!(cluster.delete(ROLLOUT)?.run(30)?.list("Rollout").len(), 1);
        if is_stored {
            cluster.settings.admit_edits = false;
            held["spec"]["strategy"]["rollingUpdate"] = Value::Null;
            let annotations = &held["metadata"]["annotations"];
            cluster.edit(WEB, json!({"metadata": {"annotations": annotations}, "spec": held["spec"]}))?;
        }
        assert_eq!(cluster.settle()?.images("app"), [(if is_stored { "app:2" } else { "app:1" }, 4)]);
        assert!(cluster.list("Rollout").is_empty());
    }
    Ok(())
}

#[test]
fn a_rollout_that_may_not_be_written_still_holds_an_edit() -> TestResult {
    let mut cluster = under_rollout(4, limits(1, 0), json!([1, 4]))?;
    cluster.deny(|request| request.key.is("Rollout")).set_image(WEB, "app:2")?;
    assert_eq!(cluster.run(60)?.lift_refusals().settle()?.images("app"), [("app:1", 3), ("app:2", 1)]);
    Ok(())
}
