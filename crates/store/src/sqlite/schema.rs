//! Creating, opening and upgrading the database.

use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, OpenFlags, TransactionBehavior};

use crate::error::{Result, StoreError};
use crate::files;

/// How long a write waits for another process's lock.
pub(super) const LOCK_WAIT: Duration = Duration::from_secs(5);

/// The schema version is the number of these that have run. Add to the list; never edit it.
const MIGRATIONS: &[&str] = &[include_str!("schema_1.sql")];

pub(super) fn connect(path: &Path) -> Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let db = Connection::open_with_flags(path, flags)?;
    db.busy_timeout(LOCK_WAIT)?;
    db.set_prepared_statement_cache_capacity(96);
    // Otherwise a statement with a range is planned anew for each value that is bound to it.
    db.set_db_config(
        rusqlite::config::DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG,
        true,
    )?;
    db.execute_batch("PRAGMA synchronous = FULL")?;
    Ok(db)
}

/// Connects to a database with the current schema. If it already has that, this only reads.
pub(super) fn open(home: &Path, path: &Path) -> Result<Connection> {
    if files::keep_private(path).map_err(|cause| StoreError::file(path, cause))? {
        let db = connect(path)?;
        if version(&db)? == MIGRATIONS.len() {
            return Ok(db);
        }
    }
    let in_home = |cause| StoreError::file(home, cause);
    files::create_private_directory(home).map_err(in_home)?;
    // SQLite does not wait when two processes switch a database to WAL at once.
    let directory = File::open(home).map_err(in_home)?;
    files::lock(|| directory.try_lock()).map_err(in_home)?;
    // Closing a descriptor of a database in use would drop this process's locks on it.
    if !path.exists() {
        // SQLite gives its other files the mode of this one.
        let mut options = File::options();
        options.write(true).create_new(true).mode(files::OWNER_ONLY);
        let created = options.open(path);
        created.map_err(|cause| StoreError::file(path, cause))?;
    }
    let mut db = connect(path)?;
    migrate(&mut db)?;
    directory.sync_all().map_err(in_home)?;
    Ok(db)
}

pub(super) fn migrate(db: &mut Connection) -> Result<()> {
    let mode: String = db.query_row("PRAGMA journal_mode = WAL", [], |row| row.get(0))?;
    if mode != "wal" {
        let cause = "its file system does not support SQLite's write-ahead log";
        return Err(StoreError::Failed(cause.into()));
    }
    let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    for migration in MIGRATIONS.iter().skip(version(&transaction)?) {
        transaction.execute_batch(migration)?;
    }
    transaction.execute_batch(&format!("PRAGMA user_version = {}", MIGRATIONS.len()))?;
    Ok(transaction.commit()?)
}

fn version(db: &Connection) -> Result<usize> {
    let found = db.query_row("PRAGMA user_version", [], |row| row.get(0))?;
    let known = MIGRATIONS.len();
    if found > known {
        return Err(StoreError::NewerSchema { found, known });
    }
    Ok(found)
}
