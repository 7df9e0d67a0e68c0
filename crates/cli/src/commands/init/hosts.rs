//! Reading the files in which Claude Code, Cursor, VS Code and Codex list their servers.
//!
//! A parser's own message can quote the file, secrets included, so none is passed on.

use std::io::ErrorKind;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use super::entry::Entry;
use super::places::Places;

const PROJECT_FILE: &str = ".mcp.json";
const CLAUDE_FILE: &str = "~/.claude.json";

/// The project's files come first, so that their servers keep their names.
const FILES: [&str; 6] = [
    PROJECT_FILE,
    ".cursor/mcp.json",
    ".vscode/mcp.json",
    CLAUDE_FILE,
    "~/.cursor/mcp.json",
    "~/.codex/config.toml",
];
const SERVER_TABLES: [&str; 3] = ["mcpServers", "servers", "mcp_servers"];

/// A server's name, with its entry or the reason to skip it.
type Listed = (String, Result<Entry, String>);

pub(super) struct HostFile {
    pub(super) name: String,
    pub(super) entries: Result<Vec<Listed>, String>,
}

pub(super) fn read_all(places: &Places) -> Vec<HostFile> {
    let documents = FILES.map(|name| (name, read(&places.locate(name))));
    let claude_project = documents
        .iter()
        .find(|(name, _)| *name == CLAUDE_FILE)
        .and_then(|(_, document)| {
            document
                .as_ref()
                .ok()?
                .get("projects")?
                .get(places.workspace.to_str()?)
        });
    let host_file = |(name, document): &(&str, Result<Value, String>)| {
        let switches = claude_project.filter(|_| [PROJECT_FILE, CLAUDE_FILE].contains(name));
        let entries = document.as_ref().map_err(String::clone).map(|document| {
            let sections = claude_project
                .filter(|_| *name == CLAUDE_FILE)
                .into_iter()
                .chain([document]);
            sections
                .flat_map(|section| entries(section, switches))
                .collect()
        });
        HostFile {
            name: (*name).to_owned(),
            entries,
        }
    };
    documents.iter().map(host_file).collect()
}

fn entries(section: &Value, switches: Option<&Value>) -> Vec<Listed> {
    let tables = SERVER_TABLES
        .iter()
        .filter_map(|key| section.get(key)?.as_object());
    let listed = |(name, written): (&String, &Value)| {
        let entry = match is_disabled(name, written, switches) {
            true => Err("it is disabled"),
            false => {
                Entry::deserialize(written).map_err(|_| "a field of its entry has the wrong type")
            }
        };
        (name.clone(), entry.map_err(str::to_owned))
    };
    tables.flatten().map(listed).collect()
}

/// Claude Code keeps its switches in the project's entry, and the other hosts in the server's.
fn is_disabled(name: &str, written: &Value, switches: Option<&Value>) -> bool {
    let lists = ["disabledMcpServers", "disabledMcpjsonServers"].iter();
    let flag = |key| written.get(key).and_then(Value::as_bool);
    flag("disabled") == Some(true)
        || flag("enabled") == Some(false)
        || lists
            .filter_map(|key| switches?.get(key)?.as_array())
            .flatten()
            .any(|listed| listed == name)
}

/// A missing file reads as an empty one.
fn read(path: &Path) -> Result<Value, String> {
    let text = match std::fs::read_to_string(path) {
        Ok(text) => text,
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(Value::Null);
        }
        Err(error) => return Err(format!("it cannot be read: {error}")),
    };
    let text = text.trim_start_matches('\u{feff}');
    if path
        .extension()
        .is_some_and(|extension| extension == "toml")
    {
        return toml::from_str(text).map_err(|error| {
            let before = error
                .span()
                .and_then(|span| text.get(..span.start))
                .unwrap_or_default();
            format!(
                "it is not valid TOML at line {}",
                before.split('\n').count()
            )
        });
    }
    jsonc_parser::parse_to_serde_value(text, &Default::default())
        .map_err(|error| format!("it is not valid JSON at line {}", error.line_display()))
}
