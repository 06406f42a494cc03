//! Random specs and pods. Each choice shrinks towards the plainest.

use std::fmt::Debug;

use podplan_planner::{
    order::{Ordering, ScatterTerm, Topology},
    rollout::{
        DisruptionBudget, Health, Hold, Layout, Limits, Method, Pace, Pod, Revision, RollingUpdate, Stable, Standing,
    },
};
use proptest::{
    collection::vec,
    option,
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};

use crate::model::{Cluster, LABELLED, NODES};

/// `PROPTEST_CASES` asks for a longer search.
pub fn seeded(cases: u32) -> Config {
    let cases = std::env::var("PROPTEST_CASES").ok().and_then(|cases| cases.parse().ok()).unwrap_or(cases);
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// The usual value three times in four.
fn mostly<T: Clone + Debug + 'static>(usual: T, others: &[T]) -> BoxedStrategy<T> {
    select([vec![usual; 3 * others.len()], others.to_vec()].concat()).boxed()
}

fn rarely() -> BoxedStrategy<bool> {
    mostly(false, &[true])
}

pub fn zones() -> Topology<'static> {
    Topology { key: "zone".to_owned(), domains: NODES.iter().map(|&node| (node, &node[..1])).collect() }
}

pub fn scatter() -> Ordering {
    Ordering {
        scatter: vec![ScatterTerm { key: "role".to_owned(), value: "leader".to_owned() }],
        ..Ordering::default()
    }
}

pub fn limits() -> impl Strategy<Value = Limits> {
    (0..8_u32, prop_oneof![Just(0), 0..9_u32], 0..4_u32, 0..4_u32).prop_map(
        |(replicas, partition, max_surge, max_unavailable)| Limits { replicas, partition, max_surge, max_unavailable },
    )
}

/// Rounds for [`Cluster::stumble`].
pub fn stumbles() -> impl Strategy<Value = Vec<(usize, u64)>> {
    vec((0..6_usize, any::<u64>()), 0..10)
}

fn pod() -> BoxedStrategy<Pod<'static>> {
    let state = (
        select(vec![Revision::Stable, Revision::Update, Revision::Other, Revision::Update]),
        select(vec![Health::Available, Health::Available, Health::Down, Health::Ready]),
        mostly(Standing::Active, &[Standing::Begun, Standing::Marked, Standing::Draining, Standing::Terminating]),
        select(vec![Method::Recreate, Method::Recreate, Method::InPlace, Method::Harmless, Method::Impossible]),
        mostly(Hold::None, &[Hold::None, Hold::LeftAlone, Hold::LeftAlone, Hold::ForNow]),
    );
    let rest = (rarely(), rarely(), rarely(), 0..5_usize, option::of(0..3_usize), 0..4_usize, 0..2_i32);
    let build = |((revision, health, standing, method, hold), rest)| {
        let (lingers, excused, is_labelled, node, subset, budgets, deletion_cost): (_, _, _, usize, _, usize, _) = rest;
        let pod = Pod { standing, method, hold, lingers, excused, subset, ..Pod::new("", revision, health) };
        let labels = if is_labelled { LABELLED } else { &[] };
        let budgets = (0..2).filter(|budget| budgets >> budget & 1 == 1).collect();
        Pod { labels, node: NODES.get(node).copied().unwrap_or(""), budgets, deletion_cost, ..pod }
    };
    (state, rest).prop_map(build).boxed()
}

/// Any spec, with pods in any state.
pub fn cluster() -> BoxedStrategy<Cluster> {
    let flags = (rarely(), rarely(), rarely(), rarely(), rarely(), rarely(), rarely());
    let bounds = (mostly(0, &[1, 3, 5]), mostly(None, &[Some(0), Some(1), Some(3)]), mostly(None, &[Some(1), Some(3)]));
    let budgets = mostly([9, 9], &[[0, 9], [1, 2], [2, 1]]);
    let pace = mostly(Pace::Rolling, &[Pace::Paused, Pace::Manual]);
    let cluster = (limits(), pace, flags, bounds, budgets, vec(pod(), 0..11));
    let cluster = cluster.prop_map(|(limits, pace, flags, (stable_floor, max_starting, max_steps), budgets, pods)| {
        let (lacks_stable, rolls_back, counts_terminating, replaces_draining, scatters, by_zone, spreads) = flags;
        let budget = |disruptions_allowed| DisruptionBudget { name: "budget".to_owned(), disruptions_allowed };
        let half = limits.replicas / 2;
        Cluster::new(RollingUpdate {
            slots: None,
            refused_slots: Default::default(),
            updated_slots: std::collections::BTreeSet::new(),
            limits,
            pace,
            stable: (!lacks_stable).then_some(Stable { rolls_back, floor: stable_floor }),
            counts_terminating,
            replaces_draining,
            max_starting,
            max_steps,
            ordering: if scatters { scatter() } else { Ordering::default() },
            recorded_census: None,
            topologies: if scatters { vec![zones()] } else { Vec::new() },
            one_domain_at_a_time: by_zone.then(zones),
            layout: spreads.then(|| Layout { allocation: vec![half, limits.replicas - half] }),
            budgets: budgets.map(budget).to_vec(),
            pods,
        })
    });
    cluster.boxed()
}
