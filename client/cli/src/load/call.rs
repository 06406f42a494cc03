//! One call: its request is encoded already, and its answer is only measured.

use std::{error::Error, iter, time::Duration};

use bytes::{Buf, BufMut, Bytes};
use tonic::{
    ConnectError, Request, Status, TimeoutExpired,
    client::Grpc,
    codec::{Codec, DecodeBuf, Decoder, EncodeBuf, Encoder},
    transport::Channel,
};

use super::mix::Encoded;
use crate::remote::{MAX_ANSWER_BYTES, root_cause};

pub enum Failure {
    /// The server did nothing with the call, so it may be made again.
    Unprocessed(Status),
    Final(Status),
}

impl Failure {
    pub fn into_status(self) -> Status {
        let (Self::Unprocessed(status) | Self::Final(status)) = self;
        status
    }
}

/// A status that has a cause is the connection's, and not the server's.
impl From<Status> for Failure {
    fn from(status: Status) -> Self {
        let causes = || iter::successors(status.source(), |&cause| cause.source());
        let is_reset = |cause: &(dyn Error + 'static)| cause.downcast_ref().is_some_and(h2::Error::is_reset);
        if causes().any(is_unprocessed) {
            Self::Unprocessed(Status::unavailable(root_cause(&status)))
        } else if causes().any(|cause| cause.is::<TimeoutExpired>()) {
            Self::Final(Status::deadline_exceeded("no answer within --timeout"))
        } else if status.source().is_some() && !causes().any(is_reset) {
            Self::Final(Status::unavailable(root_cause(&status)))
        } else {
            Self::Final(status)
        }
    }
}

fn is_unprocessed(cause: &(dyn Error + 'static)) -> bool {
    // A stream gets the server's GOAWAY as its error only if it is past the last one that the server took.
    let is_refused = |error: &h2::Error| {
        error.is_remote() && (error.is_go_away() || error.reason() == Some(h2::Reason::REFUSED_STREAM))
    };
    cause.is::<ConnectError>()
        || cause.downcast_ref().is_some_and(hyper::Error::is_canceled)
        || cause.downcast_ref().is_some_and(is_refused)
}

/// The size of the answer's message.
pub async fn call(channel: Channel, encoded: &Encoded, timeout: Duration) -> Result<usize, Failure> {
    let mut client = Grpc::new(channel).max_decoding_message_size(MAX_ANSWER_BYTES);
    client.ready().await.map_err(|error| Failure::Unprocessed(Status::unavailable(root_cause(&error))))?;
    let mut request = Request::new(encoded.message.clone());
    request.set_timeout(timeout);
    Ok(client.unary(request, encoded.path.clone(), Raw).await?.into_inner())
}

struct Raw;

impl Codec for Raw {
    type Encode = Bytes;
    type Decode = usize;
    type Encoder = Self;
    type Decoder = Self;

    fn encoder(&mut self) -> Self {
        Self
    }

    fn decoder(&mut self) -> Self {
        Self
    }
}

impl Encoder for Raw {
    type Item = Bytes;
    type Error = Status;

    fn encode(&mut self, message: Bytes, out: &mut EncodeBuf<'_>) -> Result<(), Status> {
        out.put(message);
        Ok(())
    }
}

impl Decoder for Raw {
    type Item = usize;
    type Error = Status;

    fn decode(&mut self, message: &mut DecodeBuf<'_>) -> Result<Option<usize>, Status> {
        let size = message.remaining();
        message.advance(size);
        Ok(Some(size))
    }
}
