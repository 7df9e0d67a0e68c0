//! Checks the record against its own hashes, the checkpoints and the signed manifests.

mod walk;

use std::collections::BTreeMap;
use std::path::Path;

use bailiwick_core::{Digest, MANIFEST_TYPE, PublicKey};
use serde::Serialize;

use self::walk::Walk;
use crate::backend::{Backend, Order};
use crate::checkpoint::{self, Checkpoint};
use crate::error::{Result, StoreError};
use crate::{Head, StoredManifest};

const RUNS_PER_PAGE: usize = 256;

/// What was checked, and what was found. The record is intact if there are no problems.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Verification {
    pub runs: u64,
    pub records: u64,
    pub checkpoints: u64,
    /// Records that no checkpoint vouches for yet.
    pub uncovered: u64,
    pub problems: Vec<Problem>,
}

/// A sign of tampering or damage. Checkpoints are numbered by their line, from 1.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[serde(tag = "problem", rename_all = "snake_case")]
pub enum Problem {
    #[error("run {run:?}: record {seq} was edited")]
    Edited { run: String, seq: u64 },
    #[error("run {run:?}: record {seq} was removed")]
    Removed { run: String, seq: u64 },
    #[error("run {run:?}: record {seq} is out of order")]
    Reordered { run: String, seq: u64 },
    #[error("run {run:?}: the chain ends at record {found}, but a checkpoint signed {signed}")]
    CutTail {
        run: String,
        found: u64,
        signed: u64,
    },
    #[error("run {run:?}: the chain was rewritten somewhere in records {from} to {to}")]
    Rewritten { run: String, from: u64, to: u64 },
    #[error("run {run:?} is missing, but a checkpoint signed {signed} records of it")]
    MissingRun { run: String, signed: u64 },
    #[error("run {run:?}: manifest {number} is not the signed one that the record authorized")]
    BadManifest { run: String, number: usize },
    #[error("run {run:?} cannot be read: {cause}")]
    Unreadable { run: String, cause: String },
    #[error("checkpoint {checkpoint} was altered, or signed with another key")]
    ForgedCheckpoint { checkpoint: u64 },
    #[error("checkpoint {checkpoint} does not follow the one before it")]
    CheckpointGap { checkpoint: u64 },
}

pub(crate) fn verify(
    backend: &dyn Backend,
    checkpoints: &Path,
    key: &PublicKey,
    only_run: Option<&str>,
) -> Result<Verification> {
    let mut verifier = Verifier {
        backend,
        key,
        signed: BTreeMap::new(),
        found: Verification::default(),
    };
    // Checkpoints are read first. Chains only grow, so whatever other processes write meanwhile,
    // each signed head is already in the database.
    verifier.read_checkpoints(checkpoints, only_run)?;
    match only_run {
        Some(run) if backend.run_ids(run, 1)? == [run] => verifier.check_run(run)?,
        Some(run) if verifier.signed.is_empty() => return Err(StoreError::not_found("run", run)),
        Some(_) => {}
        None => verifier.check_every_run()?,
    }
    for (run, heads) in verifier.signed {
        let signed = heads.iter().map(|head| head.seq).max().unwrap_or(0);
        let missing = Problem::MissingRun { run, signed };
        verifier.found.problems.push(missing);
    }
    Ok(verifier.found)
}

struct Verifier<'a> {
    backend: &'a dyn Backend,
    key: &'a PublicKey,
    /// Every signed head of the runs still to check. The newest alone would not do: a later
    /// checkpoint signs a rewritten chain in good faith.
    signed: BTreeMap<String, Vec<Head>>,
    found: Verification,
}

impl Verifier<'_> {
    fn read_checkpoints(&mut self, path: &Path, only_run: Option<&str>) -> Result<()> {
        let mut previous = None;
        let read = checkpoint::each_line(path, |line| {
            self.found.checkpoints += 1;
            let (checkpoint, problems) = (self.found.checkpoints, &mut self.found.problems);
            let expected = previous.replace(Digest::of(line));
            let Some(opened) = Checkpoint::open(line, self.key) else {
                return problems.push(Problem::ForgedCheckpoint { checkpoint });
            };
            if opened.previous != expected {
                problems.push(Problem::CheckpointGap { checkpoint });
            }
            for (run, head) in opened.heads {
                if only_run.is_none_or(|only| only == run) {
                    self.signed.entry(run).or_default().push(head);
                }
            }
        });
        read.map_err(|cause| StoreError::file(path, cause))
    }

    fn check_every_run(&mut self) -> Result<()> {
        let mut from = String::new();
        loop {
            let mut page = self.backend.run_ids(&from, RUNS_PER_PAGE + 1)?;
            let next = page.split_off(page.len().min(RUNS_PER_PAGE)).pop();
            page.iter().try_for_each(|run| self.check_run(run))?;
            let Some(next) = next else { return Ok(()) };
            from = next;
        }
    }

    fn check_run(&mut self, run: &str) -> Result<()> {
        self.found.runs += 1;
        let problem = match self.first_problem(run) {
            Err(StoreError::Damaged(cause)) => {
                let run = run.to_owned();
                Some(Problem::Unreadable { run, cause })
            }
            checked => checked?,
        };
        self.found.problems.extend(problem);
        Ok(())
    }

    fn first_problem(&mut self, run: &str) -> Result<Option<Problem>> {
        let mut walk = Walk::new(run, self.signed.remove(run).unwrap_or_default());
        // A manifest and its record are added together. So those stored before the walk must have
        // records, and those that the walk meets must be stored after it.
        let stored_before = self.backend.manifests(run)?.len();
        self.backend.each_batch(run, Order::OldestFirst, |batch| {
            walk.batch(batch);
            Ok(std::ops::ControlFlow::Continue(()))
        })?;
        self.found.records += walk.records;
        self.found.uncovered += walk.records.saturating_sub(walk.covered);
        let authorized = match walk.finish() {
            Ok(authorized) => authorized,
            Err(problem) => return Ok(Some(problem)),
        };
        let stored = self.backend.manifests(run)?;
        let bad = (0..authorized.len().max(stored_before).max(1)).find(|&index| {
            let pair = stored.get(index).zip(authorized.get(index));
            pair.is_none_or(|(manifest, digest)| self.signed_digest(manifest) != Some(*digest))
        });
        Ok(bad.map(|index| Problem::BadManifest {
            run: run.to_owned(),
            number: index + 1,
        }))
    }

    fn signed_digest(&self, manifest: &StoredManifest) -> Option<Digest> {
        let digest = Digest::of(manifest.envelope.open(MANIFEST_TYPE, self.key).ok()?);
        (digest == manifest.digest).then_some(digest)
    }
}
