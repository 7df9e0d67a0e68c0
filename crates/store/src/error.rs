//! Why the store did not do what was asked.

use std::io;
use std::path::{Path, PathBuf};

use crate::ApprovalState;

/// A failure of the store, or a request that it refuses.
// Causes are kept as text because one failure answers every commit of a group.
#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    #[error("the store is busy: another process has kept its database locked for too long")]
    Busy,
    #[error("the store has too many records waiting to be written; check its disk")]
    Backlog,
    #[error(
        "the store has schema version {found}, and this Bailiwick knows up to {known}; upgrade Bailiwick"
    )]
    NewerSchema { found: usize, known: usize },
    #[error("no {what} matches {id:?}")]
    NotFound { what: &'static str, id: String },
    #[error("more than one {what} starts with {prefix:?}; give more of the id")]
    Ambiguous { what: &'static str, prefix: String },
    #[error("approval {id} is in state `{actual}`, not `{expected}`")]
    ApprovalMoved {
        id: String,
        expected: ApprovalState,
        actual: ApprovalState,
    },
    #[error("the run changed meanwhile")]
    RunMoved,
    #[error("a run may have at most {} descendants", crate::MAX_DESCENDANTS)]
    TreeFull,
    #[error("nothing was started: the start key {key:?} has already started run {run}")]
    AlreadyStarted { key: String, run: String },
    #[error("nothing was started: the workflow's rate of {} per {} is used up; try again in {seconds} s", rate.runs, rate.per)]
    OverRate {
        rate: bailiwick_core::Rate,
        seconds: u64,
    },
    #[error("the store refuses this: {0}")]
    Invalid(String),
    #[error("the store is damaged: {0}")]
    Damaged(String),
    #[error("cannot use {}: {cause}", path.display())]
    File { path: PathBuf, cause: String },
    #[error("the export {0}")]
    Export(String),
    #[error("the store failed: {0}")]
    Failed(String),
}

/// Why a call may not go ahead.
#[derive(Clone, Debug, thiserror::Error)]
pub enum CommitError {
    /// Nothing was written. Load the run and decide again.
    #[error("the run or one of its counters changed after the decision")]
    Stale,
    #[error(transparent)]
    Store(#[from] StoreError),
}

pub(crate) type Result<T, E = StoreError> = std::result::Result<T, E>;

impl StoreError {
    pub(crate) fn file(path: &Path, cause: io::Error) -> Self {
        StoreError::File {
            path: path.to_owned(),
            cause: cause.to_string(),
        }
    }

    pub(crate) fn not_found(what: &'static str, id: &str) -> Self {
        let id = id.to_owned();
        StoreError::NotFound { what, id }
    }
}

pub(crate) fn to_json(value: &impl serde::Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|cause| StoreError::Invalid(cause.to_string()))
}
