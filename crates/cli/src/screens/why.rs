//! The explanation of one decision.

use bailiwick_authority::Explanation;
use bailiwick_core::{Grant, Held};
use bailiwick_store::{Status, Verdict};

use crate::output::{BAD, DIM, GOOD, PLAIN, Page, WARN, time};

pub(crate) fn page(why: &Explanation) -> Page {
    let decision = &why.decision;
    let mut page = Page::default();
    page.field(
        "Run",
        PLAIN,
        format!("{}, approved by {}", why.run, why.approver),
    );
    page.field("Task", PLAIN, &why.intent);
    page.field(
        "Call",
        PLAIN,
        format!("{} (record {}, {})", why.called, why.record, time(why.time)),
    );
    let control = decision.control.as_deref().unwrap_or_default();
    match decision.verdict {
        Verdict::Allow => {
            page.field("Verdict", GOOD, "allowed")
                .field("Outcome", PLAIN, outcome(why.outcome))
        }
        Verdict::Deny => page.field("Verdict", BAD, format!("denied by the {control} check")),
        Verdict::Replay => page.field(
            "Verdict",
            PLAIN,
            "not sent again; answered with the first outcome",
        ),
        Verdict::Pending => page.field("Verdict", WARN, "held for approval"),
    };
    if let Some(reason) = &decision.reason {
        page.field("Reason", PLAIN, reason);
    }
    let effects = decision
        .effects
        .iter()
        .map(|e| vec![(PLAIN, e.verb.to_string()), (PLAIN, e.resource.to_string())]);
    page.section("Effects", effects);
    let heading = if decision.verdict == Verdict::Allow {
        "Allowed by"
    } else {
        "The run holds"
    };
    let held = |Held { grant, .. }: &Held| {
        vec![
            (PLAIN, grant.to_string()),
            (DIM, grant.limits.phrases().join("; ")),
        ]
    };
    page.section(heading, why.grants.iter().map(held));
    let needs: Vec<Grant> = decision
        .needs
        .as_deref()
        .and_then(|needs| serde_json::from_str(needs).ok())
        .unwrap_or_default();
    let lines = needs.iter().flat_map(|grant| {
        let line = |resource: &_| format!("- {}: {}", grant.verb, serde_json::json!(resource));
        grant
            .resources
            .iter()
            .map(move |resource| vec![(PLAIN, line(resource))])
    });
    page.section("To allow it, add to the plan's grants", lines);
    page
}

fn outcome(status: Option<Status>) -> &'static str {
    match status {
        Some(Status::Succeeded) => "succeeded",
        Some(Status::Failed) => "the server reported a failure",
        Some(Status::NotSent) => "not sent: the server could not be reached",
        Some(Status::Unknown) => "unknown: it was sent, and no answer came",
        Some(Status::Late) => "cancelled; an answer came later, and was withheld",
        Some(Status::Cancelled) => "cancelled before an answer came",
        None => "none recorded",
    }
}
