//! Scenarios and single plans, with the planner in this process. They share one binary to keep linking short.

mod budgets;
mod clone_set;
mod consent;
mod conversion;
mod daemon_set;
mod deadlines;
mod deployment;
mod economy;
mod explore;
mod facts;
mod handover;
mod injection;
mod kinds;
mod launch;
mod mistakes;
mod releases;
mod restarts;
mod review;
mod rollout;
mod sidecar_upgrade;
mod slots;
mod spread;
mod stateful_set;
mod stepped_sets;
mod traffic;
mod united_deployment;
