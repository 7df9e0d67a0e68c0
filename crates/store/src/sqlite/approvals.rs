//! The rows of approvals.

use rusqlite::{Connection, Row, params};

use super::sql::{self, Json, Text};
use crate::error::{Result, StoreError, to_json};
use crate::{Approval, ApprovalKind, ApprovalState, Approvals, NewApproval, NewRun, Step};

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
    existing(db, &new.id)
}

pub(super) fn get(db: &Connection, id: &str) -> Result<Option<Approval>> {
    sql::first(db, "SELECT * FROM approvals WHERE id = ?", [id], read)
}

pub(super) fn list(db: &Connection, which: Approvals, now: u64) -> Result<Vec<Approval>> {
    match which {
        Approvals::All => sql::all(db, "SELECT * FROM approvals ORDER BY number", [], read),
        Approvals::Pending => {
            let query = "SELECT * FROM approvals
                         WHERE state = 'pending' AND expires > ? ORDER BY number";
            sql::all(db, query, [now], read)
        }
    }
}

pub(super) fn advance(
    db: &Connection,
    id: &str,
    from: ApprovalState,
    step: Step,
) -> Result<Approval> {
    let approval = existing(db, id)?.advance(from, step)?;
    let (state, steps) = (approval.state.to_string(), to_json(&approval.steps)?);
    let update = "UPDATE approvals SET state = ?, steps = ? WHERE id = ?";
    sql::execute(db, update, (state, steps, id))?;
    Ok(approval)
}

/// Spends an approved plan on the run that it starts.
pub(super) fn use_plan(db: &Connection, id: &str, run: &NewRun) -> Result<()> {
    let plan = existing(db, id)?;
    if plan.kind != ApprovalKind::Plan || plan.tenant != run.tenant || plan.user != run.user {
        let refusal = format!("approval {id} is not for a plan of this user");
        return Err(StoreError::Invalid(refusal));
    }
    let step = Step {
        state: ApprovalState::Succeeded,
        by: run.user.clone(),
        reason: Some(format!("started run {}", run.id)),
        time: run.started,
    };
    advance(db, id, ApprovalState::Approved, step).map(drop)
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
        created: row.get("created")?,
        expires: row.get("expires")?,
        state: row.get::<_, Text<_>>("state")?.0,
        steps: row.get::<_, Json<_>>("steps")?.0,
    })
}
