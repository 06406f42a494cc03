//! Reaching a podplan-server: over TCP, TLS or a Unix socket.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use clap::Args;
use http::uri::Authority;
use tokio::runtime::{Builder, Runtime};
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
    /// Use TLS, and trust the server if a CA in this PEM file signed its certificate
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

fn mistaken(address: &str) -> Error {
    Error::Input(format!("--server takes HOST:PORT, such as 127.0.0.1:50051, or unix:PATH, not {address}"))
}

pub fn runtime() -> Result<Runtime, Error> {
    Builder::new_current_thread().enable_all().build().map_err(|error| Error::failed("cannot start networking", error))
}

impl Tls {
    pub async fn connect(&self, address: &str) -> Result<Channel, Error> {
        let endpoint = self.endpoint(address)?.timeout(CALL_TIMEOUT);
        let unreachable = |error| Error::failed(format!("cannot reach the server at {address}"), root_cause(&error));
        endpoint.connect().await.map_err(unreachable)
    }

    pub fn endpoint(&self, address: &str) -> Result<Endpoint, Error> {
        let endpoint =
            |url| Ok(Endpoint::from_shared(url).map_err(|_| mistaken(address))?.connect_timeout(CONNECT_TIMEOUT));
        if let Some(path) = address.strip_prefix("unix:") {
            return if matches!(path, "" | "//") { Err(mistaken(address)) } else { endpoint(address.to_owned()) };
        }
        let authority = address.strip_prefix("http://").unwrap_or(address).trim_end_matches('/').parse::<Authority>();
        let authority = authority.ok().filter(|it| it.port().is_some()).ok_or_else(|| mistaken(address))?;
        let endpoint = endpoint(format!("{}://{authority}", if self.tls_ca.is_some() { "https" } else { "http" }))?;
        let Some(ca) = &self.tls_ca else { return Ok(endpoint) };

        let mut tls = ClientTlsConfig::new().ca_certificate(Certificate::from_pem(read(ca)?));
        if let Some((certificate, key)) = self.tls_cert.as_ref().zip(self.tls_key.as_ref()) {
            tls = tls.identity(Identity::from_pem(read(certificate)?, read(key)?));
        }
        if let Some(name) = &self.tls_server_name {
            tls = tls.domain_name(name);
        }
        endpoint
            .tls_config(tls)
            .map_err(|error| Error::Input(format!("the TLS files cannot be used: {}", root_cause(&error))))
    }
}

fn read(file: &Path) -> Result<Vec<u8>, Error> {
    fs::read(file).map_err(|error| Error::at(file.display(), error))
}

/// The outer errors say no more than "transport error".
pub fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
