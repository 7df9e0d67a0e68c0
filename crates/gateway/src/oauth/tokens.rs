//! A login as it is kept in the state directory.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use bailiwick_authority::OAuth;
use bailiwick_core::Digest;
use serde::{Deserialize, Serialize};
use url::form_urlencoded::Serializer;

use super::client::{Reach, parsed};
use super::discovery::address;
use super::ensure;

/// How many seconds before its expiry a token is renewed, at most.
const MARGIN: u64 = 60;

/// Tokens stay with the issuer that made them: renewal never looks for another.
#[derive(Serialize, Deserialize)]
pub(super) struct Client {
    pub(super) issuer: String,
    pub(super) token_endpoint: String,
    pub(super) resource: String,
    pub(super) client_id: String,
    pub(super) reach: Reach,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Tokens {
    pub(super) client: Client,
    pub(super) access: String,
    pub(super) refresh: Option<String>,
    renew_at: Option<u64>,
    expires_at: Option<u64>,
}

#[derive(Deserialize)]
struct Issued {
    access_token: String,
    token_type: String,
    refresh_token: Option<String>,
    expires_in: Option<u64>,
}

impl Client {
    pub(super) async fn redeem(self, grant: &[(&str, &str)]) -> io::Result<Tokens> {
        let form = Serializer::new(String::new())
            .extend_pairs(grant)
            .append_pair("client_id", &self.client_id)
            .append_pair("resource", &self.resource)
            .finish();
        let (endpoint, asked_at) = (address(&self.token_endpoint)?, now());
        let body = Some(("application/x-www-form-urlencoded", form));
        let reply = self.reach.send(&endpoint, body).await?;
        let issued: Issued = parsed(&reply, "the request for a token")?;
        let is_bearer = issued.token_type.eq_ignore_ascii_case("bearer");
        ensure(is_bearer, "the token is not a bearer token")?;
        let life = issued.expires_in;
        Ok(Tokens {
            client: self,
            access: issued.access_token,
            refresh: issued.refresh_token,
            renew_at: life.map(|life| asked_at.saturating_add(life - MARGIN.min(life / 2))),
            expires_at: life.map(|life| asked_at.saturating_add(life)),
        })
    }
}

impl Tokens {
    pub(super) fn is_due(&self) -> bool {
        self.renew_at.is_some_and(|time| now() >= time)
    }

    pub(super) fn has_expired(&self) -> bool {
        self.expires_at.is_some_and(|time| now() >= time)
    }
}

#[derive(Clone)]
pub(super) struct TokenFile(PathBuf);

impl TokenFile {
    /// Not by the server's name, which another configuration could give to another address.
    pub(super) fn of(state: &Path, oauth: &OAuth) -> TokenFile {
        let key = serde_json::json!([oauth.server.as_str(), oauth.client_id, oauth.scopes]);
        let name = hex::encode(Digest::of(key.to_string()).0);
        TokenFile(state.join("oauth.v1").join(name))
    }

    pub(super) fn read(&self) -> io::Result<Tokens> {
        let bytes = fs::read(&self.0).map_err(|cause| match cause.kind() {
            io::ErrorKind::NotFound => io::Error::other("nobody is logged in"),
            _ => cause,
        })?;
        serde_json::from_slice(&bytes).map_err(|_| io::Error::other("its token file is damaged"))
    }

    /// A refresh token may be good only once, so every change is made under this lock.
    pub(super) async fn lock(&self) -> io::Result<File> {
        let path = self.0.with_extension("lock");
        let take = move || {
            let folder = path.parent().ok_or(io::ErrorKind::NotFound)?;
            DirBuilder::new()
                .recursive(true)
                .mode(0o700)
                .create(folder)?;
            bailiwick_store::lock_file(&path, File::try_lock)
        };
        tokio::task::spawn_blocking(take).await?
    }

    /// Readers take no lock, so the file is replaced whole.
    pub(super) fn write(&self, tokens: &Tokens, _lock: &File) -> io::Result<()> {
        let draft = self.0.with_extension("new");
        let mut options = File::options();
        options.write(true).create(true).truncate(true).mode(0o600);
        let mut file = options.open(&draft)?;
        file.write_all(&serde_json::to_vec(tokens)?)?;
        file.sync_all()?;
        fs::rename(draft, &self.0)
    }

    /// Whether there was a login.
    pub(super) fn remove(&self, _lock: &File) -> io::Result<bool> {
        match fs::remove_file(&self.0) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(false),
            removed => removed.map(|()| true),
        }
    }
}

fn now() -> u64 {
    let since = SystemTime::now().duration_since(UNIX_EPOCH);
    since.unwrap_or_default().as_secs()
}
