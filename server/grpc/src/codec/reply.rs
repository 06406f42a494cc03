//! A successful response: one gRPC message, then the status.

use std::{convert::Infallible, time::Duration};

use axum::{body::Body, response::Response};
use bytes::Bytes;
use http::{HeaderMap, HeaderValue, header::CONTENT_TYPE};
use http_body::Frame;
use http_body_util::StreamBody;
use tokio::sync::oneshot;
use tonic::{Status, metadata::GRPC_CONTENT_TYPE};

use super::travel_time;
use crate::{failure::Failure, stream::Connection};

pub fn reply(message: Bytes) -> Result<Response, Failure> {
    let [a, b, c, d] = u32::try_from(message.len()).map_err(|_| Failure::NoMemory)?.to_be_bytes();
    let status = HeaderMap::from_iter([(Status::GRPC_STATUS, HeaderValue::from_static("0"))]);
    let frames = [Frame::data(vec![0, a, b, c, d].into()), Frame::data(message), Frame::trailers(status)];
    let mut response = Response::new(Body::new(StreamBody::new(tokio_stream::iter(frames.map(Ok::<_, Infallible>)))));
    response.headers_mut().insert(CONTENT_TYPE, GRPC_CONTENT_TYPE);
    Ok(response)
}

/// The message, which keeps `held` until it is written. HTTP/2 cannot take a message back, so a caller that does not
/// read it loses its connection.
pub fn until_taken(message: Vec<u8>, held: impl Send + 'static, stall_timeout: Duration, to: Connection) -> Bytes {
    let (unsent, sent) = oneshot::channel();
    let patience = travel_time(message.len(), stall_timeout);
    tokio::spawn(async move {
        if tokio::time::timeout(patience, sent).await.is_err() {
            tracing::warn!("closed a connection whose caller did not take its answer; see --stall-timeout");
            to.close();
        }
    });
    Bytes::from_owner(Unsent { message, _held: held, _unsent: unsent })
}

struct Unsent<T> {
    message: Vec<u8>,
    _held: T,
    _unsent: oneshot::Sender<Infallible>,
}

impl<T> AsRef<[u8]> for Unsent<T> {
    fn as_ref(&self) -> &[u8] {
        &self.message
    }
}
