//! Finding a server's authorization server: RFC 9728, then RFC 8414 or OpenID discovery.

use std::io;

use http::header::WWW_AUTHENTICATE;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use url::Url;

use super::client::{Reach, parsed};
use super::ensure;

const PING: &str = r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#;

#[derive(Deserialize)]
pub(super) struct Protected {
    pub(super) resource: String,
    authorization_servers: Vec<String>,
    #[serde(default)]
    pub(super) scopes_supported: Vec<String>,
}

#[derive(Deserialize)]
pub(super) struct Issuer {
    pub(super) issuer: String,
    pub(super) authorization_endpoint: String,
    pub(super) token_endpoint: String,
    pub(super) registration_endpoint: Option<String>,
    #[serde(default)]
    code_challenge_methods_supported: Vec<String>,
    #[serde(default, rename = "authorization_response_iss_parameter_supported")]
    pub(super) names_itself: bool,
}

pub(super) async fn discover(server: &Url, reach: Reach) -> io::Result<(Protected, Issuer)> {
    let ping = Some(("application/json", PING.to_owned()));
    let refusal = reach.send(server, ping).await?;
    let challenges = refusal.headers().get_all(WWW_AUTHENTICATE);
    let challenged = |name| {
        let mut values = challenges.iter();
        values.find_map(|value| parameter(value.to_str().ok()?, name))
    };
    let known = "/.well-known/oauth-protected-resource";
    let places = match challenged("resource_metadata") {
        Some(place) => vec![address(place)?],
        None => vec![at(server, known, path(server)), at(server, known, "")],
    };
    let mut protected: Protected = first(&places, reach, "the request for its metadata").await?;
    ensure(
        covers(&address(&protected.resource)?, server),
        "its metadata is for another resource",
    )?;
    if let Some(scopes) = challenged("scope") {
        protected.scopes_supported = scopes.split(' ').map(str::to_owned).collect();
    }
    let name = protected.authorization_servers.first();
    let name = name.ok_or_else(|| io::Error::other("it names no authorization server"))?;
    let issuer = issuer(name, reach).await?;
    Ok((protected, issuer))
}

async fn issuer(name: &str, reach: Reach) -> io::Result<Issuer> {
    let (url, openid) = (address(name)?, "/.well-known/openid-configuration");
    let places = [
        at(&url, "/.well-known/oauth-authorization-server", path(&url)),
        at(&url, openid, path(&url)),
        at(&url, path(&url), openid),
    ];
    let found: Issuer = first(&places, reach, "the request for its issuer's metadata").await?;
    ensure(found.issuer == name, "the metadata is another issuer's")?;
    let methods = &found.code_challenge_methods_supported;
    ensure(
        methods.iter().any(|method| method == "S256"),
        "its authorization server does not offer PKCE with S256",
    )?;
    Ok(found)
}

async fn first<T: DeserializeOwned>(places: &[Url], reach: Reach, what: &str) -> io::Result<T> {
    let mut found = Err(io::ErrorKind::NotFound.into());
    for place in places {
        found = parsed(&reach.send(place, None).await?, what);
        if found.is_ok() {
            break;
        }
    }
    found
}

pub(super) fn address(text: &str) -> io::Result<Url> {
    Url::parse(text).map_err(|cause| io::Error::other(format!("it gave a bad address: {cause}")))
}

/// Otherwise a server could have us fetch, and hand it, a token that is good at another.
fn covers(resource: &Url, server: &Url) -> bool {
    let rest = path(server).strip_prefix(path(resource));
    resource.origin() == server.origin()
        && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

fn path(url: &Url) -> &str {
    url.path().trim_end_matches('/')
}

fn at(origin: &Url, start: &str, end: &str) -> Url {
    let mut url = origin.clone();
    url.set_path(&format!("{start}{end}"));
    url.set_query(None);
    url
}

fn parameter<'c>(challenge: &'c str, name: &str) -> Option<&'c str> {
    let mut starts = [' ', ','].into_iter();
    let (_, rest) = starts.find_map(|mark| challenge.split_once(&format!("{mark}{name}=")))?;
    match rest.strip_prefix('"') {
        Some(quoted) => quoted.split('"').next(),
        None => rest.split([',', ' ']).next(),
    }
}
