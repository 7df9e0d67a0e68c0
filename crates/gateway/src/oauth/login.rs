//! The authorization code flow, as a public client with PKCE.

use std::io;
use std::net::Ipv4Addr;
use std::path::Path;
use std::time::Duration;

use bailiwick_authority::OAuth;
use bailiwick_core::Digest;
use bailiwick_core::text::quoted;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::Deserialize;
use tokio::net::TcpListener;
use url::Url;

use super::client::{Reach, parsed};
use super::discovery::{Issuer, address, discover};
use super::tokens::{Client, TokenFile};
use super::{callback, ensure};

const PATIENCE: Duration = Duration::from_secs(600);

/// A login that waits for a person to open `url`.
pub struct Login {
    pub url: Url,
    client: Client,
    file: TokenFile,
    listener: TcpListener,
    redirect: String,
    state: String,
    verifier: String,
    issuer_names_itself: bool,
}

impl Login {
    pub async fn begin(oauth: &OAuth, state_directory: &Path) -> io::Result<Login> {
        let reach = Reach::of(&oauth.server).await?;
        let (protected, issuer) = discover(&oauth.server, reach).await?;
        let mut url = address(&issuer.authorization_endpoint)?;
        reach.check_url(&url)?;
        reach.check_url(&address(&issuer.token_endpoint)?)?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let redirect = format!("http://{}/callback", listener.local_addr()?);
        let client_id = match &oauth.client_id {
            Some(id) => id.clone(),
            None => register(&issuer, &redirect, reach).await?,
        };
        let (state, verifier) = (random()?, random()?);
        let scopes = oauth.scopes.as_ref().unwrap_or(&protected.scopes_supported);
        let challenge = URL_SAFE_NO_PAD.encode(Digest::of(&verifier).0);
        url.query_pairs_mut()
            .append_pair("response_type", "code")
            .append_pair("client_id", &client_id)
            .append_pair("redirect_uri", &redirect)
            .append_pair("state", &state)
            .append_pair("code_challenge", &challenge)
            .append_pair("code_challenge_method", "S256")
            .append_pair("resource", &protected.resource)
            .extend_pairs((!scopes.is_empty()).then(|| ("scope", scopes.join(" "))));
        Ok(Login {
            url,
            client: Client {
                issuer: issuer.issuer,
                token_endpoint: issuer.token_endpoint,
                resource: protected.resource,
                client_id,
                reach,
            },
            file: TokenFile::of(state_directory, oauth),
            listener,
            redirect,
            state,
            verifier,
            issuer_names_itself: issuer.names_itself,
        })
    }

    /// Waits for the browser, and keeps the tokens.
    pub async fn finish(self) -> io::Result<()> {
        let answer = tokio::time::timeout(PATIENCE, callback::wait(&self.listener, &self.state));
        let late = |_| io::Error::other("the browser did not come back in ten minutes");
        let answer = answer.await.map_err(late)??;
        let is_from_issuer = match answer.get("iss") {
            Some(name) => *name == self.client.issuer,
            None => !self.issuer_names_itself,
        };
        ensure(is_from_issuer, "the answer is not from the expected issuer")?;
        let code = answer.get("code").ok_or_else(|| {
            let why = answer.get("error").map_or("no code", String::as_str);
            io::Error::other(format!("the authorization server answered {}", quoted(why)))
        })?;
        let grant = [
            ("grant_type", "authorization_code"),
            ("code", code),
            ("redirect_uri", &self.redirect),
            ("code_verifier", &self.verifier),
        ];
        let tokens = self.client.redeem(&grant).await?;
        self.file.write(&tokens, &self.file.lock().await?)
    }
}

/// Forgets a server's tokens, and says whether there were any.
pub async fn logout(oauth: &OAuth, state_directory: &Path) -> io::Result<bool> {
    let file = TokenFile::of(state_directory, oauth);
    file.remove(&file.lock().await?)
}

async fn register(issuer: &Issuer, redirect: &str, reach: Reach) -> io::Result<String> {
    #[derive(Deserialize)]
    struct Registered {
        client_id: String,
    }
    let endpoint = issuer.registration_endpoint.as_ref().ok_or_else(|| {
        io::Error::other("its issuer registers no clients; give the credential a `client_id`")
    })?;
    let client = serde_json::json!({
        "client_name": "Bailiwick",
        "application_type": "native",
        "redirect_uris": [redirect],
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": "none",
    });
    let body = Some(("application/json", client.to_string()));
    let reply = reach.send(&address(endpoint)?, body).await?;
    parsed::<Registered>(&reply, "registration").map(|it| it.client_id)
}

fn random() -> io::Result<String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(URL_SAFE_NO_PAD.encode(bytes))
}
