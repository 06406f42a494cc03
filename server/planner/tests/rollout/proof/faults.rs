//! The checks can fail: the five faults reported against OpenKruise, and one for each remaining guarantee, are put
//! back around the real planner, and each is caught as a breach of the right guarantee.

use podplan_planner::{
    Code,
    order::Census,
    pin::Pin,
    rollout::{Action, Creation, Decision, Health, Limits, Pace, Revision, RollingUpdate, Step},
};

use super::{
    Findings, injection,
    layouts::{self, REAL_ADMISSION},
    placements,
    search::{Disturbances, explore},
};
use crate::model::{Planner, REAL};

#[track_caller]
fn assert_caught(findings: &Findings, guarantee: &str, by: &str) {
    assert!(findings.faults.get(guarantee).is_some_and(|fault| fault.contains(by)), "{findings:#?}");
}

fn search(planner: Planner) -> Findings {
    explore(planner, 2, Disturbances::OneOfEach)
}

fn pods_of(rollout: &RollingUpdate<'_>, revision: Revision) -> u32 {
    rollout.pods.iter().filter(|pod| pod.revision == revision).count() as u32
}

fn deletion(pod: usize) -> Step {
    Step { pod, count: 1, action: Action::Delete, code: Code::ScaleIn, is_free: false, frees_room: true }
}

/// The surge is capped by the pods still missing, so each creation shrinks it.
fn with_a_shrinking_surge(rollout: &RollingUpdate<'_>) -> Decision {
    let Limits { replicas, partition, max_surge, .. } = rollout.limits;
    let mut decision = rollout.decide();
    let missing = (replicas - partition).saturating_sub(pods_of(rollout, Revision::Update));
    let deleted = decision.steps.iter().filter(|step| step.action == Action::Delete).count();
    let mut room = (replicas + max_surge.min(missing)).saturating_sub((rollout.pods.len() - deleted) as u32);
    for creation in &mut decision.creations {
        creation.count = creation.count.min(room);
        room -= creation.count;
    }
    decision
}

/// A pause takes the surge for a surplus, and cuts it from the largest revision whatever its health.
fn scaling_a_paused_release(rollout: &RollingUpdate<'_>) -> Decision {
    let mut decision = rollout.decide();
    if rollout.pace == Pace::Paused && rollout.pods.len() as u32 > rollout.limits.replicas {
        let largest = (0..rollout.pods.len()).max_by_key(|&pod| pods_of(rollout, rollout.pods[pod].revision));
        decision.steps = largest.map(deletion).into_iter().collect();
    }
    decision
}

#[test]
fn the_surge_report_is_caught() {
    assert_caught(&search(with_a_shrinking_surge), "Full speed", "the surge has room");
}

#[test]
fn the_hotfix_report_is_caught() {
    assert_caught(&search(scaling_a_paused_release), "Floor", "is_paused: true");
}

#[test]
fn the_scatter_report_is_caught() {
    // An empty census makes the pattern start afresh from the pods that still wait.
    let forgetful: Planner =
        |rollout| RollingUpdate { recorded_census: Some(Census::default()), ..rollout.clone() }.decide();
    assert_caught(&placements::check(forgetful, 5), "Order", "labels");
}

#[test]
fn the_spread_report_is_caught_in_placing() {
    let findings = layouts::check(REAL, |cluster, revision| layouts::admit(cluster, revision, |_| "any"), 3);
    assert_caught(&findings, "Spread", "misplaced");
}

#[test]
fn the_spread_report_is_caught_in_removing() {
    let blind: Planner = |rollout| RollingUpdate { layout: None, ..rollout.clone() }.decide();
    assert_caught(&layouts::check(blind, REAL_ADMISSION, 3), "Spread", "misplaced");
}

#[test]
fn the_canary_report_is_caught() {
    // Under the policy Always, the selector is ignored.
    let findings =
        injection::check(|pin, tally| Pin { is_selected: pin.partial.and(pin.is_selected), ..*pin }.choose(tally));
    assert_caught(&findings, "Injection", "is_selected: Some(true)");
}

#[test]
fn a_surge_of_one_too_many_is_caught() {
    let findings = search(|rollout| {
        let limits = Limits { max_surge: rollout.limits.max_surge + 1, ..rollout.limits };
        RollingUpdate { limits, ..rollout.clone() }.decide()
    });
    assert_caught(&findings, "Ceiling", "without room");
}

/// Each of these plans is harmless by itself, and only the search sees that they never end.
#[test]
fn replacing_starting_pods_for_ever_is_caught() {
    let findings = search(|rollout| {
        let mut decision = rollout.decide();
        let starting = rollout.pods.iter().position(|pod| pod.is_updated() && pod.health == Health::Down);
        if let Some(pod) =
            starting.filter(|_| decision.is_empty() && rollout.pods.len() as u32 > rollout.limits.replicas)
        {
            decision.steps.push(deletion(pod));
            decision.creations.push(Creation {
                revision: Revision::Update,
                count: 1,
                code: Code::Replacement,
                slot: None,
            });
        }
        decision
    });
    assert_caught(&findings, "Convergence", "leads back");
}
