//! `run`: one agent, under one manifest, behind a gateway that ends with it.

use std::io;
use std::net::Ipv4Addr;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use bailiwick_authority::{AgentHost, Authority, Footprint, Launch, Started};
use bailiwick_console::{Announcer, Console};
use bailiwick_gateway::{Gateway, Secrets, inherited_environment};
use bailiwick_sandbox::{Attached, Program, Signal};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};

use super::consent::authorize;
use crate::args::{Common, RunArgs};
use crate::output::{BAD, PLAIN, Page, write_json};
use crate::screens;

/// How long an agent gets to exit by itself once its run is over.
const GRACE: Duration = Duration::from_millis(25);

/// `EX_TEMPFAIL`, by which an agent says that it will go on later.
const TRY_AGAIN: i32 = 75;

pub(super) fn run(common: &Common, mut args: RunArgs, secrets: Secrets) -> Result<ExitCode> {
    let host = AgentHost::of(&args.command);
    if let Some(host) = host {
        args.start.task.also_use(host.name());
    }
    let args = &args;
    // An unconfined host has no proxy, and reaches its model by itself.
    let proxied = host.filter(|_| !args.no_sandbox);
    let authority = Arc::new(super::authority_for(common, proxied)?);
    if let Some(host) = proxied
        && let Some(model) = authority.config.hosts.get(host.name())
        && model.credential.is_none()
    {
        let variable = host.key().variable;
        log::warn!("{variable} is not set, so the model gets no key; a saved login is not used");
    }
    let mut held = authority
        .config
        .credentials()
        .chain(authority.config.notify.credentials())
        .filter_map(|credential| credential.source_variable());
    if let Some(name) = held.find(|name| args.env.iter().any(|passed| passed == name)) {
        bail!("{name} is a credential that the gateway holds, so it is not passed to the agent");
    }
    let command = args
        .command
        .iter()
        .map(|word| word.to_string_lossy().into_owned())
        .collect();
    let audience = Authority::private_audience()?;
    let launch = Launch {
        command,
        advisory: args.no_sandbox,
    };
    let started = authorize(&authority, &args.start, &launch, &audience)?;
    let launched = bailiwick_authority::now();
    let status = super::runtime(1)?.block_on(async {
        let mut announcer = Announcer::new(Arc::clone(&authority))?;
        super::console::echo_requests(common, &mut announcer);
        let gateway = Gateway::start(
            Arc::clone(&authority),
            started.audience.clone(),
            secrets,
            !args.no_sandbox,
        )?;
        // On the host's loopback, which is not the sandbox's.
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let console = Console::new(Arc::clone(&authority), listener.local_addr()?, None)?;
        let _listing = console
            .address
            .publish(&authority.home, Some(started.expires))?;
        let serving = tokio::spawn(gateway.serve_pages(listener, super::console::pages(console)));
        let supervising = supervise(&gateway, &started, args);
        let status = announcer.during(gateway.requests(), supervising).await;
        serving.abort();
        gateway.stop().await;
        announcer.finish().await;
        status
    });
    let reason = match &status {
        _ if bailiwick_authority::now() >= started.expires => "expired".to_owned(),
        Ok((code, _)) => format!("exited with {code}"),
        Err(_) => "failed to start".to_owned(),
    };
    let wants_parking = args.park || matches!(status, Ok((TRY_AGAIN, _)));
    let is_parked =
        status.is_ok() && is_worth_keeping(&authority, &started.run, wants_parking, launched)?;
    if !is_parked {
        authority.home.end_run(&started.run, &reason)?;
    }
    authority.home.checkpoint()?;
    let (code, footprint) = status?;
    let set_aside = footprint.set_aside(&started.run)?;
    let run = authority.home.find_run(Some(&started.run))?;
    let hints = match code != 0 && !is_parked && !args.no_sandbox {
        true => authority.config.hints(
            &launch.command,
            &std::env::current_dir()?,
            &*authority.home.manifest(&run)?,
        ),
        false => Vec::new(),
    };
    Ending {
        report: authority.home.report(&run)?,
        parked: is_parked,
        set_aside,
        hints,
    }
    .show(common.json)?;
    Ok(ExitCode::from(u8::try_from(code).unwrap_or(u8::MAX)))
}

/// Whether a run waits on a person, or has file grants that only a new launch can use.
fn is_worth_keeping(
    authority: &Authority,
    run: &str,
    wants_parking: bool,
    launched: u64,
) -> Result<bool> {
    let (run, now) = (
        authority.home.find_run(Some(run))?,
        bailiwick_authority::now(),
    );
    if run.ended.is_some() || now >= run.expires {
        return Ok(false);
    }
    // An expansion may have been answered while the agent was on its way out.
    let is_unfinished = |it: &bailiwick_store::Approval| {
        it.is_open()
            || it.steps.last().is_some_and(|step| {
                step.time >= launched && it.kind == bailiwick_store::ApprovalKind::Expansion
            })
    };
    let has_asked = wants_parking
        && authority
            .home
            .store
            .approvals_of(&run.id, now)?
            .iter()
            .any(is_unfinished);
    Ok(has_asked || authority.wider_direct(&run)?.is_some())
}

/// Runs the agent until it exits or its run ends, and gives its exit status.
async fn supervise(
    gateway: &Arc<Gateway>,
    started: &Started,
    args: &RunArgs,
) -> Result<(i32, Footprint)> {
    let run = gateway
        .run_of(&started.token)
        .map_err(|_| anyhow!("the run ended before it began"))?;
    let program = Program {
        argv: args.command.clone(),
        directory: std::env::current_dir()?,
        environment: inherited_environment(&args.env),
        view: None,
    };
    let mut agent = gateway.launch_agent(&run, &started.token, program).await.map_err(|cause| {
        match args.no_sandbox || matches!(cause.kind(), io::ErrorKind::NotFound | io::ErrorKind::InvalidInput) {
            true => anyhow!(cause),
            false => anyhow!("{cause}\nNothing was started. `bailiwick doctor` checks this machine; --no-sandbox gives an advisory run."),
        }
    })?;
    let status = wait(&mut agent.process, run.over()).await?;
    Ok((status, agent.footprint))
}

async fn wait(agent: &mut Attached, run_over: impl Future<Output = ()>) -> io::Result<i32> {
    tokio::select! {
        status = forward_signals(agent) => return status,
        () = run_over => {}
    }
    agent.signal(Signal::TERM);
    if let Ok(status) = tokio::time::timeout(GRACE, agent.wait()).await {
        return status;
    }
    agent.signal(Signal::KILL);
    agent.wait().await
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

/// What is said once the agent has ended.
#[derive(serde::Serialize)]
struct Ending {
    #[serde(flatten)]
    report: bailiwick_authority::Report,
    parked: bool,
    set_aside: Vec<std::path::PathBuf>,
    hints: Vec<String>,
}

impl Ending {
    fn show(&self, json: bool) -> Result<()> {
        if json {
            return write_json(self, io::stderr());
        }
        Page::default().line(PLAIN, "").to_stderr()?;
        let moved = self
            .set_aside
            .iter()
            .map(|path| vec![(BAD, path.display().to_string())]);
        let mut page = screens::report::page(&self.report);
        page.section(
            "Protected names appeared during the run, and were renamed to",
            moved,
        );
        page.section(
            "The command failed. It may have lacked",
            self.hints.iter().map(|hint| vec![(PLAIN, hint.clone())]),
        );
        let resume = format!("bailiwick run --resume {} -- CMD", self.report.run);
        page.section(
            "The run is parked until it expires. To go on",
            self.parked.then(|| vec![(PLAIN, resume)]),
        );
        Ok(page.to_stderr()?)
    }
}
