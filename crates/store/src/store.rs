//! The store's public face.

mod audit;

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bailiwick_core::{Digest, Resource, SigningKey};

use crate::backend::{Backend, Order};
use crate::chain::{Batch, Line};
use crate::error::{CommitError, Result, StoreError};
use crate::group::{Entry, Terms};
use crate::labels::{Exposure, Inherited};
use crate::sqlite::Sqlite;
use crate::writer::Writer;
use crate::{
    Approval, Approvals, Charge, Commit, Disabled, Ending, Event, Head, Move, NewApproval, NewRun,
    Record, Run, StoredManifest, Switch, checkpoint,
};

/// A handle on an installation's state. Dropping the last clone writes what is still queued.
///
/// `commit`, `append` and `flush` are made for an async runtime. The other methods block: reads
/// briefly, and writes until they are on disk.
#[derive(Clone)]
pub struct Store(Arc<Inner>);

struct Inner {
    writer: Writer,
    backend: Arc<dyn Backend>,
    checkpoints: PathBuf,
}

impl Store {
    /// Opens the store in `home`, creating both if need be.
    pub fn open(home: &Path) -> Result<Store> {
        let home = std::path::absolute(home).map_err(|cause| StoreError::file(home, cause))?;
        let backend: Arc<dyn Backend> = Arc::new(Sqlite::open(&home)?);
        Ok(Store(Arc::new(Inner {
            writer: Writer::new(backend.clone()),
            backend,
            checkpoints: home.join(checkpoint::FILE),
        })))
    }

    pub(crate) fn backend(&self) -> &(dyn Backend + 'static) {
        &*self.0.backend
    }

    /// Writes the record and makes the charges, if the run has not ended, its revision is unchanged
    /// and every charge fits its limit. Returns the record's sequence number.
    ///
    /// Once polled, it goes ahead even if the future is dropped: hanging up hides no record.
    pub async fn commit(&self, commit: Commit<'_>) -> Result<u64, CommitError> {
        let durable = commit.durable;
        Ok(self.0.writer.commit(commit.try_into()?, durable).await?.seq)
    }

    /// Like [`Store::commit`], and only together with an approval's step. It blocks until on disk.
    pub fn dispatch(&self, commit: Commit<'_>, step: Move) -> Result<u64, CommitError> {
        self.0.writer.drain();
        self.0
            .backend
            .write_now(commit.try_into()?, Some(step))
            .map_err(|error| match error {
                StoreError::RunMoved | StoreError::ApprovalMoved { .. } => CommitError::Stale,
                _ => error.into(),
            })
    }

    /// Gives a run the labels that `reads` have inherited, and says which they were.
    pub async fn inherit(
        &self,
        run: Arc<str>,
        reads: Vec<Resource>,
        time: u64,
    ) -> Result<Vec<Inherited>, CommitError> {
        let entry = Entry {
            run,
            time,
            json: Vec::new(),
            terms: Terms::Read { reads },
        };
        Ok(self.0.writer.commit(entry, false).await?.inherited)
    }

    /// Labels a run by what it can read directly, and what it can write directly by the run.
    pub fn expose(&self, run: &str, exposure: &Exposure, time: u64) -> Result<()> {
        let terms = Terms::Exposed(Box::new(exposure.clone()));
        self.0
            .backend
            .write_now(
                Entry {
                    run: run.into(),
                    time,
                    json: Vec::new(),
                    terms,
                },
                None,
            )
            .map(drop)
    }

    /// Queues a record, even for a run that has ended, and gives back the refunds with it.
    /// It is written with the next group or within 20 ms, and retried while the database fails.
    pub fn append(&self, run: Arc<str>, record: &Record<'_>, refunds: Vec<Charge>) {
        let terms = Terms::Unconditional { refunds };
        let json = record.to_json();
        if let Err(error) = json.and_then(|json| {
            self.0.writer.append(Entry {
                run,
                time: record.time,
                json,
                terms,
            })
        }) {
            log::error!("a record was not written: {error}");
        }
    }

    /// Waits until all that was queued is written, or an attempt to write it has failed.
    pub async fn flush(&self) {
        self.0.writer.flush().await;
    }

    /// Starts a run with its `authorized` record, and uses up its plan approval if it has one.
    pub fn create_run(&self, run: NewRun, first: &Record<'_>) -> Result<()> {
        if !matches!(&first.event, Event::Authorized(event) if event.manifest == run.manifest_digest)
        {
            let refusal = "a run's first record must authorize its manifest";
            return Err(StoreError::Invalid(refusal.into()));
        }
        let mut batch = Batch::after(Head::start(&run.id));
        batch.push(&first.to_json()?);
        self.0.backend.create_run(&run, &batch)
    }

    /// Ends a run, on the record. Returns false, and changes nothing, if it had already ended.
    pub fn end_run(&self, id: &str, time: u64, reason: &str) -> Result<bool> {
        self.0.writer.drain();
        let event = Event::Ended {
            reason: reason.into(),
        };
        let record = Record { time, event }.to_json()?;
        let reason = reason.to_owned();
        let ending = Ending { time, reason };
        self.0.backend.end_run(id, &ending, &record)
    }

    pub fn run(&self, id: &str) -> Result<Option<Run>> {
        self.0.backend.run(id)
    }

    /// The run with this id, or the only one whose id starts with it.
    pub fn find_run(&self, prefix: &str) -> Result<Run> {
        let id = only_match("run", prefix, self.0.backend.run_ids(prefix, 2)?)?;
        self.run(&id)?
            .ok_or_else(|| StoreError::not_found("run", prefix))
    }

    /// The latest runs, newest first.
    pub fn runs(&self, limit: usize) -> Result<Vec<Run>> {
        self.0.backend.newest_runs(limit)
    }

    /// A run's manifests, oldest first.
    pub fn manifests(&self, run: &str) -> Result<Vec<StoredManifest>> {
        self.0.backend.manifests(run)
    }

    /// Puts a manifest in force with its `authorized` record, and with the step that approved it.
    /// Fails with [`StoreError::RunMoved`] unless the run is still at the revision of `run`.
    pub fn add_manifest(
        &self,
        run: &Run,
        manifest: &StoredManifest,
        record: &Record<'_>,
        step: Option<Move>,
    ) -> Result<()> {
        self.0
            .backend
            .add_manifest(run, manifest, &record.to_json()?, step)
    }

    /// The runs that have neither ended nor expired, newest first.
    pub fn live_runs(&self, now: u64, limit: usize) -> Result<Vec<Run>> {
        self.0.backend.live_runs(now, limit)
    }

    /// The ids of every run in the tree that `run` is in.
    pub fn tree(&self, run: &str) -> Result<Vec<String>> {
        self.0.backend.tree(run)
    }

    /// Keeps a run's value with its present label. Returns false if it has one already, or has ended.
    pub fn hand_back(&self, run: &str, value: &str, time: u64) -> Result<bool> {
        self.0.writer.drain();
        let event = Event::Returned {
            value: Digest::of(value),
        };
        let record = Record { time, event }.to_json()?;
        self.0.backend.hand_back(run, value, &record)
    }

    pub fn returned(&self, run: &str) -> Result<Option<crate::Returned>> {
        self.0.backend.returned(run)
    }

    /// Records that a parent was given its child's value.
    pub fn note_collected(&self, parent: &str, child: &str, value: &str, time: u64) {
        let (child, value) = (child.into(), Digest::of(value));
        let event = Event::Collected { child, value };
        self.append(parent.into(), &Record { time, event }, Vec::new());
    }

    /// The position from which [`Store::changes_after`] reports only what is still to come.
    pub fn latest_change(&self) -> Result<u64> {
        self.0.backend.latest_change()
    }

    /// The runs whose revision rose after `position`, and the position to ask from next.
    pub fn changes_after(&self, position: u64) -> Result<(u64, Vec<String>)> {
        let changes = self.0.backend.changes_after(position)?;
        let latest = changes.last().map_or(position, |(latest, _)| *latest);
        Ok((latest, changes.into_iter().map(|(_, run)| run).collect()))
    }

    /// Visits a run's records with their sequence numbers, oldest first, in flat memory.
    pub fn each_record(
        &self,
        run: &str,
        mut visit: impl FnMut(u64, Record<'static>) -> ControlFlow<()>,
    ) -> Result<()> {
        self.0.backend.each_batch(run, Order::OldestFirst, |batch| {
            visit_lines(run, batch.lines(), &mut visit)
        })
    }

    /// The records with these sequence numbers, oldest first. The run's length adds no cost.
    pub fn records(
        &self,
        run: &str,
        wanted: std::ops::Range<u64>,
    ) -> Result<Vec<(u64, Record<'static>)>> {
        let (mut found, mut past) = (Vec::new(), wanted.start.saturating_sub(1));
        while past.saturating_add(1) < wanted.end {
            let page = self
                .0
                .backend
                .batches(run, Order::OldestFirst, Some(past))?;
            let Some(last) = page.last() else { break };
            past = last.head.seq;
            let lines = page.iter().flat_map(|batch| batch.lines());
            let lines =
                lines.filter(|line| line.as_ref().is_none_or(|it| wanted.contains(&it.seq)));
            let _ = visit_lines(run, lines, &mut |seq, record| {
                found.push((seq, record));
                ControlFlow::Continue(())
            })?;
        }
        Ok(found)
    }

    /// Like [`Store::each_record`], from the other end.
    pub fn each_record_newest_first(
        &self,
        run: &str,
        mut visit: impl FnMut(u64, Record<'static>) -> ControlFlow<()>,
    ) -> Result<()> {
        self.0.backend.each_batch(run, Order::NewestFirst, |batch| {
            visit_lines(run, batch.lines().rev(), &mut visit)
        })
    }

    /// Signs the heads of the chains that moved since the last checkpoint, and returns how many.
    pub fn checkpoint(&self, key: &SigningKey, time: u64) -> Result<usize> {
        self.0.writer.drain();
        let plain = checkpoint::Statement::default();
        let file = checkpoint::lock(&self.0.checkpoints)?;
        checkpoint::append(&*self.0.backend, &file, key, time, plain)
    }

    /// Queues a request, or returns the same request if it is already pending or approved.
    pub fn queue_approval(&self, new: NewApproval) -> Result<Approval> {
        self.0.backend.queue_approval(&new)
    }

    /// The approval with this id, or the only one whose id starts with it.
    pub fn approval(&self, prefix: &str, now: u64) -> Result<Approval> {
        let id = only_match("approval", prefix, self.0.backend.approval_ids(prefix, 2)?)?;
        let approval = self.0.backend.approval(&id)?;
        let approval = approval.ok_or_else(|| StoreError::not_found("approval", prefix))?;
        Ok(approval.at(now))
    }

    /// Approvals, oldest first.
    pub fn approvals(&self, which: Approvals, now: u64) -> Result<Vec<Approval>> {
        let approvals = self.0.backend.approvals(which, now)?.into_iter();
        Ok(approvals.map(|approval| approval.at(now)).collect())
    }

    /// A run's approvals, oldest first, without their bodies and outcomes.
    pub fn approvals_of(&self, run: &str, now: u64) -> Result<Vec<Approval>> {
        let approvals = self.0.backend.approvals_of(run)?.into_iter();
        Ok(approvals.map(|approval| approval.at(now)).collect())
    }

    /// The newest of a run's approvals that has this key.
    pub fn latest_approval(&self, run: &str, key: Digest, now: u64) -> Result<Option<Approval>> {
        Ok(self
            .0
            .backend
            .latest_approval(run, key)?
            .map(|approval| approval.at(now)))
    }

    /// Moves an approval, on its run's record, or fails with the state that it is really in.
    pub fn advance_approval(&self, step: Move) -> Result<Approval> {
        self.0.writer.drain();
        self.0.backend.advance_approval(step)
    }

    /// Notes that a repeat of this action is to count as a new one.
    pub fn spend_approval(&self, id: &str) -> Result<()> {
        self.0.backend.spend_approval(id)
    }

    /// Disables or enables a name, on the record of every live run. No decision made before it can
    /// commit afterwards. Returns false if the name already stood that way.
    pub fn switch(&self, switch: Switch<'_>) -> Result<bool> {
        self.0.writer.drain();
        self.0.backend.switch(switch)
    }

    pub fn disabled(&self) -> Result<Vec<Disabled>> {
        self.0.backend.disabled()
    }

    /// The labels that a read of `resource` would inherit.
    pub fn labels_over(&self, resource: &Resource) -> Result<Vec<Inherited>> {
        self.0.backend.labels_over(&resource.place())
    }

    /// Some of the labelled resources, trees first.
    pub fn labelled(&self, limit: usize) -> Result<Vec<Inherited>> {
        self.0.backend.labelled(limit)
    }

    /// Clears the labels on and below `resource`, on the record, and says how many.
    pub fn clear_labels(
        &self,
        resource: &Resource,
        by: &str,
        reason: Option<&str>,
        time: u64,
    ) -> Result<u64> {
        let event = Event::LabelCleared {
            resource: resource.to_string().into(),
            by: by.into(),
            reason: reason.map(Into::into),
        };
        self.0
            .backend
            .clear_labels(&resource.place(), &Record { time, event }.to_json()?, time)
    }

    /// Notes that an operator accepted this version of a configuration, in place of any other.
    pub fn accept_config(&self, path: &str, digest: Digest, by: &str, time: u64) -> Result<()> {
        self.0.backend.accept_config(path, digest, by, time)
    }

    /// Notes that a call of `run` created `resource`.
    pub fn add_created(&self, run: &str, resource: &Resource) -> Result<()> {
        self.0.backend.add_created(run, &resource.to_string())
    }

    /// Stores the approval of the workflow at `path`, or withdraws it.
    pub fn set_workflow(&self, path: &str, new: Option<&crate::ApprovedWorkflow>) -> Result<()> {
        self.0.backend.set_workflow(path, new)
    }

    pub fn workflow(&self, path: &str) -> Result<Option<crate::ApprovedWorkflow>> {
        self.0.backend.workflow(path)
    }

    pub fn accepted_config(&self, path: &str) -> Result<Option<Digest>> {
        self.0.backend.accepted_config(path)
    }

    /// Notes where the gateway for a configuration listens.
    pub fn set_gateway(&self, config: &str, url: &str) -> Result<()> {
        self.0.backend.set_gateway(config, url)
    }

    /// Forgets the gateway at `url`. One that has since taken its place stays.
    pub fn clear_gateway(&self, config: &str, url: &str) -> Result<()> {
        self.0.backend.clear_gateway(config, url)
    }

    pub fn gateway(&self, config: &str) -> Result<Option<String>> {
        self.0.backend.gateway(config)
    }
}

/// Picks from the first two ids that sort at or after `prefix`.
fn only_match(what: &'static str, prefix: &str, ids: Vec<String>) -> Result<String> {
    // An unset shell variable must not select the only run or approval.
    let matches = |id: &String| !prefix.is_empty() && id.starts_with(prefix);
    let mut ids = ids.into_iter().filter(matches);
    match (ids.next(), ids.next()) {
        (None, _) => Err(StoreError::not_found(what, prefix)),
        (Some(id), Some(_)) if id != prefix => {
            let prefix = prefix.to_owned();
            Err(StoreError::Ambiguous { what, prefix })
        }
        (Some(id), _) => Ok(id),
    }
}

fn visit_lines<'a>(
    run: &str,
    lines: impl Iterator<Item = Option<Line<'a>>>,
    visit: &mut impl FnMut(u64, Record<'static>) -> ControlFlow<()>,
) -> Result<ControlFlow<()>> {
    for line in lines {
        let (seq, record) = line
            .and_then(|line| Some((line.seq, Record::from_json(line.json)?)))
            .ok_or_else(|| StoreError::Damaged(format!("run {run:?} has an unreadable record")))?;
        if visit(seq, record).is_break() {
            return Ok(ControlFlow::Break(()));
        }
    }
    Ok(ControlFlow::Continue(()))
}
