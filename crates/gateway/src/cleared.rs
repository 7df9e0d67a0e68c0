//! A call that may now be sent.

use std::sync::Arc;

use bailiwick_authority::Outcome;
use bailiwick_core::{Digest, Permit};
use bailiwick_store::{Charge, Status};

use crate::Gateway;
use crate::receipt::Receipt;
use crate::run::Run;
use crate::telemetry::Watch;

/// A permit whose record is committed. Nothing else can be sent.
pub(crate) struct Cleared<'a> {
    permit: Permit<'a>,
    gateway: &'a Gateway,
    run: &'a Run,
    decision: u64,
    pub(crate) watch: Watch,
    is_settled: bool,
}

impl<'a> Cleared<'a> {
    /// `decision` is the number under which the permit's record was committed.
    pub(crate) fn committed(
        permit: Permit<'a>,
        gateway: &'a Gateway,
        run: &'a Run,
        decision: u64,
        watch: Watch,
    ) -> Self {
        Cleared {
            permit,
            gateway,
            run,
            decision,
            watch,
            is_settled: false,
        }
    }

    pub(crate) fn permit(&self) -> &Permit<'a> {
        &self.permit
    }

    /// Records what became of the call.
    pub(crate) fn settle(self, status: Status, result: Option<Digest>) {
        self.into_receipt()
            .settle(status, result, &Outcome::default());
    }

    /// Hands on the duty to record the outcome.
    pub(crate) fn into_receipt(mut self) -> Receipt {
        self.is_settled = true;
        self.receipt()
    }

    fn receipt(&self) -> Receipt {
        Receipt {
            store: self.gateway.authority.home.store.clone(),
            run: Arc::clone(&self.run.id),
            decision: self.decision,
            charges: charges(self.run, &self.permit),
            approval: self.permit.terms().approval.clone(),
            watch: self.watch.clone(),
            is_cancelled: false,
        }
    }
}

impl Drop for Cleared<'_> {
    fn drop(&mut self) {
        if !self.is_settled {
            self.receipt().cancel();
        }
    }
}

pub(crate) fn charges(run: &Run, permit: &Permit<'_>) -> Vec<Charge> {
    let own = |charge: &bailiwick_core::Charge| {
        let (owner, counter) = charge.owner().unzip();
        Charge {
            run: owner.map_or_else(|| Arc::clone(&run.id), Arc::from),
            counter: counter.unwrap_or(&charge.counter).to_owned(),
            amount: charge.amount,
            limit: charge.limit,
        }
    };
    permit.terms().charges.iter().map(own).collect()
}
