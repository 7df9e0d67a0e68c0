//! The rows of disabled names.

use rusqlite::Connection;

use super::{runs, sql};
use crate::error::Result;
use crate::{Disabled, SWITCHES, Switch};

pub(super) fn set(db: &Connection, switch: Switch<'_>) -> Result<bool> {
    let Switch {
        name,
        is_on,
        by,
        time,
    } = switch;
    if disabled(db)?.iter().any(|off| off.name == name) != is_on {
        return Ok(false);
    }
    if is_on {
        let update =
            "UPDATE disabled SET enabled_by = ?, enabled = ? WHERE name = ? AND enabled IS NULL";
        sql::execute(db, update, (by, time, name))?;
    } else {
        let insert = "INSERT INTO disabled (name, disabled_by, time) VALUES (?, ?, ?)";
        sql::execute(db, insert, (name, by, time))?;
    }
    let record = switch.record().to_json()?;
    let live = "SELECT id FROM runs WHERE ended IS NULL AND expires > ?";
    for run in sql::all(db, live, [time], |row| row.get::<_, String>(0))? {
        runs::add_record(db, &run, &record)?;
        runs::raise_revision(db, &run)?;
    }
    sql::execute(db, "REPLACE INTO changes (run) VALUES (?)", [SWITCHES])?;
    Ok(true)
}

pub(super) fn disabled(db: &Connection) -> Result<Vec<Disabled>> {
    let query = "SELECT name, disabled_by, time FROM disabled WHERE enabled IS NULL ORDER BY name";
    sql::all(db, query, [], |row| {
        let (name, by, time) = row.try_into()?;
        Ok(Disabled { name, by, time })
    })
}

/// Tells a new run's chain what was disabled before it began.
pub(super) fn note_disabled(db: &Connection, run: &str) -> Result<()> {
    disabled(db)?
        .iter()
        .try_for_each(|Disabled { name, by, time }| {
            let switch = Switch {
                name,
                is_on: false,
                by,
                time: *time,
            };
            runs::add_record(db, run, &switch.record().to_json()?)
        })
}
