//! The life of a connection: its handshake, HTTP/2, and its end by age or by a drain.

use std::{
    future,
    pin::pin,
    sync::Arc,
    time::{Duration, Instant},
};

use hyper::{server::conn::http2, service::service_fn};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use tokio::{
    sync::{Notify, watch},
    task::JoinSet,
    time::{sleep, timeout},
};

use crate::{
    Listener, Settings, Tls,
    router::Router,
    stream::{HANDSHAKE_TIMEOUT, Socket, Stream},
};

/// A Unix socket's own buffer is small, so a call is refused early whatever its window.
const UNIX_STREAM_WINDOW: u32 = 4 << 20;
/// The most that a connection holds of what no call has taken yet.
pub const CONNECTION_WINDOW: u32 = 16 << 20;
/// An admission that shares a connection with a large call waits for one such frame.
const FRAME_BYTES: u32 = 256 << 10;
/// Under overload, honest callers give up on many streams at once and send data on refused ones. The library's own
/// limits take that for an attack, and close the connection with all its other calls.
const UNSEEN_RESETS: usize = 4096;
const STREAM_ERRORS: usize = 1 << 16;

pub struct Acceptor {
    router: Router,
    tls: Option<Tls>,
    http2: http2::Builder<TokioExecutor>,
    settings: Settings,
    draining: watch::Receiver<bool>,
}

/// What the calls of one connection share. Counting references to it, and not to the server, keeps cores apart.
struct Peer {
    acceptor: Arc<Acceptor>,
    hang_up: Arc<Notify>,
}

impl Acceptor {
    pub fn new(router: Router, tls: Option<Tls>, settings: &Settings, draining: watch::Receiver<bool>) -> Self {
        let mut http2 = http2::Builder::new(TokioExecutor::new());
        http2
            .timer(TokioTimer::new())
            .auto_date_header(false)
            .initial_connection_window_size(CONNECTION_WINDOW)
            .max_frame_size(FRAME_BYTES)
            .max_concurrent_streams(u32::try_from(settings.max_concurrent_streams).ok())
            .max_pending_accept_reset_streams(UNSEEN_RESETS)
            .max_local_error_reset_streams(STREAM_ERRORS)
            .keep_alive_interval(Some(settings.keepalive_interval).filter(|interval| !interval.is_zero()))
            .keep_alive_timeout(settings.keepalive_timeout);
        Self { router, tls, http2, settings: settings.clone(), draining }
    }

    /// Accepts until the drain begins, and returns when the last connection has ended.
    pub async fn serve(self: Arc<Self>, listener: Listener) {
        let (mut connections, is_tcp) = (JoinSet::new(), matches!(listener, Listener::Tcp(_)));
        let mut drain = pin!(self.drain());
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

    async fn drain(&self) {
        let _ = self.draining.clone().wait_for(|&draining| draining).await;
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
        self.converse(Stream::new(socket), age, window).await;
    }

    async fn converse(self: Arc<Self>, stream: Stream, age: Option<Duration>, window: u32) {
        let hang_up = Arc::new(Notify::new());
        let peer = Arc::new(Peer { acceptor: Arc::clone(&self), hang_up: Arc::clone(&hang_up) });
        let service = service_fn(move |request| {
            let (peer, arrived) = (Arc::clone(&peer), Instant::now());
            async move { peer.acceptor.router.route(request, arrived, &peer.hang_up).await }
        });
        let mut http2 = self.http2.clone();
        http2.initial_stream_window_size(window);
        let mut connection = pin!(http2.serve_connection(TokioIo::new(stream), service));
        let old_age = async {
            match age {
                Some(age) => sleep(age).await,
                None => future::pending().await,
            }
        };
        let grace = tokio::select! {
            biased;
            _ = &mut connection => return,
            () = hang_up.notified() => return,
            () = old_age => self.settings.max_connection_age_grace,
            // The drain has a timeout of its own.
            () = self.drain() => Duration::MAX,
        };
        // GOAWAY goes out twice, with a ping between, so that calls already on their way are still taken.
        connection.as_mut().graceful_shutdown();
        tokio::select! {
            _ = connection => {}
            () = hang_up.notified() => {}
            () = sleep(grace) => tracing::info!("closed a connection at the end of --max-connection-age-grace"),
        }
    }
}
