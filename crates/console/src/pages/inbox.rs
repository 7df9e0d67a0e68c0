//! The first page: what waits, what runs, and what has just been closed.

use std::cmp::Reverse;

use askama::Template;
use bailiwick_authority::{Entry, Request, now};
use bailiwick_store::{Approval, ApprovalState, Approvals, Disabled, Run};
use http::StatusCode;

use super::requests::{self, Card};
use super::{Frame, needs_a_person, render, text};
use crate::exchange::{MAX_RUNS, Problem, Reply, Visit};

const CLOSED_SHOWN: usize = 12;

#[derive(Template)]
#[template(path = "inbox.html")]
struct Inbox<'p> {
    frame: Frame<'p>,
    notice: Option<String>,
    cards: Vec<Card<'p>>,
    running: Vec<Run>,
    disabled: Vec<Disabled>,
    closed: Vec<Entry>,
}

pub(super) fn page(visit: &Visit<'_>) -> Result<Reply, Problem> {
    let home = visit.console.home();
    let shown = visit
        .head
        .headers
        .get("bailiwick-shown")
        .and_then(|ids| ids.to_str().ok())
        .unwrap_or_default();
    let card = |entry: Entry| Card {
        base: visit.base,
        is_shown: shown.contains(&format!("{}-{}", entry.approval.state, entry.approval.id)),
        entry,
    };
    let waiting = home
        .inbox(Approvals::Pending)?
        .into_iter()
        .filter(|entry| needs_a_person(entry.approval.state));
    let cards = waiting.map(card).collect();

    let mut closed = home.store.approvals(Approvals::All, now())?;
    closed.retain(|approval| !needs_a_person(approval.state));
    closed.sort_by_key(|approval| Reverse(requests::since(approval)));
    let entry = |approval: &Approval| home.entry(&approval.id);
    let answered = visit.query("answered").and_then(|id| home.entry(&id).ok());
    let page = Inbox {
        notice: answered.as_ref().map(consequence),
        cards,
        running: home.store.live_runs(now(), MAX_RUNS)?,
        disabled: home.disabled()?,
        closed: closed
            .iter()
            .take(CLOSED_SHOWN)
            .map(entry)
            .collect::<Result<_, _>>()?,
        frame: Frame::of(visit.console, visit.base, "Inbox")?,
    };
    render(StatusCode::OK, &page)
}

/// What an answer has led to, read from the store so that an address cannot make it up.
fn consequence(
    Entry {
        approval, request, ..
    }: &Entry,
) -> String {
    // An expansion is carried out as it is approved.
    let state = match (request, approval.state) {
        (Request::Expansion(_), ApprovalState::Succeeded) => ApprovalState::Approved,
        (_, state) => state,
    };
    let next = match request {
        _ if state != ApprovalState::Approved => "",
        Request::Plan(_) => " Repeating the command that queued it starts it, once.",
        Request::Expansion(expansion) if expansion.needs_relaunch => {
            " The gateway's tools have the wider manifest now. The agent's own file access widens when it is launched again."
        }
        Request::Expansion(_) => " The wider manifest is in force.",
        Request::Action(_) => " It is sent, once, when the agent repeats the call.",
    };
    format!("Request {}: {state}.{next}", approval.id)
}
