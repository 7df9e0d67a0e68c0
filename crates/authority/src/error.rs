//! Why an operator's command did not go through.

use std::io;
use std::path::{Path, PathBuf};

use bailiwick_core::{ManifestError, ResourceError, SignatureError};
use bailiwick_planner::intent::PlanError;
use bailiwick_store::StoreError;

use crate::SourceError;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no configuration at {}; run `bailiwick init`, or give --config", .0.display())]
    NoConfig(PathBuf),
    #[error("there is no home directory for the state; set BAILIWICK_HOME")]
    NoHome,
    #[error("cannot use {} for the state: {cause}", directory.display())]
    Home {
        directory: PathBuf,
        cause: io::Error,
    },
    #[error("cannot use {}: {cause}", path.display())]
    Unusable { path: PathBuf, cause: io::Error },
    #[error("{} already holds a state; move it away, or set BAILIWICK_HOME", .0.display())]
    StateExists(PathBuf),
    #[error("nothing was pruned, since that could erase a sign of tampering: {0}")]
    NotIntact(bailiwick_store::Problem),
    #[error("the signing key cannot be replaced: {0}; stop the gateways and runs first")]
    KeyInUse(io::Error),
    #[error("cannot resolve {}: {cause}", path.display())]
    Path { path: PathBuf, cause: io::Error },
    #[error("cannot search {} for forbidden files, so nothing was started: {cause}; grant a smaller folder", folder.display())]
    Unsearchable { folder: PathBuf, cause: io::Error },
    #[error("the system gave no random bytes: {0}")]
    Random(io::Error),
    #[error("nothing was done: approval {id} is {standing}")]
    Closed { id: String, standing: String },
    #[error("approval {0} has no destination that could be allowed for the rest of the run")]
    NoDestination(String),
    #[error(
        "this run has asked for too much that nobody has approved; wait for answers, or go on without"
    )]
    TooManyRequests,
    #[error("The request cannot be read: {0}")]
    BadRequest(String),
    #[error("run {run} cannot be resumed: {why}")]
    NotResumable { run: String, why: &'static str },
    #[error("{0}")]
    Bundle(String),
    #[error("the configuration has no server, tool, host or credential {name}; {advice}")]
    UnknownName { name: String, advice: String },
    #[error("a name is between 1 and 4096 bytes long")]
    BadName,
    #[error(
        "{0} is neither one resource nor a tree; end a pattern in `/**`, with no other wildcard"
    )]
    NotAPlace(String),
    #[error("No child was made: {0}")]
    NotDelegated(String),
    #[error("No value was passed: {0}")]
    NotHandedBack(String),
    #[error(
        "the configuration is new or changed, so nothing was sent to its planner; accept it at a \
         terminal, with --yes or with `serve`, or use `--planner built-in`"
    )]
    PlannerNotAccepted,
    #[error("the planner's credential, {0}, is disabled; enable it, or use `--planner built-in`")]
    PlannerDisabled(String),
    #[error("the planner failed: {0}")]
    Model(#[from] bailiwick_planner::model::ModelError),
    #[error("nothing was saved: {0}")]
    NotSaved(String),
    #[error(
        "nothing was started: the lookup {lookup} gave no unique answer: {why}. A person must decide: give the value with --set {param}=VALUE, which then needs a review"
    )]
    Unanswered {
        lookup: String,
        param: String,
        why: String,
    },
    #[error(
        "a lookup contacts a server, and this configuration has not been accepted; run `bailiwick workflows approve NAME`, or start with --yes"
    )]
    LookupUnaccepted,
    #[error("{0}")]
    Pin(String),
    #[error("no run has been started yet")]
    NoRuns,
    #[error("a stored document cannot be read or written: {0}")]
    Json(#[from] serde_json::Error),
    #[error(transparent)]
    Source(#[from] SourceError),
    #[error(transparent)]
    Resource(#[from] ResourceError),
    #[error("{0}{advice}", advice = way_forward(.0))]
    Plan(#[from] PlanError),
    #[error(transparent)]
    Signature(#[from] SignatureError),
    #[error(transparent)]
    Manifest(#[from] ManifestError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

fn way_forward(error: &PlanError) -> &'static str {
    match error {
        PlanError::NothingNamed => {
            "\nIf the task is open-ended, --broad asks for all that the ceiling allows."
        }
        _ => "",
    }
}

impl Error {
    pub(crate) fn in_state(directory: &Path) -> impl Fn(io::Error) -> Error + Copy {
        move |cause| Error::Home {
            directory: directory.to_owned(),
            cause,
        }
    }

    pub(crate) fn in_file(path: &Path) -> impl Fn(io::Error) -> Error + Copy {
        move |cause| Error::Unusable {
            path: path.to_owned(),
            cause,
        }
    }
}
