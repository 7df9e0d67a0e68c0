//! `init --attach` and `--detach`: putting the bridge in place of a host's servers, and undoing it.

mod backup;
mod document;
mod host;

use std::collections::BTreeSet;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, anyhow, ensure};
use bailiwick_authority::{Config, Home, Transport};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use self::backup::{Backup, Backups, Replaced};
use self::document::Document;
pub(crate) use self::host::Host;
use super::entry::Entry;
use super::places::Places;
use crate::args::Common;
use crate::commands::consent::agrees;
use crate::output::{BAD, GOOD, Page, WARN, sentence, show};

const NAME: &str = "bailiwick";

/// A change as the user sees it. Servers are only named, since their entries may hold secrets.
#[derive(Default, Serialize)]
struct Change {
    file: PathBuf,
    backup: PathBuf,
    removed: Vec<String>,
    added: Vec<String>,
    /// Servers that the host still reaches without the gateway.
    unguarded: Vec<String>,
}

pub(super) fn attach(common: &Common, places: &Places, hosts: &[Host], yes: bool) -> Result<()> {
    let config = Config::load(&common.config, &Home::locate()?)?;
    let backups = Backups::of(&full_path(common, places))?;
    let line = bridge_entry(&config)?;
    let (mut changes, mut edits) = (Vec::new(), Vec::<Backup>::new());
    for host in BTreeSet::from_iter(hosts) {
        let mut is_attached = false;
        // Last to first, so that the first knows whether any other has the bridge.
        for (rank, (file, tables)) in host.listings(places).into_iter().enumerate().rev() {
            if edits.iter().any(|edit| edit.file == file) {
                is_attached = true;
                continue;
            }
            let before = backup::read(&file)?;
            let mut document = Document::parse(&file, before.as_deref().unwrap_or_default())?;
            let (mut change, mut replaced) = (Change::default(), Vec::new());
            for keys in tables {
                let listed = document.get(&keys).as_object().cloned().unwrap_or_default();
                let (imported, others): (Vec<_>, Vec<_>) = listed
                    .keys()
                    .filter(|name| *name != NAME)
                    .cloned()
                    .partition(|name| is_imported(name, listed.get(name), &config, places));
                change.unguarded.extend(others);
                is_attached |= listed.get(NAME) == Some(&line);
                if imported.is_empty() && (rank > 0 || is_attached) {
                    continue;
                }
                ensure!(
                    !listed.contains_key(NAME),
                    "{} already has a server named `{NAME}`; run `bailiwick init --detach` where \
                     it was attached, or remove that entry",
                    file.display()
                );
                let in_file = |cause| anyhow!("{}: {cause}", file.display());
                document.add(&keys, NAME, &line).map_err(in_file)?;
                for name in &imported {
                    document.remove(&keys, name)?;
                }
                is_attached = true;
                change.removed.extend(imported.clone());
                change.added.push(format!("{NAME}: {line}"));
                replaced.push(Replaced {
                    keys,
                    servers: imported,
                });
            }
            if !replaced.is_empty() {
                ensure!(
                    !backups.place(&file).exists(),
                    "{} was attached before; run `bailiwick init --detach` first",
                    file.display()
                );
                change.backup = backups.place(&file);
                edits.push(Backup {
                    file: file.clone(),
                    before,
                    after: document.text(),
                    tables: replaced,
                });
            }
            changes.push(Change { file, ..change });
        }
    }
    changes.retain(|change| !change.added.is_empty() || !change.unguarded.is_empty());
    confirm(&changes, yes || edits.is_empty())?;
    for edit in &edits {
        ensure_unchanged(&edit.file, edit.before.as_deref())?;
        backups.keep(edit)?;
        backup::write(&edit.file, &edit.after)?;
    }
    show(common.json, &json!({ "changes": changes }), |_| {
        sentence(match edits.is_empty() {
            true => "Already attached.",
            false => {
                "Attached. Run `bailiwick serve`, then `bailiwick start \"TASK\"`. `bailiwick init --detach` undoes this."
            }
        })
    })
}

pub(super) fn detach(common: &Common, places: &Places, yes: bool) -> Result<()> {
    let backups = Backups::of(&full_path(common, places))?;
    let (mut changes, mut texts) = (Vec::new(), Vec::new());
    for kept in backups.all()? {
        let now = backup::read(&kept.file)?;
        let restored = match &now {
            Some(now) if *now != kept.after && Some(now) != kept.before.as_ref() => {
                Some(undo_within(now, &kept)?)
            }
            _ => kept.before.clone(),
        };
        changes.push(Change {
            backup: backups.place(&kept.file),
            file: kept.file,
            removed: vec![NAME.to_owned()],
            added: kept
                .tables
                .into_iter()
                .flat_map(|table| table.servers)
                .collect(),
            unguarded: Vec::new(),
        });
        texts.push((now, restored));
    }
    ensure!(
        !changes.is_empty(),
        "no host is attached to {}",
        common.config.display()
    );
    confirm(&changes, yes)?;
    for (change, (now, restored)) in changes.iter().zip(texts) {
        ensure_unchanged(&change.file, now.as_deref())?;
        match (now, restored) {
            (_, Some(text)) => backup::write(&change.file, &text)?,
            (Some(_), None) => fs::remove_file(&change.file)?,
            (None, None) => {}
        }
        fs::remove_file(&change.backup)?;
    }
    show(common.json, &json!({ "changes": changes }), |_| {
        sentence("Detached.")
    })
}

/// Undoes the change in a file that was edited since, keeping those edits.
fn undo_within(now: &str, kept: &Backup) -> Result<String> {
    let mut document = Document::parse(&kept.file, now)?;
    let before = Document::parse(&kept.file, kept.before.as_deref().unwrap_or_default())?;
    for Replaced { keys, servers } in &kept.tables {
        let (then, now) = (before.get(keys), document.get(keys));
        for name in servers {
            if let (Some(entry), None) = (then.get(name), now.get(name)) {
                document.add(keys, name, entry)?;
            }
        }
        document.remove(keys, NAME)?;
    }
    Ok(document.text())
}

/// It needs no file there, so that a deleted configuration can still be detached.
fn full_path(common: &Common, places: &Places) -> PathBuf {
    places
        .directory
        .join(common.config.file_name().unwrap_or_default())
}

/// Paths are absolute, because an editor's folder and environment are not the shell's.
fn bridge_entry(config: &Config) -> Result<Value> {
    let text = |path: PathBuf| {
        let text = path.to_str().map(str::to_owned);
        text.with_context(|| format!("{} is not UTF-8", path.display()))
    };
    Ok(json!({
        "command": text(env::current_exe()?)?,
        "args": ["mcp", "--config", config.path],
        "env": { "BAILIWICK_HOME": text(std::path::absolute(Home::locate()?)?)? },
    }))
}

/// Judged by the command or URL: `init` may have renamed a server, and a namesake is not it.
fn is_imported(name: &str, written: Option<&Value>, config: &Config, places: &Places) -> bool {
    let entry = written.and_then(|written| Entry::deserialize(written).ok());
    let Some(server) = entry.and_then(|entry| entry.into_server(name, places).ok()) else {
        return false;
    };
    let listed = server.connection;
    let is_word = |(word, full): (&String, &String)| {
        word == full || (word.starts_with('~') && places.locate(word) == Path::new(full))
    };
    config
        .servers
        .values()
        .any(|served| match &served.transport {
            Transport::Stdio { command, env } => {
                *env == listed.env
                    && command.len() == listed.command.len()
                    && listed.command.iter().zip(command).all(is_word)
            }
            Transport::Http(url) => {
                listed.url.as_deref().map(url::Url::parse) == Some(Ok(url.clone()))
            }
            Transport::Local => false,
        })
}

fn confirm(changes: &[Change], yes: bool) -> Result<()> {
    let mut page = Page::default();
    for change in changes {
        let removed = change.removed.iter().map(|name| (BAD, format!("- {name}")));
        let added = change.added.iter().map(|name| (GOOD, format!("+ {name}")));
        let stays = |name| (WARN, format!("  {name} stays, outside Bailiwick"));
        let rows = removed
            .chain(added)
            .chain(change.unguarded.iter().map(stays));
        page.section(
            &change.file.display().to_string(),
            rows.map(|row| vec![row]),
        );
    }
    page.to_stderr()?;
    if !yes {
        let advice = "there is no terminal to ask at; read the change, and add --yes";
        ensure!(io::stdin().is_terminal(), advice);
        ensure!(agrees("Make this change?")?, "no host's file was changed");
    }
    Ok(())
}

/// A running host rewrites its file, perhaps while the question was on the screen.
fn ensure_unchanged(file: &Path, seen: Option<&str>) -> Result<()> {
    let is_same = backup::read(file)?.as_deref() == seen;
    ensure!(is_same, "{} has just changed; try again", file.display());
    Ok(())
}
