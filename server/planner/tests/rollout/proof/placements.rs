//! Order, for every placement of a label on the pods.

use podplan_planner::rollout::Method;

use super::Findings;
use crate::{
    generate::scatter,
    model::{LABELLED, Planner},
    ordering::{fleet, is_scattered},
};

/// Surge and budget, and whether the controller stops after each operation.
const PACES: [((u32, u32), bool); 3] = [((0, 1), false), ((3, 0), false), ((2, 2), true)];

pub fn check(planner: Planner, most_pods: usize) -> Findings {
    let mut findings = Findings::default();
    for (size, labelled) in (1..=most_pods).flat_map(|size| (0..1_u32 << size).map(move |bits| (size, bits))) {
        for (method, (budgets, stumbles)) in
            [Method::Recreate, Method::InPlace].into_iter().flat_map(|method| PACES.map(|pace| (method, pace)))
        {
            let mut cluster = fleet(size, budgets, method);
            (cluster.planner, cluster.rollout.ordering) = (planner, scatter());
            for (position, pod) in cluster.rollout.pods.iter_mut().enumerate() {
                pod.labels = if labelled >> position & 1 == 1 { LABELLED } else { &[] };
            }
            if stumbles {
                cluster.stumble(&vec![(1, u64::MAX); 2 * size]);
            }
            cluster.settle();
            let order: Vec<bool> = cluster.taken.iter().map(|pod| !pod.labels.is_empty()).collect();
            findings.checked += 1;
            if order.len() != size || !is_scattered(&order) {
                findings.note(&format!("Order: {order:?}"), || format!("labels {labelled:b}, {budgets:?}, {method:?}"));
            }
        }
    }
    findings
}
