//! Input that no well-behaved caller sends: it gets a plan or an error, never a panic or an outsized answer.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

mod bounds;
mod corpus;
mod cost;
mod differential;
mod huge;
mod kinds;
mod mutate;
mod mutations;

use std::time::SystemTime;

use podplan_service::{Answered, Bounds, CallError, DEFAULT_MAX_PODS, Rpc, Share};

fn call(rpc: Rpc, request: Vec<u8>) -> Result<Answered, CallError> {
    let bounds = Bounds { max_pods: DEFAULT_MAX_PODS, share: Share::Whole, threads: 2, stop: &|| false };
    podplan_service::call(rpc, request.into(), SystemTime::UNIX_EPOCH, &bounds)
}
