//! What a database must provide. Chaining, grouping and verifying are built on it.

use std::ops::ControlFlow;

use bailiwick_core::Digest;

use crate::chain::Batch;
use crate::error::Result;
use crate::group::{Entry, Written};
use crate::{
    Approval, Approvals, Disabled, Ending, Head, Move, NewApproval, NewRun, Run, StoredManifest,
    Switch,
};

/// Each method is atomic. Every write but `write_group` is on disk when it returns.
pub(crate) trait Backend: Send + Sync {
    fn create_run(&self, run: &NewRun, first: &Batch) -> Result<()>;
    /// Reports whether the run was still going, and only then adds `record` to its chain.
    fn end_run(&self, id: &str, ending: &Ending, record: &[u8]) -> Result<bool>;
    fn run(&self, id: &str) -> Result<Option<Run>>;
    fn newest_runs(&self, limit: usize) -> Result<Vec<Run>>;
    /// Up to `limit` ids that sort at or after `from`, bytewise.
    fn run_ids(&self, from: &str, limit: usize) -> Result<Vec<String>>;
    fn manifests(&self, run: &str) -> Result<Vec<StoredManifest>>;
    fn add_manifest(
        &self,
        run: &Run,
        manifest: &StoredManifest,
        record: &[u8],
        step: Option<Move>,
    ) -> Result<()>;
    fn add_created(&self, run: &str, resource: &str) -> Result<()>;
    fn live_runs(&self, now: u64, limit: usize) -> Result<Vec<Run>>;
    fn tree(&self, run: &str) -> Result<Vec<String>>;
    /// Reports whether the run was live and had handed nothing back, and only then writes.
    fn hand_back(&self, run: &str, value: &str, record: &[u8]) -> Result<bool>;
    fn returned(&self, run: &str) -> Result<Option<crate::Returned>>;
    fn latest_change(&self) -> Result<u64>;
    /// The runs whose revision rose after `position`, each with its own position, in order.
    fn changes_after(&self, position: u64) -> Result<Vec<(u64, String)>>;

    /// Applies the entries with [`crate::group::apply`]. On an error nothing was written.
    fn write_group(&self, entries: &[Entry], wait: Wait) -> Result<Vec<Written>>;
    /// Puts on disk all that any process has committed so far.
    fn sync(&self) -> Result<()>;
    /// A bounded page of the batches whose last sequence number lies beyond `past` in `order`.
    fn batches(&self, run: &str, order: Order, past: Option<u64>) -> Result<Vec<Batch>>;
    /// The chains that grew after `position`, which is 0 or comes from an earlier answer.
    fn moved_since(&self, position: u64) -> Result<Moved>;

    fn prunable(&self, before: u64) -> Result<Prunable>;
    fn remove_run(&self, run: &str) -> Result<()>;
    /// Writes one snapshot, and `files` with it, into the empty file at `path`.
    fn back_up(&self, path: &std::path::Path, files: &[(String, Vec<u8>)]) -> Result<()>;

    fn history(&self, workflow: Option<&str>, since: u64) -> Result<Vec<crate::Listed>>;
    fn summary(&self, run: &str) -> Result<Option<crate::Summary>>;
    fn keep_summaries(&self, summaries: &[crate::Summary]) -> Result<()>;

    fn queue_approval(&self, new: &NewApproval) -> Result<Approval>;
    fn approval(&self, id: &str) -> Result<Option<Approval>>;
    /// Up to `limit` ids that sort at or after `from`, bytewise.
    fn approval_ids(&self, from: &str, limit: usize) -> Result<Vec<String>>;
    fn approvals(&self, which: Approvals, now: u64) -> Result<Vec<Approval>>;
    fn approvals_of(&self, run: &str) -> Result<Vec<Approval>>;
    fn latest_approval(&self, run: &str, key: Digest) -> Result<Option<Approval>>;
    fn advance_approval(&self, step: Move) -> Result<Approval>;
    fn spend_approval(&self, id: &str) -> Result<()>;
    /// Writes the entry and takes the step, or does neither.
    fn write_now(&self, entry: Entry, step: Option<Move>) -> Result<u64>;

    /// Reports whether anything changed, and only then records it and raises every live revision.
    fn switch(&self, switch: Switch<'_>) -> Result<bool>;
    fn disabled(&self) -> Result<Vec<Disabled>>;

    fn labels_over(&self, place: &bailiwick_core::Place) -> Result<Vec<crate::Inherited>>;
    fn labelled(&self, limit: usize) -> Result<Vec<crate::Inherited>>;
    /// Adds `record` to the chain of each run that is a source of a cleared label.
    fn clear_labels(&self, place: &bailiwick_core::Place, record: &[u8], now: u64) -> Result<u64>;

    fn set_workflow(&self, path: &str, approval: Option<&crate::ApprovedWorkflow>) -> Result<()>;
    fn workflow(&self, path: &str) -> Result<Option<crate::ApprovedWorkflow>>;

    fn accept_config(&self, path: &str, digest: Digest, by: &str, time: u64) -> Result<()>;
    fn accepted_config(&self, path: &str) -> Result<Option<Digest>>;
    fn set_gateway(&self, config: &str, url: &str) -> Result<()>;
    fn clear_gateway(&self, config: &str, url: &str) -> Result<()>;
    fn gateway(&self, config: &str) -> Result<Option<String>>;
}

/// Whether a write may block its thread.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Wait {
    /// Answer `Busy` sooner than wait for a lock or a network.
    Never,
    Bounded,
}

#[derive(Clone, Copy)]
pub(crate) enum Order {
    OldestFirst,
    NewestFirst,
}

pub(crate) struct Moved {
    pub(crate) position: u64,
    pub(crate) heads: Vec<(String, Head)>,
}

pub(crate) struct Prunable {
    /// Children come before their parents.
    pub(crate) runs: Vec<String>,
    /// The last position that removing them leaves in use.
    pub(crate) position: u64,
}

impl dyn Backend + '_ {
    /// Holds no snapshot between pages, so a slow visitor does not make the log grow.
    pub(crate) fn each_batch(
        &self,
        run: &str,
        order: Order,
        mut visit: impl FnMut(&Batch) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        // Stopping at today's head ends the walk even if the run is growing faster.
        let newest = self.batches(run, Order::NewestFirst, None)?;
        let Some(end) = newest.first().map(|batch| batch.head.seq) else {
            return Ok(());
        };
        let mut page = match order {
            Order::NewestFirst => newest,
            Order::OldestFirst => self.batches(run, order, None)?,
        };
        while let Some(past) = page.last().map(|batch| batch.head.seq) {
            for batch in &page {
                if batch.head.seq > end || visit(batch)?.is_break() {
                    return Ok(());
                }
            }
            page = self.batches(run, order, Some(past))?;
        }
        Ok(())
    }
}
