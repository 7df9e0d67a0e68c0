//! Checks the record against its own hashes, the checkpoints and the signed manifests.

mod stored;
mod verdicts;
mod verifier;
mod walk;

use serde::Serialize;

pub(crate) use self::stored::verify;
pub use self::verdicts::Verdicts;
pub(crate) use self::verifier::{RunCheck, Verifier};

/// What was checked, and what was found. The record is intact if there are no problems.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Verification {
    pub runs: u64,
    pub records: u64,
    pub checkpoints: u64,
    /// Records that no checkpoint vouches for yet.
    pub uncovered: u64,
    /// Runs that were removed under a signed statement.
    pub pruned: u64,
    pub rotations: u64,
    pub verdicts: Verdicts,
    /// When an export was signed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exported: Option<u64>,
    /// What picked an export's runs, if it does not claim to hold them all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selection: Option<crate::Filter>,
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
    #[error("run {run:?}: the verdict of record {seq} does not follow from its manifest: {why}")]
    WrongVerdict { run: String, seq: u64, why: String },
    #[error("line {line} has no place in the export")]
    StrayLine { line: u64 },
    #[error("the export has no closing signature: its end was cut off")]
    Unsealed,
    #[error("the export's closing signature was altered, or made with another key")]
    ForgedSeal,
    #[error("the export's header, checkpoints, runs or manifests are not those that were signed")]
    Altered,
}
