//! Upgrades of injected sidecars.
