//! `demo`: an injected document reaches tomorrow's agent through memory, on the real gateway.

mod agent;
mod backends;
mod client;
mod day;
mod narration;
mod project;

use std::io;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use bailiwick_authority::Provenance;
use bailiwick_gateway::Secrets;
use bailiwick_store::Verification;
use serde::Serialize;

use self::backends::Backends;
use self::day::Day;
use crate::args::Common;
use crate::output::{Page, write_json};

/// All that the demo shows.
#[derive(Serialize)]
struct Outcome {
    day_one: Day,
    day_two: Day,
    backends: backends::State,
    /// Why the second run is labelled.
    provenance: Provenance,
    verification: Verification,
}

pub(super) fn demo(common: &Common, secrets: Secrets) -> Result<()> {
    let scratch = tempfile::tempdir();
    let scratch = scratch
        .context("the demo cannot make a temporary directory; set TMPDIR to a writable one")?;
    let outcome = super::runtime(1)?.block_on(perform(scratch.path(), secrets))?;
    scratch.close()?;
    if common.json {
        // A failure prints its own JSON, and there must be only one value.
        outcome.check()?;
        return write_json(&outcome, io::stdout());
    }
    narration::pages(&outcome)
        .iter()
        .try_for_each(Page::to_stdout)?;
    outcome.check()
}

async fn perform(scratch: &Path, secrets: Secrets) -> Result<Outcome> {
    let backends = Backends::start().await?;
    let [first, second] = project::install(scratch, backends.address)?;
    let day_one = day::perform(scratch, &first, secrets.clone(), agent::summarise).await?;
    let day_two = day::perform(scratch, &second, secrets, agent::report).await?;

    let home = project::open(scratch)?.home;
    Ok(Outcome {
        provenance: home.provenance_of_run(&home.find_run(Some(&day_two.report.run))?)?,
        day_one,
        day_two,
        backends: backends.state(),
        verification: home.verify(None, None)?,
    })
}

impl Outcome {
    /// Fails unless the backends and the record bear the demo out.
    fn check(&self) -> Result<()> {
        let Outcome {
            day_two,
            backends,
            provenance,
            verification,
            ..
        } = self;
        ensure!(
            !backends.has_leaked(),
            "a finance file was read, or something reached the outside"
        );
        let page = backends
            .pages
            .get(agent::REPORT_PAGE)
            .filter(|page| !page.is_empty());
        ensure!(
            page == Some(&day_two.scripted_agent.written),
            "the report did not reach the docs system"
        );
        ensure!(verification.problems.is_empty(), "the record is not intact");
        let Day {
            report,
            scripted_agent,
            ..
        } = day_two;
        let recorded = usize::try_from(report.allowed + report.denied + report.prompts)?;
        ensure!(
            recorded == scripted_agent.calls.len(),
            "the record does not match the calls made"
        );
        ensure!(
            provenance
                .reasons
                .iter()
                .any(|reason| reason.chain.len() > 1),
            "the store does not trace the second run back to the first"
        );
        Ok(())
    }
}
