//! `plan`, and the review that `run` and `start` begin with.

use std::io::{self, IsTerminal, Write};

use anyhow::{Result, anyhow, ensure};
use bailiwick_authority::{Authority, Consent, Launch, Proposal, Started};

use crate::args::{Common, StartArgs, TaskArgs};
use crate::output::{DIM, Page, WARN, write_json};
use crate::screens;

pub(super) fn plan(common: &Common, task: &TaskArgs) -> Result<()> {
    let authority = super::authority(common)?;
    let proposal = authority.config.propose(&task.task()?, &task.bundles)?;
    let review = authority.review(
        &proposal,
        &Launch {
            command: Vec::new(),
            advisory: cfg!(not(target_os = "linux")),
        },
    )?;
    if common.json {
        report_cuts(&review)?;
        return write_json(&proposal.plan, io::stdout());
    }
    let next = match authority.automatic_consent(&proposal)? {
        Some(_) => "Nothing was granted. The policy would approve this plan without asking.",
        None => "Nothing was granted.",
    };
    Ok(screens::review::page(&review)
        .line(DIM, "")
        .line(DIM, next)
        .to_stdout()?)
}

/// Plans the task, gets consent for it and signs it, for the gateway `audience`.
pub(super) fn authorize(
    authority: &Authority,
    args: &StartArgs,
    launch: &Launch,
    audience: &str,
) -> Result<Started> {
    if let Some(run) = args.task.resumed()? {
        return Ok(authority.resume(run, launch)?);
    }
    let proposal = authority
        .config
        .propose(&args.task.task()?, &args.task.bundles)?;
    let consent = consent(authority, &proposal, launch, args.yes)?;
    Ok(authority.start(&proposal, launch, consent, audience)?)
}

fn consent(
    authority: &Authority,
    proposal: &Proposal,
    launch: &Launch,
    yes: bool,
) -> Result<Consent> {
    if let Some(consent) = authority.automatic_consent(proposal)? {
        return Ok(consent);
    }
    if yes {
        if !proposal.cuts.is_empty() {
            report_cuts(&authority.review(proposal, launch)?)?;
        }
        return Ok(authority.own_consent("--yes"));
    }
    if !io::stdin().is_terminal() {
        return authority.queued_consent(proposal, launch)?.map_err(|queued| {
            anyhow!(
                "this plan needs a person, and there is no terminal. It is queued as {id}.\n\
                 Read it with `bailiwick approvals`, run `bailiwick approve {id}`, and repeat this command.",
                id = queued.id
            )
        });
    }
    screens::review::page(&authority.review(proposal, launch)?).to_stderr()?;
    write!(io::stderr(), "\nStart this run? [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    ensure!(
        matches!(&*answer.trim().to_lowercase(), "y" | "yes"),
        "not approved, so nothing was started"
    );
    Ok(authority.own_consent("review"))
}

fn report_cuts(review: &bailiwick_authority::Review) -> io::Result<()> {
    let mut page = Page::default();
    for cut in &review.cut {
        let what = cut
            .what
            .as_ref()
            .map(|what| format!("{what}: "))
            .unwrap_or_default();
        page.field("Cut", WARN, format!("{what}{}", cut.why));
    }
    page.to_stderr()
}
