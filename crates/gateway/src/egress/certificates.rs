//! A run's certificate authority. Its key is never stored.

use std::error::Error;
use std::io;
use std::sync::Arc;

use aws_lc_rs::signature::{ECDSA_P256_SHA256_ASN1_SIGNING, EcdsaKeyPair, Ed25519KeyPair};
use bailiwick_core::Site;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use foldhash::HashMap;
use parking_lot::Mutex;
use rustls::ServerConfig;
use rustls::crypto::aws_lc_rs::{default_provider, sign::any_ecdsa_type};
use rustls::pki_types::PrivateKeyDer;
use rustls::sign::{CertifiedKey, SingleCertAndKey};

use super::der;

const MAX_HOSTS: usize = 256;
const BYTES_PER_PEM_LINE: usize = 48;

pub(super) struct RunAuthority {
    /// Ed25519 signs with no random numbers. Every run makes this key, and the library's
    /// generator takes longer to start than all the rest of a run does.
    key: Ed25519KeyPair,
    pem: String,
    issued: Mutex<HashMap<String, Arc<ServerConfig>>>,
}

impl RunAuthority {
    pub(super) fn new() -> io::Result<RunAuthority> {
        let mut seed = [0; 32];
        getrandom::fill(&mut seed).map_err(|error| io::Error::other(error.to_string()))?;
        let key = Ed25519KeyPair::from_seed_unchecked(&seed).map_err(io::Error::other)?;
        let lines: String = der::root(&key)
            .chunks(BYTES_PER_PEM_LINE)
            .map(|line| STANDARD.encode(line) + "\n")
            .collect();
        Ok(RunAuthority {
            key,
            pem: format!("-----BEGIN CERTIFICATE-----\n{lines}-----END CERTIFICATE-----\n"),
            issued: Mutex::default(),
        })
    }

    pub(super) fn pem(&self) -> &str {
        &self.pem
    }

    /// What it takes to answer as the host of `site`.
    pub(super) fn identity(&self, site: &Site) -> io::Result<Arc<ServerConfig>> {
        let mut issued = self.issued.lock();
        if let Some(known) = issued.get(&site.host) {
            return Ok(Arc::clone(known));
        }
        if issued.len() >= MAX_HOSTS {
            issued.clear();
        }
        let identity = Arc::new(self.issue(site).map_err(io::Error::other)?);
        issued.insert(site.host.clone(), Arc::clone(&identity));
        Ok(identity)
    }

    /// The handshake's own key is P-256, which every client offers.
    fn issue(&self, site: &Site) -> Result<ServerConfig, Box<dyn Error + Send + Sync>> {
        let private = EcdsaKeyPair::generate(&ECDSA_P256_SHA256_ASN1_SIGNING)?.to_pkcs8v1()?;
        let key = any_ecdsa_type(&PrivateKeyDer::Pkcs8(private.as_ref().into()))?;
        let public = key.public_key().ok_or("the key has no public half")?;
        let chain = vec![der::leaf(&self.key, site, &public).into()];
        let certified = SingleCertAndKey::from(CertifiedKey::new(chain, key));
        let mut config = ServerConfig::builder_with_provider(Arc::new(default_provider()))
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_cert_resolver(Arc::new(certified));
        config.alpn_protocols = vec![b"http/1.1".to_vec(), b"http/1.0".to_vec()];
        Ok(config)
    }
}
