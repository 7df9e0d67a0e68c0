//! A backup is a copy of the database, with the state's other files in one more table.

use std::path::Path;

use rusqlite::{Connection, OpenFlags};

use super::{approvals, runs, schema, sql};
use crate::error::{Result, StoreError};
use crate::{ApprovalState, Ending, Event, Move, Record};

/// Its name carries the version of the format.
const FILES: &str = "backup_files_v1";
const RESTORED: &str = "the state was restored from a backup";

/// Copies one snapshot into the empty file at `path`, without holding up a writer.
pub(super) fn write(db: &Connection, path: &Path, files: &[(String, Vec<u8>)]) -> Result<()> {
    let name = path.as_os_str().as_encoded_bytes();
    sql::execute(db, "VACUUM INTO CAST(? AS TEXT)", [name])?;
    let copy = schema::connect(path)?;
    sql::writing(&copy, || {
        copy.execute_batch(&format!("CREATE TABLE {FILES} (name TEXT, bytes BLOB)"))?;
        let insert = format!("INSERT INTO {FILES} VALUES (?, ?)");
        let mut files = files.iter();
        files.try_for_each(|(name, bytes)| sql::execute(&copy, &insert, (name, bytes)))
    })
}

/// Turns a copy of a backup into a database in which nothing is live, and returns its files.
///
/// What was revoked, spent or withdrawn after the backup is not in it, so all that could be is.
pub(crate) fn unpack(path: &Path, time: u64) -> Result<Vec<(String, Vec<u8>)>> {
    let db = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    let query = format!("SELECT name, bytes FROM {FILES}");
    let files = sql::all(&db, &query, [], |row| row.try_into()).map_err(|_| {
        StoreError::Invalid("the file is not a whole backup in a format that it knows".into())
    })?;
    let health: String = db.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0))?;
    if health != "ok" {
        return Err(StoreError::Damaged(health));
    }
    db.execute_batch(&format!("PRAGMA secure_delete = ON; DROP TABLE {FILES}"))?;
    drop(db);
    let mut db = schema::connect(path)?;
    schema::migrate(&mut db)?;
    sql::writing(&db, || end_everything(&db, time))?;
    Ok(files)
}

fn end_everything(db: &Connection, time: u64) -> Result<()> {
    let reason = RESTORED.to_owned();
    let event = Event::Ended {
        reason: RESTORED.into(),
    };
    let (ending, record) = (Ending { time, reason }, Record { time, event }.to_json()?);
    let live = "SELECT id FROM runs WHERE ended IS NULL AND expires > ?";
    for run in sql::all(db, live, [time], |row| row.get::<_, String>(0))? {
        runs::end(db, &run, &ending, &record)?;
    }
    let open = "SELECT id, state FROM approvals
                WHERE state IN ('pending', 'approved') AND expires > ?";
    for (id, sql::Text(state)) in sql::all(db, open, [time], |row| <(String, _)>::try_from(row))? {
        let step = Move::new(&id, state, ApprovalState::Voided, "bailiwick", time);
        approvals::advance(db, step.because(Some(RESTORED)))?;
    }
    Ok(db.execute_batch(
        "DELETE FROM approved_workflows; DELETE FROM accepted_configs; DELETE FROM gateways",
    )?)
}
