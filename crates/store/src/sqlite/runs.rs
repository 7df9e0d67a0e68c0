//! The rows of runs and manifests.

use rusqlite::{Connection, Row, params};

use super::sql::{self, Json, Text};
use super::{approvals, ledger, switches};
use crate::chain::Batch;
use crate::error::{Result, StoreError, to_json};
use crate::group::Ledger;
use crate::{Approval, ApprovalKind, ApprovalState, Ending, Move, NewRun, Run, StoredManifest};

pub(super) fn create(db: &Connection, run: &NewRun, first: &Batch) -> Result<()> {
    if let Some(limits) = &run.limits {
        super::workflows::count_start(db, run, limits)?;
    }
    if let Some(approval) = &run.plan_approval {
        approvals::use_plan(db, approval, run)?;
    }
    let insert = "INSERT INTO runs (id, revision, tenant, user, workflow, gateway, config,
                                    started, expires, plan_approval, intent, label_owner, root)
                  VALUES (?1, 1, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?1, ?1)";
    let values = params![
        run.id,
        run.tenant,
        run.user,
        run.workflow,
        run.gateway,
        run.config,
        run.started,
        run.expires,
        run.plan_approval,
        run.intent,
    ];
    sql::execute(db, insert, values)?;
    db.add_batch(db.last_insert_rowid().cast_unsigned(), first)?;
    switches::note_disabled(db, &run.id)?;
    if let Some(parent) = &run.parent {
        super::tree::attach(db, run, parent)?;
    }
    let (digest, envelope) = (run.manifest_digest.to_string(), to_json(&run.manifest)?);
    let insert = "INSERT INTO manifests VALUES (?, 1, ?, ?)";
    sql::execute(db, insert, (&run.id, digest, envelope))
}

pub(super) fn end(db: &Connection, id: &str, ending: &Ending, record: &[u8]) -> Result<bool> {
    if db.run_state(id)?.ended {
        return Ok(false);
    }
    approvals::void_open(
        db,
        id,
        &format!("the run ended: {}", ending.reason),
        ending.time,
    )?;
    let update = "UPDATE runs SET ended = ?, end_reason = ?, revision = revision + 1 WHERE id = ?";
    sql::execute(db, update, (ending.time, &ending.reason, id))?;
    sql::execute(db, "DELETE FROM roots WHERE run = ?", [id])?;
    sql::execute(db, "DELETE FROM created WHERE run = ?", [id])?;
    add_record(db, id, record)?;
    super::tree::end_children(db, id, ending.time)?;
    Ok(true)
}

pub(super) fn add_manifest(
    db: &Connection,
    run: &Run,
    manifest: &StoredManifest,
    record: &[u8],
    step: Option<Move>,
) -> Result<()> {
    let state = db.run_state(&run.id)?;
    if state.ended || state.revision != run.revision {
        return Err(StoreError::RunMoved);
    }
    let approval = step.map(|step| approvals::advance(db, step)).transpose()?;
    let insert =
        "INSERT INTO manifests SELECT ?1, max(number) + 1, ?2, ?3 FROM manifests WHERE run = ?1";
    sql::execute(
        db,
        insert,
        (
            &run.id,
            manifest.digest.to_string(),
            to_json(&manifest.envelope)?,
        ),
    )?;
    add_record(db, &run.id, record)?;
    // An expansion is carried out by being signed.
    if let Some(Approval {
        id, state, steps, ..
    }) = approval.filter(|it| it.kind == ApprovalKind::Expansion)
    {
        let time = steps.last().map_or(0, |step| step.time);
        approvals::advance(
            db,
            Move::new(&id, state, ApprovalState::Succeeded, "bailiwick", time),
        )?;
    }
    raise_revision(db, &run.id)
}

pub(super) fn add_record(db: &Connection, run: &str, record: &[u8]) -> Result<()> {
    let state = db.run_state(run)?;
    let mut batch = Batch::after(state.head);
    batch.push(record);
    db.add_batch(state.number, &batch)
}

pub(super) fn raise_revision(db: &Connection, run: &str) -> Result<()> {
    sql::execute(
        db,
        "UPDATE runs SET revision = revision + 1 WHERE id = ?",
        [run],
    )
}

pub(super) fn live(db: &Connection, now: u64, limit: usize) -> Result<Vec<Run>> {
    let query =
        "SELECT id FROM runs WHERE ended IS NULL AND expires > ? ORDER BY number DESC LIMIT ?";
    let ids: Vec<String> = sql::all(db, query, (now, limit), |row| row.get(0))?;
    ids.iter()
        .filter_map(|id| get(db, id).transpose())
        .collect()
}

pub(super) fn get(db: &Connection, id: &str) -> Result<Option<Run>> {
    let query = "SELECT number FROM runs WHERE id = ?";
    let Some(number) = sql::first(db, query, [id], |row| row.get(0))? else {
        return Ok(None);
    };
    let head = ledger::head(db, number, id)?;
    let query = "SELECT digest, envelope FROM manifests WHERE run = ? ORDER BY number DESC LIMIT 1";
    let manifest = sql::first(db, query, [id], read_manifest)?
        .ok_or_else(|| StoreError::Damaged(format!("run {id:?} has no manifest")))?;
    let query = "SELECT name, used FROM counters WHERE run = ? ORDER BY name";
    let usage = sql::all(db, query, [id], |row| {
        Ok((row.get(0)?, row.get::<_, Text<_>>(1)?.0))
    })?;
    let query = "SELECT key FROM approvals WHERE run = ?1 AND kind = 'action'
                 UNION SELECT key FROM inherited_denials WHERE heir = ?1 AND kind = 'action'";
    let (_, label) = crate::labels::Labels::run_label(db, id)?;
    let actions = sql::all(db, query, [id], |row| Ok(row.get::<_, Text<_>>(0)?.0))?;
    let query = "SELECT resource FROM created WHERE run = ?";
    let created: Vec<String> = sql::all(db, query, [id], |row| row.get(0))?;
    let disabled = switches::disabled(db)?;
    let family = super::tree::family(db, id)?;
    sql::first(db, "SELECT * FROM runs WHERE id = ?", [id], |row| {
        let ended = Option::zip(row.get("ended")?, row.get("end_reason")?);
        Ok(Run {
            id: row.get("id")?,
            tenant: row.get("tenant")?,
            user: row.get("user")?,
            workflow: row.get("workflow")?,
            intent: row.get("intent")?,
            gateway: row.get("gateway")?,
            config: row.get("config")?,
            started: row.get("started")?,
            expires: row.get("expires")?,
            manifest: manifest.envelope,
            manifest_digest: manifest.digest,
            plan_approval: row.get("plan_approval")?,
            ended: ended.map(|(time, reason)| Ending { time, reason }),
            revision: row.get("revision")?,
            usage,
            label,
            actions,
            created: created.into_iter().collect(),
            disabled,
            head,
            family,
        })
    })
}

pub(super) fn newest(db: &Connection, limit: usize) -> Result<Vec<Run>> {
    let limit = i64::try_from(limit).unwrap_or(i64::MAX);
    let query = "SELECT id FROM runs ORDER BY number DESC LIMIT ?";
    let ids: Vec<String> = sql::all(db, query, [limit], |row| row.get(0))?;
    let runs = ids.iter().filter_map(|id| get(db, id).transpose());
    runs.collect()
}

pub(super) fn manifests(db: &Connection, run: &str) -> Result<Vec<StoredManifest>> {
    let query = "SELECT digest, envelope FROM manifests WHERE run = ? ORDER BY number";
    sql::all(db, query, [run], read_manifest)
}

fn read_manifest(row: &Row<'_>) -> rusqlite::Result<StoredManifest> {
    let (Text(digest), Json(envelope)) = row.try_into()?;
    Ok(StoredManifest { digest, envelope })
}
