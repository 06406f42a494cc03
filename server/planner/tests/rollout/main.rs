//! The guarantees of the rollout algorithm, against a model and a checker that share no arithmetic with it.

// Helpers outside `#[test]` functions fail tests by panicking too.
#![allow(clippy::panic, clippy::unwrap_used)]

mod cases;
mod checker;
mod generate;
mod model;
mod one_plan;
mod ordering;
mod proof;
mod spread;
mod whole_rollouts;
