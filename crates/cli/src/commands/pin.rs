//! `pin`: showing what differs from the lock, and accepting it.

use std::io::{self, IsTerminal};
use std::sync::Arc;

use anyhow::{Result, ensure};
use bailiwick_authority::Authority;
use bailiwick_authority::lock::{Pins, Repin};
use bailiwick_core::text::quoted;
use bailiwick_gateway::Gateway;

use crate::args::Common;
use crate::output::{Page, sentence, write_json};
use crate::screens;

#[derive(Debug, clap::Args)]
pub(crate) struct PinArgs {
    /// Servers, workflows or skills [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
    /// Change nothing, and fail if anything differs
    #[arg(long, conflicts_with_all = ["trial", "audience", "promote", "rollback"])]
    check: bool,
    /// Only for runs started with --trial
    #[arg(long)]
    trial: bool,
    /// Only for these runs, and those on trial
    #[arg(long = "for", value_name = "workflow:NAME|user:NAME", value_parser = audience)]
    audience: Vec<String>,
    /// Give everyone what is staged
    #[arg(long, conflicts_with_all = ["trial", "audience", "rollback"])]
    promote: bool,
    /// Withdraw what is staged, or else go back to the pins before the last change
    #[arg(long, conflicts_with_all = ["trial", "audience"])]
    rollback: bool,
    /// Do not confine the servers while their tools are read
    #[arg(long)]
    no_sandbox: bool,
}

pub(super) fn pin(common: &Common, args: &PinArgs) -> Result<()> {
    let authority = Arc::new(super::authority(common)?);
    let (repin, unread) = match args {
        PinArgs { rollback: true, .. } => (authority.rollback(&args.names)?, Vec::new()),
        PinArgs { promote: true, .. } => (authority.promotion(&args.names)?, Vec::new()),
        _ => afresh(&authority, args)?,
    };
    let mut page = screens::pins::page(&repin, args.rollback);
    // A rollback only goes back to what was accepted before, so it accepts nothing new.
    let accepts = !authority.is_accepted()? && !args.rollback && !args.check;
    if accepts {
        screens::review::configuration(&mut page, &authority.config.summary());
    }
    match common.json {
        true => page.to_stderr()?,
        false => page.to_stdout()?,
    }
    let differs = !repin.differences.is_empty();
    if args.check {
        ensure!(
            !differs,
            "the pins differ; review them with `bailiwick pin`"
        );
    } else {
        if differs || accepts {
            confirm("Accept these pins?", args.yes)?;
        }
        authority.apply(&repin)?;
        if accepts {
            authority.accept()?;
        }
        if !repin.restores.is_empty() && !super::authority(common)?.is_accepted()? {
            log::warn!("the configuration has changed with them; accept it, and restart `serve`");
        }
    }
    ensure!(
        unread.is_empty(),
        "some were left as they were:\n{}",
        unread.join("\n")
    );
    match common.json {
        true => write_json(&repin, io::stdout()),
        false => Ok(sentence(outcome(&repin, differs)).to_stdout()?),
    }
}

/// The change to what is there now, and why any server could not be read.
fn afresh(authority: &Arc<Authority>, args: &PinArgs) -> Result<(Repin, Vec<String>)> {
    let (all, known) = (authority.present_pins()?, authority.lock()?.newest());
    for name in &args.names {
        let is_known = !all.clone().named(std::slice::from_ref(name)).is_empty();
        ensure!(
            is_known,
            "there is no server, workflow or skill {}",
            quoted(name)
        );
    }
    let mut present = all.named(&args.names);
    agree_to_start(authority, &known, &present, args)?;
    let unread = survey(authority, &mut present, known, args)?;
    let is_staged = args.trial || !args.audience.is_empty();
    let trial = is_staged.then(|| "trial".to_owned());
    let audience = args.audience.iter().cloned().chain(trial).collect();
    let repin = authority.repin(present, args.names.is_empty(), audience)?;
    Ok((repin, unread))
}

/// Reading a server's tools executes its program, so a changed one is agreed to first.
fn agree_to_start(authority: &Authority, old: &Pins, new: &Pins, args: &PinArgs) -> Result<()> {
    let only_servers = |pins: &Pins| {
        let mut servers = pins.servers.clone();
        servers.retain(|name, _| old.servers.contains_key(name) && new.servers.contains_key(name));
        Pins {
            servers,
            ..Pins::default()
        }
    };
    let programs = only_servers(old).differences(&only_servers(new));
    let is_accepted = authority.is_accepted()?;
    if args.yes || new.servers.is_empty() || (is_accepted && programs.is_empty()) {
        return Ok(());
    }
    let mut page = Page::default();
    screens::pins::differences(&mut page, &programs);
    if !is_accepted {
        screens::review::configuration(&mut page, &authority.config.summary());
    }
    page.to_stderr()?;
    ensure!(
        !args.check,
        "a program or the configuration has changed, so no server was started; run `bailiwick pin`"
    );
    confirm("Start the servers, to read their tools?", false)
}

fn survey(
    authority: &Arc<Authority>,
    present: &mut Pins,
    mut known: Pins,
    args: &PinArgs,
) -> Result<Vec<String>> {
    let started = authority.start_survey()?;
    let confines = cfg!(target_os = "linux") && !args.no_sandbox;
    let unread = super::runtime(1)?.block_on(async {
        let (audience, secrets) = (started.audience.clone(), crate::logging::secrets());
        let gateway = Gateway::start(Arc::clone(authority), audience, secrets, confines)?;
        let mut unread = Vec::new();
        for (name, entry) in &authority.config.servers {
            if let Some(pin) = present.servers.get_mut(name)
                && let Err(why) = gateway.survey(&started.token, entry, pin).await
            {
                unread.push(why);
                present.servers.remove(name);
                present.servers.extend(known.servers.remove_entry(name));
            }
        }
        gateway.stop().await;
        anyhow::Ok(unread)
    });
    authority
        .home
        .end_run(&started.run, "its servers were read")?;
    unread
}

fn confirm(question: &str, yes: bool) -> Result<()> {
    if !yes {
        let advice = "there is no terminal to ask at; read the difference, and add --yes";
        ensure!(io::stdin().is_terminal(), advice);
        ensure!(super::consent::agrees(question)?, "nothing was pinned");
    }
    Ok(())
}

fn outcome(repin: &Repin, differs: bool) -> String {
    let audience = Vec::from_iter(repin.audience.iter().cloned()).join(", ");
    match (differs, audience.is_empty()) {
        (false, _) => "Everything is as it was pinned.".to_owned(),
        (true, true) => "Pinned for everyone.".to_owned(),
        (true, false) => format!("Pinned for {audience}. `bailiwick pin --promote` is next."),
    }
}

fn audience(text: &str) -> Result<String, &'static str> {
    match text.split_once(':') {
        Some(("workflow" | "user", name)) if !name.is_empty() => Ok(text.to_owned()),
        _ => Err("write it as workflow:NAME or user:NAME"),
    }
}
