//! `plan`, and the review that `run` and `start` begin with.

use std::io::{self, IsTerminal, Write};
use std::sync::Arc;

use anyhow::{Result, bail};
use bailiwick_authority::{Authority, Consent, Launch, Proposal, Started};
use bailiwick_console::Announcer;

use crate::args::{Common, StartArgs, TaskArgs};
use crate::output::{DIM, Page, WARN, sentence, write_json};
use crate::screens;

pub(super) fn plan(common: &Common, task: &TaskArgs, save: Option<&str>) -> Result<()> {
    let authority = Arc::new(super::authority(common)?);
    let launch = Launch {
        command: Vec::new(),
        advisory: cfg!(not(target_os = "linux")),
    };
    let proposal = propose(&authority, task, &launch, false)?;
    let review = authority.review(&proposal, &launch)?;
    if let Some(name) = save {
        authority.config.save_workflow(&proposal, name)?;
        sentence(format!(
            "Saved workflows/{name}.yaml. It is not approved yet."
        ))
        .to_stderr()?;
    }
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
    authority: &Arc<Authority>,
    args: &StartArgs,
    launch: &Launch,
    audience: &str,
) -> Result<Started> {
    if let Some(run) = args.task.resumed()? {
        return Ok(authority.resume(run, launch)?);
    }
    let mut proposal = propose(authority, &args.task, launch, args.yes)?;
    let consent = consent(authority, &mut proposal, launch, args)?.on_trial(args.trial);
    Ok(authority.start(&proposal, launch, consent, audience)?)
}

fn propose(
    authority: &Arc<Authority>,
    task: &TaskArgs,
    launch: &Launch,
    yes: bool,
) -> Result<Proposal> {
    let asked = super::planning::task(authority, task, yes)?;
    let found = super::lookups::look_up(authority, &asked, launch, yes)?;
    let proposal = authority
        .config
        .propose_with(&asked, &task.bundles, &found)?;
    placed(authority, proposal, task)
}

fn placed(authority: &Authority, mut proposal: Proposal, task: &TaskArgs) -> Result<Proposal> {
    if let Some(parent) = &task.parent {
        let returns = task.returns.clone().unwrap_or_default();
        authority.place_under(&mut proposal, parent, returns)?;
    }
    Ok(proposal)
}

fn consent(
    authority: &Arc<Authority>,
    proposal: &mut Proposal,
    launch: &Launch,
    args: &StartArgs,
) -> Result<Consent> {
    if let Some(consent) = authority.automatic_consent(proposal)? {
        return Ok(consent);
    }
    if args.yes {
        if !proposal.cuts.is_empty() {
            report_cuts(&authority.review(proposal, launch)?)?;
        }
        return Ok(authority.own_consent("--yes"));
    }
    if !io::stdin().is_terminal() {
        return queue(authority, proposal, launch);
    }
    let propose_again =
        |task: &_| placed(authority, authority.config.propose(task, &[])?, &args.task);
    *proposal = super::editing::review(authority, proposal.clone(), launch, &propose_again)?;
    Ok(authority.own_consent("review"))
}

pub(super) fn agrees(question: &str) -> io::Result<bool> {
    writeln!(io::stderr())?;
    let answer = super::editing::ask(question)?;
    Ok(matches!(&*answer.to_lowercase(), "y" | "yes"))
}

fn queue(authority: &Arc<Authority>, proposal: &Proposal, launch: &Launch) -> Result<Consent> {
    let asked = bailiwick_authority::now();
    let queued = match authority.queued_consent(proposal, launch)? {
        Ok(consent) => return Ok(consent),
        Err(queued) => queued,
    };
    // A command that is repeated while it waits finds the same request, and tells nobody again.
    if queued.created >= asked {
        let (runtime, mut announcer) = (super::runtime(1)?, Announcer::new(Arc::clone(authority))?);
        runtime.block_on(announcer.announce(&queued.id));
        runtime.block_on(announcer.finish());
        runtime.shutdown_background();
    }
    bail!(
        "this plan needs a person, and there is no terminal. It is queued as {id}.\n\
         Read it with `bailiwick approvals`, run `bailiwick approve {id}`, and repeat this command.",
        id = queued.id
    )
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
