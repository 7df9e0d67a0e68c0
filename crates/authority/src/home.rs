//! `$BAILIWICK_HOME`: the keys and state that make someone an operator.

use std::fs::{self, DirBuilder, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use bailiwick_store::Store;

use crate::Error;
use crate::keys::Keys;
use crate::token::TokenKeys;

/// The only tenant of a personal installation.
pub(crate) const TENANT: &str = "local";

/// An opened state directory. Being able to read it is the operator's credential.
pub struct Home {
    pub directory: PathBuf,
    pub store: Store,
    /// The account that opened it.
    pub user: String,
    pub(crate) keys: Keys,
    pub(crate) tokens: TokenKeys,
    pub(crate) presence: std::sync::OnceLock<crate::approvals::Presence>,
}

impl Home {
    /// Where the state lives, whether or not it exists yet.
    pub fn locate() -> Result<PathBuf, Error> {
        let set = |name| {
            std::env::var_os(name)
                .filter(|value| !value.is_empty())
                .map(PathBuf::from)
        };
        let state =
            || set("XDG_STATE_HOME").or_else(|| Some(std::env::home_dir()?.join(".local/state")));
        let directory = set("BAILIWICK_HOME").or_else(|| Some(state()?.join("bailiwick")));
        directory
            .and_then(|directory| std::path::absolute(directory).ok())
            .ok_or(Error::NoHome)
    }

    /// Opens the directory, and on first use makes it and its keys.
    pub fn open(directory: &Path) -> Result<Home, Error> {
        let failed = Error::in_state(directory);
        make_private(directory).map_err(failed)?;
        let directory = directory.canonicalize().map_err(failed)?;
        let store = Store::open(&directory)?;
        Ok(Home {
            keys: Keys::open(&directory, &store)?,
            tokens: TokenKeys::from_seed(&seed(&directory, "token-key.v1").map_err(failed)?)?,
            store,
            user: account_name(),
            presence: std::sync::OnceLock::new(),
            directory,
        })
    }

    /// What opens the console and its API. It is made on first use, for its owner alone to read.
    pub fn operator_key(&self) -> Result<String, Error> {
        self.key("operator-key.v1")
    }

    /// What opens the metrics, and nothing else.
    pub fn metrics_key(&self) -> Result<String, Error> {
        self.key("metrics-key.v1")
    }

    fn key(&self, file: &str) -> Result<String, Error> {
        let bytes = seed(&self.directory, file).and_then(|bytes| match bytes.len() {
            32 => Ok(bytes),
            _ => Err(io::Error::other(format!("{file} is damaged; delete it"))),
        });
        bytes
            .map(hex::encode)
            .map_err(Error::in_state(&self.directory))
    }
}

pub(crate) fn make_private(directory: &Path) -> io::Result<()> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(directory)?;
    if fs::metadata(directory)?.permissions().mode() & 0o077 != 0 {
        fs::set_permissions(directory, Permissions::from_mode(0o700))?;
    }
    Ok(())
}

/// Reads 32 secret bytes, or makes them. Of several processes racing to, all get the same.
pub(crate) fn seed(directory: &Path, name: &str) -> io::Result<Vec<u8>> {
    let path = directory.join(name);
    match fs::read(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => {}
        read => return read,
    }
    let mut draft = tempfile::NamedTempFile::new_in(directory)?;
    draft.write_all(&random::<32>()?)?;
    draft.as_file().sync_all()?;
    match draft.persist_noclobber(&path) {
        Err(lost) if lost.error.kind() != ErrorKind::AlreadyExists => return Err(lost.error),
        _ => fs::File::open(directory)?.sync_all()?,
    }
    fs::read(path)
}

fn random<const N: usize>() -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(bytes)
}

/// A random identifier. It names things, and never authenticates anyone.
pub(crate) fn new_id() -> Result<String, Error> {
    Ok(hex::encode(random::<8>().map_err(Error::Random)?))
}

/// From the account database, because the environment can claim any name.
fn account_name() -> String {
    let id = nix::unistd::Uid::effective();
    nix::unistd::User::from_uid(id)
        .ok()
        .flatten()
        .map_or_else(|| format!("uid:{id}"), |user| user.name)
}
