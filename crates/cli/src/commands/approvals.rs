//! `approvals`, `approve`, `deny` and `settle`.

use anyhow::Result;
use bailiwick_authority::{Answer, Entry, Request};
use bailiwick_store::{ApprovalState, Approvals};

use crate::args::{AnswerArgs, Common};
use crate::output::{sentence, show};
use crate::screens;

pub(super) fn list(common: &Common, id: Option<&str>, all: bool) -> Result<()> {
    let home = super::home()?;
    let mut entries = match id {
        Some(id) => vec![home.entry(id)?],
        None => home.inbox(if all {
            Approvals::All
        } else {
            Approvals::Pending
        })?,
    };
    // An action that is being sent needs nobody yet.
    entries
        .retain(|entry| all || id.is_some() || entry.approval.state != ApprovalState::Dispatched);
    show(common.json, &entries, |entries| match entries.is_empty() {
        true => sentence("Nothing is waiting."),
        false => screens::approvals::page(entries),
    })
}

pub(super) fn answer(common: &Common, args: &AnswerArgs, answer: Answer) -> Result<()> {
    let home = super::home()?;
    let entry = home.answer(&args.id, answer, &home.user, args.reason.as_deref())?;
    show(
        common.json,
        &entry,
        |Entry {
             approval, request, ..
         }| {
            let id = &approval.id;
            sentence(match (answer, request) {
                (Answer::Deny, _) => format!("Denied {id}."),
                (Answer::Settle { .. }, _) => format!("Recorded {id} as {}.", approval.state),
                (_, Request::Plan(_)) => {
                    format!("Approved {id}. Repeating the command that queued it starts it, once.")
                }
                (_, Request::Expansion(expansion)) if expansion.needs_relaunch => {
                    format!("Approved {id}. {}", screens::approvals::relaunch(approval))
                }
                (_, Request::Expansion(_)) => {
                    format!("Approved {id}. The wider manifest is in force.")
                }
                (_, Request::Action(_)) => {
                    format!("Approved {id}. It is sent, once, when the agent repeats the call.")
                }
            })
        },
    )
}
