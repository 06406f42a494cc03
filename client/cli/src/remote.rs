//! Reaching a podplan-server: over TCP, TLS or a Unix socket.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use clap::Args;
use http::uri::Authority;
use tokio::runtime::{Builder, Runtime};
use tokio_rustls::rustls::{
    ClientConfig, RootCertStore,
    crypto::ring,
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, pem::PemObject},
};
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Endpoint, Identity};

use crate::error::Error;

pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const CALL_TIMEOUT: Duration = Duration::from_secs(120);
/// A plan holds a whole pod for each creation, so gRPC's usual 4 MiB is soon reached.
pub const MAX_ANSWER_BYTES: usize = 1 << 30;

#[derive(Debug, Args)]
pub struct Remote {
    /// Plan on the podplan-server at HOST:PORT or unix:PATH, instead of in this process
    #[arg(long, value_name = "ADDRESS", env = "PODPLAN_CLI_SERVER")]
    pub server: Option<String>,
    #[command(flatten)]
    pub tls: Tls,
}

#[derive(Debug, Args)]
pub struct Tls {
    /// Use TLS, and trust the server if one of these PEM authorities signed its certificate
    #[arg(long, value_name = "FILE", env = "PODPLAN_CLI_TLS_CA")]
    tls_ca: Option<PathBuf>,
    /// The PEM certificate to show to the server
    #[arg(long, value_name = "FILE", requires_all = ["tls_ca", "tls_key"], env = "PODPLAN_CLI_TLS_CERT")]
    tls_cert: Option<PathBuf>,
    /// Its PEM private key
    #[arg(long, value_name = "FILE", requires = "tls_cert", env = "PODPLAN_CLI_TLS_KEY")]
    tls_key: Option<PathBuf>,
    /// The name in the server's certificate, where it is not the address's host, as through a forwarded port
    #[arg(long, value_name = "NAME", requires = "tls_ca", env = "PODPLAN_CLI_TLS_SERVER_NAME")]
    tls_server_name: Option<String>,
}

pub enum Address {
    Tcp(Authority),
    Unix(PathBuf),
}

impl Address {
    pub fn parse(text: &str) -> Result<Self, Error> {
        let address = match text.strip_prefix("unix:") {
            Some(path) => Some(path.strip_prefix("//").unwrap_or(path))
                .filter(|path| !path.is_empty())
                .map(|path| Self::Unix(path.into())),
            None => (text.strip_prefix("http://").unwrap_or(text).trim_end_matches('/').parse().ok())
                .filter(|authority: &Authority| authority.port().is_some())
                .map(Self::Tcp),
        };
        address.ok_or_else(|| mistaken(text))
    }
}

fn mistaken(address: &str) -> Error {
    Error::Input(format!("--server takes HOST:PORT, such as 127.0.0.1:50051, or unix:PATH, not {address}"))
}

pub fn runtime() -> Result<Runtime, Error> {
    Builder::new_current_thread().enable_all().build().map_err(|error| Error::failed("cannot start networking", error))
}

impl Tls {
    pub async fn connect(&self, address: &str) -> Result<Channel, Error> {
        let endpoint = self.endpoint(address)?.connect_timeout(CONNECT_TIMEOUT).timeout(CALL_TIMEOUT);
        let unreachable = |error| Error::failed(format!("cannot reach the server at {address}"), root_cause(&error));
        endpoint.connect().await.map_err(unreachable)
    }

    fn endpoint(&self, address: &str) -> Result<Endpoint, Error> {
        let Address::Tcp(authority) = Address::parse(address)? else {
            return Endpoint::from_shared(address.to_owned()).map_err(|_| mistaken(address));
        };
        let scheme = if self.tls_ca.is_some() { "https" } else { "http" };
        let endpoint = Endpoint::from_shared(format!("{scheme}://{authority}")).map_err(|_| mistaken(address))?;
        let Some(authorities) = &self.tls_ca else { return Ok(endpoint) };

        let mut tls = ClientTlsConfig::new().ca_certificate(Certificate::from_pem(read(authorities)?));
        if let Some((certificate, key)) = self.tls_cert.as_ref().zip(self.tls_key.as_ref()) {
            tls = tls.identity(Identity::from_pem(read(certificate)?, read(key)?));
        }
        if let Some(name) = &self.tls_server_name {
            tls = tls.domain_name(name);
        }
        endpoint.tls_config(tls).map_err(|error| unusable(&error))
    }

    /// The same settings for a caller that makes its own connections to `host`. `None`: plaintext.
    pub fn session(&self, host: &str) -> Result<Option<(Arc<ClientConfig>, ServerName<'static>)>, Error> {
        let Some(authorities) = &self.tls_ca else { return Ok(None) };
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates(authorities)?);
        #[allow(deprecated, reason = "it lacks post-quantum key exchange, but builds quickly with only a C compiler")]
        let builder = ClientConfig::builder_with_provider(ring::default_provider().into());
        let builder = builder.with_safe_default_protocol_versions().map_err(|error| unusable(&error))?;
        let builder = builder.with_root_certificates(roots);
        let mut config = match self.tls_cert.as_ref().zip(self.tls_key.as_ref()) {
            Some((chain, key)) => {
                let key = PrivateKeyDer::from_pem_slice(&read(key)?)
                    .map_err(|_| Error::at(key.display(), "holds no PEM private key"))?;
                builder.with_client_auth_cert(certificates(chain)?, key).map_err(|error| unusable(&error))?
            }
            None => builder.with_no_client_auth(),
        };
        config.alpn_protocols = vec![b"h2".to_vec()];
        let name = self.tls_server_name.as_deref().unwrap_or(host.trim_matches(['[', ']']));
        let name = ServerName::try_from(name.to_owned()).map_err(|error| Error::at(name, error))?;
        Ok(Some((config.into(), name)))
    }
}

fn unusable(error: &dyn std::error::Error) -> Error {
    Error::Input(format!("the TLS files cannot be used: {}", root_cause(error)))
}

fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>, Error> {
    let found: Option<Vec<_>> = CertificateDer::pem_slice_iter(&read(file)?).map(Result::ok).collect();
    found.filter(|found| !found.is_empty()).ok_or_else(|| Error::at(file.display(), "holds no PEM certificate"))
}

fn read(file: &Path) -> Result<Vec<u8>, Error> {
    fs::read(file).map_err(|error| Error::at(file.display(), error))
}

/// The outer errors say no more than "transport error".
pub fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
