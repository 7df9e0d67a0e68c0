//! The servers that have a bundled profile.

use std::path::Path;

use bailiwick_authority::find_program;

use super::places::Places;
use super::server::{Connection, Server};

const FILESYSTEM: &str = "filesystem";
const GIT: &str = "git";
pub(super) const MEMORY: &str = "memory";
const FILESYSTEM_PROGRAM: &str = "mcp-server-filesystem";
const FILESYSTEM_PACKAGE: &str = "@modelcontextprotocol/server-filesystem";
const FILESYSTEM_VERSION: &str = "2026.8.31";
const GIT_PROGRAM: &str = "mcp-server-git";
const MEMORY_PROGRAM: &str = "mcp-server-memory";
const MEMORY_PACKAGE: &str = "@modelcontextprotocol/server-memory";
const GITHUB_PACKAGE: &str = "@modelcontextprotocol/server-github";
const PLAYWRIGHT_PACKAGE: &str = "@playwright/mcp";

/// These run a package on this machine. In a container, a profile would judge the wrong paths.
const LAUNCHERS: [&str; 11] = [
    "bun", "bunx", "node", "npm", "npx", "pipx", "pnpm", "python", "uv", "uvx", "yarn",
];

/// Gives a known package its profile.
pub(super) fn recognise(server: &mut Server, places: &Places) {
    let command = &mut server.connection.command;
    let program = command.first().map_or("", |program| file_name(program));
    let is_launched =
        LAUNCHERS.contains(&program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'));
    let candidates = command
        .iter()
        .take(if is_launched { command.len() } else { 1 });
    let Some((position, profile)) = candidates
        .enumerate()
        .filter_map(|(at, word)| Some((at, profile_of(word)?)))
        .next_back()
    else {
        return;
    };
    server.profile = Some(profile);
    if profile == MEMORY {
        return place_memory(server, places);
    }
    if profile != FILESYSTEM {
        return;
    }
    // It relied on its host's roots, which the gateway does not relay.
    if position + 1 == command.len() {
        command.push(places.anchor(".".to_owned()));
    }
    let served = command
        .iter()
        .skip(position + 1)
        .filter_map(|word| places.locate(word).canonicalize().ok());
    let outside = served.filter(|folder| !folder.starts_with(&places.directory));
    server.other_directories = outside.map(|folder| folder.display().to_string()).collect();
}

/// It saves by renaming, so it needs the whole folder of its file. That is the user's to grant.
fn place_memory(server: &mut Server, places: &Places) {
    let file = server.connection.env.get("MEMORY_FILE_PATH");
    let is_placed = file.is_some_and(|file| {
        Path::new(file).is_absolute() && !Path::new(file).starts_with(&places.directory)
    });
    if !is_placed {
        let note = "set its MEMORY_FILE_PATH to a full path outside the project";
        server.notes.push(note.to_owned());
    }
    let note = "grant read, write and delete on its file's own folder under `needs`";
    server.notes.push(note.to_owned());
}

/// What a project should have, and no host supplied.
pub(super) fn defaults(imported: &[Server], places: &Places) -> Vec<Server> {
    let lacks = |profile| {
        imported
            .iter()
            .all(|server| server.profile != Some(profile))
    };
    let is_installed = |program| find_program(program, &places.directory).is_some();
    let mut servers = Vec::new();
    if lacks(FILESYSTEM) {
        let package = format!("{FILESYSTEM_PACKAGE}@{FILESYSTEM_VERSION}");
        servers.push(match is_installed(FILESYSTEM_PROGRAM) {
            true => local("files", FILESYSTEM, &[FILESYSTEM_PROGRAM, "."]),
            false => local("files", FILESYSTEM, &["npx", "-y", &package, "."]),
        });
    }
    if lacks(GIT) && places.directory.join(".git").exists() && is_installed(GIT_PROGRAM) {
        servers.push(local("git", GIT, &[GIT_PROGRAM, "--repository", "."]));
    }
    servers
}

pub(super) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn profile_of(word: &str) -> Option<&'static str> {
    for (package, profile) in [
        (FILESYSTEM_PACKAGE, FILESYSTEM),
        (MEMORY_PACKAGE, MEMORY),
        (GITHUB_PACKAGE, "github"),
        (PLAYWRIGHT_PACKAGE, "playwright"),
    ] {
        let after_package = word.split_once(package).map(|(_, rest)| rest);
        if after_package.is_some_and(|rest| rest.is_empty() || rest.starts_with(['@', '/'])) {
            return Some(profile);
        }
    }
    match file_name(word).split(['@', '=']).next()? {
        FILESYSTEM_PROGRAM => Some(FILESYSTEM),
        GIT_PROGRAM | "mcp_server_git" => Some(GIT),
        MEMORY_PROGRAM => Some(MEMORY),
        "mcp-server-fetch" | "mcp_server_fetch" => Some("fetch"),
        "mcp-server-time" | "mcp_server_time" => Some("time"),
        "mcp-server-github" => Some("github"),
        "playwright-mcp" => Some("playwright"),
        _ => None,
    }
}

fn local(name: &str, profile: &'static str, command: &[&str]) -> Server {
    let command = command.iter().map(|word| (*word).to_owned()).collect();
    let connection = Connection {
        command,
        ..Connection::default()
    };
    Server {
        name: name.to_owned(),
        connection,
        profile: Some(profile),
        ..Server::default()
    }
}
