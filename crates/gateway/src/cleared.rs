//! A call that may now be sent, and the record of what came of it.

use std::borrow::Cow;
use std::sync::Arc;

use bailiwick_authority::{Outcome, now};
use bailiwick_core::{Digest, Permit};
use bailiwick_store::{self as record, ApprovalState, Charge, Event, Move, Record, Status};

use crate::Gateway;
use crate::run::Run;

/// A permit whose record is committed. Nothing else can be sent.
pub(crate) struct Cleared<'a> {
    permit: Permit<'a>,
    gateway: &'a Gateway,
    run: &'a Run,
    decision: u64,
    is_settled: bool,
}

impl<'a> Cleared<'a> {
    /// `decision` is the number under which the permit's record was committed.
    pub(crate) fn committed(
        permit: Permit<'a>,
        gateway: &'a Gateway,
        run: &'a Run,
        decision: u64,
    ) -> Self {
        Cleared {
            permit,
            gateway,
            run,
            decision,
            is_settled: false,
        }
    }

    pub(crate) fn permit(&self) -> &Permit<'a> {
        &self.permit
    }

    /// Records what became of the call. Only one that was certainly not sent is refunded.
    pub(crate) fn settle(self, status: Status, result: Option<Digest>) {
        self.settle_with(status, result, &Outcome::default());
    }

    pub(crate) fn settle_with(mut self, status: Status, result: Option<Digest>, outcome: &Outcome) {
        self.record_outcome(status, result, outcome);
    }

    fn record_outcome(&mut self, status: Status, result: Option<Digest>, outcome: &Outcome) {
        self.is_settled = true;
        let store = &self.gateway.authority.home.store;
        let named = |json: &Option<String>| {
            json.as_deref()
                .map(|id| Cow::Owned(id.trim_matches('"').chars().take(256).collect()))
        };
        let event = Event::Outcome(record::Outcome {
            decision: self.decision,
            status,
            result,
            object: named(&outcome.object),
            version: named(&outcome.version),
        });
        let refunds = if status == Status::NotSent {
            charges(self.run, &self.permit)
        } else {
            Vec::new()
        };
        store.append(
            Arc::clone(&self.run.id),
            &Record { time: now(), event },
            refunds,
        );
        let Some(approval) = &self.permit.terms().approval else {
            return;
        };
        let (state, reason) = match status {
            Status::Succeeded => (ApprovalState::Succeeded, None),
            Status::Failed => (ApprovalState::Failed, None),
            Status::NotSent => (
                ApprovalState::Failed,
                Some("the backend could not be reached"),
            ),
            Status::Unknown => (ApprovalState::Unknown, Some("no answer came")),
            Status::Cancelled => (
                ApprovalState::Unknown,
                Some("it was cancelled while being sent"),
            ),
        };
        let mut step = Move::new(
            approval,
            ApprovalState::Dispatched,
            state,
            "bailiwick",
            now(),
        )
        .because(reason);
        step.outcome = serde_json::to_string(outcome).ok();
        if let Err(error) = store.advance_approval(step) {
            log::error!("the outcome of approval {approval} was not stored: {error}");
        }
    }
}

impl Drop for Cleared<'_> {
    fn drop(&mut self) {
        if !self.is_settled {
            self.record_outcome(Status::Cancelled, None, &Outcome::default());
        }
    }
}

pub(crate) fn charges(run: &Run, permit: &Permit<'_>) -> Vec<Charge> {
    let own = |charge: &bailiwick_core::Charge| Charge {
        run: Arc::clone(&run.id),
        counter: charge.counter.clone(),
        amount: charge.amount,
        limit: charge.limit,
    };
    permit.terms().charges.iter().map(own).collect()
}
