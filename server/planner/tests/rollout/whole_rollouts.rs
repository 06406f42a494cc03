//! Convergence and Interruption: from any state, through edits and a controller that is cut short.

use podplan_planner::{
    Code, Verdict,
    rollout::{Hold, Method, Pace, Stable, Standing},
};
use proptest::prelude::*;

use crate::{
    checker::{is_new, is_old},
    generate::{cluster, limits, seeded, stumbles},
    model::Cluster,
};

fn remove_obstacles(cluster: &mut Cluster) {
    let rollout = &mut cluster.rollout;
    (rollout.pace, rollout.stable) = (Pace::Rolling, rollout.stable.map(|stable| Stable { floor: 0, ..stable }));
    rollout.max_starting = rollout.max_starting.map(|most| most.max(1));
    rollout.budgets.iter_mut().for_each(|budget| budget.disruptions_allowed += 1);
    if rollout.limits.max_surge == 0 {
        rollout.limits.max_unavailable = rollout.limits.max_unavailable.max(1);
    }
    for pod in &mut rollout.pods {
        pod.hold = Hold::None;
        pod.method = if pod.method == Method::Impossible { Method::InPlace } else { pod.method };
    }
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn once_edits_stop_the_spec_is_reached(
        mut cluster in cluster(),
        (before, after) in (stumbles(), stumbles()),
        (limits, edits_template) in (limits(), any::<bool>()),
    ) {
        cluster.stumble(&before);
        cluster.rollout.limits = limits;
        if edits_template {
            cluster.edit_template();
        }
        remove_obstacles(&mut cluster);
        cluster.stumble(&after);
        cluster.settle();
        let (old, kept) = (cluster.count(is_old), limits.partition.min(limits.replicas));
        prop_assert_eq!(cluster.count(|_| true), limits.replicas, "{:?}", cluster);
        prop_assert_eq!(old + cluster.count(is_new), limits.replicas, "{:?}", cluster);
        let is_exact = cluster.rollout.rolls_back();
        prop_assert!(old == kept || old < kept && !is_exact, "{:?}", cluster);
        prop_assert_eq!(cluster.verdict(), if old == 0 { Verdict::Done } else { Verdict::Held });
    }

    #[test]
    fn without_edits_no_pod_is_disturbed_twice(mut cluster in cluster(), rounds in stumbles()) {
        remove_obstacles(&mut cluster);
        let at_first: Vec<&str> = cluster.rollout.pods.iter().map(|pod| pod.name).collect();
        cluster.stumble(&rounds);
        cluster.settle();
        let taken: Vec<&str> = cluster.taken.iter().map(|pod| pod.name).collect();
        for (at, name) in taken.iter().enumerate() {
            prop_assert!(at_first.contains(name) && !taken[..at].contains(name), "{:?} of {:?}", taken, at_first);
        }
    }

    #[test]
    fn at_rest_nothing_is_said_to_progress(mut cluster in cluster(), is_broken in any::<bool>()) {
        cluster.is_broken = is_broken;
        for pod in &mut cluster.rollout.pods {
            pod.excused = false;
            pod.hold = if pod.hold == Hold::ForNow { Hold::None } else { pod.hold };
        }
        cluster.settle();
        // Somebody else's budget may open at any time.
        let waits = cluster.waits();
        let is_guarded = waits.iter().any(|wait| wait.code == Code::DisruptionBudget);
        prop_assert!(is_guarded || cluster.verdict() != Verdict::Progressing, "{:?}{:?}", cluster, waits);
    }

    #[test]
    fn no_surge_is_kept_for_an_update_that_never_comes(mut cluster in cluster(), is_manual in any::<bool>()) {
        remove_obstacles(&mut cluster);
        cluster.rollout.pods.retain(|pod| pod.standing == Standing::Active);
        if is_manual {
            cluster.rollout.pace = Pace::Manual;
        } else {
            cluster.rollout.stable = cluster.rollout.stable.map(|stable| Stable { rolls_back: false, ..stable });
            cluster.rollout.pods.iter_mut().for_each(|pod| pod.method = Method::Impossible);
        }
        cluster.settle();
        prop_assert_eq!(cluster.count(|_| true), cluster.rollout.limits.replicas, "{:?}", cluster);
    }
}
