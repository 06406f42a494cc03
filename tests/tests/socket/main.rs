//! The five reports and the hand-typed requests in `examples/`, against a real server over a socket.

mod canary;
mod grpcurl;
mod hotfix;
mod scatter;
mod spread;
mod surge;

use std::fmt::Debug;
use std::path::{Path, PathBuf};

use podplan_simulator::Manifests;
use podplan_tests::{Cluster, Loopback, TestResult, Value, cluster_with};

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// The text of a file in `examples/`.
fn example(path: &str) -> TestResult<String> {
    Ok(std::fs::read_to_string(in_repository("examples").join(path))?)
}

/// The first object of a file in `examples/`, with a merge patch that makes a variant of it.
fn variant(path: &str, patch: Value) -> TestResult<Value> {
    let first = example(path)?.into_objects()?.into_iter().next().ok_or("the example is empty")?;
    Ok(podplan_tests::merged(first, patch))
}

/// Plays a scenario for each case twice: performing whole plans, and only the first operation of each.
fn play<T: Debug>(cases: impl IntoIterator<Item = T>, scenario: impl Fn(&mut Cluster, &T) -> TestResult) -> TestResult {
    for case in cases {
        for perform_first in [None, Some(1)] {
            // Shown only if the test fails, where the last line names the case.
            println!("case {case:?}, operations performed of each plan: {perform_first:?}");
            let mut cluster = cluster_with(Loopback::start()?)?;
            cluster.settings.perform_first = perform_first;
            scenario(&mut cluster, &case).map_err(|error| error.to_string())?;
        }
    }
    Ok(())
}
