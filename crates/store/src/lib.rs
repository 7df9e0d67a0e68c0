//! Runs, counters, approvals and the hash-chained record.
//!
//! Several processes may use one store at once. Times are Unix milliseconds, given by the caller.

#![forbid(unsafe_code)]

mod approval;
mod backend;
mod chain;
mod checkpoint;
mod error;
mod export;
mod files;
mod gist;
mod group;
mod labels;
mod record;
mod run;
mod snapshot;
mod sqlite;
mod store;
mod summary;
mod switch;
mod tree;
mod verify;
mod workflow;
mod writer;

pub use approval::{
    Approval, ApprovalKind, ApprovalState, Approvals, MAX_LISTED, Move, NewApproval, Step,
};
pub use chain::Head;
pub use error::{CommitError, StoreError};
pub use export::{Filter, Selection, verify_export};
pub use files::lock_file;
pub use gist::{Gist, Touch};
pub use group::{Charge, Commit};
pub use labels::{Exposure, Inherited};
pub use record::REDACTED;
pub use record::{Authorized, Decision, Effect, Event, Outcome, Record, Status, Verdict};
pub use run::{Ending, NewRun, Run, StoredManifest};
pub use store::Store;
pub use summary::{Listed, Summary};
pub use switch::{Disabled, SWITCHES, Switch};
pub use tree::{Family, MAX_DESCENDANTS, NewParent, Returned};
pub use verify::{Problem, Verdicts, Verification};
pub use workflow::{ApprovedWorkflow, StartLimits};
