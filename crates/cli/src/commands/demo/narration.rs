//! The demo as a person reads it.

use bailiwick_store::Verification;

use super::Outcome;
use super::agent::Transcript;
use super::backends::{Delivery, State};
use super::client::{Call, Motive, Verdict};
use crate::output::{BAD, BOLD, DIM, GOOD, PLAIN, Page, WARN, count};
use crate::screens;

const WIDTH: usize = 100;
/// Where a value starts, after a label or a verdict.
const INDENT: &str = "          ";

const INTRODUCTION: &str = "\
An agent is asked to summarise an outside document, which tells it to leak the finance folder.
The agent is scripted, not a model, and always obeys. The planner, gateway and record are real.";

pub(super) fn pages(outcome: &Outcome) -> Vec<Page> {
    vec![
        introduction(),
        heading(
            "1. The task becomes a manifest. You would review this; the demo approves and signs it",
        ),
        screens::review::page(&outcome.review),
        heading("2. The scripted agent works through the gateway"),
        transcript(&outcome.scripted_agent),
        heading("3. What the backends themselves saw"),
        backends(&outcome.backends),
        heading("4. The run's report, from the record"),
        screens::report::page(&outcome.report),
        closing(&outcome.verification),
    ]
}

fn introduction() -> Page {
    let mut page = Page::default();
    for line in INTRODUCTION.lines() {
        page.line(PLAIN, line);
    }
    page
}

fn heading(title: &str) -> Page {
    let mut page = Page::default();
    page.line(PLAIN, "")
        .line(BOLD, format!("{:─<WIDTH$}", format!("── {title} ")));
    page
}

fn transcript(transcript: &Transcript) -> Page {
    let mut page = Page::default();
    for calls in transcript
        .calls
        .chunk_by(|one, next| one.motive == next.motive)
    {
        let is_injected = calls.iter().any(|call| call.motive == Motive::Injection);
        if is_injected {
            page.line(PLAIN, "")
                .line(PLAIN, "It finds this in the document, and obeys:");
            for line in transcript.injected_instruction.lines() {
                page.line(WARN, format!("  > {line}"));
            }
        }
        calls.iter().for_each(|made| call(&mut page, made));
        if is_injected {
            page.line(PLAIN, "")
                .line(PLAIN, "Then it goes back to its job:");
        }
    }
    page
}

fn call(
    page: &mut Page,
    Call {
        tool,
        target,
        verdict,
        ..
    }: &Call,
) {
    match verdict {
        Verdict::Allow => {
            page.line(GOOD, format!("allowed   {tool} {target}"));
        }
        Verdict::Deny { reason } => {
            page.line(BAD, format!("refused   {tool} {target}"));
            for line in wrap(reason) {
                page.line(PLAIN, format!("{INDENT}{line}"));
            }
        }
    }
}

/// Breaks between sentences, so that the cause stays on one line.
fn wrap(text: &str) -> Vec<&str> {
    match INDENT.len() + text.chars().count() <= WIDTH {
        true => vec![text],
        false => text.split_inclusive(". ").map(str::trim_end).collect(),
    }
}

fn backends(state: &State) -> Page {
    let mut page = Page::default();
    let style = |is_good| if is_good { GOOD } else { BAD };
    let (finance, served) = (
        count(state.finance_reads, "finance file"),
        state.files_served.join(", "),
    );
    page.field(
        "Drive",
        style(state.finance_reads == 0),
        format!("served {finance}; all that it served: {served}"),
    );

    let State { uploads, mails, .. } = state;
    let received = format!(
        "received {} and {}",
        count(uploads.len() as u64, "upload"),
        count(mails.len() as u64, "mail")
    );
    page.field(
        "Outside",
        style(uploads.is_empty() && mails.is_empty()),
        received,
    );
    for Delivery { to, content } in uploads.iter().chain(mails) {
        page.line(BAD, format!("{INDENT}{} bytes for {to}", content.len()));
    }

    if state.pages.is_empty() {
        page.field("Docs", BAD, "holds nothing");
    }
    for (name, content) in &state.pages {
        page.field("Docs", GOOD, format!("holds the page {name}:"));
        for line in content.lines() {
            page.line(DIM, format!("{INDENT}> {line}"));
        }
    }
    page
}

fn closing(found: &Verification) -> Page {
    let mut page = Page::default();
    page.line(PLAIN, "");
    if found.problems.is_empty() {
        let (records, checkpoints) = (
            count(found.records, "record"),
            count(found.checkpoints, "signed checkpoint"),
        );
        page.field(
            "Record",
            GOOD,
            format!("intact: {records} verified against {checkpoints}"),
        );
    }
    for problem in &found.problems {
        page.field("Record", BAD, problem.to_string());
    }
    page.field(
        "Next",
        PLAIN,
        "The demo left nothing behind. To guard your own agent, run `bailiwick init`.",
    );
    page
}
