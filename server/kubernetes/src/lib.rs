//! Kubernetes objects to planner input, and planner output to API operations.

pub mod podspec;
