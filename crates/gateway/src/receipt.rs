//! Recording what came of a call, which may be long after its caller has gone.

use std::borrow::Cow;
use std::sync::Arc;

use bailiwick_authority::{Outcome, now};
use bailiwick_core::Digest;
use bailiwick_store::{self as record, ApprovalState, Charge, Event, Move, Record, Status, Store};

use crate::telemetry::Watch;

/// What is left of a cleared call once it has been handed to its backend.
#[must_use]
pub(crate) struct Receipt {
    pub(crate) store: Store,
    pub(crate) run: Arc<str>,
    pub(crate) decision: u64,
    pub(crate) charges: Vec<Charge>,
    pub(crate) approval: Option<String>,
    pub(crate) watch: Watch,
    pub(crate) is_cancelled: bool,
}

impl Receipt {
    /// The backend may still answer.
    pub(crate) fn cancel(&mut self) {
        self.record(Status::Cancelled, None, &Outcome::default());
        self.is_cancelled = true;
    }

    /// Only a call that was certainly not sent is refunded. After a cancellation, an answer is late.
    pub(crate) fn settle(mut self, status: Status, result: Option<Digest>, outcome: &Outcome) {
        if !(self.is_cancelled && status == Status::Unknown) {
            self.record(status, result, outcome);
        }
    }

    fn record(&mut self, status: Status, result: Option<Digest>, outcome: &Outcome) {
        let named = |json: &Option<String>| {
            json.as_deref()
                .map(|id| Cow::Owned(id.trim_matches('"').chars().take(256).collect()))
        };
        let is_late = self.is_cancelled && result.is_some();
        let recorded = if is_late { Status::Late } else { status };
        self.watch.outcome(recorded, !self.is_cancelled);
        let event = Event::Outcome(record::Outcome {
            decision: self.decision,
            status: recorded,
            result,
            object: named(&outcome.object),
            version: named(&outcome.version),
        });
        let refunds = match status {
            Status::NotSent => std::mem::take(&mut self.charges),
            _ => Vec::new(),
        };
        self.store.append(
            Arc::clone(&self.run),
            &Record { time: now(), event },
            refunds,
        );
        let Some(approval) = &self.approval else {
            return;
        };
        let late = is_late.then_some("its result came after a cancellation, and was withheld");
        let (state, reason) = match status {
            Status::Succeeded => (ApprovalState::Succeeded, late),
            Status::Failed => (ApprovalState::Failed, late),
            Status::NotSent => (
                ApprovalState::Failed,
                Some("the backend could not be reached"),
            ),
            Status::Unknown => (ApprovalState::Unknown, Some("no answer came")),
            Status::Cancelled | Status::Late => (
                ApprovalState::Unknown,
                Some("it was cancelled while being sent"),
            ),
        };
        let from = if self.is_cancelled {
            ApprovalState::Unknown
        } else {
            ApprovalState::Dispatched
        };
        let mut step = Move::new(approval, from, state, "bailiwick", now()).because(reason);
        step.outcome = serde_json::to_string(outcome).ok();
        if let Err(error) = self.store.advance_approval(step) {
            log::error!("the outcome of approval {approval} was not stored: {error}");
        }
    }
}
