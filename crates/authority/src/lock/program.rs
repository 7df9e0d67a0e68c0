//! Hashing what a server's command would execute.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bailiwick_core::Digest;

use super::ProgramPin;
use super::package::Package;
use super::state::{Stamp, failed, read, replace};
use crate::{Authority, Error, ServerConfig, Transport, find_program, now};

/// Other files on a command line are the server's data, and may change.
const SCRIPTS: [&str; 13] = [
    "py", "pyz", "js", "mjs", "cjs", "ts", "mts", "sh", "rb", "pl", "php", "jar", "dll",
];

/// The digests of files, by how each looked when it was read.
#[derive(Default)]
struct Hashes {
    known: BTreeMap<String, (Stamp, Digest)>,
    has_grown: bool,
}

impl Authority {
    pub(super) fn program_of(&self, entry: &ServerConfig) -> Result<Option<ProgramPin>, Error> {
        let Transport::Stdio { command, env } = &entry.transport else {
            return Ok(None);
        };
        let (directory, memo) = (Path::new(&self.config.directory), self.hashes_path());
        let known = read(&memo)?.and_then(|text| serde_json::from_slice(&text).ok());
        let mut hashes = Hashes {
            known: known.unwrap_or_default(),
            has_grown: false,
        };
        let mut pin = ProgramPin::default();
        for (word, path) in code_of(command, env.get("PATH"), directory) {
            let digest = hashes.file(&path);
            let digest = digest.map_err(|cause| failed("read", &path, &cause))?;
            pin.files.insert(word.clone(), digest);
            if let Some(package) = Package::of(&path, command) {
                let digest = hashes.tree(&package.folder);
                let digest = digest.map_err(|cause| failed("read", &package.folder, &cause))?;
                pin.files.insert(format!("the package of {word}"), digest);
                (pin.package, pin.maintainer) = (package.name, package.maintainer);
            }
        }
        if hashes.has_grown
            && let Err(error) = replace(&memo, &serde_json::to_string(&hashes.known)?)
        {
            log::debug!("{error}");
        }
        // A program that is not installed yet has had no first use.
        Ok(Some(pin).filter(|pin| !pin.files.is_empty()))
    }

    fn hashes_path(&self) -> PathBuf {
        self.accepted_lock_path().with_extension("hashes")
    }
}

/// The words of a command that name code, and the file of each.
fn code_of<'c>(
    command: &'c [String],
    search: Option<&String>,
    directory: &Path,
) -> Vec<(&'c String, PathBuf)> {
    let find = |word: &String| match search.filter(|_| !word.contains('/')) {
        Some(search) => std::env::split_paths(search)
            .map(|folder| directory.join(folder).join(word))
            .find(|path| path.is_file()),
        None => find_program(word, directory),
    };
    let program = command.first().and_then(|word| Some((word, find(word)?)));
    let is_script = |word: &&String| {
        word.rsplit_once('.')
            .is_some_and(|(_, ending)| SCRIPTS.contains(&ending))
    };
    let scripts = command.iter().skip(1).filter(is_script);
    let scripts = scripts.map(|word| (word, directory.join(word)));
    let all = program.into_iter().chain(scripts);
    all.filter(|(_, path)| path.is_file()).collect()
}

impl Hashes {
    fn file(&mut self, path: &Path) -> io::Result<Digest> {
        let (name, stamp) = (path.to_string_lossy(), Stamp::of(path));
        if let Some((_, digest)) = self.known.get(&*name).filter(|it| Some(it.0) == stamp) {
            return Ok(*digest);
        }
        let digest = Digest::of_reader(File::open(path)?)?;
        // A second write within one tick of the file system's clock would leave the same stamp.
        let is_settled = |stamp: &Stamp| stamp.changed.0.unsigned_abs() + 2 < now() / 1000;
        if let Some(stamp) = stamp.filter(is_settled) {
            self.known.insert(name.into_owned(), (stamp, digest));
            self.has_grown = true;
        }
        Ok(digest)
    }

    fn tree(&mut self, folder: &Path) -> io::Result<Digest> {
        let mut parts = BTreeMap::new();
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let (name, path) = (entry.file_name(), entry.path());
            let digest = match entry.file_type()? {
                // Python writes these by itself.
                _ if name == "__pycache__" => continue,
                kind if kind.is_dir() => self.tree(&path)?,
                _ if path.is_file() => self.file(&path)?,
                _ => Digest::of(
                    fs::read_link(&path)
                        .unwrap_or_default()
                        .as_os_str()
                        .as_bytes(),
                ),
            };
            parts.insert(Digest::of(name.as_bytes()), digest);
        }
        let parts = parts.iter().flat_map(|(name, digest)| [name, digest]);
        Ok(Digest::of_joined(parts.map(|part| part.0.as_slice())))
    }
}
