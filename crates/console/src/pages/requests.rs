//! One request: its card, its own page, and the answer to it.

use askama::Template;
use bailiwick_authority::{Entry, Request};
use bailiwick_store::{Approval, ApprovalState};
use http::StatusCode;

use super::{Frame, arguments, needs_a_person, redirect, render, text};
use crate::exchange::{Problem, Reply, Visit, answer_named, reason};

#[derive(Template)]
#[template(path = "request/card.html")]
pub(super) struct Card<'c> {
    pub(super) base: &'c str,
    pub(super) entry: Entry,
    /// The browser has it already, and needs only what changes.
    pub(super) is_shown: bool,
}

#[derive(Template)]
#[template(path = "request/page.html")]
struct RequestPage<'p> {
    frame: Frame<'p>,
    card: Card<'p>,
    problem: Option<String>,
}

impl Card<'_> {
    /// An approval can be taken back until it is used, and an expansion is used at once.
    fn takes_an_answer(&self) -> bool {
        let Entry {
            approval, request, ..
        } = &self.entry;
        needs_a_person(approval.state)
            || (approval.is_open() && !matches!(request, Request::Expansion(_)))
    }
}

pub(super) fn page(visit: &Visit<'_>) -> Result<Reply, Problem> {
    show(visit, StatusCode::OK, None)
}

pub(super) fn answer(visit: &Visit<'_>) -> Result<Reply, Problem> {
    let answer = answer_named(&visit.form("answer").unwrap_or_default())?;
    let (home, given) = (visit.console.home(), visit.form("reason"));
    match home.answer(
        &visit.subject,
        answer,
        &home.user,
        reason(given.as_deref())?,
    ) {
        Ok(entry) => redirect(visit.base, &format!("/?answered={}", entry.approval.id)),
        Err(error) => {
            let Problem { status, message } = error.into();
            show(visit, status, Some(message))
        }
    }
}

fn show(visit: &Visit<'_>, status: StatusCode, problem: Option<String>) -> Result<Reply, Problem> {
    let card = Card {
        base: visit.base,
        entry: visit.console.home().entry(&visit.subject)?,
        is_shown: false,
    };
    render(
        status,
        &RequestPage {
            frame: Frame::of(visit.console, visit.base, "Inbox")?,
            card,
            problem,
        },
    )
}

/// What was asked, in a few words.
pub(super) fn headline(entry: &Entry) -> String {
    match &entry.request {
        Request::Plan(_) => "Start a run".to_owned(),
        Request::Expansion(_) => "Widen a run".to_owned(),
        Request::Action(action) if action.server.is_empty() => format!("Call {}", action.tool),
        Request::Action(action) => format!("Call {} on {}", action.tool, action.server),
    }
}

/// Why it stands as it does, if a reason was given.
pub(super) fn why(approval: &Approval) -> Option<&str> {
    approval
        .steps
        .last()
        .filter(|step| step.state == approval.state)?
        .reason
        .as_deref()
}

/// When it came to stand as it does.
pub(super) fn since(approval: &Approval) -> u64 {
    match approval.state {
        ApprovalState::Expired => approval.expires,
        _ => approval
            .steps
            .last()
            .map_or(approval.created, |step| step.time),
    }
}
