//! PID 1 of a sandbox.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::Arc;

use rustix::process::{Signal, getpid, set_parent_process_death_signal, setsid};
use rustix::termios::tcsetpgrp;

use super::terminal::Terminal;
use super::wire;
use crate::confine::{Failure, Layer, Step, confine};
use crate::tether::{Mode, family, signals};
use crate::{PRIVATE_HOME, View};

pub(super) fn run(
    lifeline: &UnixStream,
    keeper: UnixStream,
    view: &View,
    command: Option<Command>,
    terminal: Option<Terminal>,
    mode: Mode,
) -> Result<Option<i32>, Failure> {
    set_parent_process_death_signal(Some(Signal::KILL))
        .step(Layer::Namespaces, "tying the sandbox to its keeper")?;
    // A process group spans namespaces, and a session would give `/dev/tty` the user's terminal.
    setsid().step(Layer::Namespaces, "starting a session")?;
    let temporary_folder = confine(view, || wire::receive_descriptor(&keeper))?;

    let terminal = terminal
        .map(|terminal| terminal.substitute(&keeper))
        .transpose();
    let terminal = terminal
        .step(Layer::Terminal, "making a terminal")?
        .map(Arc::new);
    wire::send_success(lifeline).step(Layer::Namespaces, "answering the gateway")?;

    let Some(mut command) = command else {
        return Ok(Some(0));
    };
    command
        .env(
            "HOME",
            view.home.as_deref().unwrap_or(PRIVATE_HOME.as_ref()),
        )
        .env("TMPDIR", temporary_folder);
    // With its parent in another group of the session, the kernel lets Ctrl-Z stop it.
    command.process_group(0);
    // This copy stays open, or the keeper would see a hang-up whenever the program has none.
    if let Some(terminal) = terminal.as_ref().map(Arc::clone) {
        start_in_foreground(&mut command, terminal);
    }
    Ok(family::raise(command, mode, lifeline, Some(keeper)))
}

#[expect(
    unsafe_code,
    reason = "it must have the terminal before its first instruction"
)]
fn start_in_foreground(command: &mut Command, terminal: Arc<OwnedFd>) {
    let take_terminal = move || {
        // Asking from the background would otherwise stop the process.
        let taken = signals::ignoring(Signal::TTOU, || tcsetpgrp(&terminal, getpid()));
        taken.map_err(io::Error::from)
    };
    // SAFETY: between fork and exec the closure makes only system calls, and does not allocate.
    unsafe { command.pre_exec(take_terminal) };
}
