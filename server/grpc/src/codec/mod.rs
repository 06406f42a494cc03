//! gRPC messages as raw bytes, which the planner reads in place.
//!
//! A tonic codec sees a message only once it is whole and inflated, which is too late to refuse it for lack of room.

mod gzip;
mod receive;
mod reply;

use std::time::Duration;

use crate::failure::Failure;
pub use gzip::Gzip;
pub use receive::Receiver;
pub use reply::{reply, until_taken};

/// A trickle must not hold a reservation for ever.
const SLOWEST_BYTES_PER_SECOND: f64 = (256 << 10) as f64;

/// How long `bytes` may take to travel.
fn travel_time(bytes: usize, stall_timeout: Duration) -> Duration {
    stall_timeout + Duration::from_secs_f64(bytes as f64 / SLOWEST_BYTES_PER_SECOND)
}

/// An empty buffer that holds `length` bytes without growing.
fn buffer(length: usize) -> Result<Vec<u8>, Failure> {
    let mut buffer = Vec::new();
    buffer.try_reserve_exact(length).map_err(|_| Failure::NoMemory)?;
    Ok(buffer)
}
