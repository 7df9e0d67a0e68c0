//! One file that holds the state, and the way back from it.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Component, Path};

use bailiwick_store::{Store, Verification};

use crate::home::make_private;
use crate::{Error, Home, keys, now};

const PINS: &str = "pins";

impl Home {
    /// Writes a new owner-only file. Gateways may go on meanwhile.
    pub fn back_up(&self, target: &Path) -> Result<(), Error> {
        let failed = Error::in_file(target);
        if target.exists() {
            return Err(failed(ErrorKind::AlreadyExists.into()));
        }
        self.checkpoint()?;
        let files = kept_files(&self.directory).map_err(Error::in_state(&self.directory))?;
        let target = std::path::absolute(target).map_err(failed)?;
        let draft = tempfile::NamedTempFile::new_in(folder_of(&target)).map_err(failed)?;
        self.store.back_up(draft.path(), files)?;
        draft.as_file().sync_all().map_err(failed)?;
        let kept = draft.persist_noclobber(&target);
        kept.map_err(|lost| failed(lost.error))?;
        sync(folder_of(&target)).map_err(failed)
    }

    /// Makes `directory`, which must be absent or empty, from a backup, and verifies its record.
    pub fn restore(backup: &Path, directory: &Path) -> Result<Verification, Error> {
        let failed = Error::in_state(directory);
        if fs::read_dir(directory).is_ok_and(|mut entries| entries.next().is_some()) {
            return Err(Error::StateExists(directory.to_owned()));
        }
        let parent = folder_of(directory);
        fs::create_dir_all(parent).map_err(failed)?;
        let draft = tempfile::tempdir_in(parent).map_err(failed)?;
        make_private(draft.path()).map_err(failed)?;
        let source = File::open(backup).map_err(Error::in_file(backup))?;
        put(draft.path(), "store.db", source).map_err(failed)?;
        for (name, bytes) in Store::unpack(&draft.path().join("store.db"), now())? {
            put(draft.path(), &name, &bytes[..]).map_err(failed)?;
        }
        let found = Home::open(draft.path())?.verify(None, None)?;
        fs::rename(draft.path(), directory).map_err(failed)?;
        sync(parent).map_err(failed)?;
        Ok(found)
    }
}

/// Tokens and logins are left out, so that nothing withdrawn since comes back to life.
fn kept_files(state: &Path) -> io::Result<Vec<(String, Vec<u8>)>> {
    let mut names = vec![keys::CURRENT.to_owned(), keys::RETIRED.to_owned()];
    if state.join(PINS).exists() {
        for entry in fs::read_dir(state.join(PINS))? {
            names.push(format!("{PINS}/{}", entry?.file_name().display()));
        }
    }
    names.retain(|name| state.join(name).is_file());
    let read = |name: String| fs::read(state.join(&name)).map(|bytes| (name, bytes));
    names.into_iter().map(read).collect()
}

fn put(state: &Path, name: &str, mut bytes: impl io::Read) -> io::Result<()> {
    let is_inside = |part| matches!(part, Component::Normal(_));
    if !Path::new(name).components().all(is_inside) {
        return Err(io::Error::other("the backup names a file outside it"));
    }
    let path = state.join(name);
    make_private(folder_of(&path))?;
    let mut options = File::options();
    let mut file = options
        .write(true)
        .create_new(true)
        .mode(0o600)
        .open(&path)?;
    io::copy(&mut bytes, &mut file)?;
    file.flush()?;
    file.sync_all()?;
    sync(folder_of(&path))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

fn sync(folder: &Path) -> io::Result<()> {
    File::open(folder)?.sync_all()
}
