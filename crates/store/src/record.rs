//! What the record says. It holds digests of bodies, never bodies or credentials.

use std::borrow::Cow;

use bailiwick_core::Digest;
use serde::{Deserialize, Serialize};

use crate::error::{Result, StoreError};

/// How the text that stands in for a credential begins.
pub const REDACTED: &str = "[redacted";

/// One link of a run's chain. Text may be borrowed when writing, and is owned when read back.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record<'a> {
    pub time: u64,
    pub event: Event<'a>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event<'a> {
    Authorized(Authorized<'a>),
    Decision(Decision<'a>),
    Outcome(Outcome<'a>),
    /// A request of this run was queued, or moved on.
    Approval {
        id: Cow<'a, str>,
        kind: crate::ApprovalKind,
        state: crate::ApprovalState,
        by: Cow<'a, str>,
        #[serde(skip_serializing_if = "Option::is_none")]
        reason: Option<Cow<'a, str>>,
    },
    /// An operator stopped a server, tool, host or credential for every run.
    Disabled {
        name: Cow<'a, str>,
        by: Cow<'a, str>,
    },
    Enabled {
        name: Cow<'a, str>,
        by: Cow<'a, str>,
    },
    /// The run's label grew by this much.
    Label(bailiwick_core::Label),
    /// An operator cleared a label that came from this run.
    LabelCleared {
        resource: Cow<'a, str>,
        by: Cow<'a, str>,
        #[serde(skip_serializing_if = "Option::is_none")]
        reason: Option<Cow<'a, str>>,
    },
    /// The run got a child.
    Delegated {
        child: Cow<'a, str>,
    },
    /// The run handed a value back to its parent.
    Returned {
        value: Digest,
    },
    /// The run was given a child's value.
    Collected {
        child: Cow<'a, str>,
        value: Digest,
    },
    Ended {
        reason: Cow<'a, str>,
    },
}

/// A manifest took effect.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Authorized<'a> {
    pub user: Cow<'a, str>,
    pub tenant: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workflow: Option<Cow<'a, str>>,
    /// The digest of the payload of the manifest's envelope.
    pub manifest: Digest,
    pub policy: Digest,
    pub approver: Cow<'a, str>,
    pub advisory: bool,
    /// The run that this one was delegated from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<Cow<'a, str>>,
}

/// A call was decided. One that is allowed is committed just before it is dispatched.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Decision<'a> {
    pub manifest: Digest,
    pub policy: Digest,
    pub method: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub server: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_digest: Option<Digest>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub server_version: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arguments: Option<Digest>,
    pub effects: Vec<Effect<'a>>,
    pub verdict: Verdict,
    /// The control that refused the call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub control: Option<Cow<'a, str>>,
    /// A short code for the refusal, to group by.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Cow<'a, str>>,
    /// The plan fragment that would have allowed the call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub needs: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval: Option<Cow<'a, str>>,
}

/// A verb on a resource, with the ids of the manifest's grants that governed it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Effect<'a> {
    pub verb: Cow<'a, str>,
    pub resource: Cow<'a, str>,
    pub grants: Cow<'a, [u32]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Allow,
    Deny,
    Pending,
    /// It repeats an approved action, and was answered with the first outcome.
    Replay,
}

/// What became of an allowed call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outcome<'a> {
    /// The sequence number of the call's decision.
    pub decision: u64,
    pub status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Digest>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub object: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<Cow<'a, str>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Succeeded,
    Failed,
    NotSent,
    Unknown,
    Cancelled,
    /// The result came after the call was recorded as cancelled, and was withheld.
    Late,
}

impl Verdict {
    pub fn as_str(self) -> &'static str {
        match self {
            Verdict::Allow => "allow",
            Verdict::Deny => "deny",
            Verdict::Pending => "pending",
            Verdict::Replay => "replay",
        }
    }
}

impl Status {
    pub const ALL: [Status; 6] = [
        Status::Succeeded,
        Status::Failed,
        Status::NotSent,
        Status::Unknown,
        Status::Cancelled,
        Status::Late,
    ];

    pub fn as_str(self) -> &'static str {
        match self {
            Status::Succeeded => "succeeded",
            Status::Failed => "failed",
            Status::NotSent => "not_sent",
            Status::Unknown => "unknown",
            Status::Cancelled => "cancelled",
            Status::Late => "late",
        }
    }
}

impl Record<'_> {
    /// The bytes that are hashed and stored. JSON escapes newlines, so they are one line.
    pub(crate) fn to_json(&self) -> Result<Vec<u8>> {
        const USUAL_BYTES: usize = 768;
        let mut json = Vec::with_capacity(USUAL_BYTES);
        serde_json::to_writer(&mut json, self)
            .map_err(|cause| StoreError::Invalid(cause.to_string()))?;
        Ok(json)
    }

    pub(crate) fn from_json(json: &[u8]) -> Option<Record<'static>> {
        serde_json::from_str(str::from_utf8(json).ok()?).ok()
    }
}
