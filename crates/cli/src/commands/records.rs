//! The commands on runs that exist: `why` and `revoke`.

use anyhow::{Result, anyhow};
use bailiwick_authority::Which;
use serde_json::json;

use crate::args::{Common, WhyArgs};
use crate::output::{sentence, show};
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
