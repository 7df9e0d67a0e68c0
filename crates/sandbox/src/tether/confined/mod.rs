//! The tether of a confined program.
//!
//! Its supervisor enters new namespaces and forks. The child is their PID 1: it confines itself,
//! starts the program and holds the lifeline, and when it exits the kernel kills whatever is left.
//! The parent stays outside as the keeper, which makes the network and then stands between the
//! sandbox and the terminal.

mod init;
mod keeper;
mod relay;
mod terminal;
mod wire;

use std::io;
use std::net::{Shutdown, TcpListener};
use std::os::unix::net::UnixStream;
use std::process::Command;

use rustix::process::Pid;

use self::terminal::Terminal;
use super::{Mode, Program};
use crate::View;
use crate::confine::{Failure, Host, Layer, Step, diagnose, enter_namespaces, make_network};

/// Has a supervisor that has just started confine itself to `view`, and gives its listeners.
pub(super) fn request(lifeline: &UnixStream, view: &View) -> io::Result<Vec<TcpListener>> {
    exchange(lifeline, view).map_err(|failure| {
        let found = diagnose(&failure, &Host::observe());
        let (detail, remedy) = (found.detail, found.remedy);
        io::Error::other(format!(
            "it cannot be confined: {detail}. To fix it, {remedy}"
        ))
    })
}

/// Builds a sandbox and runs nothing in it.
pub(crate) fn try_confinement() -> Result<(), Failure> {
    let nothing = Program {
        argv: Vec::new(),
        directory: "/".into(),
        environment: Vec::new(),
        view: Some(View::default()),
    };
    let started = nothing.supervisor(Mode::Piped);
    let started = started.and_then(|(mut command, lifeline)| Ok((command.spawn()?, lifeline)));
    let (mut supervisor, lifeline) = started.step(Layer::Namespaces, "starting the supervisor")?;
    let outcome = exchange(&lifeline, &View::default());
    drop(lifeline);
    let _ = supervisor.wait();
    outcome.map(drop)
}

fn exchange(lifeline: &UnixStream, view: &View) -> Result<Vec<TcpListener>, Failure> {
    let outcome = wire::send_view(lifeline, view).and_then(|()| wire::receive_outcome(lifeline));
    outcome.step(Layer::Namespaces, "talking to the supervisor")?
}

/// The supervisor's part. Returns in both processes, with the code that each should exit with.
pub(super) fn supervise(
    lifeline: &UnixStream,
    command: Option<Command>,
    mode: Mode,
) -> Option<i32> {
    let view = wire::receive_view(lifeline).ok()?;
    let outcome = divide(lifeline, &view, command, mode);
    outcome
        .inspect_err(|failure| wire::send_failure(lifeline, failure))
        .ok()?
}

fn divide(
    lifeline: &UnixStream,
    view: &View,
    command: Option<Command>,
    mode: Mode,
) -> Result<Option<i32>, Failure> {
    let terminal = Terminal::find().step(Layer::Terminal, "opening the terminal")?;
    let null = super::family::null().step(Layer::Namespaces, "opening /dev/null")?;
    let (to_init, to_keeper) = UnixStream::pair().step(Layer::Namespaces, "making a socket")?;
    enter_namespaces()?;
    // Each closes the other's end, and so learns of the other's death.
    match fork().step(Layer::Namespaces, "starting the first process")? {
        Some(init) => {
            drop(to_keeper);
            super::family::release_streams(&null);
            if let Err(failure) = provide_network(view, lifeline, &to_init) {
                wire::send_failure(lifeline, &failure);
                // PID 1 gives up when it finds that no network is coming.
                let _ = to_init.shutdown(Shutdown::Write);
            }
            Ok(keeper::keep(init, to_init, lifeline, terminal))
        }
        None => {
            drop(to_init);
            init::run(lifeline, to_keeper, view, command, terminal, mode)
        }
    }
}

/// The listeners go first, so that the caller has them before PID 1 can report success.
fn provide_network(view: &View, lifeline: &UnixStream, init: &UnixStream) -> Result<(), Failure> {
    let (namespace, listeners) = make_network(&view.ports)?;
    for listener in listeners {
        wire::send_descriptor(lifeline, listener).step(Layer::Network, "handing over a port")?;
    }
    wire::send_descriptor(init, namespace).step(Layer::Network, "handing over the network")
}

#[expect(unsafe_code, reason = "only a child can be in a new PID namespace")]
fn fork() -> io::Result<Option<Pid>> {
    // SAFETY: the kernel has just let this process enter a user namespace, which it refuses to one
    // with several threads. So no lock is held, and the child may run any code.
    match unsafe { libc::fork() } {
        ..0 => Err(io::Error::last_os_error()),
        pid => Ok(Pid::from_raw(pid)),
    }
}
