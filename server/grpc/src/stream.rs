//! A socket under HTTP/2: it drops a silent peer, takes turns with the calls that it feeds, and closes without loss.

use std::{
    io,
    pin::{Pin, pin},
    task::{Context, Poll, ready},
    time::Duration,
};

use tokio::{
    io::{AsyncRead, AsyncWrite, BufReader, ReadBuf},
    time::{Sleep, sleep},
};
use tokio_util::sync::{CancellationToken, WaitForCancellationFutureOwned};
use tonic::transport::server::Connected;

pub const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// The length of the HTTP/2 greeting. Keepalive only begins after it.
const PREFACE_BYTES: usize = 24;
/// HTTP/2 reads for as long as there is data, and only then writes. Pausing after this much lets a call be refused
/// before the rest of it is read, lets answers out during a long upload, and has frames copied while they are in cache.
const TURN_BYTES: usize = 256 << 10;
/// HTTP/2 would ask the kernel for each frame, and most clients send frames of 16 KiB.
const READ_BYTES: usize = 64 << 10;
const LINGER: Duration = Duration::from_secs(5);

pub trait Duplex: AsyncRead + AsyncWrite + Send {}

impl<T: AsyncRead + AsyncWrite + Send> Duplex for T {}

pub type Socket = Pin<Box<dyn Duplex>>;

/// A handle on an open connection. Every request has that of its own among its extensions.
#[derive(Clone, Default)]
pub struct Connection(CancellationToken);

impl Connection {
    /// At once, with whatever calls it carries.
    pub fn close(&self) {
        self.0.cancel();
    }

    pub async fn closed(&self) {
        self.0.cancelled().await;
    }
}

pub struct Stream {
    socket: Socket,
    connection: Connection,
    closed: Pin<Box<WaitForCancellationFutureOwned>>,
    /// The bytes of the greeting still to come, and until when.
    greeting: Option<(usize, Pin<Box<Sleep>>)>,
    read_this_turn: usize,
    linger: Option<Pin<Box<Sleep>>>,
}

impl Stream {
    pub fn new(socket: Socket, connection: Connection) -> Self {
        let greeting = Some((PREFACE_BYTES, Box::pin(sleep(HANDSHAKE_TIMEOUT))));
        Self {
            socket: Box::pin(BufReader::with_capacity(READ_BYTES, socket)),
            closed: Box::pin(connection.0.clone().cancelled_owned()),
            connection,
            greeting,
            read_this_turn: 0,
            linger: None,
        }
    }

    /// tonic runs a connection in a task of its own, which only an error of its socket can end.
    fn check_open(&mut self, cx: &mut Context<'_>) -> io::Result<()> {
        if self.closed.as_mut().poll(cx).is_ready() { Err(io::ErrorKind::ConnectionAborted.into()) } else { Ok(()) }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        self.connection.close();
    }
}

impl Connected for Stream {
    type ConnectInfo = Connection;

    fn connect_info(&self) -> Connection {
        self.connection.clone()
    }
}

impl AsyncRead for Stream {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        self.check_open(cx)?;
        if self.read_this_turn >= TURN_BYTES {
            self.read_this_turn = 0;
            // Its first poll has this task woken after the others have run.
            ready!(pin!(tokio::task::yield_now()).poll(cx));
        }
        let before = buffer.filled().len();
        let outcome = self.socket.as_mut().poll_read(cx, buffer);
        let read = buffer.filled().len() - before;
        self.read_this_turn = if outcome.is_ready() { self.read_this_turn + read } else { 0 };
        if let Some((missing, deadline)) = &mut self.greeting {
            *missing = missing.saturating_sub(read);
            if *missing == 0 {
                self.greeting = None;
            } else if outcome.is_pending() && deadline.as_mut().poll(cx).is_ready() {
                return Poll::Ready(Err(io::ErrorKind::TimedOut.into()));
            }
        }
        outcome
    }
}

impl AsyncWrite for Stream {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.check_open(cx)?;
        self.socket.as_mut().poll_write(cx, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[io::IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.check_open(cx)?;
        self.socket.as_mut().poll_write_vectored(cx, slices)
    }

    fn is_write_vectored(&self) -> bool {
        self.socket.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.check_open(cx)?;
        self.socket.as_mut().poll_flush(cx)
    }

    /// Waits for the peer to close too. A closed socket meets any further frame, such as a window update, with a TCP
    /// reset, which discards the last answers on their way.
    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.check_open(cx)?;
        let Self { socket, linger, .. } = self.get_mut();
        if linger.is_none() {
            ready!(socket.as_mut().poll_shutdown(cx))?;
        }
        let linger = linger.get_or_insert_with(|| Box::pin(sleep(LINGER)));
        let mut discarded = [0; 4096];
        while linger.as_mut().poll(cx).is_pending() {
            let mut buffer = ReadBuf::new(&mut discarded);
            if ready!(socket.as_mut().poll_read(cx, &mut buffer)).is_err() || buffer.filled().is_empty() {
                break;
            }
        }
        Poll::Ready(Ok(()))
    }
}
