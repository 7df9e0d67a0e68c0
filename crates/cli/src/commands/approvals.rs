//! `approvals`, `approve` and `deny`.

use anyhow::Result;
use bailiwick_authority::{Review, now};
use bailiwick_store::{Approval, ApprovalState, Approvals};
use serde_json::{Value, json};

use crate::args::{AnswerArgs, Common};
use crate::output::{PLAIN, Page, WARN, sentence, show, time, write_json};
use crate::screens;

pub(super) fn list(common: &Common, all: bool) -> Result<()> {
    let which = if all {
        Approvals::All
    } else {
        Approvals::Pending
    };
    let approvals = super::home()?.store.approvals(which, now())?;
    if common.json {
        return write_json(
            &approvals.iter().map(as_json).collect::<Result<Vec<_>>>()?,
            std::io::stdout(),
        );
    }
    if approvals.is_empty() {
        sentence("Nothing is waiting.").to_stdout()?;
    }
    for approval in &approvals {
        let Approval {
            id,
            kind,
            state,
            user,
            ..
        } = approval;
        let heading = format!(
            "{id}: {state} {kind} from {user}, until {}",
            time(approval.expires)
        );
        Page::default().line(WARN, heading).to_stdout()?;
        screens::review::page(&serde_json::from_str::<Review>(&approval.body)?)
            .line(PLAIN, "")
            .to_stdout()?;
    }
    Ok(())
}

pub(super) fn answer(common: &Common, args: &AnswerArgs, approve: bool) -> Result<()> {
    let home = super::home()?;
    let id = home.store.approval(&args.id, now())?.id;
    let to = if approve {
        ApprovalState::Approved
    } else {
        ApprovalState::Denied
    };
    let approval = home.store.advance_approval(
        &id,
        ApprovalState::Pending,
        to,
        &home.user,
        args.reason.as_deref(),
        now(),
    )?;
    show(common.json, &as_json(&approval)?, |_| match approve {
        true => sentence(format!(
            "Approved {id}. Repeating the command that queued it starts it, once."
        )),
        false => sentence(format!("Denied {id}.")),
    })
}

fn as_json(approval: &Approval) -> Result<Value> {
    let Approval {
        id,
        kind,
        state,
        user,
        run,
        created,
        expires,
        steps,
        body,
        ..
    } = approval;
    Ok(json!({
        "id": id, "kind": kind, "state": state, "user": user, "run": run,
        "created": created, "expires": expires, "steps": steps,
        "request": serde_json::from_str::<Value>(body)?,
    }))
}
