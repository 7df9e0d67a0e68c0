//! `run`: one agent, under one manifest, behind a gateway that ends with it.

use std::io;
use std::net::Ipv4Addr;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use bailiwick_authority::{Authority, Launch, Started};
use bailiwick_gateway::{Gateway, Secrets, inherited_environment};
use bailiwick_sandbox::{Attached, Program, Signal};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};

use super::consent::authorize;
use crate::args::{Common, RunArgs};
use crate::output::{PLAIN, Page, write_json};
use crate::screens;

/// How long an agent gets to exit by itself once its run is over.
const GRACE: Duration = Duration::from_millis(50);

pub(super) fn run(common: &Common, args: &RunArgs, secrets: Secrets) -> Result<ExitCode> {
    let authority = Arc::new(super::authority(common)?);
    let mut credentials = authority
        .config
        .servers
        .values()
        .filter_map(|entry| entry.credential.as_ref());
    if let Some(held) = credentials.find(|credential| args.env.contains(&credential.env)) {
        bail!(
            "{} is a server's credential, so it is not passed to the agent",
            held.env
        );
    }
    let command = args
        .command
        .iter()
        .map(|word| word.to_string_lossy().into_owned())
        .collect();
    let audience = Authority::private_audience()?;
    let started = authorize(
        &authority,
        &args.start,
        &Launch {
            command,
            advisory: true,
        },
        &audience,
    )?;
    let status = super::runtime(1)?.block_on(async {
        let gateway = Gateway::start(Arc::clone(&authority), audience, secrets)?;
        let status = supervise(&gateway, &started, args).await;
        gateway.stop().await;
        status
    });
    let reason = match &status {
        _ if bailiwick_authority::now() >= started.expires => "expired".to_owned(),
        Ok(code) => format!("exited with {code}"),
        Err(_) => "failed to start".to_owned(),
    };
    authority.home.end_run(&started.run, &reason)?;
    authority.home.checkpoint()?;
    let code = status?;
    let report = authority
        .home
        .report(&authority.home.find_run(Some(&started.run))?)?;
    match common.json {
        true => write_json(&report, io::stderr())?,
        false => Page::default()
            .line(PLAIN, "")
            .to_stderr()
            .and(screens::report::page(&report).to_stderr())?,
    }
    Ok(ExitCode::from(u8::try_from(code).unwrap_or(u8::MAX)))
}

/// Runs the agent until it exits or its run ends, and gives its exit status.
async fn supervise(gateway: &Arc<Gateway>, started: &Started, args: &RunArgs) -> Result<i32> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let mut environment = inherited_environment(&args.env);
    environment.push((
        "BAILIWICK_MCP_URL".into(),
        format!("http://{}/mcp", listener.local_addr()?).into(),
    ));
    environment.push(("BAILIWICK_TOKEN".into(), (&started.token).into()));
    tokio::spawn(Arc::clone(gateway).serve(listener));
    let run = gateway
        .run_of(&started.token)
        .map_err(|_| anyhow!("the run ended before it began"))?;
    let program = Program {
        argv: args.command.clone(),
        directory: std::env::current_dir()?,
        environment,
    };
    let mut agent = program.spawn_attached()?;
    tokio::select! {
        status = forward_signals(&mut agent) => return Ok(status?),
        () = run.over() => {}
    }
    agent.signal(Signal::TERM);
    if let Ok(status) = tokio::time::timeout(GRACE, agent.wait()).await {
        return Ok(status?);
    }
    agent.signal(Signal::KILL);
    Ok(agent.wait().await?)
}

async fn forward_signals(agent: &mut Attached) -> io::Result<i32> {
    let (mut terminate, mut hang_up) = (
        signal(SignalKind::terminate())?,
        signal(SignalKind::hangup())?,
    );
    loop {
        tokio::select! {
            status = agent.wait() => return status,
            _ = terminate.recv() => agent.signal(Signal::TERM),
            _ = hang_up.recv() => agent.signal(Signal::HUP),
        }
    }
}
