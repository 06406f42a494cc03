//! Tests across podplan's crates.
