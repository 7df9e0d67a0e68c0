//! Turning one entry of a host's file into a server, without its secrets.

mod program;
mod remote;

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::packages;
use super::places::Places;
use super::server::{Server, valid_name};

const IS_BAILIWICK: &str = "it points at Bailiwick itself";
const USES_SSE: &str = "it uses the old SSE transport; use the server's streamable HTTP address";

/// The fields of all the hosts together.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Entry {
    #[serde(rename = "type")]
    transport: Option<String>,
    command: Option<String>,
    args: Vec<Value>,
    cwd: Option<String>,
    env: BTreeMap<String, Value>,
    env_vars: Vec<String>,
    #[serde(rename = "envFile")]
    env_file: Option<IgnoredAny>,
    url: Option<String>,
    #[serde(alias = "http_headers")]
    headers: BTreeMap<String, String>,
    env_http_headers: BTreeMap<String, String>,
    bearer_token_env_var: Option<String>,
    enabled_tools: Option<IgnoredAny>,
    disabled_tools: Option<IgnoredAny>,
}

impl Entry {
    /// The error is the reason to skip it, and quotes no value.
    pub(super) fn into_server(self, name: &str, places: &Places) -> Result<Server, String> {
        if self.is_bailiwick(name) {
            return Err(IS_BAILIWICK.into());
        }
        let mut server = Server {
            name: valid_name(name),
            ..Server::default()
        };
        match (self.transport.as_deref(), &self.command, &self.url) {
            (Some("sse"), ..) => return Err(USES_SSE.into()),
            (_, Some(program), None) if !program.is_empty() => {
                self.read_command(program, &mut server, places)?;
                self.read_environment(&mut server, places)?;
                packages::recognise(&mut server, places);
            }
            (_, None, Some(url)) => {
                self.read_url(url, &mut server, places)?;
                self.read_headers(&mut server)?;
            }
            _ => return Err("it needs either a `command` or a `url`".into()),
        }
        if server.name != name {
            server.notes.push(format!("its host calls it `{name}`"));
        }
        if self.env_file.is_some() {
            server
                .notes
                .push("its `envFile` is not read; give it `env` and a `credential`".into());
        }
        if self.enabled_tools.is_some() || self.disabled_tools.is_some() {
            server.notes.push(
                "its host's list of tools was not imported; narrow the ceiling instead".into(),
            );
        }
        Ok(server)
    }

    fn is_bailiwick(&self, name: &str) -> bool {
        let mut texts = self
            .headers
            .values()
            .chain(&self.url)
            .chain(&self.bearer_token_env_var);
        name == "bailiwick"
            || self
                .command
                .as_ref()
                .is_some_and(|program| Path::new(program).ends_with("bailiwick"))
            || texts
                .any(|text| text.contains("BAILIWICK_TOKEN") || text.contains("BAILIWICK_MCP_URL"))
    }
}
