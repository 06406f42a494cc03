//! gRPC calls straight on an HTTP/2 connection: a request's bytes are never copied, and an answer is only counted.

use std::{
    io,
    sync::Arc,
    task::{Context, Poll, Waker},
    time::Duration,
};

use bytes::Bytes;
use h2::{
    Reason, RecvStream,
    client::{ResponseFuture, SendRequest},
};
use http::{
    HeaderMap, StatusCode, Uri,
    uri::{Authority, Scheme},
};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpStream,
};
use tokio_rustls::{
    TlsConnector,
    rustls::{ClientConfig, pki_types::ServerName},
};
use tonic::{Code, Status};

use super::mix::{Encoded, FRAME_HEAD};
use crate::{
    error::Error,
    remote::{Address, Tls},
};

/// Large enough that flow control never holds an answer back.
const WINDOW_BYTES: u32 = 1 << 30;
const FRAME_BYTES: u32 = 1 << 20;

pub struct Server {
    /// As typed.
    pub name: String,
    address: Address,
    tls: Option<(Arc<ClientConfig>, ServerName<'static>)>,
}

impl Server {
    pub fn new(name: &str, tls: &Tls) -> Result<Self, Error> {
        let address = Address::parse(name)?;
        let tls = match &address {
            Address::Tcp(authority) => tls.session(authority.host())?,
            Address::Unix(_) => None,
        };
        Ok(Self { name: name.to_owned(), address, tls })
    }

    pub async fn connect(&self) -> io::Result<Connection> {
        let authority = match &self.address {
            Address::Tcp(authority) => authority.clone(),
            #[cfg(unix)]
            Address::Unix(path) => {
                let stream = tokio::net::UnixStream::connect(path).await?;
                return Connection::over(stream, Scheme::HTTP, Authority::from_static("localhost")).await;
            }
            #[cfg(not(unix))]
            Address::Unix(_) => return Err(io::ErrorKind::Unsupported.into()),
        };
        let stream = TcpStream::connect(authority.as_str()).await?;
        stream.set_nodelay(true)?;
        let Some((config, name)) = self.tls.clone() else {
            return Connection::over(stream, Scheme::HTTP, authority).await;
        };
        Connection::over(TlsConnector::from(config).connect(name, stream).await?, Scheme::HTTPS, authority).await
    }
}

pub enum Failure {
    /// HTTP/2 says that the server did nothing with the call, so it may be made again.
    Unprocessed(Status),
    Final(Status),
}

impl Failure {
    pub fn into_status(self) -> Status {
        let (Self::Unprocessed(status) | Self::Final(status)) = self;
        status
    }
}

impl From<h2::Error> for Failure {
    fn from(error: h2::Error) -> Self {
        // A stream gets the server's GOAWAY as its error only if it is past the last one that the server took.
        if error.is_remote() && (error.is_go_away() || error.reason() == Some(Reason::REFUSED_STREAM)) {
            Self::Unprocessed(Status::unavailable(error.to_string()))
        } else if error.is_reset() {
            Self::Final(Status::from_error(error.into()))
        } else {
            Self::Final(Status::unavailable(error.to_string()))
        }
    }
}

/// It closes once its clones and its calls are gone.
#[derive(Clone)]
pub struct Connection {
    sender: SendRequest<Bytes>,
    scheme: Scheme,
    authority: Authority,
}

impl Connection {
    async fn over<S>(stream: S, scheme: Scheme, authority: Authority) -> io::Result<Self>
    where
        S: AsyncRead + AsyncWrite + Unpin + 'static,
    {
        let mut settings = h2::client::Builder::new();
        settings.initial_window_size(WINDOW_BYTES).initial_connection_window_size(WINDOW_BYTES);
        settings.max_frame_size(FRAME_BYTES).enable_push(false);
        // Late answers to calls that were given up are no reason to close a connection.
        settings.max_local_error_reset_streams(None);
        let (sender, driver) = settings.handshake(stream).await.map_err(io::Error::other)?;
        tokio::task::spawn_local(driver);
        Ok(Self { sender, scheme, authority })
    }

    /// False after a GOAWAY, or once it is broken.
    pub fn takes_calls(&self) -> bool {
        !matches!(self.sender.clone().poll_ready(&mut Context::from_waker(Waker::noop())), Poll::Ready(Err(_)))
    }

    /// Queues a call. Dropping the result cancels it.
    pub fn start(mut self, request: &Encoded, timeout: Option<Duration>) -> Result<ResponseFuture, Failure> {
        let malformed = |error: http::Error| Failure::Final(Status::internal(error.to_string()));
        let uri = Uri::builder().scheme(self.scheme).authority(self.authority).path_and_query(request.path.clone());
        let mut head = http::Request::post(uri.build().map_err(malformed)?)
            .header(http::header::CONTENT_TYPE, const { http::HeaderValue::from_static("application/grpc") })
            .header(http::header::TE, const { http::HeaderValue::from_static("trailers") });
        if let Some(timeout) = timeout {
            head = head.header(const { http::HeaderName::from_static("grpc-timeout") }, grpc_timeout(timeout));
        }
        let (answer, mut body) = (self.sender.send_request(head.body(()).map_err(malformed)?, false))
            .map_err(|error| Failure::Unprocessed(Status::unavailable(error.to_string())))?;
        body.send_data(request.frame.clone(), true)?;
        Ok(answer)
    }
}

/// The header takes eight digits at most, which in milliseconds is more than a day.
fn grpc_timeout(timeout: Duration) -> String {
    format!("{}m", timeout.as_micros().div_ceil(1000))
}

/// The messages of an answer, unless its head says that the call has failed.
pub async fn messages(answer: ResponseFuture) -> Result<RecvStream, Failure> {
    let (head, body) = answer.await?.into_parts();
    if head.headers.contains_key("grpc-status") {
        status_in(&head.headers)?;
    }
    let code = match head.status {
        StatusCode::OK => return Ok(body),
        StatusCode::BAD_REQUEST => Code::Internal,
        StatusCode::UNAUTHORIZED => Code::Unauthenticated,
        StatusCode::FORBIDDEN => Code::PermissionDenied,
        StatusCode::NOT_FOUND => Code::Unimplemented,
        status if matches!(status.as_u16(), 429 | 502..=504) => Code::Unavailable,
        _ => Code::Unknown,
    };
    Err(Failure::Final(Status::new(code, format!("HTTP status {}", head.status))))
}

/// Waits for the end of an answer, and gives the size of its message.
pub async fn finish(answer: ResponseFuture) -> Result<usize, Failure> {
    let mut body = messages(answer).await?;
    let mut received = 0;
    while let Some(chunk) = body.data().await {
        let length = chunk?.len();
        received += length;
        // This fails only on a stream that has ended, which the trailers tell.
        let _ = body.flow_control().release_capacity(length);
    }
    status_in(&body.trailers().await?.unwrap_or_default())?;
    received.checked_sub(FRAME_HEAD).ok_or_else(|| Failure::Final(Status::internal("the answer holds no message")))
}

pub fn status_in(headers: &HeaderMap) -> Result<(), Failure> {
    if headers.get("grpc-status").is_some_and(|code| code == "0") {
        return Ok(());
    }
    // The details are not reported, so they are not decoded.
    let mut headers = headers.clone();
    headers.remove("grpc-status-details-bin");
    Err(Failure::Final(
        Status::from_header_map(&headers).unwrap_or_else(|| Status::unknown("the answer has no status")),
    ))
}
