//! The report on one run.

use bailiwick_authority::{GrantUse, Report};

use crate::output::{BAD, Cell, DIM, GOOD, PLAIN, Page, WARN, count};

const RESOURCES_SHOWN: usize = 3;
const DENIALS_SHOWN: usize = 12;

pub(crate) fn page(report: &Report) -> Page {
    let shorten = |text: &str| text.replace(&format!("file:{}/", report.directory), "file:./");
    let mut page = Page::default();
    let broad = if report.broad { ", broad" } else { "" };
    let advisory = if report.advisory { ", advisory" } else { "" };
    page.field(
        "Run",
        PLAIN,
        format!("{} ({}{broad}{advisory})", report.run, report.state),
    );
    page.field("Task", PLAIN, &report.intent);
    if let Some(parent) = &report.parent {
        page.field("Parent", PLAIN, parent);
    }
    if let Some(claim) = &report.claim {
        page.field("Claim", DIM, format!("its parent's agent says: {claim}"));
    }
    if !report.children.is_empty() {
        page.field("Children", PLAIN, report.children.join(", "));
    }
    let mut calls = format!("{} allowed, {} denied", report.allowed, report.denied);
    if report.unsuccessful > 0 {
        calls.push_str(&format!(
            "; {} of those allowed did not succeed",
            report.unsuccessful
        ));
    }
    page.field("Calls", PLAIN, calls);
    page.field("Resources", PLAIN, report.debt.to_string());
    if report.prompts + report.expansions > 0 {
        page.field(
            "Asked",
            PLAIN,
            format!(
                "{}, {}",
                count(report.prompts, "prompt"),
                count(report.expansions, "expansion")
            ),
        );
    }
    let grants = report.grants.iter().map(|grant| {
        row(grant)
            .map(|(style, text)| (style, shorten(&text)))
            .to_vec()
    });
    page.section("Granted against used", grants);
    let denials = report.denials.iter().take(DENIALS_SHOWN).map(|denial| {
        let cause = denial
            .reason
            .split_inclusive(". ")
            .next()
            .unwrap_or_default();
        vec![
            (BAD, format!("{}×", denial.count)),
            (PLAIN, denial.tool.clone()),
            (PLAIN, shorten(cause.trim_end())),
        ]
    });
    page.section("Denied", denials);
    if report.denials.len() > DENIALS_SHOWN {
        page.line(
            DIM,
            format!("  and more: bailiwick report {} --json", report.run),
        );
    }
    page
}

fn row(grant: &GrantUse) -> [Cell; 3] {
    let mut used: Vec<String> = grant.used.iter().take(RESOURCES_SHOWN).cloned().collect();
    if grant.used.len() > RESOURCES_SHOWN {
        let over = if grant.truncated { "over " } else { "" };
        used.push(format!("{over}{} more", grant.used.len() - RESOURCES_SHOWN));
    }
    let calls = match grant.calls {
        0 if grant.unobserved => (DIM, "unobserved".to_owned()),
        0 => (WARN, "unused".to_owned()),
        calls => (GOOD, count(calls, "call")),
    };
    [(PLAIN, grant.grant.clone()), calls, (DIM, used.join(", "))]
}
