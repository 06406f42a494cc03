//! Spread, for every starting layout over a capped subset and an open one, with the real placer admitting new pods.

use podplan_planner::{
    Amount,
    rollout::{Layout, Method, Revision},
    spread::{Placer, Subset},
};

use super::Findings;
use crate::{
    checker::stays,
    model::{Admission, Cluster, Planner},
    ordering::fleet,
    spread::misplaced,
};

const BUDGETS: [(u32, u32); 5] = [(0, 1), (1, 0), (1, 1), (0, 3), (3, 0)];
const PLACES: [Option<usize>; 3] = [Some(0), Some(1), None];

pub const REAL_ADMISSION: Admission =
    |cluster, revision| admit(cluster, revision, |revision| ["update", "stable", "other"][revision as usize]);

/// Asks the real placer, which knows revisions by the names that `name_of` gives them.
pub fn admit(cluster: &Cluster, revision: Revision, name_of: fn(Revision) -> &'static str) -> Option<usize> {
    let rollout = &cluster.rollout;
    let cap = Amount::Pods(rollout.layout.as_ref()?.allocation[0]);
    let subsets = [Subset { cap: Some(cap), ..Subset::default() }, Subset::default()];
    let occupancy = rollout.pods.iter().filter(|pod| stays(pod)).map(|pod| (pod.subset, name_of(pod.revision)));
    Placer::new(rollout.limits.replicas, &subsets, occupancy.collect()).choose(name_of(revision)).subset
}

pub fn check(planner: Planner, admission: Admission, most_pods: u32) -> Findings {
    let mut findings = Findings::default();
    for (size, layout) in (1..=most_pods).flat_map(|size| (0..3_usize.pow(size)).map(move |layout| (size, layout))) {
        for (cap, budgets) in (0..=size).flat_map(|cap| BUDGETS.map(|budgets| (cap, budgets))) {
            let mut cluster = fleet(size as usize, budgets, Method::Recreate);
            (cluster.planner, cluster.admission) = (planner, admission);
            cluster.rollout.layout = Some(Layout { allocation: vec![cap, size - cap] });
            for (position, pod) in (0..).zip(&mut cluster.rollout.pods) {
                pod.subset = PLACES[layout / 3_usize.pow(position) % 3];
            }
            (0..size).for_each(|partition| check_rollout(&cluster, partition, &mut findings));
        }
    }
    findings
}

/// The layout is no worse at the partition, and perfect at the end.
fn check_rollout(start: &Cluster, partition: u32, findings: &mut Findings) {
    let mut cluster = start.clone();
    findings.checked += 1;
    for (partition, allowed) in [(partition, misplaced(start)), (0, 0)] {
        cluster.rollout.limits.partition = partition;
        cluster.settle();
        if misplaced(&cluster) > allowed {
            findings.note("Spread: pods are misplaced at rest", || format!("from {start:?}to {cluster:?}"));
        }
    }
}
