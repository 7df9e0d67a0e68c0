//! `login` and `logout`, for servers that take OAuth.

use anyhow::{Context, Result, anyhow, ensure};
use bailiwick_authority::{Authority, OAuth};
use bailiwick_core::text::quoted;
use bailiwick_gateway::Login;
use serde_json::json;

use crate::args::Common;
use crate::output::{sentence, show};

pub(super) fn login(common: &Common, server: &str, yes: bool) -> Result<()> {
    let authority = super::authority(common)?;
    let oauth = settings(&authority, server)?;
    // `pin` cannot read this server before a login, so the address is shown here.
    ensure!(
        yes || authority.is_accepted()?,
        "the configuration is new or changed; add --yes to log in to {}",
        oauth.server.origin().ascii_serialization()
    );
    let flow = async {
        let login = Login::begin(oauth, &authority.home.directory).await?;
        sentence("Open this address in a browser on this machine:").to_stderr()?;
        eprintln!("{}", login.url);
        login.finish().await
    };
    super::runtime(1)?
        .block_on(flow)
        .map_err(|why| anyhow!("could not log in to {}: {why}", quoted(server)))?;
    let outcome = json!({ "server": server, "logged_in": true });
    show(common.json, &outcome, |_| {
        sentence(format!("Logged in to {server}."))
    })
}

pub(super) fn logout(common: &Common, server: &str) -> Result<()> {
    let authority = super::authority(common)?;
    let oauth = settings(&authority, server)?;
    let forget = bailiwick_gateway::logout(oauth, &authority.home.directory);
    let text = match super::runtime(1)?.block_on(forget)? {
        true => format!("Logged out of {server}."),
        false => format!("Nobody was logged in to {server}."),
    };
    let outcome = json!({ "server": server, "logged_in": false });
    show(common.json, &outcome, |_| sentence(text))
}

fn settings<'a>(authority: &'a Authority, server: &str) -> Result<&'a OAuth> {
    let oauth = super::profile::server(authority, server)?.oauth.as_ref();
    oauth.with_context(|| {
        let server = quoted(server);
        format!("server {server} has no `credential: {{oauth: true}}`")
    })
}
