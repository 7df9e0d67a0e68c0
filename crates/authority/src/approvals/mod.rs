//! What waits for a person, and their answers.

mod action;
mod expansion;
mod presence;

use bailiwick_core::{Digest, Source};
use bailiwick_store::{Approval, ApprovalKind, ApprovalState, Approvals, NewApproval, Run};
use serde::{Deserialize, Serialize};

pub use action::{Action, Binding, Outcome};
pub use expansion::{Expanded, Expansion};
pub(crate) use presence::Presence;

use crate::home::new_id;
use crate::{Error, Home, Review, now};

/// The most requests that one run may have waiting.
const MAX_WAITING: usize = 8;
/// The most requests that one run may make in [`WINDOW_MILLIS`] without their being approved.
const MAX_UNAPPROVED: usize = 20;
const WINDOW_MILLIS: u64 = 10 * 60 * 1000;

/// What a person is asked to approve. The text in it is not yet escaped.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Request {
    Expansion(Box<Expansion>),
    Action(Box<Action>),
    Plan(Box<Review>),
}

/// What the approver should know of the run that asks.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Background {
    pub intent: String,
    pub workflow: Option<String>,
    /// The untrusted text that it had read when it asked.
    pub untrusted: Vec<Source>,
    pub more_untrusted: bool,
}

/// A request, with where it stands.
#[derive(Clone, Debug, Serialize)]
pub struct Entry {
    #[serde(flatten)]
    pub approval: Approval,
    pub request: Request,
    pub outcome: Option<Outcome>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    Approve,
    /// Approves an action, and lets the run use its destination from now on.
    ApproveForRun,
    Deny,
    /// Says what became of an action whose outcome is unknown.
    Settle {
        succeeded: bool,
    },
}

impl Home {
    /// Requests, oldest first. Those that can no longer be carried out are closed on the way.
    pub fn inbox(&self, which: Approvals) -> Result<Vec<Entry>, Error> {
        let entries = self
            .store
            .approvals(which, now())?
            .into_iter()
            .map(|approval| self.current(approval));
        let mut entries = entries.collect::<Result<Vec<_>, _>>()?;
        if which == Approvals::Pending {
            entries.retain(|entry| entry.approval.state != ApprovalState::Voided);
        }
        Ok(entries)
    }

    /// The request whose id starts with `prefix`.
    pub fn entry(&self, prefix: &str) -> Result<Entry, Error> {
        self.current(self.store.approval(prefix, now())?)
    }

    /// Records a person's answer. An approved expansion is signed, and in force, on return.
    pub fn answer(
        &self,
        prefix: &str,
        answer: Answer,
        by: &str,
        reason: Option<&str>,
    ) -> Result<Entry, Error> {
        use ApprovalState::{Approved, Denied, Failed, Pending, Succeeded, Unknown};
        let Entry {
            approval, request, ..
        } = self.entry(prefix)?;
        let (from, to) = match answer {
            Answer::Approve | Answer::ApproveForRun => (Pending, Approved),
            // An approval can be taken back until it is used.
            Answer::Deny if approval.state == Approved => (Approved, Denied),
            Answer::Deny => (Pending, Denied),
            Answer::Settle { succeeded } => (Unknown, if succeeded { Succeeded } else { Failed }),
        };
        if approval.state != from {
            return Err(Error::Closed {
                id: approval.id.clone(),
                standing: standing(&approval),
            });
        }
        let step = bailiwick_store::Move::new(&approval.id, from, to, by, now()).because(reason);
        match (answer, &request) {
            (Answer::Approve, Request::Expansion(expansion)) => {
                self.expand(&approval, &expansion.additions, step)?
            }
            (Answer::ApproveForRun, Request::Action(action)) if !action.destinations.is_empty() => {
                self.expand(&approval, &action.destinations, step)?;
            }
            (Answer::ApproveForRun, _) => return Err(Error::NoDestination(approval.id)),
            _ => drop(self.store.advance_approval(step)?),
        }
        self.entry(&approval.id)
    }

    /// Queues a run's request, unless the run has already asked too much of people.
    fn ask(
        &self,
        run: &Run,
        kind: ApprovalKind,
        key: Digest,
        request: &impl Serialize,
        expires: u64,
    ) -> Result<Approval, Error> {
        let time = now();
        // A whole tree counts as one, or delegating would multiply the prompts.
        let mut recent = Vec::new();
        for member in self.store.tree(&run.id)? {
            recent.extend(self.store.approvals_of(&member, time)?);
        }
        let waiting = recent
            .iter()
            .filter(|earlier| earlier.state == ApprovalState::Pending);
        let unapproved = recent.iter().filter(|earlier| {
            earlier.created + WINDOW_MILLIS > time && earlier.approver().is_none()
        });
        if waiting.count() >= MAX_WAITING || unapproved.count() >= MAX_UNAPPROVED {
            return Err(Error::TooManyRequests);
        }
        Ok(self.store.queue_approval(NewApproval {
            id: new_id()?,
            kind,
            tenant: run.tenant.clone(),
            user: run.user.clone(),
            run: Some(run.id.clone()),
            key,
            body: serde_json::to_string(request)?,
            created: time,
            expires: expires.min(run.expires),
        })?)
    }

    fn current(&self, approval: Approval) -> Result<Entry, Error> {
        let request = match approval.kind {
            ApprovalKind::Plan => Request::Plan(serde_json::from_str(&approval.body)?),
            ApprovalKind::Expansion => Request::Expansion(serde_json::from_str(&approval.body)?),
            ApprovalKind::Action => Request::Action(serde_json::from_str(&approval.body)?),
        };
        let approval = match &request {
            Request::Action(action) => {
                self.close_if_stale(self.void_if_disabled(approval, &action.relies_on)?, action)?
            }
            Request::Expansion(expansion) => {
                self.void_if_disabled(approval, &expansion.relies_on)?
            }
            Request::Plan(_) => approval,
        };
        let outcome = approval
            .outcome
            .as_deref()
            .map(serde_json::from_str)
            .transpose()?;
        Ok(Entry {
            approval,
            request,
            outcome,
        })
    }
}

impl Background {
    fn of(run: &Run) -> Background {
        Background {
            intent: run.intent.clone(),
            workflow: run.workflow.clone(),
            untrusted: run.label.untrusted.first.clone(),
            more_untrusted: run.label.untrusted.more,
        }
    }
}

/// Its state, with the reason if one was given: `voided: the run ended`.
pub fn standing(approval: &Approval) -> String {
    let last = approval
        .steps
        .last()
        .filter(|step| step.state == approval.state);
    match last.and_then(|step| step.reason.as_deref()) {
        Some(reason) => format!("{}: {reason}", approval.state),
        None => approval.state.to_string(),
    }
}
