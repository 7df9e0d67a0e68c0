//! The rows of approved workflows, and of the starts that their limits count.

use rusqlite::Connection;

use super::sql::{self, Text};
use crate::error::{Result, StoreError};
use crate::{ApprovedWorkflow, NewRun, StartLimits};

pub(super) fn set(db: &Connection, path: &str, new: Option<&ApprovedWorkflow>) -> Result<()> {
    match new {
        Some(ApprovedWorkflow { digest, by, time }) => {
            let replace = "REPLACE INTO approved_workflows VALUES (?, ?, ?, ?)";
            sql::execute(db, replace, (path, digest.to_string(), by, time))
        }
        None => sql::execute(db, "DELETE FROM approved_workflows WHERE path = ?", [path]),
    }
}

pub(super) fn get(db: &Connection, path: &str) -> Result<Option<ApprovedWorkflow>> {
    let query = "SELECT digest, approved_by, time FROM approved_workflows WHERE path = ?";
    sql::first(db, query, [path], |row| {
        let (Text(digest), by, time) = row.try_into()?;
        Ok(ApprovedWorkflow { digest, by, time })
    })
}

/// Counts a start. The caller holds the write lock, which makes the limits exact.
pub(super) fn count_start(db: &Connection, run: &NewRun, limits: &StartLimits) -> Result<()> {
    let StartLimits { series, rate, key } = limits;
    if let Some(key) = key {
        let query = "SELECT run FROM starts WHERE series = ? AND key = ?";
        if let Some(run) = sql::first(db, query, [series, key], |row| row.get(0))? {
            let key = key.clone();
            return Err(StoreError::AlreadyStarted { key, run });
        }
    }
    if let Some(rate) = *rate {
        // There is room once the start that fills the window has left it.
        let query = "SELECT time FROM starts WHERE series = ? ORDER BY time DESC LIMIT 1 OFFSET ?";
        let filling: Option<u64> =
            sql::first(db, query, (series, rate.runs.get() - 1), |row| row.get(0))?;
        if let Some(free) = filling.map(|time| time + rate.per.millis())
            && free > run.started
        {
            let seconds = (free - run.started).div_ceil(1000);
            return Err(StoreError::OverRate { rate, seconds });
        }
    }
    let insert = "INSERT INTO starts VALUES (?, ?, ?, ?)";
    sql::execute(db, insert, (series, key, run.started, &run.id))
}
