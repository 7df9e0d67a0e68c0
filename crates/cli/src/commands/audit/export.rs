//! `audit export`.

use std::io::{self, BufWriter, Write};

use anyhow::Result;
use bailiwick_authority::now;
use bailiwick_core::Lifetime;
use bailiwick_store::{Filter, Verdict};

#[derive(Debug, clap::Args)]
pub(crate) struct ExportArgs {
    #[arg(long, default_value = "jsonl")]
    format: Format,
    /// Only this run
    #[arg(long)]
    run: Option<String>,
    /// Only this workflow's runs
    #[arg(long, value_name = "NAME")]
    workflow: Option<String>,
    /// Only this user's runs
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// Only what happened within this time, such as 30d
    #[arg(long, value_name = "TIME")]
    since: Option<Lifetime>,
    /// Only what happened longer ago than this
    #[arg(long, value_name = "TIME")]
    older_than: Option<Lifetime>,
    /// Only refusals
    #[arg(long)]
    denied: bool,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Format {
    /// Whole runs, with all that `audit verify --export` needs
    Jsonl,
    /// Single events for a SIEM
    Ocsf,
}

pub(super) fn export(args: ExportArgs) -> Result<()> {
    let home = crate::commands::home()?;
    let run = args.run.map(|prefix| home.find_run(Some(&prefix)));
    let ago = |time: Lifetime| now().saturating_sub(time.millis());
    let filter = Filter {
        run: run.transpose()?.map(|run| run.id),
        workflow: args.workflow,
        user: args.user,
        since: args.since.map(ago),
        until: args.older_than.map(ago),
        verdict: args.denied.then_some(Verdict::Deny),
    };
    let mut out = BufWriter::new(io::stdout().lock());
    match args.format {
        Format::Jsonl => home.export(&filter, &mut out)?,
        Format::Ocsf => super::ocsf::write(&home.store, &filter, &mut out)?,
    };
    Ok(out.flush()?)
}
