//! The sockets that the server listens on: TCP and Unix.

use std::{fmt, io, net::SocketAddr, path::PathBuf, str::FromStr, time::Duration};

use tokio::net::TcpListener;

use crate::stream::Socket;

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

    pub(crate) async fn accept(&self) -> Socket {
        loop {
            let accepted: io::Result<Socket> = match self {
                Self::Tcp(listener) => listener.accept().await.and_then(|(stream, _)| {
                    stream.set_nodelay(true)?;
                    Ok(Box::pin(stream) as Socket)
                }),
                #[cfg(unix)]
                Self::Unix(socket) => socket.listener.accept().await.map(|(stream, _)| Box::pin(stream) as Socket),
            };
            match accepted {
                Ok(socket) => return socket,
                Err(error) => tracing::warn!(%error, "cannot accept a connection"),
            }
            tokio::time::sleep(ACCEPT_PAUSE).await;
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
