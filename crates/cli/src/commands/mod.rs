//! One module for each family of commands.

mod approvals;
pub(crate) mod audit;
mod bridge;
mod consent;
mod console;
mod demo;
mod disable;
mod doctor;
mod editing;
mod expectations;
pub(crate) mod hook;
pub(crate) mod init;
pub(crate) mod labels;
mod login;
mod lookups;
mod manual;
pub(crate) mod measures;
pub(crate) mod pin;
mod planning;
pub(crate) mod profile;
mod records;
mod run;
mod serve;
pub(crate) mod workflows;

use std::process::ExitCode;

use anyhow::Result;
use bailiwick_authority::{AgentHost, Answer, Authority, Config, Home};
use bailiwick_gateway::Secrets;

use crate::args::{Args, Command, Common};

pub(crate) fn dispatch(Args { common, command }: Args, secrets: Secrets) -> Result<ExitCode> {
    let common = &common;
    match command {
        Command::Run(args) => return run::run(common, args, secrets),
        Command::Hook => return Ok(hook::hook()),
        Command::Audit(command) => return audit::audit(common, command),
        Command::Doctor => return doctor::doctor(common),
        Command::Test { file } => return expectations::test(common, file),
        Command::Demo => demo::demo(common, secrets),
        Command::Init(args) => init::init(common, &args),
        Command::Plan { task, save } => consent::plan(common, &task, save.as_deref()),
        Command::Serve(args) => serve::serve(common, &args, secrets),
        Command::Mcp => bridge::mcp(common),
        Command::Completions { shell } => manual::completions(shell),
        Command::Man { into } => manual::man(into.as_deref()),
        Command::Start(args) => serve::start(common, &args),
        Command::Console { key, metrics_key } => console::console(common, key, metrics_key),
        Command::Workflows { change } => workflows::workflows(common, change),
        Command::Approvals { id, all } => approvals::list(common, id.as_deref(), all),
        Command::Approve {
            answer,
            for_run: true,
        } => approvals::answer(common, &answer, Answer::ApproveForRun),
        Command::Approve { answer, .. } => approvals::answer(common, &answer, Answer::Approve),
        Command::Settle {
            answer, succeeded, ..
        } => approvals::answer(common, &answer, Answer::Settle { succeeded }),
        Command::Deny(args) => approvals::answer(common, &args, Answer::Deny),
        Command::Profile(args) => profile::profile(common, &args),
        Command::Login { server, yes } => login::login(common, &server, yes),
        Command::Logout { server } => login::logout(common, &server),
        Command::Pin(args) => pin::pin(common, &args),
        Command::Revoke { run } => records::revoke(common, &run),
        Command::Disable { name: None, .. } => disable::list(common),
        Command::Disable {
            name: Some(name),
            force,
        } => disable::disable(common, &name, force),
        Command::Enable { name } => disable::enable(common, &name),
        Command::Report(args) => measures::report(common, &args),
        Command::Tighten(args) => measures::tighten(common, &args),
        Command::Labels(args) => labels::labels(common, &args),
        Command::Why(args) => records::why(common, &args),
    }
    .map(|()| ExitCode::SUCCESS)
}

fn home() -> Result<Home> {
    Ok(Home::open(&Home::locate()?)?)
}

fn authority(common: &Common) -> Result<Authority> {
    authority_for(common, None)
}

fn authority_for(common: &Common, agent: Option<AgentHost>) -> Result<Authority> {
    let state = Home::locate()?;
    Ok(Authority {
        config: Config::load_for(&common.config, &state, agent)?,
        home: Home::open(&state)?,
    })
}

/// One thread, unless there is load to spread and cores to spread it on.
fn runtime(threads: usize) -> Result<tokio::runtime::Runtime> {
    let mut builder = match threads {
        1 => tokio::runtime::Builder::new_current_thread(),
        _ => tokio::runtime::Builder::new_multi_thread(),
    };
    Ok(builder.worker_threads(threads).enable_all().build()?)
}
