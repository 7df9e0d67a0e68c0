//! The commands on runs that exist: `why`, `revoke` and `audit verify`.

use std::process::ExitCode;

use anyhow::{Result, anyhow};
use bailiwick_authority::Which;
use serde_json::json;

use crate::args::{Common, WhyArgs};
use crate::output::{BAD, DIM, GOOD, Page, count, sentence, show};
use crate::screens;

pub(super) fn why(common: &Common, args: &WhyArgs) -> Result<()> {
    let home = super::home()?;
    let run = home.find_run(args.run.as_deref())?;
    let which = args
        .record
        .map(Which::Record)
        .or(args.about.as_deref().map(Which::Mentioning));
    match (home.why(&run, which.unwrap_or(Which::LatestDenial))?, which) {
        (Some(why), _) => show(common.json, &why, screens::why::page),
        (None, None) => show(common.json, &(), |()| {
            sentence(format!("Run {} was refused nothing.", run.id))
        }),
        (None, Some(_)) => Err(anyhow!("run {} has no such decision", run.id)),
    }
}

pub(super) fn revoke(common: &Common, run: &str) -> Result<()> {
    let home = super::home()?;
    let run = home.find_run(Some(run))?.id;
    let revoked = home.end_run(&run, &format!("revoked by {}", home.user))?;
    home.checkpoint()?;
    show(
        common.json,
        &json!({ "run": run, "revoked": revoked }),
        |_| match revoked {
            true => sentence(format!("Revoked run {run}.")),
            false => sentence(format!("Run {run} had already ended.")),
        },
    )
}

pub(super) fn verify(common: &Common, run: Option<&str>) -> Result<ExitCode> {
    let home = super::home()?;
    let run = run.map(|prefix| home.find_run(Some(prefix))).transpose()?;
    let verification = home.verify(run.as_ref().map(|run| run.id.as_str()))?;
    show(common.json, &verification, |found| {
        let mut page = Page::default();
        let (records, runs) = (count(found.records, "record"), count(found.runs, "run"));
        let checked = format!(
            "{records} in {runs}, against {}",
            count(found.checkpoints, "signed checkpoint")
        );
        match found.problems.is_empty() {
            true => page.line(GOOD, format!("The record is intact: {checked}.")),
            false => page.line(BAD, format!("The record is not intact. Checked {checked}.")),
        };
        page.section(
            "Problems",
            found
                .problems
                .iter()
                .map(|problem| vec![(BAD, problem.to_string())]),
        );
        if found.uncovered > 0 {
            page.line(
                DIM,
                format!(
                    "No checkpoint covers the last {} yet.",
                    count(found.uncovered, "record")
                ),
            );
        }
        page
    })?;
    Ok(if verification.problems.is_empty() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}
