//! Finding a live console from another process.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use bailiwick_authority::{Home, now};
use serde::{Deserialize, Serialize};

use crate::{api, pages, sessions};

const FOLDER: &str = "consoles";

/// Where a console is.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Address {
    pub(crate) origin: String,
    /// Tells it from any other console that has been at the same origin.
    pub(crate) instance: String,
}

/// A locked file that holds an address. Once its process has died, it is no longer believed.
pub struct Listing {
    path: PathBuf,
    _lock: File,
}

impl Address {
    /// The console that will last longest. They all show the same state.
    pub fn find(home: &Home) -> Option<Address> {
        let files = fs::read_dir(home.directory.join(FOLDER)).ok()?.flatten();
        let listed = files
            .map(|file| file.path())
            .filter(|path| path.extension().is_some_and(|it| it == "json"));
        let live = listed.filter_map(|path| Some((read_if_live(&path)?, path)));
        Some(live.max_by(|(_, one), (_, other)| one.cmp(other))?.0)
    }

    /// Lets [`Address::find`] find it. `ends` is when its run expires, if it belongs to one.
    pub fn publish(&self, home: &Home, ends: Option<u64>) -> io::Result<Listing> {
        let folder = home.directory.join(FOLDER);
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&folder)?;
        let path = folder.join(format!(
            "{:020}-{}.json",
            ends.unwrap_or(u64::MAX),
            self.instance
        ));
        // Locked before it has its name, so that it is never taken for a dead one.
        let draft = tempfile::NamedTempFile::new_in(folder)?;
        draft.as_file().lock()?;
        io::Write::write_all(&mut draft.as_file(), &serde_json::to_vec(self)?)?;
        Ok(Listing {
            _lock: draft.persist(&path)?,
            path,
        })
    }

    /// A link that signs one browser in, once, within a few minutes.
    pub fn sign_in_link(&self, home: &Home) -> io::Result<String> {
        let key = home.operator_key().map_err(io::Error::other)?;
        let ticket = sessions::ticket(&key, &self.instance, now())?;
        Ok(format!("{}{}{ticket}", self.origin, pages::SIGN_IN))
    }

    pub fn api_url(&self) -> String {
        format!("{}{}", self.origin, api::ROOT)
    }
}

impl Drop for Listing {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

fn read_if_live(path: &Path) -> Option<Address> {
    let file = File::open(path).ok()?;
    if file.try_lock_shared().is_ok() {
        let _ = fs::remove_file(path);
        return None;
    }
    serde_json::from_reader(io::BufReader::new(file)).ok()
}
