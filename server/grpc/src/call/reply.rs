//! A successful response: one gRPC message, then the status.

use std::{
    convert::Infallible,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, Response, header::CONTENT_TYPE};
use http_body::Frame;
use tokio::sync::{Notify, oneshot};
use tonic::{Status, body::Body};

use super::receive::{PREFIX_BYTES, travel_time};
use crate::lanes::Reservation;

const GRPC_STATUS: HeaderName = HeaderName::from_static("grpc-status");

pub fn small(message: Vec<u8>) -> Response<Body> {
    let mut framed = Vec::with_capacity(PREFIX_BYTES + message.len());
    framed.extend(prefix(message.len() as u32));
    framed.extend_from_slice(&message);
    respond([Some(framed.into()), None])
}

/// The message keeps its reservation until it is written. HTTP/2 cannot take a message back, so a caller that does not
/// read it loses its connection.
pub fn large(message: Vec<u8>, held: Reservation, stall_timeout: Duration, hang_up: &Arc<Notify>) -> Response<Body> {
    let Ok(length) = u32::try_from(message.len()) else {
        return Status::out_of_range("the answer exceeds gRPC's 4 GiB; lower max_operations").into_http();
    };
    let (unsent, sent) = oneshot::channel();
    let (patience, hang_up) = (travel_time(message.len(), stall_timeout), Arc::clone(hang_up));
    tokio::spawn(async move {
        if tokio::time::timeout(patience, sent).await.is_err() {
            tracing::warn!("closed a connection whose caller did not take its answer; see --stall-timeout");
            hang_up.notify_one();
        }
    });
    let message = Bytes::from_owner(Unsent { message, _held: held, _unsent: unsent });
    respond([Some(Bytes::copy_from_slice(&prefix(length))), Some(message)])
}

fn prefix(length: u32) -> [u8; PREFIX_BYTES] {
    let [a, b, c, d] = length.to_be_bytes();
    [0, a, b, c, d]
}

fn respond(parts: [Option<Bytes>; 2]) -> Response<Body> {
    let mut response = Response::new(Body::new(Reply { parts, has_ended: false }));
    response.headers_mut().insert(CONTENT_TYPE, const { HeaderValue::from_static("application/grpc") });
    response
}

struct Unsent {
    message: Vec<u8>,
    _held: Reservation,
    _unsent: oneshot::Sender<Infallible>,
}

impl AsRef<[u8]> for Unsent {
    fn as_ref(&self) -> &[u8] {
        &self.message
    }
}

struct Reply {
    parts: [Option<Bytes>; 2],
    has_ended: bool,
}

impl http_body::Body for Reply {
    type Data = Bytes;
    type Error = Status;

    fn poll_frame(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, Status>>> {
        if let Some(part) = self.parts.iter_mut().find_map(Option::take) {
            return Poll::Ready(Some(Ok(Frame::data(part))));
        }
        if std::mem::replace(&mut self.has_ended, true) {
            return Poll::Ready(None);
        }
        let mut trailers = HeaderMap::with_capacity(1);
        trailers.insert(GRPC_STATUS, const { HeaderValue::from_static("0") });
        Poll::Ready(Some(Ok(Frame::trailers(trailers))))
    }

    fn is_end_stream(&self) -> bool {
        self.has_ended
    }
}
