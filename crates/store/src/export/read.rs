//! Feeds the verifier from an export, a line at a time.

use std::io::{BufRead, Read};

use bailiwick_core::{Digest, Envelope, PublicKey};

use super::{CHECKPOINT_PREFIX, Item, NO_LINES, SEAL_TYPE, Seal, Selection, VERSION};
use super::{fold, record_prefix};
use crate::chain::Line;
use crate::error::{Result, StoreError};
use crate::verify::{RunCheck, Verifier};
use crate::{Problem, Verification};

/// Far above any checkpoint or manifest, so that a file with no newline cannot fill the memory.
const MAX_LINE_BYTES: u64 = 256 << 20;

/// Checks an export with the first public key of the installation that made it, and nothing else.
pub fn verify_export(mut input: impl BufRead, first_key: &PublicKey) -> Result<Verification> {
    let mut line = Vec::new();
    next_line(&mut input, &mut line)?;
    let mut reader = Reader {
        verifier: Verifier::new(*first_key, None),
        selection: header(&line)?,
        digest: fold(NO_LINES, &line),
        run: None,
        seal: None,
        stray: None,
    };
    let mut number = 1;
    while next_line(&mut input, &mut line)? {
        number += 1;
        if reader.seal.is_some() || !reader.take(&line) {
            reader.stray.get_or_insert(number);
        }
    }
    Ok(reader.finish())
}

fn next_line(input: &mut impl BufRead, line: &mut Vec<u8>) -> Result<bool> {
    line.clear();
    let read = input.take(MAX_LINE_BYTES).read_until(b'\n', line);
    let length = read.map_err(|cause| StoreError::Export(format!("cannot be read: {cause}")))?;
    line.pop_if(|byte| *byte == b'\n');
    Ok(length > 0)
}

fn header(line: &[u8]) -> Result<Option<Selection>> {
    let refusal = match serde_json::from_slice(line) {
        Ok(Item::Export { version, selection }) if version == VERSION => return Ok(selection),
        Ok(Item::Export { version, .. }) => {
            format!("has version {version}, and this Bailiwick reads version {VERSION}")
        }
        _ => "does not begin with the header of `audit export --format jsonl`".to_owned(),
    };
    Err(StoreError::Export(refusal))
}

struct Reader {
    verifier: Verifier,
    selection: Option<Selection>,
    digest: Digest,
    /// The run being read, and how its record lines begin.
    run: Option<(RunCheck, String)>,
    seal: Option<Envelope>,
    /// The first line that has no place in an export.
    stray: Option<u64>,
}

impl Reader {
    /// Reports whether the line has a place here.
    fn take(&mut self, line: &[u8]) -> bool {
        if let Some((check, prefix)) = &mut self.run
            && let Some(rest) = line.strip_prefix(prefix.as_bytes())
        {
            self.verifier.record(check, record(rest));
            return true;
        }
        let checkpoint = line.strip_prefix(CHECKPOINT_PREFIX);
        if let Some(checkpoint) = checkpoint.and_then(|rest| rest.strip_suffix(b"}")) {
            let selection = self.selection.as_ref();
            let is_wanted = |run: &str| selection.is_none_or(|it| it.runs.contains(run));
            self.verifier.checkpoint(checkpoint, is_wanted);
        } else {
            match (serde_json::from_slice(line), &mut self.run) {
                (Ok(Item::Chain { run, head }), _) => {
                    self.end_run();
                    self.verifier.expect(run.clone(), head);
                    self.run = Some((self.verifier.begin(&run), record_prefix(&run)));
                }
                (Ok(Item::Manifest(envelope)), Some((check, _))) if check.walk.records == 0 => {
                    self.verifier.manifest(check, envelope);
                }
                (Ok(Item::Seal(envelope)), _) => {
                    self.seal = Some(envelope);
                    return true;
                }
                _ => return false,
            }
        }
        self.digest = fold(self.digest, line);
        true
    }

    fn end_run(&mut self) {
        if let Some((check, _)) = self.run.take() {
            self.verifier.end(check);
        }
    }

    fn finish(mut self) -> Verification {
        self.end_run();
        let key = self.verifier.key;
        let mut found = self.verifier.finish();
        let opened = self
            .seal
            .as_ref()
            .map(|seal| serde_json::from_slice::<Seal>(&seal.open(SEAL_TYPE, &key).ok()?).ok());
        let stray = self.stray.map(|line| Problem::StrayLine { line });
        found.problems.extend(stray);
        match opened {
            None => found.problems.push(Problem::Unsealed),
            Some(None) => found.problems.push(Problem::ForgedSeal),
            Some(Some(seal)) if seal.digest != self.digest => found.problems.push(Problem::Altered),
            Some(Some(seal)) => found.exported = Some(seal.time),
        }
        found.selection = self.selection.map(|selection| selection.filter);
        found
    }
}

/// Takes apart `SEQ,"mark":"MARK","record":JSON}`, which has only one spelling.
fn record(rest: &[u8]) -> Option<Line<'_>> {
    let (seq, rest) = rest.split_at_checked(rest.iter().position(|it| !it.is_ascii_digit())?)?;
    let (mark, rest) = rest.strip_prefix(b",\"mark\":\"")?.split_at_checked(16)?;
    let seq = str::from_utf8(seq).ok().filter(|it| !it.starts_with('0'))?;
    Some(Line {
        seq: seq.parse().ok()?,
        mark,
        json: rest.strip_prefix(b"\",\"record\":")?.strip_suffix(b"}")?,
    })
}
