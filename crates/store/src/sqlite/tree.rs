//! The rows that tie runs into trees, and the values that children hand back.

use rusqlite::Connection;

use super::runs;
use super::sql::{self, Json, Text};
use crate::error::{Result, StoreError, to_json};
use crate::group::Ledger;
use crate::labels::Labels;
use crate::{Event, Family, MAX_DESCENDANTS, NewParent, NewRun, Record, Returned};

/// Done with the child's creation, so that no child is born after its parent has ended.
pub(super) fn attach(db: &Connection, child: &NewRun, parent: &NewParent) -> Result<()> {
    if db.run_state(&parent.run)?.ended {
        return Err(StoreError::RunMoved);
    }
    if members(db, &parent.run)?.len() > MAX_DESCENDANTS {
        return Err(StoreError::TreeFull);
    }
    let update = "UPDATE runs SET parent = above.id, root = above.root,
                      label_owner = iif(?3, above.label_owner, runs.id)
                  FROM runs AS above WHERE runs.id = ?1 AND above.id = ?2";
    sql::execute(db, update, (&child.id, &parent.run, parent.shares_label))?;
    let record = Record {
        time: child.started,
        event: Event::Delegated {
            child: child.id.as_str().into(),
        },
    };
    runs::add_record(db, &parent.run, &record.to_json()?)?;
    runs::raise_revision(db, &parent.run)
}

/// Every run of the tree that `run` is in.
pub(super) fn members(db: &Connection, run: &str) -> Result<Vec<String>> {
    let query = "SELECT id FROM runs WHERE root = (SELECT root FROM runs WHERE id = ?)";
    sql::all(db, query, [run], |row| row.get(0))
}

pub(super) fn family(db: &Connection, run: &str) -> Result<Family> {
    let query = "SELECT parent FROM runs WHERE id = ?";
    let parent: Option<String> = sql::first(db, query, [run], |row| row.get(0))?.flatten();
    let query = "SELECT id, label_owner = id FROM runs WHERE parent = ? ORDER BY number";
    let children: Vec<(String, bool)> = sql::all(db, query, [run], |row| row.try_into())?;
    let query = "WITH RECURSIVE above (id) AS
                     (SELECT ? UNION SELECT parent FROM runs JOIN above USING (id))
                 SELECT run, name, used FROM above CROSS JOIN counters ON run = above.id";
    let usage_above = parent.as_ref().map(|parent| {
        sql::all(db, query, [parent], |row| {
            Ok((row.get(0)?, row.get(1)?, row.get::<_, Text<_>>(2)?.0))
        })
    });
    Ok(Family {
        usage_above: usage_above.transpose()?.unwrap_or_default(),
        can_collect: children.iter().any(|(_, has_own_label)| *has_own_label),
        children: children.into_iter().map(|(id, _)| id).collect(),
        parent,
    })
}

/// Ends the children of a run that is ending, and drops the values that it alone could collect.
pub(super) fn end_children(db: &Connection, run: &str, time: u64) -> Result<()> {
    let ending = crate::Ending {
        time,
        reason: "its parent ended".to_owned(),
    };
    let event = Event::Ended {
        reason: ending.reason.as_str().into(),
    };
    let record = Record { time, event }.to_json()?;
    let query = "SELECT id FROM runs WHERE parent = ?";
    for child in sql::all(db, query, [run], |row| row.get::<_, String>(0))? {
        runs::end(db, &child, &ending, &record)?;
        sql::execute(db, "DELETE FROM returned WHERE run = ?", [&child])?;
    }
    Ok(())
}

pub(super) fn hand_back(db: &Connection, run: &str, value: &str, record: &[u8]) -> Result<bool> {
    if db.run_state(run)?.ended || returned(db, run)?.is_some() {
        return Ok(false);
    }
    let label = to_json(&db.run_label(run)?.1)?;
    sql::execute(
        db,
        "INSERT INTO returned VALUES (?, ?, ?)",
        (run, label, value),
    )?;
    runs::add_record(db, run, record)?;
    Ok(true)
}

pub(super) fn returned(db: &Connection, run: &str) -> Result<Option<Returned>> {
    let query = "SELECT value, label FROM returned WHERE run = ?";
    sql::first(db, query, [run], |row| {
        let (value, Json(label)) = row.try_into()?;
        Ok(Returned { value, label })
    })
}
