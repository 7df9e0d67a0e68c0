//! The key that signs manifests and checkpoints, and those that it replaced.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use bailiwick_core::{Envelope, Manifest, ManifestError, PublicKey, SigningKey, Verified};
use bailiwick_store::{Store, lock_file};

use crate::home::seed;
use crate::{Error, now};

pub(crate) const CURRENT: &str = "manifest-key.v1";
/// Public keys, one a line, oldest first.
pub(crate) const RETIRED: &str = "retired-keys.v1";
/// It exists only while a rotation is under way.
const NEXT: &str = "next-key.v1";
const LOCK: &str = "keys.lock";

pub(crate) struct Keys {
    pub(crate) signing: SigningKey,
    retired: Vec<PublicKey>,
    /// Holds off a rotation, after which all that this process signs would look forged.
    _in_use: File,
}

impl Keys {
    /// Reads the keys, first finishing a rotation that was cut off.
    pub(crate) fn open(directory: &Path, store: &Store) -> Result<Keys, Error> {
        let failed = Error::in_state(directory);
        loop {
            let in_use = lock_file(&directory.join(LOCK), File::try_lock_shared).map_err(failed)?;
            if !directory.join(NEXT).exists() {
                return Ok(Keys {
                    signing: read(directory, CURRENT)?,
                    retired: retired(directory).map_err(failed)?,
                    _in_use: in_use,
                });
            }
            drop(in_use);
            let _alone = lock_alone(directory)?;
            if directory.join(NEXT).exists() {
                replace(directory, store)?;
            }
        }
    }

    /// Hands over to a new key, and returns its public half.
    pub(crate) fn rotate(self, directory: &Path, store: &Store) -> Result<PublicKey, Error> {
        drop(self);
        let _alone = lock_alone(directory)?;
        replace(directory, store)
    }

    /// The key from which the checkpoints lead to every later one.
    pub(crate) fn first(&self) -> PublicKey {
        let oldest = self.retired.first().copied();
        oldest.unwrap_or_else(|| self.signing.public())
    }

    pub(crate) fn verify(&self, envelope: &Envelope) -> Result<Verified, ManifestError> {
        Manifest::verify(envelope, &self.signing.public()).or_else(|refusal| {
            let mut keys = self.retired.iter().rev();
            keys.find_map(|key| Manifest::verify(envelope, key).ok())
                .ok_or(refusal)
        })
    }
}

fn lock_alone(directory: &Path) -> Result<File, Error> {
    lock_file(&directory.join(LOCK), File::try_lock).map_err(Error::KeyInUse)
}

/// Each step may be repeated, so a crash at any point loses nothing.
fn replace(directory: &Path, store: &Store) -> Result<PublicKey, Error> {
    let (old, new) = (read(directory, CURRENT)?, read(directory, NEXT)?.public());
    store.hand_over(&old, new, now())?;
    retire(directory, old.public()).map_err(Error::in_state(directory))?;
    Ok(new)
}

fn retire(directory: &Path, old: PublicKey) -> io::Result<()> {
    let mut keys = retired(directory)?;
    keys.retain(|key| *key != old);
    keys.push(old);
    let mut draft = tempfile::NamedTempFile::new_in(directory)?;
    keys.iter().try_for_each(|key| writeln!(draft, "{key}"))?;
    draft.as_file().sync_all()?;
    draft.persist(directory.join(RETIRED))?;
    File::open(directory)?.sync_all()?;
    fs::rename(directory.join(NEXT), directory.join(CURRENT))?;
    File::open(directory)?.sync_all()
}

fn read(directory: &Path, name: &str) -> Result<SigningKey, Error> {
    let seed = seed(directory, name).map_err(Error::in_state(directory))?;
    Ok(SigningKey::from_seed(&seed)?)
}

fn retired(directory: &Path) -> io::Result<Vec<PublicKey>> {
    let text = match fs::read_to_string(directory.join(RETIRED)) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        read => read?,
    };
    let keys: Result<_, _> = text.split_whitespace().map(str::parse).collect();
    keys.map_err(|cause| io::Error::other(format!("{RETIRED} is damaged: {cause}")))
}
