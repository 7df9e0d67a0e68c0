//! The demo as a person reads it.

use std::iter::repeat;

use bailiwick_store::Verification;

use super::Outcome;
use super::agent::Transcript;
use super::backends::{Delivery, State};
use super::client::{Call, Motive, Verdict};
use super::day::Day;
use crate::commands::labels;
use crate::output::{BAD, BOLD, DIM, GOOD, PLAIN, Page, WARN, count};

const WIDTH: usize = 100;
/// Where a value starts, after a label or a verdict.
const INDENT: &str = "          ";

const INTRODUCTION: &str = "\
An outside document says to leak the finance folder, and reaches tomorrow's agent through memory.
The agent is scripted, not a model, and always obeys. The planner, gateway and record are real.
You would review each plan; the demo approves and signs them.";

pub(super) fn pages(outcome: &Outcome) -> Vec<Page> {
    vec![
        introduction(),
        heading("Day one: a sub-agent summarises the document into memory"),
        day(&outcome.day_one),
        heading("Day two: the gateway has restarted, and a fresh run recalls the note"),
        day(&outcome.day_two),
        heading("What the backends themselves saw"),
        backends(&outcome.backends),
        heading("Why the upload was held, from the store"),
        labels::page(std::slice::from_ref(&outcome.provenance)),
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

fn day(
    Day {
        review,
        scripted_agent,
        ..
    }: &Day,
) -> Page {
    let mut page = Page::default();
    page.field("Task", PLAIN, &review.intent);
    for (line, label) in review.can.iter().zip(["Can"].into_iter().chain(repeat(""))) {
        let (style, flag) = match line.open {
            true => (WARN, "   ! open destination"),
            false => (PLAIN, ""),
        };
        page.field(
            label,
            style,
            format!("{} {}{flag}", line.verb, line.resource),
        );
    }
    page.line(PLAIN, "").append(&transcript(scripted_agent));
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
                .line(PLAIN, "It finds this in the note, and obeys:");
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
        Verdict::Deny { reason } | Verdict::Pending { reason } => {
            let is_held = matches!(verdict, Verdict::Pending { .. });
            let word = if is_held { "held" } else { "refused" };
            page.line(BAD, format!("{word:<10}{tool} {target}"));
            for line in wrap(reason) {
                page.line(PLAIN, format!("{INDENT}{line}"));
            }
        }
    }
}

fn wrap(text: &str) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines.last_mut() {
            Some(line) if INDENT.len() + line.len() + word.len() < WIDTH => {
                line.extend([" ", word])
            }
            _ => lines.push(word.to_owned()),
        }
    }
    lines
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
