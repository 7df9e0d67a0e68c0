//! The rows of summaries.

use rusqlite::Connection;

use super::sql;
use crate::error::Result;
use crate::{Listed, Summary};

pub(super) fn history(db: &Connection, workflow: Option<&str>, since: u64) -> Result<Vec<Listed>> {
    let query = "SELECT id, config, workflow, intent, started, head, iif(seq = head, brief, NULL)
                 FROM (SELECT *, (SELECT max(last_seq) FROM batches WHERE run = number) AS head
                       FROM runs WHERE started >= ?2 AND (?1 IS NULL OR workflow = ?1))
                 LEFT JOIN summaries ON run = id WHERE head IS NOT NULL ORDER BY number";
    sql::all(db, query, (workflow, since), |row| {
        let (id, config, workflow, intent, started, seq, brief) = row.try_into()?;
        Ok(Listed {
            id,
            config,
            workflow,
            intent,
            started,
            seq,
            brief,
        })
    })
}

pub(super) fn get(db: &Connection, run: &str) -> Result<Option<Summary>> {
    let query = "SELECT run, seq, brief, tally FROM summaries WHERE run = ?";
    sql::first(db, query, [run], |row| {
        let (run, seq, brief, tally) = row.try_into()?;
        Ok(Summary {
            run,
            seq,
            brief,
            tally,
        })
    })
}

pub(super) fn keep(db: &Connection, summaries: &[Summary]) -> Result<()> {
    let replace = "REPLACE INTO summaries SELECT id, ?2, ?3, ?4 FROM runs WHERE id = ?1";
    (summaries.iter())
        .try_for_each(|it| sql::execute(db, replace, (&it.run, it.seq, &it.brief, &it.tally)))
}
