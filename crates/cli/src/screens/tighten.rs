//! A proposal for a narrower workflow.

use bailiwick_authority::Tightening;

use crate::output::{BAD, DIM, GOOD, PLAIN, Page, count, sentence};

pub(crate) fn page(it: &Tightening, is_written: bool) -> Page {
    let (name, runs) = (&it.workflow, count(it.runs as u64, "run"));
    if it.runs < it.runs_needed {
        let needed = it.runs_needed;
        return sentence(format!(
            "The history is too short: {name} has {runs} with an allowed call, and {needed} are needed."
        ));
    }
    let mut page = Page::default();
    for line in it.diff.lines() {
        let style = match line.chars().next() {
            Some('-') => BAD,
            Some('+') => GOOD,
            _ => DIM,
        };
        page.line(style, line);
    }
    let kept = it
        .kept
        .iter()
        .map(|kept| vec![(PLAIN, kept.grant.clone()), (DIM, kept.why.into())]);
    page.section("Left alone", kept);
    let refused = it.refused.iter().map(|call| {
        vec![
            (BAD, call.called.clone()),
            (
                DIM,
                format!("bailiwick why {} --record {}", call.run, call.record),
            ),
        ]
    });
    page.section("It would have refused", refused);
    let calls = count(it.refused_count as u64, "past call");
    let verdict = format!("Learned from {runs}. It would have refused {calls}.");
    let closing = match is_written {
        _ if it.diff.is_empty() => format!("Nothing in {name} can be narrowed from its {runs}."),
        true => format!(
            "{verdict} It is written, and needs approving again: bailiwick workflows approve {name}"
        ),
        false => format!("{verdict} Add --write to apply it."),
    };
    page.line(PLAIN, "").line(PLAIN, closing);
    page
}
