//! Putting a run's requests before a person, and waiting for the answer.

use std::time::Duration;

use bailiwick_authority::{Error, Expanded, now};
use bailiwick_core::{Addition, Lifetime};
use bailiwick_store::ApprovalState;
use tokio::sync::broadcast;
use tokio::time::{Instant, sleep};

use crate::Gateway;
use crate::run::Run;

/// The answer comes from another process, so it is looked for.
const POLL: Duration = Duration::from_millis(25);

impl Gateway {
    /// Hears the id of each request that this gateway puts before a person.
    pub fn requests(&self) -> broadcast::Receiver<String> {
        self.requests.subscribe()
    }

    pub(crate) fn announce(&self, approval: &str) {
        // Nobody may be listening.
        let _ = self.requests.send(approval.to_owned());
    }

    pub(crate) fn request_access(
        &self,
        run: &Run,
        additions: &[Addition],
        ttl: Option<Lifetime>,
        claim: &str,
    ) -> Result<Expanded, Error> {
        let _one_at_a_time = run.asking.lock();
        let expanded = self
            .authority
            .request_access(&run.id, additions, ttl, claim)?;
        if let Expanded::Asked {
            approval,
            is_new: true,
        } = &expanded
        {
            self.announce(&approval.id);
        }
        run.refresh(&self.authority)?;
        Ok(expanded)
    }

    /// Whether `auto_expand` has just granted what a call lacked, or may have.
    pub(crate) fn widens_for(&self, run: &Run, denial: &bailiwick_core::Denial) -> bool {
        let bailiwick_core::Denial::NotGranted { needs } = denial else {
            return false;
        };
        let _one_at_a_time = run.asking.lock();
        match self.authority.expand_for_reads(&run.id, needs) {
            Err(Error::Store(bailiwick_store::StoreError::RunMoved)) => true,
            widened => widened
                .inspect_err(|error| log::warn!("cannot widen a run: {error}"))
                .unwrap_or(false),
        }
    }

    /// Returns once an approval is neither pending nor being carried out, or patience runs out.
    pub(crate) async fn wait_for(
        &self,
        run: &Run,
        approval: &str,
        patience: Duration,
    ) -> Result<ApprovalState, Error> {
        let deadline = Instant::now() + patience;
        loop {
            let state = self.authority.home.store.approval(approval, now())?.state;
            let is_waiting = matches!(state, ApprovalState::Pending | ApprovalState::Dispatched);
            if !is_waiting || run.is_over() || Instant::now() >= deadline {
                return Ok(state);
            }
            sleep(POLL).await;
        }
    }
}
