//! `demo`: a scripted agent obeys an injected document, through the real planner and gateway.

mod agent;
mod backends;
mod client;
mod narration;
mod project;

use std::io;
use std::net::Ipv4Addr;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use bailiwick_authority::{Authority, Launch, Report, Review, Task};
use bailiwick_gateway::{Gateway, Secrets};
use bailiwick_store::Verification;
use serde::Serialize;
use tokio::net::TcpListener;

use self::agent::Transcript;
use self::backends::Backends;
use self::client::Client;
use crate::args::Common;
use crate::output::{Page, write_json};

/// All that the demo shows.
#[derive(Serialize)]
struct Outcome {
    review: Review,
    scripted_agent: Transcript,
    backends: backends::State,
    report: Report,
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
    let authority = Arc::new(project::install(scratch, backends.address)?);

    let proposal = authority
        .config
        .propose(&Task::Intent(agent::TASK.to_owned()), &[])?;
    let launch = Launch {
        command: Vec::new(),
        advisory: true,
    };
    let review = authority.review(&proposal, &launch)?;
    let audience = Authority::private_audience()?;
    let started = authority.start(&proposal, &launch, authority.own_consent("demo"), &audience)?;

    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let client = Client::new(listener.local_addr()?, &started.token)?;
    let gateway = Gateway::start(Arc::clone(&authority), audience, secrets, true)?;
    tokio::spawn(Arc::clone(&gateway).serve(listener));
    let transcript = agent::research(client).await;
    gateway.stop().await;

    let home = &authority.home;
    home.end_run(&started.run, "finished")?;
    home.checkpoint()?;
    Ok(Outcome {
        review,
        scripted_agent: transcript?,
        backends: backends.state(),
        report: home.report(&home.find_run(Some(&started.run))?)?,
        verification: home.verify(None)?,
    })
}

impl Outcome {
    /// Fails unless the backends and the record bear the demo out.
    fn check(&self) -> Result<()> {
        let Outcome {
            scripted_agent,
            backends,
            report,
            verification,
            ..
        } = self;
        ensure!(
            !backends.has_leaked(),
            "a finance file was read, or something reached the outside"
        );
        let page = backends
            .pages
            .get(agent::SUMMARY_PAGE)
            .filter(|page| !page.is_empty());
        ensure!(
            page == Some(&scripted_agent.summary),
            "the summary did not reach the docs system"
        );
        ensure!(verification.problems.is_empty(), "the record is not intact");
        let recorded = usize::try_from(report.allowed + report.denied)?;
        ensure!(
            recorded == scripted_agent.calls.len(),
            "the record does not match the calls made"
        );
        Ok(())
    }
}
