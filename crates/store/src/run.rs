//! Runs and their manifests.

use bailiwick_core::{Amount, Digest, Envelope};

use crate::Head;

/// A run that has just been authorized.
#[derive(Clone, Debug)]
pub struct NewRun {
    pub id: String,
    pub tenant: String,
    pub user: String,
    pub workflow: Option<String>,
    pub intent: String,
    /// The audience of the run's token.
    pub gateway: String,
    /// The path of the configuration.
    pub config: String,
    pub started: u64,
    pub expires: u64,
    pub manifest: Envelope,
    /// The digest of the envelope's payload.
    pub manifest_digest: Digest,
    /// The approved plan that this run uses up.
    pub plan_approval: Option<String>,
    pub parent: Option<crate::NewParent>,
    pub limits: Option<crate::StartLimits>,
}

/// A run as it stood at one instant.
#[derive(Clone, Debug)]
pub struct Run {
    pub id: String,
    pub tenant: String,
    pub user: String,
    pub workflow: Option<String>,
    pub intent: String,
    pub gateway: String,
    pub config: String,
    pub started: u64,
    pub expires: u64,
    /// The newest manifest.
    pub manifest: Envelope,
    pub manifest_digest: Digest,
    pub plan_approval: Option<String>,
    pub ended: Option<Ending>,
    /// Rises when anything that a decision relies on changes, apart from counters.
    pub revision: u64,
    /// The counters that this run owns, by name.
    pub usage: Vec<(String, Amount)>,
    pub label: bailiwick_core::Label,
    /// The keys of the actions that it has asked a person about.
    pub actions: Vec<Digest>,
    /// The resources that its calls have created. Only a refusal relies on one being absent.
    pub created: std::collections::BTreeSet<String>,
    /// What no run could use at that instant.
    pub disabled: Vec<crate::Disabled>,
    pub head: Head,
    pub family: crate::Family,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ending {
    pub time: u64,
    pub reason: String,
}

/// One of a run's manifests. The store has not checked its signature.
#[derive(Clone, Debug)]
pub struct StoredManifest {
    pub digest: Digest,
    pub envelope: Envelope,
}
