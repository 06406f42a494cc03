//! The life of a connection: its handshake, HTTP/2, and its end by age or by a drain.

use std::{
    future, io,
    pin::pin,
    sync::Arc,
    time::{Duration, Instant},
};

use http::{Request, Response, StatusCode, header::CONTENT_TYPE};
use tokio::{
    task::JoinSet,
    time::{sleep, timeout},
};
use tokio_stream::StreamExt;
use tokio_util::sync::CancellationToken;
use tonic::{body::Body, service::Routes, transport::Server};
use tower::ServiceBuilder;
use tower_http::validate_request::ValidateRequestHeaderLayer;

use crate::{
    call::Arrived,
    listener::Listener,
    settings::Settings,
    stream::{Connection, HANDSHAKE_TIMEOUT, Socket, Stream},
    tls::Tls,
    units::CONNECTION_WINDOW,
};

/// A Unix socket's own buffer is small, so a call is refused early whatever its window.
const UNIX_STREAM_WINDOW: u32 = 4 << 20;
/// An admission that shares a connection with a large call waits for one such frame.
const FRAME_BYTES: u32 = 256 << 10;
/// Under overload, honest callers give up on many streams at once and send data on refused ones. The library's own
/// limits take that for an attack, and close the connection with all its other calls.
const UNSEEN_RESETS: usize = 4096;
const STREAM_ERRORS: usize = 1 << 16;

pub struct Acceptor {
    routes: Routes,
    tls: Option<Tls>,
    settings: Settings,
    drain: CancellationToken,
}

impl Acceptor {
    pub fn new(routes: Routes, tls: Option<Tls>, settings: &Settings, drain: CancellationToken) -> Arc<Self> {
        Arc::new(Self { routes: routes.prepare(), tls, settings: settings.clone(), drain })
    }

    /// Accepts until the drain begins, and returns when the last connection has ended.
    pub async fn serve(self: Arc<Self>, listener: Listener) {
        let (mut connections, is_tcp) = (JoinSet::new(), matches!(listener, Listener::Tcp(_)));
        let mut drain = pin!(self.drain.cancelled());
        loop {
            let has_room = connections.len() < self.settings.max_connections;
            if !has_room {
                tracing::warn!("new connections wait, since --max-connections is reached");
            }
            tokio::select! {
                socket = listener.accept(), if has_room => {
                    connections.spawn(Arc::clone(&self).connect(socket, is_tcp));
                }
                Some(_) = connections.join_next() => {}
                () = &mut drain => break,
            }
        }
        drop(listener);
        while connections.join_next().await.is_some() {}
    }

    /// A Unix socket is guarded by its folder and leads to one server, so it needs neither TLS nor an age.
    async fn connect(self: Arc<Self>, socket: Socket, is_tcp: bool) {
        let socket: Socket = match self.tls.as_ref().filter(|_| is_tcp) {
            None => socket,
            Some(tls) => match timeout(HANDSHAKE_TIMEOUT, tls.acceptor().accept(socket)).await {
                Ok(Ok(secured)) => Box::pin(secured),
                Ok(Err(error)) => return tracing::info!(%error, "a TLS handshake failed"),
                Err(_) => return tracing::info!("a TLS handshake timed out"),
            },
        };
        let age = Some(self.settings.max_connection_age).filter(|age| is_tcp && !age.is_zero());
        // The jitter keeps clients that connected together from coming back together.
        let age = age.map(|age| age.mul_f64(0.9 + fastrand::f64() * 0.2));
        let window = if is_tcp { self.settings.stream_window } else { UNIX_STREAM_WINDOW };
        self.converse(socket, age, window).await;
    }

    /// Each connection has a tonic `Server` to itself, and is retired by that server's shutdown. tonic's own
    /// `max_connection_age` has no jitter, and with a grace period it closes a connection without a GOAWAY.
    async fn converse(&self, socket: Socket, age: Option<Duration>, window: u32) {
        let connection = scopeguard::guard(Connection::default(), |connection| connection.close());
        let stream = Stream::new(socket, connection.clone());
        let incoming = tokio_stream::once(Ok::<_, io::Error>(stream)).chain(tokio_stream::pending());
        let service = ServiceBuilder::new()
            .map_request(note_arrival)
            .layer(ValidateRequestHeaderLayer::custom(require_grpc))
            .service(self.routes.clone());
        // GOAWAY goes out twice, with a ping between, so that calls already on their way are still taken.
        let retirement = async { _ = self.drain.run_until_cancelled(after(age)).await };
        let end_of_grace = age.map(|age| age.saturating_add(self.settings.max_connection_age_grace));
        tokio::select! {
            _ = self.server(window).serve_with_incoming_shutdown(service, incoming, retirement) => {}
            () = connection.closed() => {}
            () = after(end_of_grace) => tracing::info!("closed a connection at the end of --max-connection-age-grace"),
        }
    }

    fn server(&self, stream_window: u32) -> Server {
        Server::builder()
            .initial_stream_window_size(stream_window)
            .initial_connection_window_size(CONNECTION_WINDOW)
            .max_frame_size(FRAME_BYTES)
            .max_concurrent_streams(u32::try_from(self.settings.max_concurrent_streams).ok())
            .http2_max_pending_accept_reset_streams(Some(UNSEEN_RESETS))
            .http2_max_local_error_reset_streams(Some(STREAM_ERRORS))
            .http2_keepalive_interval(Some(self.settings.keepalive_interval).filter(|interval| !interval.is_zero()))
            .http2_keepalive_timeout(Some(self.settings.keepalive_timeout))
    }
}

/// `None`: never.
async fn after(time: Option<Duration>) {
    match time {
        Some(time) => sleep(time).await,
        None => future::pending().await,
    }
}

fn note_arrival(mut request: Request<Body>) -> Request<Body> {
    request.extensions_mut().insert(Arrived(Instant::now()));
    request
}

/// A gRPC error has the HTTP status 200, which any other client would take for a success.
fn require_grpc(request: &mut Request<Body>) -> Result<(), Response<Body>> {
    if request.headers().get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"application/grpc")) {
        return Ok(());
    }
    let mut refusal = Response::new(Body::empty());
    *refusal.status_mut() = StatusCode::UNSUPPORTED_MEDIA_TYPE;
    Err(refusal)
}
