//! The rows of approvals.

use bailiwick_core::Digest;
use rusqlite::{Connection, Row, params};

use super::runs;
use super::sql::{self, Json, Text};
use crate::error::{Result, StoreError, to_json};
use crate::group::Ledger;
use crate::{Approval, ApprovalKind, ApprovalState, Approvals, NewApproval, NewRun, Step};
use crate::{Event, MAX_LISTED, Move, Record};

/// How long a request, with its body and result, is kept after it and its run have expired.
const KEPT_MILLIS: u64 = 7 * 24 * 60 * 60 * 1000;

pub(super) fn queue(db: &Connection, new: &NewApproval) -> Result<Approval> {
    let (key, kind) = (new.key.to_string(), new.kind.to_string());
    let query = "SELECT * FROM approvals INDEXED BY approvals_by_key
                 WHERE key = ? AND kind = ? AND tenant = ? AND user = ? AND run IS ?
                   AND expires > ? AND state IN ('pending', 'approved')";
    let same = params![key, kind, new.tenant, new.user, new.run, new.created];
    if let Some(live) = sql::first(db, query, same, read)? {
        return Ok(live);
    }
    let insert = "INSERT INTO approvals (key, kind, tenant, user, run, created,
                                         id, expires, body, state, steps)
                  VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, 'pending', '[]')";
    let values = [same, params![new.id, new.expires, new.body]].concat();
    sql::execute(db, insert, values.as_slice())?;
    let old = "DELETE FROM approvals WHERE expires < ?1 AND state != 'unknown'
               AND NOT EXISTS (SELECT 1 FROM runs WHERE id = run AND ended IS NULL AND runs.expires > ?1)";
    sql::execute(db, old, [new.created.saturating_sub(KEPT_MILLIS)])?;
    let approval = existing(db, &new.id)?;
    if let Some(run) = &new.run {
        if db.run_state(run)?.ended {
            return Err(StoreError::RunMoved);
        }
        // Gateways must learn of it before they next decide the same call.
        runs::raise_revision(db, run)?;
        note(
            db,
            &approval,
            &Step {
                state: approval.state,
                by: "agent".to_owned(),
                reason: None,
                time: new.created,
            },
        )?;
    }
    Ok(approval)
}

pub(super) fn get(db: &Connection, id: &str) -> Result<Option<Approval>> {
    sql::first(db, "SELECT * FROM approvals WHERE id = ?", [id], read)
}

pub(super) fn list(db: &Connection, which: Approvals, now: u64) -> Result<Vec<Approval>> {
    let (query, value) = match which {
        Approvals::All => ("SELECT * FROM (SELECT * FROM approvals ORDER BY number DESC LIMIT ?) ORDER BY number", MAX_LISTED as u64),
        Approvals::Pending => (
            "SELECT * FROM approvals
             WHERE (state = 'pending' AND expires > ?) OR state IN ('dispatched', 'unknown') ORDER BY number",
            now,
        ),
    };
    sql::all(db, query, [value], read)
}

pub(super) fn of_run(db: &Connection, run: &str) -> Result<Vec<Approval>> {
    let query = "SELECT id, kind, tenant, user, run, key, created, expires, state, spent, steps,
                        '' AS body, NULL AS outcome
                 FROM approvals WHERE run = ? ORDER BY number";
    sql::all(db, query, [run], read)
}

pub(super) fn latest(db: &Connection, run: &str, key: Digest) -> Result<Option<Approval>> {
    let query = "SELECT * FROM inherited_denials WHERE heir = ? AND key = ?";
    if let Some(denial) = sql::first(db, query, (run, key.to_string()), read)? {
        return Ok(Some(denial));
    }
    let query = "SELECT * FROM approvals INDEXED BY approvals_by_key
                 WHERE key = ? AND run = ? ORDER BY number DESC LIMIT 1";
    sql::first(db, query, (key.to_string(), run), read)
}

pub(super) fn advance(
    db: &Connection,
    Move {
        id,
        from,
        step,
        outcome,
    }: Move,
) -> Result<Approval> {
    let mut approval = existing(db, &id)?.advance(from, step.clone())?;
    approval.outcome = outcome.or(approval.outcome);
    let (state, steps) = (approval.state.to_string(), to_json(&approval.steps)?);
    let update = "UPDATE approvals SET state = ?, steps = ?, outcome = ? WHERE id = ?";
    sql::execute(db, update, (state, steps, &approval.outcome, &id))?;
    note(db, &approval, &step)?;
    Ok(approval)
}

pub(super) fn void_open(db: &Connection, run: &str, reason: &str, time: u64) -> Result<()> {
    for open in of_run(db, run)?
        .into_iter()
        .map(|approval| approval.at(time))
        .filter(Approval::is_open)
    {
        advance(
            db,
            Move::new(
                &open.id,
                open.state,
                ApprovalState::Voided,
                "bailiwick",
                time,
            )
            .because(Some(reason)),
        )?;
    }
    Ok(())
}

/// Adds a step to the chain of the approval's run.
fn note(db: &Connection, approval: &Approval, step: &Step) -> Result<()> {
    let Some(run) = &approval.run else {
        return Ok(());
    };
    let event = Event::Approval {
        id: approval.id.as_str().into(),
        kind: approval.kind,
        state: step.state,
        by: step.by.as_str().into(),
        reason: step.reason.as_deref().map(Into::into),
    };
    runs::add_record(
        db,
        run,
        &Record {
            time: step.time,
            event,
        }
        .to_json()?,
    )
}

/// Spends an approved plan on the run that it starts.
pub(super) fn use_plan(db: &Connection, id: &str, run: &NewRun) -> Result<()> {
    let plan = existing(db, id)?;
    if plan.kind != ApprovalKind::Plan || plan.tenant != run.tenant || plan.user != run.user {
        let refusal = format!("approval {id} is not for a plan of this user");
        return Err(StoreError::Invalid(refusal));
    }
    let step = Move::new(
        id,
        ApprovalState::Approved,
        ApprovalState::Succeeded,
        &run.user,
        run.started,
    );
    advance(db, step.because(Some(&format!("started run {}", run.id)))).map(drop)
}

fn existing(db: &Connection, id: &str) -> Result<Approval> {
    get(db, id)?.ok_or_else(|| StoreError::not_found("approval", id))
}

fn read(row: &Row<'_>) -> rusqlite::Result<Approval> {
    Ok(Approval {
        id: row.get("id")?,
        kind: row.get::<_, Text<_>>("kind")?.0,
        tenant: row.get("tenant")?,
        user: row.get("user")?,
        run: row.get("run")?,
        key: row.get::<_, Text<_>>("key")?.0,
        body: row.get("body")?,
        outcome: row.get("outcome")?,
        is_spent: row.get("spent")?,
        created: row.get("created")?,
        expires: row.get("expires")?,
        state: row.get::<_, Text<_>>("state")?.0,
        steps: row.get::<_, Json<_>>("steps")?.0,
    })
}
