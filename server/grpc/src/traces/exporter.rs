//! Sending spans to a collector, by OTLP over gRPC or HTTP.

use std::{error::Error, fs, time::Duration};

use http::{Uri, uri::Scheme};
use hyper_rustls::{ConfigBuilderExt, HttpsConnectorBuilder};
use opentelemetry_http::hyper::HyperClient;
use opentelemetry_otlp::{Protocol, WithExportConfig, WithHttpConfig, WithTonicConfig};
use opentelemetry_sdk::{
    Resource,
    error::{OTelSdkError, OTelSdkResult},
    trace::{SpanData, SpanExporter},
};
use tokio::runtime::Handle;
use tokio_rustls::rustls::{
    ClientConfig, RootCertStore,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use tonic::transport::{Certificate, ClientTlsConfig, Endpoint, Identity};

use super::variables::{self, Transport};
use crate::tls;

type Result<T> = std::result::Result<T, Box<dyn Error>>;
type Otlp = opentelemetry_otlp::SpanExporter;

/// Bounds each export by the timeout, and says when spans are lost. The library does neither on a client that it is given.
#[derive(Debug)]
pub struct Exporter {
    otlp: Otlp,
    timeout: Duration,
    runtime: Handle,
}

impl Exporter {
    /// The library reads the variables for headers and compression.
    pub fn from_environment() -> Result<Self> {
        let (transport, timeout) = (variables::transport(), variables::timeout());
        let url = variables::endpoint(transport).parse::<Uri>().ok();
        // The value is not quoted, since a URL may hold a password.
        let url = (url.filter(|url| matches!(url.scheme_str(), Some("http" | "https"))))
            .ok_or("OTEL_EXPORTER_OTLP_ENDPOINT must be a URL such as http://collector:4317")?;
        let pem = (url.scheme() == Some(&Scheme::HTTPS)).then(Pem::read).transpose()?;
        let otlp = match transport {
            Transport::Grpc => over_grpc(url, pem, timeout)?,
            Transport::Http => over_http(&url, pem, timeout)?,
        };
        Ok(Self { otlp, timeout, runtime: Handle::try_current()? })
    }
}

impl SpanExporter for Exporter {
    /// The batch processor calls this on a thread of its own, which has no runtime.
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        let spans = batch.len();
        let sent = self.runtime.block_on(async { tokio::time::timeout(self.timeout, self.otlp.export(batch)).await });
        let sent = sent.unwrap_or(Err(OTelSdkError::Timeout(self.timeout)));
        sent.inspect_err(|error| tracing::warn!(spans, %error, "cannot send traces"))
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.otlp.set_resource(resource);
    }
}

fn over_grpc(url: Uri, pem: Option<Pem>, timeout: Duration) -> Result<Otlp> {
    let mut endpoint = Endpoint::from(url).connect_timeout(timeout);
    if let Some(pem) = pem {
        endpoint = endpoint.tls_config(pem.for_tonic()).map_err(|error| unusable(error.source().unwrap_or(&error)))?;
    }
    let builder = Otlp::builder().with_tonic().with_protocol(Protocol::Grpc).with_timeout(timeout);
    Ok(builder.with_channel(endpoint.connect_lazy()).build()?)
}

fn over_http(url: &Uri, pem: Option<Pem>, timeout: Duration) -> Result<Otlp> {
    // Without TLS no CA is needed, and the system may have none.
    let tls = pem.unwrap_or(Pem { ca: Some(Vec::new()), identity: None }).for_rustls().map_err(|it| unusable(&*it))?;
    let connector = HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http().enable_http1().build();
    let builder = Otlp::builder().with_http().with_protocol(Protocol::HttpBinary).with_timeout(timeout);
    Ok(builder.with_endpoint(url.to_string()).with_http_client(HyperClient::new(connector, timeout, None)).build()?)
}

fn unusable(cause: &dyn Error) -> String {
    format!("{cause}; check OTEL_EXPORTER_OTLP_CERTIFICATE, _CLIENT_CERTIFICATE and _CLIENT_KEY")
}

/// The content of the TLS files.
struct Pem {
    /// `None`: the system's.
    ca: Option<Vec<u8>>,
    /// A certificate chain and its key.
    identity: Option<(Vec<u8>, Vec<u8>)>,
}

impl Pem {
    fn read() -> Result<Self> {
        let read = |name| {
            let read = |file| fs::read(&file).map_err(|error| format!("{file}: {error}"));
            variables::otlp(name).map(read).transpose()
        };
        let (chain, key) = (read("CLIENT_CERTIFICATE")?, read("CLIENT_KEY")?);
        if chain.is_some() != key.is_some() {
            return Err("set both OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE and _CLIENT_KEY, or neither".into());
        }
        Ok(Self { ca: read("CERTIFICATE")?, identity: chain.zip(key) })
    }

    fn for_tonic(self) -> ClientTlsConfig {
        let tls = match self.ca {
            Some(ca) => ClientTlsConfig::new().ca_certificate(Certificate::from_pem(ca)),
            None => ClientTlsConfig::new().with_native_roots(),
        };
        self.identity.into_iter().fold(tls, |tls, (chain, key)| tls.identity(Identity::from_pem(chain, key)))
    }

    fn for_rustls(self) -> Result<ClientConfig> {
        let certificates = |pem: &[u8]| CertificateDer::pem_slice_iter(pem).collect::<std::result::Result<Vec<_>, _>>();
        let builder = ClientConfig::builder_with_provider(tls::provider()).with_safe_default_protocol_versions()?;
        let builder = match self.ca {
            Some(ca) => {
                let mut roots = RootCertStore::empty();
                certificates(&ca)?.into_iter().try_for_each(|root| roots.add(root))?;
                builder.with_root_certificates(roots)
            }
            None => builder.with_native_roots()?,
        };
        Ok(match self.identity {
            Some((chain, key)) => {
                builder.with_client_auth_cert(certificates(&chain)?, PrivateKeyDer::from_pem_slice(&key)?)?
            }
            None => builder.with_no_client_auth(),
        })
    }
}
