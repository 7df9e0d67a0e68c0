//! One day of the demo: a gateway starts from what is on disk, serves one task and stops.

use std::net::Ipv4Addr;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use bailiwick_authority::{Authority, Launch, Report, Review, Task};
use bailiwick_gateway::{Gateway, Secrets};
use serde::Serialize;
use tokio::net::TcpListener;

use super::agent::Transcript;
use super::client::Client;
use super::project;

#[derive(Serialize)]
pub(super) struct Day {
    pub(super) review: Review,
    pub(super) scripted_agent: Transcript,
    pub(super) report: Report,
}

pub(super) async fn perform(
    scratch: &Path,
    task: &Task,
    secrets: Secrets,
    agent: impl AsyncFnOnce(Client) -> Result<Transcript>,
) -> Result<Day> {
    let authority = Arc::new(project::open(scratch)?);
    let proposal = authority.config.propose(task, &[])?;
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
    let serving = tokio::spawn(Arc::clone(&gateway).serve(listener));
    let transcript = agent(client).await;
    gateway.stop().await;
    serving.abort();

    let home = &authority.home;
    home.end_run(&started.run, "finished")?;
    home.checkpoint()?;
    Ok(Day {
        review,
        scripted_agent: transcript?,
        report: home.report(&home.find_run(Some(&started.run))?)?,
    })
}
