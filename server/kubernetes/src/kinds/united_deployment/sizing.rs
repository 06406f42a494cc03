//! The size of each workload: what it is due, and how far towards that it may move now.

use std::collections::BTreeMap;

use podplan_planner::{
    as_count,
    shares::{self, Move, Share},
};
use serde_json::Value;

use super::{
    adaptive::{self, Outlook},
    children::{Child, Children},
    spec::Spec,
};
use crate::{
    Result,
    input::{Field, Object},
    plan::{Planning, items},
};

pub struct Sizing {
    pub subsets: Vec<Size>,
    /// The size for now of each retiring workload.
    pub retiring: Vec<u32>,
    /// The available pods of all workloads, as far as their sizes keep them.
    pub available: u32,
    pub max_unavailable: u32,
}

pub struct Size {
    pub due: u32,
    pub now: u32,
    pub available: u32,
    pub outlook: Outlook,
}

/// The entries of the stored status, by the name of their subset.
pub fn stored_entries<'o>(united: &'o Object<'_>) -> Result<BTreeMap<&'o str, &'o Value>> {
    Ok(items(&united.value()?["status"]["subsetStatuses"])
        .iter()
        .filter_map(|entry| Some((entry["name"].as_str()?, entry)))
        .collect())
}

impl Sizing {
    pub fn decide(
        united: &Object<'_>,
        spec: &Spec<'_>,
        children: &Children<'_>,
        plan: &mut Planning<'_>,
    ) -> Result<Self> {
        let (entries, mut outlooks, mut shares) = (stored_entries(united)?, Vec::new(), Vec::new());
        let has_waiting_pods = children.of_subsets.iter().flatten().any(Child::lacks_nodes);
        for (subset, child) in spec.subsets.iter().zip(&children.of_subsets) {
            let outlook = adaptive::judge(
                (subset, child.as_ref(), entries.get(subset.name).copied().unwrap_or(&Value::Null)),
                has_waiting_pods,
                spec,
                plan,
            )?;
            let (size, is_closed) = (child.as_ref().map_or(0, |child| child.size), outlook.closed_since.is_some());
            shares.push(Share {
                name: subset.name,
                exact: subset.exact,
                min: subset.min,
                max: subset.max,
                size,
                placed: outlook.placed,
                is_closed,
            });
            outlooks.push(outlook);
        }
        let due = shares::share_out(spec.replicas, &shares, spec.strategy);
        let step = |child: Option<&Child<'_>>, target: u32, is_retiring: bool| {
            let (size, available) =
                (child.map_or(0, |it| it.size), child.map(|it| it.available(plan)).transpose()?.unwrap_or_default());
            Ok(Move { size, target, available, is_retiring })
        };
        // Those that retire go first, so that no pod of a subset is given up for theirs.
        let retiring = children.retiring.iter().map(|child| step(Some(child), 0, true));
        let staying = children.of_subsets.iter().zip(&due).map(|(child, &due)| step(child.as_ref(), due, false));
        let moves = retiring.chain(staying).collect::<Result<Vec<_>>>()?;
        let max_unavailable = spec.form.max_unavailable(&Field::root(&united.name(), &spec.template), spec.replicas)?;
        // Replicas that no subset may take will never be available.
        let wanted = due.iter().fold(0_u32, |sum, &size| sum.saturating_add(size)).min(spec.replicas);
        let mut retiring = shares::pace(&moves, wanted, max_unavailable);
        let serving = |step: &Move| as_count(step.available.partition_point(|&place| place < step.size));
        let sizes = retiring.split_off(children.retiring.len()).into_iter().zip(&moves[retiring.len()..]).zip(outlooks);
        let subsets = sizes
            .map(|((now, step), outlook)| Size { due: step.target, now, available: serving(step), outlook })
            .collect();
        Ok(Self { subsets, retiring, available: moves.iter().map(serving).sum(), max_unavailable })
    }
}
