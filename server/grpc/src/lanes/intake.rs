//! Reading a request. A large one needs room first, so that a full lane refuses it unread.

use bytes::Bytes;

use super::{
    capacity::{Lanes, Reservation, Room},
    peek,
};
use crate::{
    call::Call,
    codec::{Gzip, Receiver},
    failure::Failure,
    limit::{Class, Exceeded, Limit},
};

/// A request or an answer of up to this size needs no reservation.
pub const SMALL_BYTES: usize = 64 << 10;

/// The message, uncompressed. A large one comes with its reservation.
pub async fn read(
    call: &Call,
    mut receiver: Receiver,
    lanes: &Lanes,
    max_bytes: usize,
) -> Result<(Bytes, Option<Reservation>), Failure> {
    let prefix = receiver.prefix().await?;
    announce(call, prefix.length, max_bytes)?;
    let mut room = None;
    if prefix.length > SMALL_BYTES {
        let head = if prefix.is_gzip { &[] } else { receiver.peek(peek::BYTES).await? };
        room = Some(lanes.room(peek::class(call.rpc, head, prefix.length), prefix.length)?);
    }
    let mut message = receiver.message(prefix.length).await?;
    if prefix.is_gzip {
        (message, room) = inflate(call, Gzip::new(message)?, room, lanes, max_bytes).await?;
    }
    let Some(room) = room.filter(|_| message.len() > SMALL_BYTES) else { return Ok((message, None)) };
    let class = if call.rpc.is_admission(&message) { Class::Admission } else { Class::Large };
    let reservation = lanes.settle(room, class, message.len())?;
    Ok((message, Some(reservation)))
}

fn announce(call: &Call, length: usize, max_bytes: usize) -> Result<(), Exceeded> {
    call.set_request_bytes(length);
    if length > max_bytes { Err(Exceeded { limit: Limit::RequestBytes, value: max_bytes }) } else { Ok(()) }
}

/// The limits hold for the inflated size, and are checked before any of it is made.
async fn inflate(
    call: &Call,
    gzip: Gzip,
    room: Option<Room>,
    lanes: &Lanes,
    max_bytes: usize,
) -> Result<(Bytes, Option<Room>), Failure> {
    announce(call, gzip.length, max_bytes)?;
    if room.is_none() && gzip.length <= SMALL_BYTES {
        return Ok((gzip.inflate()?, None));
    }
    // An earlier reservation in the same lane must not count against this one.
    drop(room);
    let room = lanes.room(peek::class(call.rpc, &gzip.head(peek::BYTES), gzip.length), gzip.largest_size())?;
    // The room goes with the work, which outlasts a caller that leaves.
    let inflating = tokio::task::spawn_blocking(move || Ok((gzip.inflate()?, Some(room))));
    inflating.await.unwrap_or(Err(Failure::Panicked))
}
