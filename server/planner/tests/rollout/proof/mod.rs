//! The guarantees, checked for every case within a bound. `scripts/prove` runs the deep bounds, which are ignored here.

// The clock only times the checks, and no hash map is iterated, so the findings are repeatable.
#![allow(clippy::disallowed_types)]

mod faults;
mod injection;
mod layouts;
mod placements;
mod releases;
mod replica_sets;
mod search;
mod slots;
mod state;
mod traffic;

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Debug,
    time::Instant,
};

use podplan_planner::pin::Pin;
use search::Disturbances;

use crate::model::REAL;

/// How many cases a check has judged, and its first counterexample to each guarantee.
#[derive(Debug, Default)]
pub struct Findings {
    checked: u64,
    faults: BTreeMap<String, String>,
}

impl Findings {
    /// A fault begins with the name of its guarantee, and a colon.
    fn note(&mut self, fault: &str, case: impl FnOnce() -> String) {
        let guarantee = fault.split(':').next().unwrap_or(fault);
        self.faults.entry(guarantee.to_owned()).or_insert_with(|| format!("{fault}\n{}", case()));
    }
}

/// Judges every state that `next` leads to. It returns a state's successors, or what is wrong with the state.
fn reach<S: Copy + Ord + Debug>(starts: Vec<S>, next: impl Fn(S) -> Result<Vec<S>, &'static str>) -> Findings {
    let (mut findings, mut seen, mut open) = (Findings::default(), BTreeSet::from_iter(starts.clone()), starts);
    while let Some(state) = open.pop() {
        findings.checked += 1;
        match next(state) {
            Ok(states) => open.extend(states.into_iter().filter(|&state| seen.insert(state))),
            Err(fault) => findings.note(fault, || format!("{state:?}")),
        }
    }
    findings
}

fn prove(what: &str, check: impl FnOnce() -> Findings) {
    let start = Instant::now();
    let Findings { checked, faults } = check();
    println!("{checked} {what}, in {:.1?}", start.elapsed());
    assert!(checked > 0 && faults.is_empty(), "{}", faults.into_values().collect::<Vec<_>>().join("\n\n"));
}

fn prove_rollouts(replicas: u8, disturbances: Disturbances) {
    let what = format!("states up to {replicas} replicas ({disturbances:?})");
    prove(&what, || search::explore(REAL, replicas, disturbances));
}

fn prove_order(pods: usize) {
    prove(&format!("scattered rollouts up to {pods} pods"), || placements::check(REAL, pods));
}

fn prove_spread(pods: u32) {
    prove(&format!("spread rollouts up to {pods} pods"), || layouts::check(REAL, layouts::REAL_ADMISSION, pods));
}

fn prove_deployments(replicas: u32) {
    prove(&format!("Deployment states up to {replicas} replicas"), || replica_sets::check(replicas, |_| {}));
}

fn prove_releases(replicas: u32) {
    prove(&format!("release states up to {replicas} replicas"), || releases::check(replicas, |_| {}));
}

fn prove_traffic(replicas: u32) {
    prove(&format!("routed states up to {replicas} replicas"), || traffic::check(replicas, |_| {}));
}

fn prove_slots(replicas: usize, disturbances: u8) {
    let what = format!("states of up to {replicas} slots, with {disturbances} disturbances");
    prove(&what, || slots::check(replicas, disturbances, |_| {}));
}

#[test]
fn quick_slots() {
    prove_slots(2, 1);
}

#[test]
#[ignore = "run by scripts/prove"]
fn deep_slots() {
    prove_slots(3, 2);
}

#[test]
fn quick_deployments() {
    prove_deployments(2);
}

#[test]
fn quick_traffic() {
    prove_traffic(3);
}

#[test]
#[ignore = "run by scripts/prove"]
fn deep_traffic() {
    prove_traffic(6);
}

#[test]
fn quick_releases() {
    prove_releases(3);
}

#[test]
#[ignore = "run by scripts/prove"]
fn deep_deployments() {
    prove_deployments(4);
}

#[test]
#[ignore = "run by scripts/prove"]
fn deep_releases() {
    prove_releases(8);
}

#[test]
fn quick_rollouts_with_an_edit_and_a_loss() {
    prove_rollouts(3, Disturbances::OneOfEach);
}

#[test]
fn quick_rollouts_with_endless_edits_and_losses() {
    prove_rollouts(1, Disturbances::Endless);
}

#[test]
fn quick_order() {
    prove_order(6);
}

#[test]
fn quick_spread() {
    prove_spread(3);
}

#[test]
fn injection_follows_the_table() {
    prove("injections", || injection::check(Pin::choose));
}

#[test]
#[ignore = "run by scripts/prove"]
fn deep_rollouts_with_an_edit_and_a_loss() {
    let replicas = std::env::var("PROVE_REPLICAS");
    prove_rollouts(replicas.map_or(6, |text| text.parse().unwrap()), Disturbances::OneOfEach);
}

#[test]
#[ignore = "run by scripts/prove"]
fn deep_rollouts_with_endless_edits_and_losses() {
    prove_rollouts(3, Disturbances::Endless);
}

#[test]
#[ignore = "run by scripts/prove"]
fn deep_order() {
    prove_order(12);
}

#[test]
#[ignore = "run by scripts/prove"]
fn deep_spread() {
    prove_spread(5);
}
