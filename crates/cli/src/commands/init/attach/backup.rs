//! What is kept of an attached file, and writing files whole.

use std::fs::{self, DirBuilder};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use bailiwick_authority::Home;
use bailiwick_core::Digest;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

/// Kept in the state folder, since a host's file may hold secrets and no agent can read there.
#[derive(Serialize, Deserialize)]
pub(super) struct Backup {
    pub(super) file: PathBuf,
    /// `None` if there was no such file.
    pub(super) before: Option<String>,
    pub(super) after: String,
    pub(super) tables: Vec<Replaced>,
}

/// A table that gained the bridge, and the servers that it lost.
#[derive(Serialize, Deserialize)]
pub(super) struct Replaced {
    pub(super) keys: Vec<String>,
    pub(super) servers: Vec<String>,
}

/// The backups that belong to one configuration.
pub(super) struct Backups(PathBuf);

impl Backups {
    pub(super) fn of(config: &Path) -> Result<Backups> {
        let state = Home::locate()?;
        Ok(Backups(state.join("attached").join(name_for(config))))
    }

    pub(super) fn place(&self, file: &Path) -> PathBuf {
        self.0.join(name_for(file)).with_extension("json")
    }

    pub(super) fn keep(&self, backup: &Backup) -> Result<()> {
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&self.0)?;
        write(
            &self.place(&backup.file),
            &serde_json::to_string_pretty(backup)?,
        )
    }

    pub(super) fn all(&self) -> Result<Vec<Backup>> {
        let mut all: Vec<Backup> = Vec::new();
        if self.0.exists() {
            for entry in fs::read_dir(&self.0)? {
                let path = entry?.path();
                if path.extension().is_some_and(|ending| ending == "json") {
                    let damaged = |_| anyhow!("the backup {} is damaged", path.display());
                    all.push(serde_json::from_slice(&fs::read(&path)?).map_err(damaged)?);
                }
            }
        }
        all.sort_by(|a, b| a.file.cmp(&b.file));
        Ok(all)
    }
}

fn name_for(path: &Path) -> String {
    Digest::of(path.as_os_str().as_encoded_bytes())
        .short()
        .to_string()
}

pub(super) fn read(path: &Path) -> Result<Option<String>> {
    match fs::read_to_string(path) {
        Ok(text) => Ok(Some(text)),
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
        Err(cause) => Err(anyhow!("cannot read {}: {cause}", path.display())),
    }
}

/// Replaces a file in one step, keeping its mode and any link to it. A new one is owner-only.
pub(super) fn write(path: &Path, text: &str) -> Result<()> {
    let replace = || -> io::Result<()> {
        let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let folder = real.parent().unwrap_or(&real);
        fs::create_dir_all(folder)?;
        let mut new = NamedTempFile::new_in(folder)?;
        new.write_all(text.as_bytes())?;
        if let Ok(old) = fs::metadata(&real) {
            new.as_file().set_permissions(old.permissions())?;
        }
        new.as_file().sync_all()?;
        new.persist(&real).map(drop).map_err(|failed| failed.error)
    };
    replace().map_err(|cause| anyhow!("cannot write {}: {cause}", path.display()))
}
