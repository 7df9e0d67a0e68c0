//! What waits for a person.

use bailiwick_authority::{Action, Background, Entry, Expansion, Request, standing};
use bailiwick_core::json::Object;
use bailiwick_store::{Approval, ApprovalState};

use super::review;
use crate::output::{BAD, Cell, DIM, PLAIN, Page, WARN, count, time};

pub(crate) fn page(entries: &[Entry]) -> Page {
    let mut page = Page::default();
    for Entry {
        approval, request, ..
    } in entries
    {
        let Approval { id, kind, user, .. } = approval;
        page.line(WARN, format!("── {kind} {id}: {}", standing(approval)));
        let run = approval
            .run
            .as_ref()
            .map(|run| format!("run {run} of "))
            .unwrap_or_default();
        page.field(
            "From",
            PLAIN,
            format!("{run}{user}, until {}", time(approval.expires)),
        );
        match request {
            Request::Plan(plan) => {
                page.append(&review::page(plan));
            }
            Request::Expansion(expansion) => add_expansion(&mut page, approval, expansion),
            Request::Action(action) => add_action(&mut page, action),
        }
        page.section(
            "To answer",
            answers(approval, request)
                .into_iter()
                .map(|line| vec![(DIM, line)]),
        );
        page.line(PLAIN, "");
    }
    page
}

pub(crate) fn relaunch(approval: &Approval) -> String {
    let run = approval.run.as_deref().unwrap_or_default();
    format!(
        "MCP tools can use it at once; the agent's own file access needs `bailiwick run --resume {run} -- CMD`."
    )
}

fn add_expansion(page: &mut Page, approval: &Approval, expansion: &Expansion) {
    page.field("Task", PLAIN, &expansion.background.intent);
    let until = expansion
        .lifetime
        .as_ref()
        .map_or("until the run ends".to_owned(), |ttl| format!("for {ttl}"));
    page.section(
        &format!("Adds, {until}"),
        expansion.lines.iter().map(review::row),
    );
    page.section(
        "Takes the place of these limits",
        expansion
            .overrides
            .iter()
            .map(|grant| vec![(BAD, grant.clone())]),
    );
    page.section("Cut", expansion.cut.iter().map(review::cut_row));
    page.section(
        "Relaunch",
        expansion
            .needs_relaunch
            .then(|| vec![(PLAIN, relaunch(approval))]),
    );
    add_sources(page, &expansion.background);
    let claim =
        (!expansion.claim.is_empty()).then(|| vec![(DIM, format!("{:?}", expansion.claim))]);
    page.section("The agent's own claim, which nothing vouches for", claim);
}

fn add_action(page: &mut Page, action: &Action) {
    page.field("Task", PLAIN, &action.background.intent);
    page.field(
        "Call",
        PLAIN,
        format!("{} on {}", action.tool, action.server),
    );
    page.field("Why", PLAIN, &action.why);
    if action.done_before > 0 {
        page.field(
            "Repeat",
            BAD,
            format!(
                "This run has sent this very call {}.",
                count(action.done_before as u64, "time")
            ),
        );
    }
    let effects = action.effects.iter().map(|effect| {
        let flag = if effect.unnamed {
            "! not named in the task"
        } else {
            ""
        };
        vec![
            (PLAIN, effect.verb.clone()),
            (PLAIN, effect.resource.clone()),
            (WARN, flag.to_owned()),
        ]
    });
    page.section("Effects", effects);
    page.section("Arguments", arguments(&action.arguments));
    add_sources(page, &action.background);
}

/// Each value keeps its JSON quotes, so that none can pass for another argument or another line.
fn arguments(text: &str) -> Vec<Vec<Cell>> {
    match Object::lenient(text) {
        Ok(object) => object
            .iter()
            .map(|(name, value)| vec![(DIM, name.to_owned()), (PLAIN, value.canonical())])
            .collect(),
        Err(_) => text
            .split('\n')
            .map(|line| vec![(DIM, "│".to_owned()), (PLAIN, line.to_owned())])
            .collect(),
    }
}

fn add_sources(page: &mut Page, background: &Background) {
    let sources = background.untrusted.iter().map(ToString::to_string);
    let more = background.more_untrusted.then(|| "and more".to_owned());
    page.section(
        "The run has read these untrusted sources",
        sources.chain(more).map(|source| vec![(WARN, source)]),
    );
}

fn answers(approval: &Approval, request: &Request) -> Vec<String> {
    let id = &approval.id;
    let for_run = match request {
        Request::Action(action) if !action.destinations.is_empty() => {
            let grants: Vec<String> = action
                .destinations
                .iter()
                .map(|addition| addition.grant.to_string())
                .collect();
            Some(format!(
                "bailiwick approve {id} --for-run   (also allows {} from now on)",
                grants.join("; ")
            ))
        }
        _ => None,
    };
    match approval.state {
        ApprovalState::Pending => [format!("bailiwick approve {id}")]
            .into_iter()
            .chain(for_run)
            .chain([format!("bailiwick deny {id}")])
            .collect(),
        ApprovalState::Unknown => vec![format!(
            "check the backend, then: bailiwick settle {id} --succeeded, or --failed"
        )],
        _ => Vec::new(),
    }
}
