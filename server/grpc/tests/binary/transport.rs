//! Unix sockets, TLS, and what is refused without it.

use std::{fs, path::Path};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use tonic::transport::{Certificate, ClientTlsConfig, Identity};

use super::*;

/// Writes a new authority and a certificate for localhost, and returns a client's view of them.
pub fn issue(folder: &Path) -> (Certificate, Identity) {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    let key = KeyPair::generate().unwrap();
    let leaf = CertificateParams::new(["localhost".to_owned()]).unwrap().signed_by(&key, &authority).unwrap();
    for (name, pem) in [("ca", authority.pem()), ("cert", leaf.pem()), ("key", key.serialize_pem())] {
        fs::write(folder.join(name), pem).unwrap();
    }
    (Certificate::from_pem(authority.pem()), Identity::from_pem(leaf.pem(), key.serialize_pem()))
}

async fn is_healthy(endpoint: Endpoint) -> bool {
    let Ok(channel) = endpoint.connect().await else { return false };
    HealthClient::new(channel).check(HealthCheckRequest::default()).await.is_ok()
}

#[tokio::test(flavor = "multi_thread")]
async fn mutual_tls_follows_a_rotation_and_survives_a_bad_one() {
    let folder = tempfile::tempdir().unwrap();
    let first = issue(folder.path());
    let mut command = command("127.0.0.1:0");
    command.current_dir(&folder).args(["--tls-cert", "cert", "--tls-key", "key", "--tls-client-ca", "ca"]);
    let server = Server::spawn(command);
    let accepts = |authority: &Certificate, identity: Option<&Identity>| {
        let tls = ClientTlsConfig::new().domain_name("localhost").ca_certificate(authority.clone());
        let tls = identity.into_iter().fold(tls, |tls, identity| tls.identity(identity.clone()));
        is_healthy(Endpoint::from_shared(format!("https://{}", server.address)).unwrap().tls_config(tls).unwrap())
    };
    assert!(accepts(&first.0, Some(&first.1)).await);
    assert!(!accepts(&first.0, None).await);

    let second = issue(folder.path());
    assert!(accepts(&second.0, Some(&second.1)).await);
    assert!(!accepts(&second.0, Some(&first.1)).await);
    fs::write(folder.path().join("key"), "half written").unwrap();
    assert!(accepts(&second.0, Some(&second.1)).await);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_unix_socket_left_by_a_killed_server_is_replaced_and_a_live_one_is_not() {
    let folder = tempfile::tempdir().unwrap();
    let address = format!("unix:{}", folder.path().join("planner.sock").display());
    drop(Server::spawn(command(&address)));
    let _second = Server::spawn(command(&address));
    assert!(!command(&address).output().unwrap().status.success());
    assert!(is_healthy(Endpoint::from_shared(address).unwrap()).await);
}

#[test]
fn plaintext_beyond_loopback_is_refused_before_anything_listens() {
    let output = command("0.0.0.0:0").output().unwrap();
    assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains("--allow-plaintext"));
}
