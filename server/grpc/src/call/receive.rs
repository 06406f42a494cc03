//! Reading the one gRPC message of a request: first its length, then its bytes, which are copied at most once.

use std::{
    future::poll_fn,
    pin::Pin,
    task::Poll,
    time::{Duration, Instant},
};

use bytes::{Buf, Bytes};
use http_body::Body;
use hyper::body::Incoming;

use super::{Failure, deadline::Deadline};

/// A flag for compression, and the length.
pub const PREFIX_BYTES: usize = 5;
/// A trickle must not hold a reservation for ever either.
const SLOWEST_BYTES_PER_SECOND: f64 = (256 << 10) as f64;

const TOO_SHORT: Failure = Failure::Malformed("the request ends before its gRPC message does");
const TOO_LONG: Failure = Failure::Malformed("the request must hold exactly one gRPC message");

/// How long `bytes` may take to travel.
pub fn travel_time(bytes: usize, stall_timeout: Duration) -> Duration {
    stall_timeout + Duration::from_secs_f64(bytes as f64 / SLOWEST_BYTES_PER_SECOND)
}

pub struct Receiver {
    body: Incoming,
    /// Received and not yet taken.
    head: Bytes,
    received: usize,
    pub started: Instant,
    stall_timeout: Duration,
    deadline: Deadline,
}

impl Receiver {
    pub fn new(body: Incoming, started: Instant, stall_timeout: Duration, deadline: Deadline) -> Self {
        Self { body, head: Bytes::new(), received: 0, started, stall_timeout, deadline }
    }

    /// Takes the prefix.
    pub async fn length(&mut self) -> Result<usize, Failure> {
        self.peek(PREFIX_BYTES).await?;
        match self.head.get_u8() {
            0 => Ok(self.head.get_u32() as usize),
            1 => Err(Failure::Compressed),
            _ => Err(Failure::Malformed("the request must start with a gRPC message's prefix")),
        }
    }

    /// At least the next `bytes`, which are few.
    pub async fn peek(&mut self, bytes: usize) -> Result<&[u8], Failure> {
        while self.head.len() < bytes {
            let next = self.next().await?.ok_or(TOO_SHORT)?;
            self.head = if self.head.is_empty() { next } else { [&self.head[..], &next[..]].concat().into() };
        }
        Ok(&self.head)
    }

    /// The message, which needs no copy if it came in one frame.
    pub async fn small(&mut self, length: usize) -> Result<Bytes, Failure> {
        if self.head.len() == length && self.body.is_end_stream() {
            return Ok(std::mem::take(&mut self.head));
        }
        Ok(self.fill(vec![0; length]).await?.into())
    }

    /// Overwrites all of `buffer` with the message.
    pub async fn fill<B: AsMut<[u8]>>(&mut self, mut buffer: B) -> Result<B, Failure> {
        let mut rest = buffer.as_mut();
        let mut next = Some(std::mem::take(&mut self.head));
        while let Some(frame) = next {
            rest.split_off_mut(..frame.len()).ok_or(TOO_LONG)?.copy_from_slice(&frame);
            // The connection can reuse its read buffer once no frame refers to it.
            drop(frame);
            next = self.next().await?;
        }
        if rest.is_empty() { Ok(buffer) } else { Err(TOO_SHORT) }
    }

    async fn next(&mut self) -> Result<Option<Bytes>, Failure> {
        // Most frames are already there, and need no timer.
        let frame = match poll_fn(|cx| Poll::Ready(Pin::new(&mut self.body).poll_frame(cx))).await {
            Poll::Ready(frame) => frame,
            Poll::Pending => {
                let on_average = self.started + travel_time(self.received, self.stall_timeout);
                let until = self.deadline.or_sooner(on_average.min(Instant::now() + self.stall_timeout));
                let frame = poll_fn(|cx| Pin::new(&mut self.body).poll_frame(cx));
                let late = |_| if self.deadline.has_passed() { Failure::DeadlinePassed } else { Failure::Stalled };
                tokio::time::timeout_at(until.into(), frame).await.map_err(late)?
            }
        };
        let data = frame.transpose().map_err(|_| Failure::CallerLeft)?.and_then(|frame| frame.into_data().ok());
        self.received += data.as_ref().map_or(0, Bytes::len);
        Ok(data)
    }
}
