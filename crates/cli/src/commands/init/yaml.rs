//! The text of the new configuration. A serializer would not write its comments.

use std::collections::BTreeSet;

use bailiwick_core::text::visible;

use super::packages::MEMORY;
use super::registries::Registries;
use super::server::Server;

const INTRODUCTION: &str = "\
# What an agent run through Bailiwick can be granted. Relative paths start at this file.

# The MCP servers behind the gateway. A profile says what each tool reads, writes or sends.
# A `command` is confined to the run's grants; list what else it must reach under `needs`.
servers:";

const BUNDLES: &str = "
# Where each toolchain may download from, when a run has its bundle (`--use cargo`).
bundles:";

const CEILING: &str = "
policy:
  # The most that any run can be granted. Each run gets only the part that its task needs.
  ceiling:
    - read: file:./**
    - write: file:./**
    - delete: file:./**
    - use: [python, node, cargo, git, claude-code, codex]";

const NEVER_AND_AUTO: &str = "
  # Cut out of every grant.
  never:
    - read: file:**/.env
    - read: file:**/.env.*
    - read: file:~/.ssh/**

  # What starts without your review. For example:
  #   auto:
  #     - read: file:./docs/**
  auto: []
";

/// Words that YAML would not read as strings.
const KEYWORDS: [&str; 12] = [
    "true", "false", "yes", "no", "y", "n", "on", "off", "null", "nan", "inf", "infinity",
];

pub(super) fn configuration(servers: &[Server], registries: &Registries) -> String {
    let mut lines = vec![INTRODUCTION.to_owned()];
    lines.extend(servers.iter().flat_map(entry));
    lines.extend((!registries.is_empty()).then(|| BUNDLES.to_owned()));
    for (bundle, patterns) in registries {
        lines.push(format!("  {bundle}:"));
        lines.extend(
            patterns
                .iter()
                .map(|url| format!("    - read: {}", scalar(url))),
        );
    }
    lines.push(CEILING.to_owned());
    for folder in servers
        .iter()
        .flat_map(|server| &server.other_directories)
        .collect::<BTreeSet<_>>()
    {
        let literal = folder
            .trim_end_matches('/')
            .replace('\\', r"\\")
            .replace('*', r"\*")
            .replace('{', r"\{");
        let tree = scalar(&format!("file:{literal}/**"));
        lines.extend(["read", "write"].map(|verb| format!("    - {verb}: {tree}")));
    }
    lines.push("    - list: roots:filesystem".to_owned());
    if servers.iter().any(|server| server.profile == Some(MEMORY)) {
        lines.extend(["read", "write", "delete"].map(|verb| format!("    - {verb}: memory:**")));
    }
    let unprofiled: Vec<&Server> = servers
        .iter()
        .filter(|server| server.profile.is_none())
        .collect();
    if !unprofiled.is_empty() {
        lines.push(
            "    # With no profile, a server's tools are granted by name, whatever they touch."
                .to_owned(),
        );
    }
    lines.extend(
        unprofiled
            .iter()
            .map(|server| format!("    - call: tool:{}/**", server.name)),
    );
    lines.push(NEVER_AND_AUTO.to_owned());
    lines.join("\n")
}

fn entry(server: &Server) -> Vec<String> {
    let connection = &server.connection;
    let mut lines = vec![format!("  {}:", scalar(&server.name))];
    lines.push(match &connection.url {
        Some(url) => format!("    url: {}", scalar(url)),
        None => {
            let words: Vec<String> = connection.command.iter().map(|word| scalar(word)).collect();
            format!("    command: [{}]", words.join(", "))
        }
    });
    lines.extend(
        server
            .profile
            .map(|profile| format!("    profile: {profile}")),
    );
    if server.profile == Some(MEMORY) {
        lines.push(format!("    vars: {{ graph: {} }}", scalar(&server.name)));
        lines.push("    shared: true".to_owned());
    }
    if !connection.env.is_empty() {
        lines.push("    env:".to_owned());
    }
    lines.extend(
        connection
            .env
            .iter()
            .map(|(name, value)| format!("      {}: {}", scalar(name), scalar(value))),
    );
    lines.extend(connection.credential.iter().map(|credential| {
        let header = credential
            .header
            .as_ref()
            .map(|header| format!(", header: {}", scalar(header)));
        let fields = format!(
            "env: {}{}",
            scalar(&credential.env),
            header.unwrap_or_default()
        );
        format!("    credential: {{ {fields} }} # set it for Bailiwick; the agent never sees it")
    }));
    lines
}

/// Quotes all but plain words, and escapes whatever a reader could not see.
fn scalar(text: &str) -> String {
    let is_word = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'))
        && !KEYWORDS.contains(&text.to_ascii_lowercase().as_str());
    if is_word {
        return text.to_owned();
    }
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if !matches!(c, '\u{fffe}' | '\u{ffff}') && visible(&c.to_string()).chars().eq([c]) => {
            c.to_string()
        }
        _ => format!("\\U{:08x}", u32::from(c)),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}
