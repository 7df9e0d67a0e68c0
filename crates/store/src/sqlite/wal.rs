//! The connection that writes groups, and the write-ahead log behind it.
//!
//! A group's transaction only appends to the log. Flushing the log and folding it into the
//! database both wait for the disk, so they happen on other threads, outside the write lock.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use parking_lot::Mutex;
use rusqlite::Connection;

use super::{schema, sql};
use crate::backend::Wait;
use crate::error::{Result, StoreError};
use crate::group::{self, Entry, Written};

/// The log is folded into the database after about this much has been added to it.
const FOLD_BYTES: usize = 16 << 20;
/// Besides its records, a transaction logs about a page for itself and one for each row.
const PAGE_BYTES: usize = 4096;
/// Commits queue while the log is restarted, so that gives up quickly on a slow reader.
const RESTART_WAIT: Duration = Duration::from_millis(20);

pub(super) struct Wal {
    database: PathBuf,
    writer: Arc<Mutex<Writer>>,
    /// Opened by the first flush. SQLite keeps no lock on this file, so closing it is harmless.
    log: Mutex<Option<Result<File>>>,
}

#[derive(Default)]
struct Writer {
    db: Option<Connection>,
    unfolded_bytes: usize,
    folding: Option<JoinHandle<()>>,
}

impl Wal {
    pub(super) fn new(database: &Path) -> Wal {
        Wal {
            database: database.to_owned(),
            writer: Arc::default(),
            log: Mutex::default(),
        }
    }

    pub(super) fn write_group(&self, entries: &[Entry], wait: Wait) -> Result<Vec<Written>> {
        let (writer, patience) = match wait {
            Wait::Never => (self.writer.try_lock(), Duration::ZERO),
            Wait::Bounded => (
                self.writer.try_lock_for(schema::LOCK_WAIT),
                schema::LOCK_WAIT,
            ),
        };
        let mut writer = writer.ok_or(StoreError::Busy)?;
        let db = match &mut writer.db {
            Some(db) => db,
            None if wait == Wait::Never => return Err(StoreError::Busy),
            unopened => unopened.insert(connect(&self.database)?),
        };
        db.busy_timeout(patience)?;
        let changes_before = db.total_changes();
        let written = sql::writing(db, || group::apply(&*db, entries))?;
        let rows = db.total_changes().saturating_sub(changes_before) as usize;
        let bytes: usize = entries.iter().map(|entry| entry.json.len()).sum();
        writer.unfolded_bytes += bytes + (rows + 1) * PAGE_BYTES;
        if writer.unfolded_bytes > FOLD_BYTES {
            self.start_folding(&mut writer);
        }
        Ok(written)
    }

    /// A commit is either still in the log, which this flushes, or was folded into the database,
    /// which SQLite flushes before it reuses the log.
    pub(super) fn sync(&self) -> Result<()> {
        let path = self.database.with_extension("db-wal");
        let mut slot = self.log.lock();
        let log = match &mut *slot {
            Some(log) => log,
            unopened => {
                let file = File::open(&path).map_err(|cause| StoreError::file(&path, cause))?;
                unopened.insert(Ok(file))
            }
        };
        // The kernel drops pages that it failed to write, so a later success would prove nothing.
        if let Ok(file) = log
            && let Err(cause) = file.sync_data()
        {
            *log = Err(StoreError::file(&path, cause));
        }
        log.as_ref().map(drop).map_err(Clone::clone)
    }

    fn start_folding(&self, writer: &mut Writer) {
        if writer.folding.as_ref().is_some_and(|f| !f.is_finished()) {
            return;
        }
        writer.unfolded_bytes = 0;
        let (database, shared) = (self.database.clone(), self.writer.clone());
        let spawned = thread::Builder::new()
            .name("store-fold".into())
            .spawn(move || {
                if let Err(error) = fold(&database, &shared) {
                    log::debug!("the write-ahead log was not folded: {error}");
                }
            });
        // A failure only lets the log grow until the next try.
        writer.folding = spawned.ok();
    }
}

impl Drop for Wal {
    fn drop(&mut self) {
        let folding = self.writer.lock().folding.take();
        if let Some(folding) = folding {
            let _ = folding.join();
        }
    }
}

fn connect(database: &Path) -> Result<Connection> {
    let db = schema::connect(database)?;
    // A small cache stays in the processor's own, and appending needs few pages.
    db.execute_batch(
        "PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 0; PRAGMA cache_size = -512;
         PRAGMA journal_size_limit = 67108864",
    )?;
    Ok(db)
}

/// Copies the bulk while groups go on, then pauses them for the rest: the log can start again
/// from its beginning only at a moment when all of it has been copied.
fn fold(database: &Path, writer: &Mutex<Writer>) -> Result<()> {
    let checkpoint = |db: &Connection, pragma| db.query_row(pragma, [], |row| row.get(0));
    let _: bool = checkpoint(&connect(database)?, "PRAGMA wal_checkpoint(PASSIVE)")?;
    let writer = writer.lock();
    let Some(db) = &writer.db else { return Ok(()) };
    db.busy_timeout(RESTART_WAIT)?;
    if checkpoint(db, "PRAGMA wal_checkpoint(RESTART)")? {
        return Err(StoreError::Busy);
    }
    // The first write to a restarted log flushes its header. This one spares the runtime that.
    sql::writing(db, || Ok(db.execute_batch("PRAGMA application_id = 0")?))
}
