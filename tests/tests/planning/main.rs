//! Scenarios and single plans, with the planner in this process. They share one binary to keep linking short.

mod clone_set;
mod deployment;
mod facts;
mod injection;
mod rollout;
mod sidecar_upgrade;
mod spread;
