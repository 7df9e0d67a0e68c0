//! An entry that names a server by its address.

use url::Url;

use super::{Entry, USES_SSE};
use crate::commands::init::places::{Places, is_variable_name, referenced_variable};
use crate::commands::init::secrets::holds_secret;
use crate::commands::init::server::Server;

/// Headers that the gateway sets itself, or that a server can do without.
const NEEDLESS_HEADERS: [&str; 4] = [
    "accept",
    "content-type",
    "mcp-protocol-version",
    "user-agent",
];

impl Entry {
    pub(super) fn read_url(
        &self,
        written: &str,
        server: &mut Server,
        places: &Places,
    ) -> Result<(), String> {
        let expanded = places
            .expand(written)
            .ok_or("its URL takes a variable, which is not expanded here")?;
        let url = Url::parse(&expanded)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url = url.ok_or("its URL does not start with https:// or http://")?;
        if self.transport.is_none() && url.path().trim_end_matches('/').ends_with("/sse") {
            return Err(USES_SSE.into());
        }
        if !url.username().is_empty() || url.password().is_some() {
            let value = "`Basic ` and the base64 of the USER:PASSWORD in its host's URL";
            server.require(&token_variable(server), Some("Authorization"), value)?;
            url.set_password(None)
                .and(url.set_username(""))
                .map_err(|()| "its URL holds a password")?;
        }
        if holds_secret(url.as_str()) {
            return Err(
                "its URL seems to hold a secret, and a server gets one only in a header".into(),
            );
        }
        server.connection.url = Some(url.into());
        Ok(())
    }

    pub(super) fn read_headers(&self, server: &mut Server) -> Result<(), String> {
        let bearer = self
            .bearer_token_env_var
            .iter()
            .map(|name| ("Authorization", format!("Bearer ${{{name}}}")));
        let variables = self
            .env_http_headers
            .iter()
            .map(|(header, name)| (header.as_str(), format!("${{{name}}}")));
        let written = self
            .headers
            .iter()
            .map(|(header, value)| (header.as_str(), value.clone()));
        for (header, value) in bearer.chain(variables).chain(written) {
            if NEEDLESS_HEADERS.contains(&header.to_ascii_lowercase().as_str()) {
                continue;
            }
            let token = value.split_once(' ').filter(|(scheme, _)| {
                scheme.eq_ignore_ascii_case("bearer")
                    && header.eq_ignore_ascii_case("authorization")
            });
            let (header, value, wanted) = match token {
                Some((_, token)) => (None, token.trim(), "its bearer token".to_owned()),
                None => (
                    Some(header),
                    value.as_str(),
                    format!("the whole value of its {header} header"),
                ),
            };
            let variable = referenced_variable(value).filter(|name| !holds_secret(name));
            server.require(
                &variable.map_or_else(|| token_variable(server), str::to_owned),
                header,
                &wanted,
            )?;
        }
        Ok(())
    }
}

fn token_variable(server: &Server) -> String {
    let name = format!(
        "{}_TOKEN",
        server.name.to_ascii_uppercase().replace('-', "_")
    );
    if is_variable_name(&name) {
        name
    } else {
        format!("MCP_{name}")
    }
}
