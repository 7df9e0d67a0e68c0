//! Telling a dispatch that is under way from one whose gateway has died.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

const PREFIX: &str = "gateway ";

/// A locked file. However this process ends, the kernel releases the lock.
pub(crate) struct Presence {
    /// What this process signs its steps with.
    pub(crate) name: String,
    path: PathBuf,
    _lock: File,
}

impl Presence {
    pub(crate) fn claim(home: &Path, id: &str) -> io::Result<Presence> {
        let path = file(home, id);
        let lock = File::create_new(&path)?;
        lock.lock()?;
        Ok(Presence {
            name: format!("{PREFIX}{id}"),
            path,
            _lock: lock,
        })
    }

    pub(crate) fn is_alive(home: &Path, name: &str) -> bool {
        let path = file(home, name.strip_prefix(PREFIX).unwrap_or_default());
        let is_alive = File::open(&path).is_ok_and(|lock| lock.try_lock_shared().is_err());
        if !is_alive {
            let _ = fs::remove_file(path);
        }
        is_alive
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

fn file(home: &Path, id: &str) -> PathBuf {
    home.join(format!("gateway-{id}.lock"))
}
