//! The review screen.

use bailiwick_authority::{CutLine, Line, NewConfiguration, Review};

use crate::output::{BAD, Cell, DIM, PLAIN, Page, WARN};

pub(crate) fn page(review: &Review) -> Page {
    let mut page = Page::default();
    page.field("Task", PLAIN, &review.intent);
    if let Some(parent) = &review.parent {
        page.field("Parent", PLAIN, parent);
    }
    if let Some(workflow) = &review.workflow {
        page.field("Workflow", PLAIN, workflow);
    }
    for param in &review.params {
        page.field("With", PLAIN, param);
    }
    if let Some(draft) = &review.draft {
        page.field("Planner", PLAIN, &draft.model);
    }
    if review.broad {
        let why = "This is all that the ceiling allows, whatever the task needs.";
        page.field("Broad", WARN, why);
    }
    if !review.command.is_empty() {
        page.field("Agent", PLAIN, review.command.join(" "));
    }
    let nothing = review
        .can
        .is_empty()
        .then(|| vec![(DIM, "nothing".to_owned())]);
    page.section("Can", review.can.iter().map(row).chain(nothing));
    let rest = vec![(DIM, "anything else".to_owned())];
    page.section(
        "Must ask for",
        review.must_ask.iter().map(row).chain([rest]),
    );
    let invented = review.invented.iter().map(|it| vec![(WARN, it.clone())]);
    page.section("Chosen by the model, not named in the task", invented);
    page.section("Cut", review.cut.iter().map(cut_row));
    let never = review.never.iter().map(|rule| format!("never {rule}"));
    let limits = [format!("ends after {}", review.lifetime)]
        .into_iter()
        .chain(never);
    page.section("Limits", limits.map(|limit| vec![(PLAIN, limit)]));
    let needs = review
        .starts_with
        .iter()
        .map(|path| vec![(DIM, path.clone())]);
    page.section("Can also read, in order to start", needs);
    if let Some(new) = &review.configuration {
        configuration(&mut page, new);
    }
    let unpinned = (!review.unpinned.is_empty()).then(|| vec![(DIM, review.unpinned.join(", "))]);
    page.section(
        "Not pinned yet, so their first use pins their tools",
        unpinned,
    );
    page.section(
        "Sends all that it reads to its model at",
        review.models.iter().map(|host| vec![(PLAIN, host.clone())]),
    );
    page.section(
        "The proxy adds the model's key, which the agent never sees, from",
        (review.model_keys.iter()).map(|key| vec![(PLAIN, key.clone())]),
    );
    if review.advisory {
        page.line(PLAIN, "");
        page.field(
            "Advisory",
            WARN,
            "The agent is not confined, so it could go around the gateway.",
        );
    }
    page
}

pub(crate) fn configuration(page: &mut Page, new: &NewConfiguration) {
    let servers = new
        .servers
        .iter()
        .map(|(name, what)| vec![(PLAIN, name.clone()), (WARN, what.clone())]);
    let auto = new.auto.iter().map(|what| {
        vec![
            (PLAIN, "auto".to_owned()),
            (WARN, format!("approves {what}")),
        ]
    });
    let heading = format!("Also accepts the new or changed {}", new.path);
    let unchanged = (new.servers.is_empty() && new.auto.is_empty())
        .then(|| vec![(DIM, "it starts nothing".to_owned())]);
    page.section(&heading, servers.chain(auto).chain(unchanged));
    super::pins::differences(page, &new.pins);
}

pub(super) fn cut_row(cut: &CutLine) -> Vec<Cell> {
    vec![
        (BAD, cut.what.clone().unwrap_or_default()),
        (PLAIN, cut.why.clone()),
    ]
}

pub(super) fn row(line: &Line) -> Vec<Cell> {
    let flags = [
        (line.open, "open destination"),
        (line.unnamed, "not named in the task"),
    ];
    let flags: Vec<&str> = flags
        .iter()
        .filter(|(raised, _)| *raised)
        .map(|(_, flag)| *flag)
        .collect();
    vec![
        (PLAIN, line.verb.clone()),
        (
            if flags.is_empty() { PLAIN } else { WARN },
            line.resource.clone(),
        ),
        match &line.gateway_only {
            Some(why) => (DIM, format!("gateway only: {why}")),
            None => (DIM, line.enforced_by.clone()),
        },
        (
            PLAIN,
            line.limits
                .iter()
                .cloned()
                .chain(line.bundle.iter().map(|name| format!("for {name}")))
                .collect::<Vec<_>>()
                .join("; "),
        ),
        (
            WARN,
            if flags.is_empty() {
                String::new()
            } else {
                format!("! {}", flags.join(", "))
            },
        ),
    ]
}
