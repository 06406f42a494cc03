//! A fix applied to a broken release never costs a healthy pod.

use podplan_tests::{Cluster, EventKind, ReasonCode, TestResult, Verdict, waits};

use crate::{example, play};

const BROKEN: &str = "app:2-missing";

fn apply_in_turn(cluster: &mut Cluster, files: &[&str]) -> TestResult {
    for file in files {
        cluster.apply(example(&format!("hotfix/{file}.yaml"))?)?.settle()?;
    }
    Ok(())
}

#[test]
fn the_stable_pods_stay_and_the_fix_walks_the_steps_from_the_first() -> TestResult {
    play([true, false], |cluster, &with_webhook| {
        cluster.settings.admit_edits = with_webhook;
        apply_in_turn(cluster, &["1-deployment", "2-rollout"])?;
        cluster.break_image(BROKEN).clear_events().guard(5, 10, 0);
        apply_in_turn(cluster, &["3-broken-release"])?;
        assert_eq!(cluster.images("app"), [("app:1", 5), (BROKEN, 1)]);

        apply_in_turn(cluster, &["4-pause", "5-hotfix"])?;
        assert_eq!(cluster.images("app"), [("app:1", 5), (BROKEN, 1)]);
        assert!(cluster.events_of(&[EventKind::Deleted]).is_empty());
        assert!(waits(cluster.last_plan("Rollout/web")?).contains(&ReasonCode::Paused));

        apply_in_turn(cluster, &["6-resume"])?;
        for step in [1, 3, 4] {
            assert_eq!(cluster.images("app"), [("app:1", 5 - step), ("app:3", step)]);
            assert_eq!(cluster.last_plan("Rollout/web")?.verdict(), Verdict::Held);
            cluster.approve("Rollout/web")?.settle()?;
        }
        assert_eq!((cluster.images("app"), cluster.available()), (vec![("app:3", 5)], 5));
        Ok(())
    })
}

#[test]
fn a_fix_at_a_later_step_starts_from_the_first_too() -> TestResult {
    play([true, false], |cluster, &with_webhook| {
        cluster.settings.admit_edits = with_webhook;
        apply_in_turn(cluster, &["1-deployment", "2-rollout"])?;
        cluster.guard(5, 10, 0).set_image("Deployment/web", "app:2")?.settle()?.approve("Rollout/web")?.settle()?;
        assert_eq!(cluster.images("app"), [("app:1", 2), ("app:2", 3)]);
        apply_in_turn(cluster, &["5-hotfix"])?;
        assert_eq!((cluster.images("app").last(), cluster.pods().len()), (Some(&("app:3", 1)), 5));
        Ok(())
    })
}
