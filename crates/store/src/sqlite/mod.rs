//! The embedded backend: one SQLite database in write-ahead-log mode.

mod approvals;
mod backup;
mod labels;
mod ledger;
mod retention;
mod runs;
mod schema;
mod sql;
mod summaries;
mod switches;
mod tree;
mod wal;
mod workflows;

use std::path::{Path, PathBuf};

use bailiwick_core::Digest;
use parking_lot::Mutex;
use rusqlite::Connection;

pub(crate) use self::backup::unpack;
use self::sql::Text;
use self::wal::Wal;
use crate::backend::{Backend, Moved, Order, Wait};
use crate::chain::Batch;
use crate::error::Result;
use crate::group::{Entry, Written};
use crate::{
    Approval, Approvals, Disabled, Ending, Move, NewApproval, NewRun, Run, StoredManifest, Switch,
};

const MAX_IDLE_CONNECTIONS: usize = 4;

pub(crate) struct Sqlite {
    path: PathBuf,
    wal: Wal,
    /// A pool, so that a read never queues behind a write that waits for the lock. One connection
    /// is always open, which keeps other processes from deleting the log as they close.
    idle: Mutex<Vec<Connection>>,
}

impl Sqlite {
    pub(crate) fn open(home: &Path) -> Result<Sqlite> {
        let path = home.join("store.db");
        let idle = Mutex::new(vec![schema::open(home, &path)?]);
        // SQLite keeps the log beside the database itself, not beside a link to it.
        let path = path.canonicalize().unwrap_or(path);
        let wal = Wal::new(&path);
        Ok(Sqlite { path, wal, idle })
    }

    fn connected<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        let idle = self.idle.lock().pop();
        let db = idle.map_or_else(|| schema::connect(&self.path), Ok)?;
        let done = work(&db);
        let mut idle = self.idle.lock();
        if idle.len() < MAX_IDLE_CONNECTIONS {
            idle.push(db);
        }
        done
    }

    fn read<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        self.connected(|db| sql::reading(db, || work(db)))
    }

    fn write<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        self.connected(|db| sql::writing(db, || work(db)))
    }
}

impl Backend for Sqlite {
    fn create_run(&self, run: &NewRun, first: &Batch) -> Result<()> {
        self.write(|db| runs::create(db, run, first))
    }

    fn end_run(&self, id: &str, ending: &Ending, record: &[u8]) -> Result<bool> {
        self.write(|db| runs::end(db, id, ending, record))
    }

    fn run(&self, id: &str) -> Result<Option<Run>> {
        self.read(|db| runs::get(db, id))
    }

    fn newest_runs(&self, limit: usize) -> Result<Vec<Run>> {
        self.read(|db| runs::newest(db, limit))
    }

    fn run_ids(&self, from: &str, limit: usize) -> Result<Vec<String>> {
        let query = "SELECT id FROM runs WHERE id >= ? ORDER BY id LIMIT ?";
        self.read(|db| sql::all(db, query, (from, limit), |row| row.get(0)))
    }

    fn manifests(&self, run: &str) -> Result<Vec<StoredManifest>> {
        self.read(|db| runs::manifests(db, run))
    }

    fn add_manifest(
        &self,
        run: &Run,
        manifest: &StoredManifest,
        record: &[u8],
        step: Option<Move>,
    ) -> Result<()> {
        self.write(|db| runs::add_manifest(db, run, manifest, record, step))
    }

    fn add_created(&self, run: &str, resource: &str) -> Result<()> {
        let insert = "INSERT OR IGNORE INTO created VALUES (?, ?)";
        self.write(|db| sql::execute(db, insert, [run, resource]))
    }

    fn live_runs(&self, now: u64, limit: usize) -> Result<Vec<Run>> {
        self.read(|db| runs::live(db, now, limit))
    }

    fn tree(&self, run: &str) -> Result<Vec<String>> {
        self.read(|db| tree::members(db, run))
    }

    fn hand_back(&self, run: &str, value: &str, record: &[u8]) -> Result<bool> {
        self.write(|db| tree::hand_back(db, run, value, record))
    }

    fn returned(&self, run: &str) -> Result<Option<crate::Returned>> {
        self.read(|db| tree::returned(db, run))
    }

    fn latest_change(&self) -> Result<u64> {
        let query = "SELECT coalesce(max(position), 0) FROM changes";
        let position = self.connected(|db| sql::first(db, query, [], |row| row.get(0)))?;
        Ok(position.unwrap_or(0))
    }

    fn changes_after(&self, position: u64) -> Result<Vec<(u64, String)>> {
        let query = "SELECT position, run FROM changes WHERE position > ? ORDER BY position";
        self.connected(|db| sql::all(db, query, [position], |row| row.try_into()))
    }

    fn write_group(&self, entries: &[Entry], wait: Wait) -> Result<Vec<Written>> {
        self.wal.write_group(entries, wait)
    }

    fn sync(&self) -> Result<()> {
        self.wal.sync()
    }

    fn batches(&self, run: &str, order: Order, past: Option<u64>) -> Result<Vec<Batch>> {
        self.read(|db| ledger::batches(db, run, order, past))
    }

    fn moved_since(&self, position: u64) -> Result<Moved> {
        self.read(|db| ledger::moved_since(db, position))
    }

    fn prunable(&self, before: u64) -> Result<crate::backend::Prunable> {
        self.read(|db| retention::prunable(db, before))
    }

    fn remove_run(&self, run: &str) -> Result<()> {
        // Otherwise the records stay readable in the file's free pages.
        let db = schema::connect(&self.path)?;
        db.execute_batch("PRAGMA secure_delete = ON")?;
        sql::writing(&db, || retention::remove(&db, run))
    }

    fn back_up(&self, path: &Path, files: &[(String, Vec<u8>)]) -> Result<()> {
        self.connected(|db| backup::write(db, path, files))
    }

    fn history(&self, workflow: Option<&str>, since: u64) -> Result<Vec<crate::Listed>> {
        self.read(|db| summaries::history(db, workflow, since))
    }

    fn summary(&self, run: &str) -> Result<Option<crate::Summary>> {
        self.read(|db| summaries::get(db, run))
    }

    fn keep_summaries(&self, summaries: &[crate::Summary]) -> Result<()> {
        self.write(|db| summaries::keep(db, summaries))
    }

    fn queue_approval(&self, new: &NewApproval) -> Result<Approval> {
        self.write(|db| approvals::queue(db, new))
    }

    fn approval(&self, id: &str) -> Result<Option<Approval>> {
        self.read(|db| approvals::get(db, id))
    }

    fn approval_ids(&self, from: &str, limit: usize) -> Result<Vec<String>> {
        let query = "SELECT id FROM approvals WHERE id >= ? ORDER BY id LIMIT ?";
        self.read(|db| sql::all(db, query, (from, limit), |row| row.get(0)))
    }

    fn approvals(&self, which: Approvals, now: u64) -> Result<Vec<Approval>> {
        self.read(|db| approvals::list(db, which, now))
    }

    fn approvals_of(&self, run: &str) -> Result<Vec<Approval>> {
        self.read(|db| approvals::of_run(db, run))
    }

    fn latest_approval(&self, run: &str, key: Digest) -> Result<Option<Approval>> {
        self.read(|db| approvals::latest(db, run, key))
    }

    fn advance_approval(&self, step: Move) -> Result<Approval> {
        self.write(|db| approvals::advance(db, step))
    }

    fn spend_approval(&self, id: &str) -> Result<()> {
        self.write(|db| sql::execute(db, "UPDATE approvals SET spent = 1 WHERE id = ?", [id]))
    }

    fn write_now(&self, entry: Entry, step: Option<Move>) -> Result<u64> {
        // A stale entry may still have raised a label, which must be kept.
        let done = self.write(|db| {
            let done = crate::group::apply(db, &[entry])?
                .pop()
                .and_then(Result::ok);
            step.filter(|_| done.is_some())
                .map(|step| approvals::advance(db, step))
                .transpose()?;
            Ok(done)
        })?;
        done.map(|done| done.seq).ok_or(crate::StoreError::RunMoved)
    }

    fn switch(&self, switch: Switch<'_>) -> Result<bool> {
        self.write(|db| switches::set(db, switch))
    }

    fn disabled(&self) -> Result<Vec<Disabled>> {
        self.read(switches::disabled)
    }

    fn labels_over(&self, place: &bailiwick_core::Place) -> Result<Vec<crate::Inherited>> {
        let found = self.read(|db| crate::labels::Labels::labels_over(db, place))?;
        Ok(found.into_iter().map(Into::into).collect())
    }

    fn labelled(&self, limit: usize) -> Result<Vec<crate::Inherited>> {
        self.read(|db| labels::first(db, limit))
    }

    fn clear_labels(&self, place: &bailiwick_core::Place, record: &[u8], now: u64) -> Result<u64> {
        self.write(|db| labels::clear(db, place, record, now))
    }

    fn set_workflow(&self, path: &str, approval: Option<&crate::ApprovedWorkflow>) -> Result<()> {
        self.write(|db| workflows::set(db, path, approval))
    }

    fn workflow(&self, path: &str) -> Result<Option<crate::ApprovedWorkflow>> {
        self.read(|db| workflows::get(db, path))
    }

    fn accept_config(&self, path: &str, digest: Digest, by: &str, time: u64) -> Result<()> {
        let replace = "REPLACE INTO accepted_configs VALUES (?, ?, ?, ?)";
        self.write(|db| sql::execute(db, replace, (path, digest.to_string(), by, time)))
    }

    fn accepted_config(&self, path: &str) -> Result<Option<Digest>> {
        let query = "SELECT digest FROM accepted_configs WHERE path = ?";
        let digest = self.read(|db| sql::first(db, query, [path], |row| row.get(0)))?;
        Ok(digest.map(|Text(digest)| digest))
    }

    fn set_gateway(&self, config: &str, url: &str) -> Result<()> {
        self.write(|db| sql::execute(db, "REPLACE INTO gateways VALUES (?, ?)", [config, url]))
    }

    fn clear_gateway(&self, config: &str, url: &str) -> Result<()> {
        let delete = "DELETE FROM gateways WHERE config = ? AND url = ?";
        self.write(|db| sql::execute(db, delete, [config, url]))
    }

    fn gateway(&self, config: &str) -> Result<Option<String>> {
        let query = "SELECT url FROM gateways WHERE config = ?";
        self.read(|db| sql::first(db, query, [config], |row| row.get(0)))
    }
}
