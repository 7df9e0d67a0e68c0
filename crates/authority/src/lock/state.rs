//! The accepted copy of the lock, which is the one in force, and keeping the project's file in step.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use bailiwick_core::Digest;
use serde::{Deserialize, Serialize};

use super::{Lock, Pins};
use crate::home::make_private;
use crate::{Authority, Error};

pub(crate) const LOCK_FILE: &str = "bailiwick.lock";
/// The extension of a file beside the accepted lock, which is replaced when a pin is.
pub const CHANGE_MARK: &str = "changed";

/// What the state directory keeps for one configuration.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct State {
    pub(super) lock: Lock,
    /// The project's file as it was last written or accepted.
    pub(super) file: Option<Digest>,
    /// The pins that each change replaced, oldest first.
    pub(super) history: Vec<Pins>,
}

/// Differs once a file is changed or replaced. Unlike `mtime`, `ctime` cannot be set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    size: u64,
    inode: u64,
    pub(super) changed: (i64, i64),
}

impl Stamp {
    pub fn of(path: &Path) -> Option<Stamp> {
        fs::metadata(path).ok().map(|file| Stamp {
            size: file.len(),
            inode: file.ino(),
            changed: (file.ctime(), file.ctime_nsec()),
        })
    }
}

impl Authority {
    /// The pins in force.
    pub fn lock(&self) -> Result<Lock, Error> {
        Ok(self.lock_state()?.lock)
    }

    /// The file that is replaced whenever the pins in force change.
    pub fn accepted_lock_path(&self) -> PathBuf {
        let name = format!("pins/{}.json", Digest::of(&self.config.path));
        self.home.directory.join(name)
    }

    /// The digest of the pins in force, as `bailiwick.lock` writes them.
    pub(crate) fn lock_digest(&self) -> Result<Option<Digest>, Error> {
        let lock = Some(self.lock()?).filter(|lock| *lock != Lock::default());
        Ok(lock.map(|lock| lock.text()).transpose()?.map(Digest::of))
    }

    /// The project's file, if something else has changed it. Deleting it unpins nothing.
    pub(super) fn foreign_lock(&self, state: &State) -> Result<Option<Vec<u8>>, Error> {
        let text = read(&self.lock_path())?;
        Ok(text.filter(|text| Some(Digest::of(text)) != state.file))
    }

    pub(crate) fn is_lock_accepted(&self) -> Result<bool, Error> {
        let _turn = self.lock_turn()?;
        Ok(self.foreign_lock(&self.lock_state()?)?.is_none())
    }

    /// Takes up a file that something else wrote, unless it has changed again since it was shown.
    pub(crate) fn accept_lock(&self) -> Result<(), Error> {
        self.change_lock(|state| {
            let foreign = self.foreign_lock(state)?;
            if let Some(text) = foreign.filter(|it| Some(Digest::of(it)) == self.config.lock_file) {
                state.adopt(Lock::parse(&text).map_err(damaged)?);
                state.file = self.config.lock_file;
            }
            Ok(())
        })
    }

    /// A sandbox can freeze only a file that exists, and a first use may write this one mid-run.
    pub(crate) fn ensure_lock_file(&self) -> Result<(), Error> {
        self.change_lock(|state| {
            if !self.config.servers.is_empty() && !self.lock_path().exists() {
                // No file has this digest, so the state counts as changed and is written out.
                state.file = Some(Digest([0; 32]));
            }
            Ok(())
        })
    }

    /// Changes the pins in force, one process at a time. A file that awaits acceptance is kept.
    pub(super) fn change_lock(
        &self,
        change: impl FnOnce(&mut State) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let _turn = self.lock_turn()?;
        let before = self.lock_state()?;
        let mut state = before.clone();
        change(&mut state)?;
        if state == before {
            return Ok(());
        }
        if self.foreign_lock(&state)?.is_none() {
            let text = state.lock.text()?;
            // A project that is mounted read-only is still pinned.
            match rewrite(&self.lock_path(), &text) {
                Ok(()) => state.file = Some(Digest::of(text)),
                Err(error) => log::warn!("{error}"),
            }
        }
        let path = self.accepted_lock_path();
        replace(&path, &serde_json::to_string(&state)?)?;
        if state.history != before.history || state.lock.staged != before.lock.staged {
            replace(&path.with_extension(CHANGE_MARK), "")?;
        }
        Ok(())
    }

    pub(super) fn lock_state(&self) -> Result<State, Error> {
        let state = read(&self.accepted_lock_path())?.map(|text| serde_json::from_slice(&text));
        Ok(state.transpose()?.unwrap_or_default())
    }

    pub(super) fn lock_path(&self) -> PathBuf {
        Path::new(&self.config.path).with_file_name(LOCK_FILE)
    }

    fn lock_turn(&self) -> Result<File, Error> {
        let folder = self.home.directory.join("pins");
        let turn = make_private(&folder).and_then(|()| File::open(&folder));
        turn.and_then(|turn| turn.lock().map(|()| turn))
            .map_err(|cause| failed("lock", &folder, &cause))
    }
}

impl State {
    /// Puts `newer` in force for everyone, and keeps what it replaces.
    pub(super) fn advance(&mut self, newer: Pins) {
        const KEPT: usize = 10;
        let replaced = self.lock.pinned.clone().among(&newer).unlike(&newer);
        self.history
            .extend(Some(replaced).filter(|it| !it.is_empty()));
        self.history
            .drain(..self.history.len().saturating_sub(KEPT));
        self.lock.pinned.overlay(newer);
    }

    /// What the other lock leaves out stays pinned, or its next use would pin anything.
    pub(super) fn adopt(&mut self, mut other: Lock) {
        for (name, pin) in &mut other.pinned.servers {
            let ours = self.lock.pinned.servers.get(name).cloned();
            let ours = ours.unwrap_or_default();
            let program = ours.program.filter(|_| ours.source == pin.source);
            pin.program = pin.program.take().or(program);
            pin.tools = pin.tools.take().or(ours.tools);
            pin.prompts = pin.prompts.take().or(ours.prompts);
        }
        self.advance(other.pinned);
        self.lock.staged = other.staged;
    }
}

pub(super) fn read(path: &Path) -> Result<Option<Vec<u8>>, Error> {
    match fs::read(path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
        read => read.map(Some).map_err(|cause| failed("read", path, &cause)),
    }
}

/// A reader sees the old text or the new, whenever this is interrupted.
pub(super) fn replace(path: &Path, text: &str) -> Result<(), Error> {
    let write = || {
        let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        let old = fs::metadata(path).map(|old| old.permissions());
        let is_shared = path.ends_with(LOCK_FILE);
        let mode = old.unwrap_or(Permissions::from_mode(if is_shared {
            0o644
        } else {
            0o600
        }));
        draft.write_all(text.as_bytes())?;
        draft.as_file().set_permissions(mode)?;
        draft.as_file().sync_all()?;
        draft.persist(path).map(drop).map_err(io::Error::from)
    };
    write().map_err(|cause| failed("write", path, &cause))
}

/// Writes a project's file in place. Replacing it would lift the freeze that a live sandbox has on
/// it. A write that is cut short leaves a file that is not accepted, and the pins as they were.
pub(super) fn rewrite(path: &Path, text: &str) -> Result<(), Error> {
    match fs::symlink_metadata(path).is_ok_and(|file| file.is_file()) {
        true => fs::write(path, text).map_err(|cause| failed("write", path, &cause)),
        false => replace(path, text),
    }
}

pub(super) fn failed(verb: &str, path: &Path, cause: &io::Error) -> Error {
    Error::Pin(format!("cannot {verb} {}: {cause}", path.display()))
}

fn damaged(why: String) -> Error {
    Error::Pin(format!(
        "{LOCK_FILE} cannot be read: {why}; restore it, or write it anew with `bailiwick pin`"
    ))
}
