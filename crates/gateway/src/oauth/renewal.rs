//! The token for each request to a server, renewed shortly before it expires.

use std::io;
use std::path::Path;

use bailiwick_authority::OAuth;
use bailiwick_mcp::upstream::Bearer;
use http::HeaderValue;

use super::tokens::{TokenFile, Tokens};
use crate::Secrets;

/// The file is read for each request, so a login or logout takes effect in a running gateway.
pub(crate) fn bearer(server: &str, oauth: &OAuth, state: &Path, secrets: &Secrets) -> Bearer {
    let (file, secrets) = (TokenFile::of(state, oauth), secrets.clone());
    // Another server's reply could hold them before this one is first used.
    if let Ok(tokens) = file.read() {
        hide(&tokens, &secrets);
    }
    Bearer {
        remedy: format!("run `bailiwick login {server}`"),
        header: Box::new(move || Box::pin(header(file.clone(), secrets.clone()))),
    }
}

async fn header(file: TokenFile, secrets: Secrets) -> io::Result<HeaderValue> {
    let mut tokens = file.read()?;
    hide(&tokens, &secrets);
    if tokens.is_due() {
        // A task of its own, so that a cancelled call cannot lose a rotated refresh token.
        match tokio::spawn(renewed(file)).await? {
            Ok(fresh) => tokens = fresh,
            Err(cause) if tokens.has_expired() => {
                return Err(io::Error::other(secrets.scrub(cause.to_string().into())));
            }
            Err(cause) => log::debug!("a token that is still good was not renewed: {cause}"),
        }
        hide(&tokens, &secrets);
    }
    let value = HeaderValue::try_from(format!("Bearer {}", tokens.access));
    let mut value = value.map_err(|_| io::Error::other("its token is not one line"))?;
    value.set_sensitive(true);
    Ok(value)
}

async fn renewed(file: TokenFile) -> io::Result<Tokens> {
    let lock = file.lock().await?;
    let old = file.read()?;
    if !old.is_due() {
        return Ok(old);
    }
    let expired = || io::Error::other("its token has expired");
    let refresh = old.refresh.ok_or_else(expired)?;
    let grant = [("grant_type", "refresh_token"), ("refresh_token", &refresh)];
    let mut fresh = old.client.redeem(&grant).await?;
    fresh.refresh.get_or_insert(refresh);
    file.write(&fresh, &lock)?;
    Ok(fresh)
}

fn hide(tokens: &Tokens, secrets: &Secrets) {
    for token in tokens.refresh.iter().chain([&tokens.access]) {
        secrets.add_token(token);
    }
}
