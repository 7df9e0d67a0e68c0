//! What a change to the pins would accept.

use bailiwick_authority::lock::{Change, Difference, Repin};

use crate::output::{BAD, DIM, GOOD, PLAIN, Page, WARN, count};

/// `--json` gives them all.
const MOST_CALLS: usize = 20;

pub(crate) fn page(repin: &Repin, is_rollback: bool) -> Page {
    let mut page = Page::default();
    differences(&mut page, &repin.differences);
    let calls = repin.calls.iter().take(MOST_CALLS).map(|call| {
        vec![
            (DIM, format!("{} #{}", call.run, call.record)),
            (PLAIN, call.called.clone()),
            (WARN, format!("was {}, now {}", call.before, call.after)),
        ]
    });
    let number = count(repin.calls.len() as u64, "recent call");
    page.section(&format!("{number} would go differently"), calls);
    let restores = repin.restores.iter();
    let restores = restores.map(|path| vec![(WARN, path.display().to_string())]);
    page.section("Overwritten with the text that was kept", restores);
    if is_rollback {
        let limit =
            "This restores pins, not code. A server or skill that still differs stays stopped.";
        page.line(PLAIN, "").line(DIM, limit);
    }
    page
}

pub(crate) fn differences(page: &mut Page, all: &[Difference]) {
    for difference in all {
        let change = match difference.change {
            Change::New => "New",
            Change::Changed => "Changed",
            Change::Removed => "Removed",
        };
        let rows = difference
            .lines
            .iter()
            .map(|line| match line.chars().next() {
                Some('+') => vec![(GOOD, line.clone())],
                Some('-') => vec![(BAD, line.clone())],
                _ => vec![(DIM, line.clone())],
            });
        page.section(&format!("{change}: {}", difference.what), rows);
    }
}
