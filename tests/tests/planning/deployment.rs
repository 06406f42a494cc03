//! Deployments without a Rollout.
