//! `report` and `tighten`: the three measures, and acting on the first.

use anyhow::{Result, ensure};
use bailiwick_core::Lifetime;
use bailiwick_core::text::quoted;

use crate::args::Common;
use crate::output::show;
use crate::screens;

#[derive(Debug, clap::Args)]
pub(crate) struct ReportArgs {
    /// The run's id, or its start [default: the latest]
    #[arg(conflicts_with_all = ["history", "since"])]
    run: Option<String>,
    /// Measure this workflow's runs over time
    #[arg(long, value_name = "NAME", group = "history")]
    workflow: Option<String>,
    /// Measure every workflow
    #[arg(long, group = "history")]
    all: bool,
    /// Only the runs that started within this time, such as 30d
    #[arg(long, value_name = "TIME", requires = "history")]
    since: Option<Lifetime>,
}

#[derive(Debug, clap::Args)]
pub(crate) struct TightenArgs {
    /// The workflow in workflows/NAME.yaml
    workflow: String,
    /// Learn only from the runs that started within this time, such as 30d
    #[arg(long, value_name = "TIME")]
    since: Option<Lifetime>,
    /// Apply the proposal to the file
    #[arg(long)]
    write: bool,
}

pub(super) fn report(common: &Common, args: &ReportArgs) -> Result<()> {
    let home = super::home()?;
    if args.workflow.is_none() && !args.all {
        let report = home.report(&home.find_run(args.run.as_deref())?)?;
        return show(common.json, &report, screens::report::page);
    }
    let measures = home.measures(args.workflow.as_deref(), args.since)?;
    let Some(name) = &args.workflow else {
        return show(common.json, &measures, screens::measures::overview);
    };
    let when = args
        .since
        .map(|since| format!(" in the last {since}"))
        .unwrap_or_default();
    ensure!(
        !measures.workflows.is_empty(),
        "no workflow named {} has run{when}",
        quoted(name)
    );
    show(common.json, &measures, screens::measures::in_detail)
}

pub(super) fn tighten(common: &Common, args: &TightenArgs) -> Result<()> {
    let authority = super::authority(common)?;
    let tightening = authority.tighten(&args.workflow, args.since)?;
    if args.write && !tightening.diff.is_empty() {
        authority.write_tightened(&tightening)?;
    }
    show(common.json, &tightening, |it| {
        screens::tighten::page(it, args.write)
    })
}
