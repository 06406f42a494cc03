//! Reading the one gRPC message of a request: first its prefix, then its bytes, which are copied at most once.

use std::time::{Duration, Instant};

use axum::{body::Body, extract::Request};
use bytes::{Buf, Bytes};
use http_body::Body as _;
use http_body_util::BodyExt;

use super::travel_time;
use crate::failure::Failure;

/// A flag for compression, and the length.
const PREFIX_BYTES: usize = 5;

const TOO_SHORT: Failure = Failure::Malformed("the request ends before its gRPC message does");
const TOO_LONG: Failure = Failure::Malformed("the request must hold exactly one gRPC message");

pub struct Prefix {
    pub is_gzip: bool,
    pub length: usize,
}

pub struct Receiver {
    body: Body,
    /// Whether the headers name gzip as the compression of a message that has any.
    names_gzip: bool,
    /// Received and not yet taken.
    head: Bytes,
    received: usize,
    arrived: Instant,
    stall_timeout: Duration,
}

impl Receiver {
    pub fn new(request: Request, arrived: Instant, stall_timeout: Duration) -> Self {
        let names_gzip = request.headers().get("grpc-encoding").is_some_and(|encoding| encoding == "gzip");
        Self { body: request.into_body(), names_gzip, head: Bytes::new(), received: 0, arrived, stall_timeout }
    }

    pub async fn prefix(&mut self) -> Result<Prefix, Failure> {
        self.peek(PREFIX_BYTES).await?;
        let is_gzip = match self.head.get_u8() {
            0 => false,
            1 if self.names_gzip => true,
            1 => return Err(Failure::UnknownCompression),
            _ => return Err(Failure::Malformed("the request must start with a gRPC message's prefix")),
        };
        Ok(Prefix { is_gzip, length: self.head.get_u32() as usize })
    }

    /// At least the next `bytes`, which are few.
    pub async fn peek(&mut self, bytes: usize) -> Result<&[u8], Failure> {
        while self.head.len() < bytes {
            let next = self.next().await?.ok_or(TOO_SHORT)?;
            self.head = if self.head.is_empty() { next } else { [&self.head[..], &next[..]].concat().into() };
        }
        Ok(&self.head)
    }

    pub async fn message(mut self, length: usize) -> Result<Bytes, Failure> {
        if self.head.len() == length && self.body.is_end_stream() {
            return Ok(self.head);
        }
        let (mut message, mut next) = (super::buffer(length)?, Some(std::mem::take(&mut self.head)));
        while let Some(frame) = next {
            if message.len() + frame.len() > length {
                return Err(TOO_LONG);
            }
            message.extend_from_slice(&frame);
            // The connection can reuse its read buffer once no frame refers to it.
            drop(frame);
            next = self.next().await?;
        }
        if message.len() == length { Ok(message.into()) } else { Err(TOO_SHORT) }
    }

    async fn next(&mut self) -> Result<Option<Bytes>, Failure> {
        let on_average = self.arrived + travel_time(self.received, self.stall_timeout);
        let until = on_average.min(Instant::now() + self.stall_timeout);
        let frame = tokio::time::timeout_at(until.into(), self.body.frame()).await.map_err(|_| Failure::Stalled)?;
        let data = frame.transpose().map_err(|_| Failure::CallerLeft)?.and_then(|frame| frame.into_data().ok());
        self.received += data.as_ref().map_or(0, Bytes::len);
        Ok(data)
    }
}
