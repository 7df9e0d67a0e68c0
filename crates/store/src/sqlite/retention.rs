//! Finding and deleting the rows of old runs.

use rusqlite::Connection;

use super::sql;
use crate::backend::Prunable;
use crate::error::{Result, to_json};

/// A tree goes as a whole. It stays while an action of its is unsettled, and while a label names
/// one of its runs as a source: that run explains the label, and records its clearing.
const OLD_RUNS: &str = "
    SELECT id FROM runs WHERE root NOT IN (
        SELECT root FROM runs WHERE coalesce(ended, expires) >= ?
            OR id IN (SELECT run FROM approvals WHERE state IN ('dispatched', 'unknown'))
            OR id IN (SELECT node.atom FROM label_texts, json_tree(label) AS node
                      WHERE node.key = 'run' AND number IN (SELECT text FROM labels)))
    ORDER BY number DESC";

pub(super) fn prunable(db: &Connection, before: u64) -> Result<Prunable> {
    let runs: Vec<String> = sql::all(db, OLD_RUNS, [before], |row| row.get(0))?;
    let query = "SELECT position FROM batches WHERE run NOT IN
                     (SELECT number FROM runs WHERE id IN (SELECT value FROM json_each(?)))
                 ORDER BY position DESC LIMIT 1";
    let position = sql::first(db, query, [to_json(&runs)?], |row| row.get(0))?.unwrap_or(0);
    Ok(Prunable { runs, position })
}

/// Every table with a `run` column loses its rows, but `starts`: a start key stays used.
pub(super) fn remove(db: &Connection, run: &str) -> Result<()> {
    let query = "SELECT list.name, field.type = 'INTEGER'
                 FROM sqlite_schema AS list, pragma_table_info(list.name) AS field
                 WHERE list.type = 'table' AND field.name = 'run' AND list.name != 'starts'";
    for (table, is_by_number) in sql::all(db, query, [], |row| <(String, bool)>::try_from(row))? {
        let value = match is_by_number {
            true => "(SELECT number FROM runs WHERE id = ?)",
            false => "?",
        };
        let delete = format!("DELETE FROM {table} WHERE run = {value}");
        sql::execute(db, &delete, [run])?;
    }
    sql::execute(db, "DELETE FROM runs WHERE id = ?", [run])
}
