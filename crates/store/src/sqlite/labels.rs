//! The rows of labels, and of what confined programs reach directly.

use bailiwick_core::{Label, MAX_SOURCES, Place};
use rusqlite::{Connection, Row};

use super::sql::{self, Json};
use crate::error::{Result, StoreError, to_json};
use crate::labels::Labels;

impl Labels for Connection {
    fn run_label(&self, run: &str) -> Result<(String, Label)> {
        let query = "SELECT owner.id, owner.label FROM runs AS run
                     JOIN runs AS owner ON owner.id = run.label_owner WHERE run.id = ?";
        let found = sql::first(self, query, [run], |row| row.try_into())?;
        found
            .map(|(owner, Json(label))| (owner, label))
            .ok_or_else(|| StoreError::not_found("run", run))
    }

    fn set_run_label(&self, owner: &str, label: &Label, matters: bool) -> Result<()> {
        sql::execute(
            self,
            "UPDATE runs SET label = ? WHERE id = ?",
            (to_json(label)?, owner),
        )?;
        match matters {
            true => sql::execute(
                self,
                "UPDATE runs SET revision = revision + 1 WHERE label_owner = ?",
                [owner],
            ),
            false => Ok(()),
        }
    }

    fn label_at(&self, place: &Place) -> Result<Option<Label>> {
        at(self, &place.key, place.is_tree)
    }

    fn set_label_at(&self, place: &Place, label: &Label) -> Result<()> {
        let classes: Vec<_> = label
            .classes
            .iter()
            .map(|class| (&class.name, &class.may_reach))
            .collect();
        let classes = (!classes.is_empty())
            .then(|| to_json(&classes))
            .transpose()?;
        let text = to_json(label)?;
        // Many resources hold one run's label, so its text is kept once.
        sql::execute(
            self,
            "INSERT OR IGNORE INTO label_texts (label) VALUES (?)",
            [&text],
        )?;
        let upsert =
            "REPLACE INTO labels SELECT ?, ?, ?, ?, number FROM label_texts WHERE label = ?";
        sql::execute(
            self,
            upsert,
            (
                place.is_tree,
                &place.key,
                label.is_untrusted(),
                classes,
                text,
            ),
        )
    }

    fn labels_over(&self, place: &Place) -> Result<Vec<(Place, Label)>> {
        let mut found = Vec::new();
        let mut add = |key: &str, is_tree| {
            found.extend(at(self, key, is_tree)?.map(|label| {
                (
                    Place {
                        key: key.to_owned(),
                        is_tree,
                    },
                    label,
                )
            }));
            Result::<()>::Ok(())
        };
        add(&place.key, false)?;
        // The nearest tree that sorts before the key tells how far up the next one can be.
        let mut bound = place.key.as_str();
        let nearest =
            "SELECT key FROM labels WHERE tree = 1 AND key <= ? ORDER BY key DESC LIMIT 1";
        while let Some(key) = sql::first(self, nearest, [bound], |row| row.get::<_, String>(0))? {
            let below =
                |enclosing: &&str| enclosing.len() < key.len() && key.starts_with(enclosing);
            if place.enclosing().any(|enclosing| enclosing == key) {
                add(&key, true)?;
            }
            match place.enclosing().filter(below).last() {
                Some(next) => bound = next,
                None => break,
            }
        }
        for (from, to) in place.below() {
            for is_tree in [false, true] {
                let untrusted =
                    "SELECT tree, key, label FROM labels JOIN label_texts ON number = text
                                 WHERE tree = ? AND key >= ? AND key < ? AND untrusted LIMIT ?";
                found.extend(sql::all(
                    self,
                    untrusted,
                    (is_tree, &from, &to, MAX_SOURCES),
                    read,
                )?);
                let classed = "SELECT tree, key, label FROM label_texts JOIN (
                                   SELECT tree, min(key) AS key, text FROM labels INDEXED BY classed_labels
                                   WHERE tree = ? AND key >= ? AND key < ? AND classes IS NOT NULL GROUP BY classes
                               ) ON number = text";
                found.extend(sql::all(self, classed, (is_tree, &from, &to), read)?);
            }
        }
        Ok(found)
    }

    fn add_root(&self, run: &str, place: &Place, writable: bool) -> Result<()> {
        sql::execute(
            self,
            "INSERT OR IGNORE INTO roots VALUES (?, ?, ?, ?)",
            (&place.key, place.is_tree, writable, run),
        )
    }

    fn writable_roots(&self, owner: &str) -> Result<Vec<Place>> {
        let query =
            "SELECT tree, key FROM runs JOIN roots ON run = id WHERE label_owner = ? AND writable";
        sql::all(self, query, [owner], place)
    }

    fn direct_readers(&self, place: &Place, now: u64) -> Result<Vec<String>> {
        let mut readers = Vec::new();
        if sql::first(self, "SELECT 1 FROM roots LIMIT 1", [], |_| Ok(()))?.is_none() {
            return Ok(readers);
        }
        let query = "SELECT run FROM roots JOIN runs ON id = run
                     WHERE key >= ? AND key < ? AND NOT writable AND expires > ?";
        let exact = place
            .enclosing()
            .map(|key| (key.to_owned(), format!("{key}\u{1}")));
        for (from, to) in exact.chain(place.below()) {
            readers.extend(sql::all(self, query, (from, to, now), |row| {
                row.get::<_, String>(0)
            })?);
        }
        readers.sort();
        readers.dedup();
        Ok(readers)
    }
}

pub(super) fn first(db: &Connection, limit: usize) -> Result<Vec<crate::Inherited>> {
    let query = "SELECT tree, key, label FROM labels JOIN label_texts ON number = text ORDER BY tree DESC, key DESC LIMIT ?";
    let mut found = sql::all(db, query, [limit], read)?;
    found.sort_by(|(a, _), (b, _)| a.cmp(b));
    Ok(found.into_iter().map(Into::into).collect())
}

pub(super) fn clear(db: &Connection, place: &Place, record: &[u8], now: u64) -> Result<u64> {
    let own = (place.key.clone(), format!("{}\u{1}", place.key));
    let (mut cleared, mut sources) = (0, std::collections::BTreeSet::new());
    for (from, to) in [own].into_iter().chain(place.below()) {
        // It could write there again unseen, and the label would not come back.
        let writer = "SELECT run FROM roots JOIN runs ON id = run WHERE key >= ? AND key < ? AND writable AND expires > ?";
        if let Some(run) = sql::first(db, writer, (&from, &to, now), |row| row.get::<_, String>(0))?
        {
            return Err(StoreError::Invalid(format!(
                "run {run} can still write there directly; end it first"
            )));
        }
        let rows = "labels WHERE tree IN (0, ?) AND key >= ? AND key < ?";
        let texts =
            format!("SELECT label FROM label_texts WHERE number IN (SELECT text FROM {rows})");
        for Json::<Label>(label) in
            sql::all(db, &texts, (place.is_tree, &from, &to), |row| row.get(0))?
        {
            let classes = label
                .classes
                .into_iter()
                .flat_map(|class| class.sources.first);
            sources.extend(
                label
                    .untrusted
                    .first
                    .into_iter()
                    .chain(classes)
                    .map(|source| source.run),
            );
        }
        sql::execute(
            db,
            &format!("DELETE FROM {rows}"),
            (place.is_tree, &from, &to),
        )?;
        cleared += db.changes();
    }
    sources
        .iter()
        .try_for_each(|run| match super::runs::add_record(db, run, record) {
            // It was pruned while only another run's label named it.
            Err(StoreError::NotFound { .. }) => Ok(()),
            added => added,
        })?;
    Ok(cleared)
}

fn at(db: &Connection, key: &str, is_tree: bool) -> Result<Option<Label>> {
    let query =
        "SELECT label FROM labels JOIN label_texts ON number = text WHERE tree = ? AND key = ?";
    Ok(sql::first(db, query, (is_tree, key), |row| row.get(0))?.map(|Json(label)| label))
}

fn place(row: &Row<'_>) -> rusqlite::Result<Place> {
    Ok(Place {
        is_tree: row.get(0)?,
        key: row.get(1)?,
    })
}

fn read(row: &Row<'_>) -> rusqlite::Result<(Place, Label)> {
    Ok((place(row)?, row.get::<_, Json<_>>(2)?.0))
}
