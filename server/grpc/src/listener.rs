//! Sockets, as one stream of connections: TCP, TCP with TLS, and Unix.

use std::{
    fmt, io,
    net::SocketAddr,
    path::PathBuf,
    pin::Pin,
    str::FromStr,
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::TcpListener,
    sync::{Semaphore, mpsc},
    task::JoinSet,
};
use tonic::transport::server::Connected;

use crate::tls::Tls;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// Peers that never finish a handshake can hold this many sockets, and no more.
const HANDSHAKES_AT_ONCE: usize = 256;
/// After a failed accept, which usually means that file descriptors have run out.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Address {
    Tcp(String),
    Unix(PathBuf),
}

impl FromStr for Address {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let path = text.strip_prefix("unix://").or_else(|| text.strip_prefix("unix:"));
        let is_tcp = text.rsplit_once(':').is_some_and(|(host, port)| !host.is_empty() && port.parse::<u16>().is_ok());
        match path {
            Some(path) if !path.is_empty() => Ok(Self::Unix(path.into())),
            None if is_tcp => Ok(Self::Tcp(text.to_owned())),
            _ => Err("expected HOST:PORT, such as 127.0.0.1:50051, or unix:PATH"),
        }
    }
}

impl Address {
    /// Whether other machines could connect to a listener here.
    pub async fn is_exposed(&self) -> bool {
        let Self::Tcp(address) = self else { return false };
        let is_remote = |address: SocketAddr| !address.ip().to_canonical().is_loopback();
        tokio::net::lookup_host(address).await.is_ok_and(|mut found| found.any(is_remote))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tcp(address) => f.write_str(address),
            Self::Unix(path) => write!(f, "unix:{}", path.display()),
        }
    }
}

/// A bound socket.
pub enum Listener {
    Tcp(TcpListener),
    #[cfg(unix)]
    Unix(unix::Socket),
}

impl From<TcpListener> for Listener {
    fn from(listener: TcpListener) -> Self {
        Self::Tcp(listener)
    }
}

impl Listener {
    pub async fn bind(address: &Address) -> io::Result<Self> {
        match address {
            Address::Tcp(address) => TcpListener::bind(address).await.map(Self::Tcp),
            #[cfg(unix)]
            Address::Unix(path) => unix::Socket::bind(path).await.map(Self::Unix),
            #[cfg(not(unix))]
            Address::Unix(_) => Err(io::Error::new(io::ErrorKind::Unsupported, "this system has no Unix sockets")),
        }
    }

    /// With the port that was taken, where 0 was asked for.
    pub fn address(&self) -> io::Result<Address> {
        match self {
            Self::Tcp(listener) => Ok(Address::Tcp(listener.local_addr()?.to_string())),
            #[cfg(unix)]
            Self::Unix(socket) => Ok(Address::Unix(socket.path.clone())),
        }
    }

    /// Sends connections until nobody receives them. TLS is for TCP; a Unix socket is guarded by its folder.
    pub(crate) async fn accept(self, tls: Option<Arc<Tls>>, connections: mpsc::Sender<io::Result<Connection>>) {
        let (mut handshakes, slots) = (JoinSet::new(), Arc::new(Semaphore::new(HANDSHAKES_AT_ONCE)));
        while !connections.is_closed() {
            let accepted = match &self {
                Self::Tcp(listener) => listener.accept().await.and_then(|(stream, _)| {
                    stream.set_nodelay(true)?;
                    Ok((Connection(Box::pin(stream)), tls.as_ref()))
                }),
                #[cfg(unix)]
                Self::Unix(socket) => {
                    socket.listener.accept().await.map(|(stream, _)| (Connection(Box::pin(stream)), None))
                }
            };
            match accepted {
                Ok((connection, None)) => drop(connections.send(Ok(connection)).await),
                Ok((connection, Some(tls))) => {
                    let Ok(slot) = Arc::clone(&slots).try_acquire_owned() else { continue };
                    let (handshake, connections) = (tls.acceptor().accept(connection), connections.clone());
                    handshakes.spawn(async move {
                        match tokio::time::timeout(HANDSHAKE_TIMEOUT, handshake).await {
                            Ok(Ok(stream)) => drop(connections.send(Ok(Connection(Box::pin(stream)))).await),
                            Ok(Err(error)) => tracing::info!(%error, "a TLS handshake failed"),
                            Err(_) => tracing::info!("a TLS handshake timed out"),
                        }
                        drop(slot);
                    });
                    while handshakes.try_join_next().is_some() {}
                }
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    tokio::time::sleep(ACCEPT_PAUSE).await;
                }
            }
        }
    }
}

#[cfg(unix)]
mod unix {
    use std::{
        fs, io,
        os::unix::fs::FileTypeExt,
        path::{Path, PathBuf},
    };

    use tokio::net::{UnixListener, UnixStream};

    /// Its file goes when it is dropped.
    pub struct Socket {
        pub(super) listener: UnixListener,
        pub(super) path: PathBuf,
    }

    impl Socket {
        /// Replaces a socket that a killed server left behind, and nothing else.
        pub(super) async fn bind(path: &Path) -> io::Result<Self> {
            let is_socket = fs::symlink_metadata(path).is_ok_and(|file| file.file_type().is_socket());
            if is_socket
                && UnixStream::connect(path).await.is_err_and(|error| error.kind() == io::ErrorKind::ConnectionRefused)
            {
                fs::remove_file(path)?;
            }
            Ok(Self { listener: UnixListener::bind(path)?, path: path.to_owned() })
        }
    }

    impl Drop for Socket {
        fn drop(&mut self) {
            let _ = fs::remove_file(&self.path);
        }
    }
}

trait Stream: AsyncRead + AsyncWrite + Send {}

impl<T: AsyncRead + AsyncWrite + Send> Stream for T {}

pub(crate) struct Connection(Pin<Box<dyn Stream>>);

impl Connected for Connection {
    type ConnectInfo = ();

    fn connect_info(&self) {}
}

impl AsyncRead for Connection {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        self.0.as_mut().poll_read(cx, buffer)
    }
}

impl AsyncWrite for Connection {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.0.as_mut().poll_write(cx, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[io::IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.0.as_mut().poll_write_vectored(cx, slices)
    }

    fn is_write_vectored(&self) -> bool {
        self.0.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.0.as_mut().poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.0.as_mut().poll_shutdown(cx)
    }
}
