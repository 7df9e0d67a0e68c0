//! The rows of chains and counters.

use std::collections::BTreeMap;

use bailiwick_core::{Amount, Digest};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, Row};

use super::sql::{self, Text};
use crate::Head;
use crate::backend::{Moved, Order};
use crate::chain::Batch;
use crate::error::{Result, StoreError};
use crate::group::{Ledger, RunState};

/// A page of batches ends once it holds this much.
const PAGE_BYTES: usize = 128 << 10;

impl Ledger for Connection {
    fn run_state(&self, run: &str) -> Result<RunState> {
        let query = "SELECT number, revision, ended IS NOT NULL FROM runs WHERE id = ?";
        let found = sql::first(self, query, [run], |row| row.try_into())?;
        let (number, revision, ended) = found.ok_or_else(|| StoreError::not_found("run", run))?;
        Ok(RunState {
            number,
            revision,
            ended,
            head: head(self, number, run)?,
        })
    }

    fn counter(&self, run: &str, name: &str) -> Result<Amount> {
        let query = "SELECT used FROM counters WHERE run = ? AND name = ?";
        let used = sql::first(self, query, [run, name], |row| row.get(0))?;
        Ok(used.map_or(Amount::ZERO, |Text(used)| used))
    }

    fn set_counter(&self, run: &str, name: &str, used: Amount) -> Result<()> {
        let upsert = "INSERT INTO counters VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET used = ?3";
        sql::execute(self, upsert, (run, name, used.to_string()))
    }

    fn add_batch(&self, run_number: u64, batch: &Batch) -> Result<()> {
        let insert = "INSERT INTO batches (run, last_seq, hash, lines) VALUES (?, ?, ?, ?)";
        let lines = ValueRef::Text(&batch.text);
        let Head { seq, hash } = batch.head;
        sql::execute(self, insert, (run_number, seq, hash.0, lines))
    }
}

pub(super) fn head(db: &Connection, number: u64, run: &str) -> Result<Head> {
    let query = "SELECT last_seq, hash FROM batches WHERE run = ? ORDER BY last_seq DESC LIMIT 1";
    sql::first(db, query, [number], read_head)?
        .ok_or_else(|| StoreError::Damaged(format!("run {run:?} has no records")))
}

pub(super) fn batches(
    db: &Connection,
    run: &str,
    order: Order,
    past: Option<u64>,
) -> Result<Vec<Batch>> {
    let (beyond, start) = match order {
        Order::OldestFirst => ("last_seq > ? ORDER BY last_seq", i64::MIN),
        Order::NewestFirst => ("last_seq < ? ORDER BY last_seq DESC", i64::MAX),
    };
    let mut statement = db.prepare_cached(&format!(
        "SELECT last_seq, hash, lines FROM batches
         WHERE run = (SELECT number FROM runs WHERE id = ?) AND {beyond}"
    ))?;
    let mut rows = match past {
        Some(past) => statement.query((run, past))?,
        None => statement.query((run, start))?,
    };
    let (mut page, mut bytes) = (Vec::new(), 0);
    while bytes < PAGE_BYTES
        && let Some(row) = rows.next()?
    {
        let text = row.get_ref(2)?.as_bytes();
        let text = text.map_err(|cause| StoreError::Damaged(cause.to_string()))?;
        bytes += text.len() + size_of::<Batch>();
        page.push(Batch {
            head: read_head(row)?,
            text: text.to_vec(),
        });
    }
    Ok(page)
}

pub(super) fn moved_since(db: &Connection, since: u64) -> Result<Moved> {
    let query = "SELECT coalesce(max(position), 0) FROM batches";
    let position = sql::first(db, query, [], |row| row.get(0))?.unwrap_or(0);
    // A database put back from a backup is behind its checkpoints, and reuses their positions.
    let since = if since > position { 0 } else { since };
    let mut statement = db.prepare_cached(
        "SELECT last_seq, hash, run FROM batches WHERE position > ? ORDER BY position",
    )?;
    let mut rows = statement.query([since])?;
    let mut newest = BTreeMap::<u64, Head>::new();
    while let Some(row) = rows.next()? {
        newest.insert(row.get(2)?, read_head(row)?);
    }
    let mut heads = Vec::new();
    for (number, head) in newest {
        let query = "SELECT id FROM runs WHERE number = ?";
        heads.extend(sql::first(db, query, [number], |row| {
            Ok((row.get(0)?, head))
        })?);
    }
    Ok(Moved { position, heads })
}

fn read_head(row: &Row<'_>) -> rusqlite::Result<Head> {
    Ok(Head {
        seq: row.get(0)?,
        hash: Digest(row.get(1)?),
    })
}
