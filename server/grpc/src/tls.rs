//! TLS from PEM files that may be replaced while the server runs.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
};

use tokio_rustls::{
    TlsAcceptor,
    rustls::{
        RootCertStore, ServerConfig,
        crypto::{CryptoProvider, ring},
        pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
        server::WebPkiClientVerifier,
    },
};

#[derive(Clone, Debug)]
pub struct TlsFiles {
    pub certificate: PathBuf,
    pub key: PathBuf,
    /// With this, a client needs a certificate that a CA in this file has signed.
    pub client_ca: Option<PathBuf>,
}

#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", file.display())]
pub struct TlsError {
    file: PathBuf,
    problem: String,
}

/// The files' content, in their order.
type Pem = [Vec<u8>; 3];

pub struct Tls {
    files: TlsFiles,
    /// What was last read, and the last configuration that was valid.
    current: Mutex<(Pem, Arc<ServerConfig>)>,
}

fn at<E: ToString>(file: &Path) -> impl Fn(E) -> TlsError {
    move |error| TlsError { file: file.to_owned(), problem: error.to_string() }
}

impl Tls {
    pub fn load(files: TlsFiles) -> Result<Self, TlsError> {
        let pem = files.read()?;
        let config = files.configure(&pem)?;
        Ok(Self { files, current: Mutex::new((pem, config)) })
    }

    /// Reads the files for each connection, which costs far less than its handshake. A rotation that is half done, or
    /// wrong, leaves the last good certificate in use.
    pub(crate) fn acceptor(&self) -> TlsAcceptor {
        let mut current = self.current.lock().unwrap_or_else(PoisonError::into_inner);
        let reloaded = self.files.read().and_then(|pem| {
            if pem != current.0 {
                current.0 = pem;
                current.1 = self.files.configure(&current.0)?;
                tracing::info!("reloaded the TLS certificates");
            }
            Ok(())
        });
        if let Err(error) = reloaded {
            tracing::warn!(%error, "keeping the earlier TLS certificates");
        }
        Arc::clone(&current.1).into()
    }
}

impl TlsFiles {
    fn read(&self) -> Result<Pem, TlsError> {
        let read = |file: &PathBuf| fs::read(file).map_err(at(file));
        Ok([
            read(&self.certificate)?,
            read(&self.key)?,
            self.client_ca.as_ref().map(read).transpose()?.unwrap_or_default(),
        ])
    }

    fn configure(&self, [chain, key, ca]: &Pem) -> Result<Arc<ServerConfig>, TlsError> {
        let provider = provider();
        let verifier = match &self.client_ca {
            Some(file) => {
                let mut roots = RootCertStore::empty();
                certificates(ca, file)?.into_iter().try_for_each(|root| roots.add(root)).map_err(at(file))?;
                WebPkiClientVerifier::builder_with_provider(roots.into(), Arc::clone(&provider))
                    .build()
                    .map_err(at(file))?
            }
            None => WebPkiClientVerifier::no_client_auth(),
        };
        let key = PrivateKeyDer::from_pem_slice(key).map_err(|_| at(&self.key)("holds no PEM private key"))?;
        let builder = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(at(&self.key))?;
        let chain = certificates(chain, &self.certificate)?;
        let mut config =
            builder.with_client_cert_verifier(verifier).with_single_cert(chain, key).map_err(at(&self.key))?;
        config.alpn_protocols = vec![b"h2".to_vec()];
        Ok(Arc::new(config))
    }
}

#[allow(deprecated, reason = "it lacks post-quantum key exchange, but builds quickly with only a C compiler")]
pub(crate) fn provider() -> Arc<CryptoProvider> {
    Arc::new(ring::default_provider())
}

fn certificates(pem: &[u8], file: &Path) -> Result<Vec<CertificateDer<'static>>, TlsError> {
    let found: Vec<_> = CertificateDer::pem_slice_iter(pem).collect::<Result<_, _>>().map_err(at(file))?;
    if found.is_empty() { Err(at(file)("holds no PEM certificate")) } else { Ok(found) }
}
