//! Putting a host's credential in the place of whatever the sandbox sent.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bailiwick_authority::Credential;
use bailiwick_core::Resource;
use http::{HeaderMap, HeaderName, HeaderValue};
use parking_lot::Mutex;

use crate::Gateway;

/// A file may be rewritten, and a command may print a token that expires.
const KEPT_FOR: Duration = Duration::from_secs(300);
/// The headers in which services commonly take a key.
pub(super) const CARRIERS: [&str; 8] = [
    "authorization",
    "cookie",
    "api-key",
    "x-api-key",
    "x-goog-api-key",
    "x-auth-token",
    "x-access-token",
    "private-token",
];

type Header = (HeaderName, HeaderValue);
/// Locked while it is fetched, so that concurrent requests run a command once.
type Slot = tokio::sync::Mutex<Option<(Instant, Header)>>;

/// The credentials fetched so far, by the name of their host.
#[derive(Default)]
pub(super) struct Credentials(Mutex<BTreeMap<String, Arc<Slot>>>);

impl Gateway {
    /// Whether some part of this URL's site gets a credential, and so might repeat it.
    pub(super) fn entrusts_site_of(&self, url: &Resource) -> bool {
        let hosts = self.authority.config.hosts.values();
        hosts
            .filter(|host| host.credential.is_some())
            .any(|host| host.resource.site() == url.site())
    }

    /// Adds the credential of the narrowest host entry that holds `url`, if there is one.
    pub(super) async fn add_credential(
        &self,
        url: &Resource,
        headers: &mut HeaderMap,
    ) -> io::Result<()> {
        let Some((host, credential)) = self.authority.config.credential_for(url) else {
            return Ok(());
        };
        let (name, value) = self.credential_header(host, credential).await?;
        let carries = |sent: &&HeaderName| {
            let sent = sent.as_str().replace('_', "-");
            sent == name.as_str() || CARRIERS.contains(&&*sent)
        };
        for sent in Vec::from_iter(headers.keys().filter(carries).cloned()) {
            headers.remove(sent);
        }
        headers.insert(name, value);
        Ok(())
    }

    async fn credential_header(&self, host: &str, credential: &Credential) -> io::Result<Header> {
        let slots = &self.proxies.credentials.0;
        let slot = Arc::clone(slots.lock().entry(host.to_owned()).or_default());
        let mut slot = slot.lock().await;
        if let Some((_, header)) = slot.as_ref().filter(|(at, _)| at.elapsed() < KEPT_FOR) {
            return Ok(header.clone());
        }
        let source = credential.clone();
        let secret = tokio::task::spawn_blocking(move || source.fetch()).await?;
        let header = self
            .secrets
            .header(credential, &secret.map_err(io::Error::other)?)?;
        *slot = Some((Instant::now(), header.clone()));
        Ok(header)
    }
}
