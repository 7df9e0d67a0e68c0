//! What `audit verify` found.

use bailiwick_store::{Verdicts, Verification};

use crate::output::{BAD, DIM, GOOD, PLAIN, Page, count, time};

pub(crate) fn page(found: &Verification) -> Page {
    let mut page = Page::default();
    let (records, runs) = (count(found.records, "record"), count(found.runs, "run"));
    let checkpoints = count(found.checkpoints, "signed checkpoint");
    let checked = format!("{records} in {runs}, against {checkpoints}");
    match found.problems.is_empty() {
        true => page.line(GOOD, format!("The record is intact: {checked}.")),
        false => page.line(BAD, format!("The record is not intact. Checked {checked}.")),
    };
    let problems = found.problems.iter();
    page.section("Problems", problems.map(|it| vec![(BAD, it.to_string())]));
    if let Some(signed) = found.exported {
        page.line(PLAIN, format!("The export was signed at {}.", time(signed)));
    } else if found.uncovered > 0 {
        let records = count(found.uncovered, "record");
        page.line(DIM, format!("No checkpoint covers the last {records} yet."));
    }
    if found.selection.is_some() {
        page.line(PLAIN, "It holds only the runs that a filter picked.");
    }
    if found.pruned > 0 {
        let runs = count(found.pruned, "run");
        page.line(PLAIN, format!("Pruned under a signed statement: {runs}."));
    }
    page.section("Verdicts", verdicts(&found.verdicts));
    page
}

fn verdicts(verdicts: &Verdicts) -> impl Iterator<Item = Vec<crate::output::Cell>> {
    [
        (verdicts.recomputed, "recomputed, with the same result"),
        (verdicts.not_recomputed, "could not be recomputed"),
        (
            verdicts.without_arguments,
            "also rested on arguments, of which only a digest is kept",
        ),
        (
            verdicts.without_disk,
            "also rested on links and folders as they were then",
        ),
        (
            verdicts.without_policy,
            "also rested on a policy known here only by its digest",
        ),
    ]
    .into_iter()
    .filter(|(number, _)| *number > 0)
    .map(|(number, what)| vec![(PLAIN, number.to_string()), (PLAIN, what.to_owned())])
}
