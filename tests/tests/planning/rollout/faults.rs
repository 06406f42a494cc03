//! Broken canaries, hotfixes and rollbacks.

use podplan_tests::*;

use super::{ROLLOUT, pause, releasing, under_rollout};
use crate::deployment::{WEB, limits};

fn with_broken_canary() -> TestResult<Cluster> {
    let mut cluster = under_rollout(5, limits("100%", 0), json!([1, 3, 5]))?;
    cluster.guard(5, 10, 0).break_image("app:2").set_image(WEB, "app:2")?.settle()?;
    assert_eq!(cluster.last_plan(ROLLOUT)?.verdict(), Verdict::Stuck);
    Ok(cluster)
}

#[test]
fn scaling_in_beside_a_broken_canary_keeps_the_floor() -> TestResult {
    assert_eq!(with_broken_canary()?.guard(4, 8, 0).scale(WEB, 4)?.settle()?.available(), 4);
    Ok(())
}

#[test]
fn a_rollout_id_neither_moves_pods_nor_hides_an_edit() -> TestResult {
    let mut cluster = with_broken_canary()?;
    cluster.edit(WEB, json!({"metadata": {"annotations": {"rollouts.kruise.io/rollout-id": "1"}}}))?.settle()?;
    assert_eq!(cluster.images("app"), [("app:1", 5), ("app:2", 1)]);
    assert_eq!(cluster.set_image(WEB, "app:3")?.settle()?.images("app"), [("app:1", 4), ("app:3", 1)]);
    Ok(())
}

#[test]
fn a_paused_hotfix_spares_a_stable_pod_that_is_briefly_unready() -> TestResult {
    let mut cluster = with_broken_canary()?;
    let stable = cluster.pods().into_iter().find(|pod| pod.image("app") == Some("app:1")).ok_or("no stable pod")?;
    pause(&mut cluster, true)?.set_sick(stable.name(), true)?.run(1)?.set_image(WEB, "app:3")?.run(5)?;
    assert_eq!(cluster.images("app"), [("app:1", 5), ("app:2", 1)]);
    assert_eq!(pause(&mut cluster, false)?.settle()?.images("app"), [("app:1", 4), ("app:3", 1)]);
    assert_eq!(cluster.available(), 5);
    Ok(())
}

#[test]
fn a_hotfix_replaces_a_bad_revision_that_is_ready() -> TestResult {
    for (surge, down) in [(2, 0), (0, 1)] {
        let mut cluster = releasing(10, limits(surge, down), json!([1, 4, 10]))?;
        cluster.guard(10 - down, 10 + surge, 0).approve(ROLLOUT)?.settle()?.set_image(WEB, "app:3")?.settle()?;
        assert_eq!(cluster.images("app"), [("app:1", 9), ("app:3", 1)]);
    }
    Ok(())
}

#[test]
fn a_paused_rollout_still_rolls_back_and_the_next_try_takes_the_steps() -> TestResult {
    let mut cluster = releasing(5, limits(1, 0), json!([1, 5]))?;
    pause(&mut cluster, true)?.settle()?.guard(5, 6, 0).set_image(WEB, "app:1")?.settle()?;
    assert_eq!(cluster.images("app"), [("app:1", 5)]);
    assert_eq!(cluster.get(ROLLOUT)?.condition("Succeeded")["status"], "False");
    pause(&mut cluster, false)?.set_image(WEB, "app:2")?.settle()?;
    assert_eq!(cluster.images("app"), [("app:1", 4), ("app:2", 1)]);
    Ok(())
}

#[test]
fn reverting_after_the_stable_pods_are_gone_is_still_a_rollback() -> TestResult {
    let mut cluster = releasing(5, limits(2, 0), json!([1, 5, "100%"]))?;
    assert_eq!(cluster.approve(ROLLOUT)?.settle()?.images("app"), [("app:2", 5)]);
    assert_eq!(cluster.guard(5, 7, 0).set_image(WEB, "app:1")?.settle()?.images("app"), [("app:1", 5)]);
    Ok(())
}

#[test]
fn random_edits_keep_the_limits_and_the_release_ends() -> TestResult {
    for seed in 0..16_u64 {
        let mut state = seed;
        let mut below = |bound: usize| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            (state >> 33) as usize % bound
        };
        let (mut replicas, surge) = (1 + below(7), below(3));
        let down = below(2) + usize::from(surge == 0);
        let mut cluster = under_rollout(replicas as u32, limits(surge, down), json!([1, "50%", "100%"]))?;
        cluster.settings.admit_edits = seed % 2 == 0;
        cluster.start_jitter(2, 10, seed).break_image("app:4");
        for _ in 0..10 {
            match below(6) {
                0 | 1 => cluster.set_image(WEB, &format!("app:{}", 1 + below(4)))?,
                2 => cluster.approve(ROLLOUT)?,
                3 => pause(&mut cluster, below(2) == 0)?,
                _ => {
                    replicas = 1 + below(7);
                    cluster.scale(WEB, replicas as u32)?
                }
            };
            cluster.guard(replicas.saturating_sub(down), replicas + surge, 0);
            cluster.run(below(20) as i64).map_err(|error| format!("seed {seed}: {error}"))?;
        }
        pause(&mut cluster, false)?.set_image(WEB, "app:9")?;
        for _ in 0..3 {
            cluster.settle().map_err(|error| format!("seed {seed}: {error}"))?.approve(ROLLOUT)?;
        }
        assert_eq!(cluster.settle()?.images("app"), [("app:9", replicas)], "seed {seed}");
        assert_eq!(cluster.plan(ROLLOUT)?.verdict(), Verdict::Done, "seed {seed}");
    }
    Ok(())
}

#[test]
fn a_broken_revision_is_not_fallen_back_on_although_it_was_approved() -> TestResult {
    let mut cluster = settled([deployment(5, json!({})), rollout("Deployment", json!([2]), json!({}))])?;
    cluster.break_image("app:2").set_image("Deployment/web", "app:2")?.run(1)?;
    cluster.edit_status(ROLLOUT, json!({"status": {"canaryStatus": {"currentStepState": "StepReady"}}}))?.run(1)?;
    assert_eq!(cluster.set_image("Deployment/web", "app:3")?.settle()?.images("app"), [("app:1", 3), ("app:3", 2)]);
    Ok(())
}
