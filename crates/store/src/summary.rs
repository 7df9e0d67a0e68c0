//! What reports keep of each run, so that no record is counted twice.
//!
//! It is a cache: no chain covers it, and no decision rests on it.

use crate::backend::Order;
use crate::error::{Result, StoreError};
use crate::{Gist, Store};

/// How many summaries go in one transaction, so that commits never wait long behind them.
const WRITTEN_AT_ONCE: usize = 2000;

/// What was worked out from a run's records up to `seq`.
#[derive(Debug)]
pub struct Summary {
    pub run: String,
    pub seq: u64,
    pub brief: String,
    /// All that is needed to go on from `seq`. It is not worth keeping for a short run.
    pub tally: Option<String>,
}

/// A run, as a history lists it.
#[derive(Debug)]
pub struct Listed {
    pub id: String,
    pub config: String,
    pub workflow: Option<String>,
    pub intent: String,
    pub started: u64,
    /// The length of its chain.
    pub seq: u64,
    /// Its brief, if no record has been added since.
    pub brief: Option<String>,
}

impl Store {
    /// The runs that started at or after `since`, of one workflow or of all, oldest first.
    pub fn history(&self, workflow: Option<&str>, since: u64) -> Result<Vec<Listed>> {
        self.backend().history(workflow, since)
    }

    pub fn summary(&self, run: &str) -> Result<Option<Summary>> {
        self.backend().summary(run)
    }

    pub fn keep_summaries(&self, summaries: &[Summary]) -> Result<()> {
        let mut parts = summaries.chunks(WRITTEN_AT_ONCE);
        parts.try_for_each(|part| self.backend().keep_summaries(part))
    }

    /// Visits the batches that end after `after` and no later than `through`, so that adjoining
    /// ranges share out a run's records exactly.
    pub fn each_gist(
        &self,
        run: &str,
        (mut after, through): (u64, u64),
        mut visit: impl FnMut(Gist<'_>),
    ) -> Result<()> {
        let damaged = || StoreError::Damaged(format!("run {run:?} has an unreadable record"));
        while after < through {
            let page = self
                .backend()
                .batches(run, Order::OldestFirst, Some(after))?;
            after = page.last().map_or(through, |batch| batch.head.seq);
            for batch in page.iter().filter(|batch| batch.head.seq <= through) {
                let mut start = 0;
                for end in memchr::memchr_iter(b'\n', &batch.text) {
                    let line = batch.text.get(start..end);
                    visit(line.and_then(Gist::of).ok_or_else(damaged)?);
                    start = end + 1;
                }
            }
        }
        Ok(())
    }
}
