//! Scenarios and single plans, with the planner in this process. They share one binary to keep linking short.

mod clone_set;
mod consent;
mod conversion;
mod deadlines;
mod deployment;
mod explore;
mod facts;
mod injection;
mod kinds;
mod mistakes;
mod restarts;
mod review;
mod rollout;
mod sidecar_upgrade;
mod slots;
mod spread;
