//! A tethered command that has the user's terminal.

use std::io::{self, IsTerminal};
use std::net::TcpListener;

use tokio::io::AsyncReadExt;
use tokio::net::UnixStream;
use tokio::process::Child;

use super::signals::{self, Shield};
use super::{Signal, Started, supervisor};

/// Ends the command and its descendants when dropped.
#[must_use = "dropping this ends the command"]
pub struct Attached {
    /// One for each of [`View::ports`](crate::View::ports), in order, and non-blocking.
    pub listeners: Vec<TcpListener>,
    lifeline: UnixStream,
    supervisor: Child,
    _interrupts: Shield,
    suspension: Option<Shield>,
}

impl Attached {
    pub(super) fn start(spawn: impl FnOnce() -> io::Result<Started>) -> io::Result<Self> {
        // The terminal signals the whole group, but what a key does is for the command to decide.
        let interrupts = Shield::against(&[Signal::INT, Signal::QUIT]);
        let suspension = Shield::against(&[Signal::TSTP]);
        let (tether, listeners) = spawn()?;
        tether.lifeline.set_nonblocking(true)?;
        Ok(Attached {
            listeners,
            lifeline: UnixStream::from_std(tether.lifeline)?,
            supervisor: tether.supervisor,
            _interrupts: interrupts,
            suspension: Some(suspension),
        })
    }

    /// Waits until the command and its descendants are gone, and gives its exit code, or 128 plus
    /// the signal that ended it. Safe to cancel and call again.
    ///
    /// If the command is suspended meanwhile then so is this process, for the shell to see.
    pub async fn wait(&mut self) -> io::Result<i32> {
        while let Ok(cause) = self.lifeline.read_u8().await {
            self.follow_into_suspension(cause.into());
        }
        self.supervisor.wait().await.map(supervisor::exit_code)
    }

    /// Sends a signal to the command alone. Does nothing once it has exited.
    pub fn signal(&self, signal: Signal) {
        if let Ok(number) = u8::try_from(signal.as_raw()) {
            let _ = rustix::io::write(&self.lifeline, &[number]);
        }
    }

    fn follow_into_suspension(&mut self, cause: i32) {
        if is_by_user(cause, io::stdin().is_terminal()) {
            self.suspension = None;
            signals::suspend();
            self.suspension = Some(Shield::against(&[Signal::TSTP]));
            self.signal(Signal::CONT);
        }
    }
}

/// Away from a terminal, SIGSTOP comes from a tool that would only resume the command.
pub(super) fn is_by_user(cause: i32, on_terminal: bool) -> bool {
    cause == Signal::TSTP.as_raw() || (cause == Signal::STOP.as_raw() && on_terminal)
}
