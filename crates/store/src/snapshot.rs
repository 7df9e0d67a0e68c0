//! Reading whole runs while gateways add to them.

use std::ops::ControlFlow;

use crate::backend::{Backend, Order};
use crate::chain::Batch;
use crate::error::Result;
use crate::{Head, StoredManifest};

const RUNS_PER_PAGE: usize = 256;

/// A run's head, and the manifests that it had at that record.
pub(crate) struct Snapshot {
    pub(crate) head: Head,
    pub(crate) manifests: Vec<StoredManifest>,
}

impl Snapshot {
    pub(crate) fn of(backend: &dyn Backend, run: &str) -> Result<Snapshot> {
        // A manifest and its record are added together, so an unchanged count brackets the head.
        loop {
            let before = backend.manifests(run)?.len();
            let newest = backend.batches(run, Order::NewestFirst, None)?;
            let manifests = backend.manifests(run)?;
            if manifests.len() == before {
                let head = newest.first().map_or(Head::start(run), |batch| batch.head);
                return Ok(Snapshot { head, manifests });
            }
        }
    }

    pub(crate) fn each_batch(
        &self,
        backend: &dyn Backend,
        run: &str,
        mut visit: impl FnMut(&Batch) -> Result<()>,
    ) -> Result<()> {
        backend.each_batch(run, Order::OldestFirst, |batch| {
            match batch.head.seq > self.head.seq {
                true => Ok(ControlFlow::Break(())),
                false => visit(batch).map(ControlFlow::Continue),
            }
        })
    }
}

pub(crate) fn each_run(
    backend: &dyn Backend,
    mut visit: impl FnMut(&str) -> Result<()>,
) -> Result<()> {
    let mut from = String::new();
    loop {
        let mut page = backend.run_ids(&from, RUNS_PER_PAGE + 1)?;
        let next = page.split_off(page.len().min(RUNS_PER_PAGE)).pop();
        page.iter().try_for_each(|run| visit(run))?;
        let Some(next) = next else { return Ok(()) };
        from = next;
    }
}
