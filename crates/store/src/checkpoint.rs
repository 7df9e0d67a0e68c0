//! Signed heads of chains, one envelope a line, in a file apart from the database.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;

use bailiwick_core::{Digest, Envelope, PublicKey, SigningKey};
use serde::{Deserialize, Serialize};

use crate::backend::Backend;
use crate::error::{Result, StoreError, to_json};
use crate::{Head, files};

pub(crate) const FILE: &str = "checkpoints.jsonl";
const PAYLOAD_TYPE: &str = "application/vnd.bailiwick.checkpoint.v1+json";

#[derive(Serialize, Deserialize)]
pub(crate) struct Checkpoint {
    time: u64,
    /// The digest of the line before this one.
    pub(crate) previous: Option<Digest>,
    /// Where in the database the next checkpoint starts looking.
    position: u64,
    pub(crate) heads: BTreeMap<String, Head>,
    #[serde(flatten)]
    pub(crate) statement: Statement,
}

/// What a checkpoint may say besides heads.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Statement {
    /// The key that signs every later checkpoint.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) next_key: Option<PublicKey>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) pruned: Option<Pruned>,
    /// The positions after this one may be freed, and then used again.
    #[serde(skip)]
    pub(crate) resume_at: Option<u64>,
}

/// The runs that an operator removed.
#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) struct Pruned {
    pub(crate) by: String,
    pub(crate) before: u64,
    pub(crate) runs: Vec<String>,
}

impl Checkpoint {
    pub(crate) fn open(line: &[u8], key: &PublicKey) -> Option<Checkpoint> {
        let envelope: Envelope = serde_json::from_slice(line).ok()?;
        serde_json::from_slice(&envelope.open(PAYLOAD_TYPE, key).ok()?).ok()
    }
}

/// The checkpoint file, to which nobody else adds while this lives.
pub(crate) struct Locked<'a> {
    file: File,
    path: &'a Path,
}

pub(crate) fn lock(path: &Path) -> Result<Locked<'_>> {
    let file = files::lock_file(path, File::try_lock);
    let file = file.map_err(|cause| StoreError::file(path, cause))?;
    Ok(Locked { file, path })
}

/// Adds a checkpoint if there is anything to say, and returns how many chains have moved.
pub(crate) fn append(
    backend: &dyn Backend,
    Locked { file, path }: &Locked<'_>,
    key: &SigningKey,
    time: u64,
    statement: Statement,
) -> Result<usize> {
    let in_file = |cause| StoreError::file(path, cause);
    let end = end_of_lines(file).map_err(in_file)?;
    let last = last_line(file, end).map_err(in_file)?;
    // After a forged line everything is signed afresh; verification still reports that line.
    let trusted = last
        .as_ref()
        .and_then(|line| Checkpoint::open(line, &key.public()));
    let is_said = |last: &Checkpoint| last.statement.next_key == statement.next_key;
    if statement.next_key.is_some() && trusted.as_ref().is_some_and(is_said) {
        return Ok(0);
    }
    let moved = backend.moved_since(trusted.map_or(0, |last| last.position))?;
    if moved.heads.is_empty() && statement == Statement::default() {
        return Ok(0);
    }
    // A signed head that a power cut took back would look like a cut tail for ever.
    backend.sync()?;
    let checkpoint = Checkpoint {
        time,
        previous: last.map(Digest::of),
        position: moved.position.min(statement.resume_at.unwrap_or(u64::MAX)),
        heads: moved.heads.into_iter().collect(),
        statement,
    };
    let line = to_json(&key.seal(PAYLOAD_TYPE, to_json(&checkpoint)?.as_bytes()))?;
    write_line(file, end, &line).map_err(in_file)?;
    if end == 0
        && let Some(home) = path.parent()
    {
        let synced = File::open(home).and_then(|home| home.sync_all());
        synced.map_err(in_file)?;
    }
    Ok(checkpoint.heads.len())
}

/// Visits the lines that are complete now, without holding up a writer.
pub(crate) fn each_line(path: &Path, mut visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    let in_file = |cause| StoreError::file(path, cause);
    let file = match File::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        opened => opened.map_err(in_file)?,
    };
    files::lock(|| file.try_lock_shared()).map_err(in_file)?;
    let end = end_of_lines(&file).map_err(in_file)?;
    file.unlock().map_err(in_file)?;
    let mut lines = BufReader::new(file.take(end)).split(b'\n');
    lines.try_for_each(|line| visit(&line.map_err(in_file)?))
}

/// Replaces whatever a crash left after `end`.
fn write_line(file: &File, end: u64, line: &str) -> io::Result<()> {
    file.set_len(end)?;
    file.write_all_at(format!("{line}\n").as_bytes(), end)?;
    file.sync_data()
}

fn end_of_lines(file: &File) -> io::Result<u64> {
    after_last_newline(file, file.metadata()?.len())
}

fn last_line(file: &File, end: u64) -> io::Result<Option<Vec<u8>>> {
    let Some(newline) = end.checked_sub(1) else {
        return Ok(None);
    };
    read_range(file, after_last_newline(file, newline)?, newline).map(Some)
}

/// The offset after the last newline before `end`, or 0 if there is none.
fn after_last_newline(file: &File, mut end: u64) -> io::Result<u64> {
    while end > 0 {
        let start = end.saturating_sub(4096);
        let block = read_range(file, start, end)?;
        if let Some(index) = block.iter().rposition(|byte| *byte == b'\n') {
            return Ok(start + index as u64 + 1);
        }
        end = start;
    }
    Ok(0)
}

fn read_range(file: &File, start: u64, end: u64) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; usize::try_from(end - start).map_err(io::Error::other)?];
    file.read_exact_at(&mut bytes, start)?;
    Ok(bytes)
}
