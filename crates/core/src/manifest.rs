//! Manifests: approved plans, and the proof that one was signed.

use std::collections::BTreeMap;
use std::ops::Deref;

use serde::{Deserialize, Serialize};

use crate::{Digest, Envelope, Grant, PublicKey, SignatureError, SigningKey};

/// The DSSE payload type, which carries the format's version.
pub const MANIFEST_TYPE: &str = "application/vnd.bailiwick.manifest.v1+json";

/// An approved plan, with who approved it and under what policy. Times are Unix milliseconds.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    pub run: String,
    pub tenant: String,
    pub user: String,
    pub approver: String,
    pub intent: String,
    pub workflow: Option<String>,
    /// The values of the workflow's parameters.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub params: BTreeMap<String, String>,
    /// The bundles that it uses. Their grants are among `grants`.
    #[serde(default)]
    pub bundles: Vec<String>,
    pub policy: Digest,
    /// For each server, the digest of its definition and profile.
    pub servers: BTreeMap<String, Digest>,
    /// The digest of the lock that was in force when the run began.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lock: Option<Digest>,
    /// It uses the pins that are on trial.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub trial: bool,
    /// The manifest that this one follows from.
    pub parent: Option<Digest>,
    /// Present if this run is a child of another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub delegation: Option<crate::Delegation>,
    /// The agent is not confined, so it could go around the gateway.
    pub advisory: bool,
    /// Its plan was all that the ceiling allows, and not compiled from the intent.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub broad: bool,
    /// What a confined agent can do through the kernel, where the gateway does not see it.
    pub direct: Vec<Grant>,
    pub issued: u64,
    pub expires: u64,
    pub grants: Vec<Held>,
}

/// A grant in a manifest. Its id names it in counters and records.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Held {
    pub id: u32,
    pub origin: Origin,
    pub expires: u64,
    /// An earlier grant whose counters it carries on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub counts_as: Option<u32>,
    pub grant: Grant,
}

/// Where a grant came from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Intent,
    Plan,
    Workflow,
    Bundle(String),
    /// A host with `role: model`, which every confined agent may use.
    Model,
    /// The parent's agent gave it.
    Delegated,
    /// An expansion that `auto_expand` allowed.
    Policy,
    /// An expansion that a person approved, with the approval's id.
    Approval(String),
}

/// A manifest whose signature was checked. There is no other way to get one.
#[derive(Clone, Debug)]
pub struct Verified {
    manifest: Manifest,
    digest: Digest,
}

#[derive(Debug, thiserror::Error)]
pub enum ManifestError {
    #[error("the manifest is not valid: {0}")]
    Signature(#[from] SignatureError),
    #[error("the manifest is not valid: {0}")]
    Format(#[from] serde_json::Error),
}

impl Manifest {
    /// The signed envelope, and the digest of its payload.
    pub fn sign(&self, key: &SigningKey) -> Result<(Envelope, Digest), ManifestError> {
        let payload = serde_json::to_vec(self)?;
        Ok((key.seal(MANIFEST_TYPE, &payload), Digest::of(&payload)))
    }

    pub fn verify(envelope: &Envelope, key: &PublicKey) -> Result<Verified, ManifestError> {
        let payload = envelope.open(MANIFEST_TYPE, key)?;
        Ok(Verified {
            manifest: serde_json::from_slice(&payload)?,
            digest: Digest::of(&payload),
        })
    }
}

impl Verified {
    pub fn digest(&self) -> Digest {
        self.digest
    }
}

impl Deref for Verified {
    type Target = Manifest;
    fn deref(&self) -> &Manifest {
        &self.manifest
    }
}
