//! What is kept about workflows across runs.

use bailiwick_core::{Digest, Rate};

/// A person's approval of one version of a workflow under one version of its configuration.
#[derive(Clone, Debug)]
pub struct ApprovedWorkflow {
    pub digest: Digest,
    pub by: String,
    pub time: u64,
}

/// What must hold among the runs of one workflow for another to start.
#[derive(Clone, Debug)]
pub struct StartLimits {
    /// The workflow's path, so that editing it resets nothing.
    pub series: String,
    pub rate: Option<Rate>,
    pub key: Option<String>,
}
