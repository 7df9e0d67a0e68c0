//! Requests that wait for a person, and the states that they pass through.

use std::fmt;

use bailiwick_core::Digest;
use serde::{Deserialize, Serialize};

use crate::error::{Result, StoreError};

pub const MAX_LISTED: usize = 500;

/// A request to put in the queue.
#[derive(Clone, Debug)]
pub struct NewApproval {
    pub id: String,
    pub kind: ApprovalKind,
    pub tenant: String,
    pub user: String,
    pub run: Option<String>,
    /// Requests of one kind, tenant, user and run are the same request if their keys are equal.
    pub key: Digest,
    /// The JSON that the person reviews. It never enters the record.
    pub body: String,
    pub created: u64,
    pub expires: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Approval {
    pub id: String,
    pub kind: ApprovalKind,
    pub tenant: String,
    pub user: String,
    pub run: Option<String>,
    pub key: Digest,
    #[serde(skip)]
    pub body: String,
    /// What the action came to, as JSON. Like the body, it never enters the record.
    #[serde(skip)]
    pub outcome: Option<String>,
    /// The run said that it means to do this again, so a repeat is a new action.
    #[serde(skip)]
    pub is_spent: bool,
    pub created: u64,
    pub expires: u64,
    pub state: ApprovalState,
    /// Every move since it was queued, oldest first.
    pub steps: Vec<Step>,
}

/// Who moved an approval into a state.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    pub state: ApprovalState,
    pub by: String,
    pub reason: Option<String>,
    pub time: u64,
}

/// One step of one approval. It is taken only from the state `from`.
#[derive(Clone, Debug)]
pub struct Move {
    pub id: String,
    pub from: ApprovalState,
    pub step: Step,
    pub outcome: Option<String>,
}

impl Move {
    pub fn new(id: &str, from: ApprovalState, state: ApprovalState, by: &str, time: u64) -> Move {
        let step = Step {
            state,
            by: by.to_owned(),
            reason: None,
            time,
        };
        Move {
            id: id.to_owned(),
            from,
            step,
            outcome: None,
        }
    }

    #[must_use]
    pub fn because(mut self, reason: Option<&str>) -> Move {
        self.step.reason = reason.map(str::to_owned);
        self
    }
}

/// Which approvals to list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Approvals {
    /// Those that need a person: pending, being sent, or of unknown outcome.
    Pending,
    /// The latest [`MAX_LISTED`], whatever their state.
    All,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ApprovalKind {
    Plan,
    Expansion,
    Action,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ApprovalState {
    Pending,
    Approved,
    Dispatched,
    Succeeded,
    Failed,
    Unknown,
    Verified,
    Denied,
    Expired,
    Voided,
}

impl Approval {
    /// Who approved it, if anyone has.
    pub fn approver(&self) -> Option<&str> {
        let mut steps = self.steps.iter();
        let step = steps.find(|step| step.state == ApprovalState::Approved)?;
        Some(&step.by)
    }

    /// The gateway that sent its action, if one has.
    pub fn dispatcher(&self) -> Option<&str> {
        let step = self
            .steps
            .iter()
            .find(|step| step.state == ApprovalState::Dispatched)?;
        Some(&step.by)
    }

    /// Whether it waits for a person, or to be used.
    pub fn is_open(&self) -> bool {
        matches!(self.state, ApprovalState::Pending | ApprovalState::Approved)
    }

    /// Expiry is worked out on reading, so that it needs no process to be running.
    pub(crate) fn at(mut self, now: u64) -> Self {
        if self.is_open() && self.expires <= now {
            self.state = ApprovalState::Expired;
        }
        self
    }

    pub(crate) fn advance(self, from: ApprovalState, step: Step) -> Result<Self> {
        let mut approval = self.at(step.time);
        if approval.state != from {
            return Err(StoreError::ApprovalMoved {
                id: approval.id,
                expected: from,
                actual: approval.state,
            });
        }
        if !from.leads_to(step.state) {
            let refusal = format!("an approval cannot go from `{from}` to `{}`", step.state);
            return Err(StoreError::Invalid(refusal));
        }
        approval.state = step.state;
        approval.steps.push(step);
        Ok(approval)
    }
}

impl ApprovalState {
    /// No move leads back, which is what makes an approval single-use.
    fn leads_to(self, next: Self) -> bool {
        use ApprovalState::*;
        match self {
            Pending => matches!(next, Approved | Denied | Expired | Voided),
            Approved => matches!(next, Dispatched | Succeeded | Denied | Expired | Voided),
            Dispatched => matches!(next, Succeeded | Failed | Unknown),
            Unknown => matches!(next, Succeeded | Failed | Verified),
            Succeeded => next == Verified,
            Failed | Verified | Denied | Expired | Voided => false,
        }
    }
}

impl fmt::Display for ApprovalState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for ApprovalKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
