//! Where each host keeps its servers.

use std::path::PathBuf;

use crate::commands::init::places::Places;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub(crate) enum Host {
    ClaudeCode,
    Codex,
    Cursor,
    Vscode,
}

/// A file, and the keys that lead to each table of servers in it.
pub(super) type Listing = (PathBuf, Vec<Vec<String>>);

impl Host {
    /// The first table of the first file gets the bridge if no other does.
    pub(super) fn listings(self, places: &Places) -> Vec<Listing> {
        let keys = |keys: &[&str]| keys.iter().map(|key| (*key).to_owned()).collect();
        let file = |name, table| (places.locate(name), vec![keys(&[table])]);
        match self {
            Host::ClaudeCode => {
                let project = places.workspace.to_string_lossy();
                let local = keys(&["projects", &project, "mcpServers"]);
                let tables = vec![local, keys(&["mcpServers"])];
                vec![
                    file(".mcp.json", "mcpServers"),
                    (places.locate("~/.claude.json"), tables),
                ]
            }
            Host::Codex => vec![file("~/.codex/config.toml", "mcp_servers")],
            Host::Cursor => vec![
                file(".cursor/mcp.json", "mcpServers"),
                file("~/.cursor/mcp.json", "mcpServers"),
            ],
            Host::Vscode => vec![file(".vscode/mcp.json", "servers")],
        }
    }
}
