//! Starting a program, and looking after it until it and its descendants are gone.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::process::{Pid, WaitOptions, kill_process, kill_process_group, setsid, wait};
use rustix::stdio::{dup2_stderr, dup2_stdin, dup2_stdout};

use super::supervisor::exit_code;
use super::{Mode, Signal, descendants, signals};

/// The time between SIGTERM and SIGKILL. It is short because a revocation waits for it.
const GRACE: Duration = Duration::from_millis(30);
/// How long to go on killing. Only a process that changed user or is stuck in the kernel lasts.
const PERSISTENCE: Duration = Duration::from_secs(3);
const KILL_INTERVAL: Duration = Duration::from_millis(10);

/// Starts the program, reports that on the lifeline, and gives its exit code once all are gone.
///
/// In a sandbox, `keeper` leads to the process that stands in for it in the user's job.
pub(super) fn raise(
    command: Command,
    mode: Mode,
    mut lifeline: &UnixStream,
    keeper: Option<UnixStream>,
) -> Option<i32> {
    let started = Family::start(command, mode);
    let error = started.as_ref().err();
    let report = error.map_or(0, |error| error.raw_os_error().unwrap_or(libc::EINVAL));
    // If nobody is listening, the lifeline is found closed next.
    let _ = lifeline.write_all(&report.to_ne_bytes());
    let mut family = started.ok()?;
    family.watch(lifeline, keeper.as_ref());
    family.end();
    family.exit_code
}

pub(super) fn null() -> io::Result<File> {
    File::options().read(true).write(true).open("/dev/null")
}

/// Our copies of the pipes would hide the program's closing them.
pub(super) fn release_streams(null: &File) {
    let _ = (dup2_stdin(null), dup2_stdout(null), dup2_stderr(null));
}

/// The program and whatever it starts.
struct Family {
    program: Pid,
    child_events: UnixStream,
    /// Set once the program has been reaped, after which its pid may be someone else's.
    exit_code: Option<i32>,
    /// The signal that has just suspended the program.
    suspended_by: Option<u8>,
    mode: Mode,
}

impl Family {
    fn start(mut command: Command, mode: Mode) -> io::Result<Self> {
        let child_events = signals::events(&[Signal::CHILD])?;
        let null = null()?;
        if mode == Mode::Piped {
            command.process_group(0);
        }
        descendants::keep_hold_of(&mut command)?;
        let program = Pid::from_child(&command.spawn()?);

        // Nothing below may fail the start, now that there is a program to look after.
        if mode == Mode::Attached {
            // Out of the job's process group, a signal that kills the whole job leaves us to tidy.
            let _ = setsid();
        }
        release_streams(&null);
        Ok(Family {
            program,
            child_events,
            exit_code: None,
            suspended_by: None,
            mode,
        })
    }

    /// Returns when the program exits, or the lifeline or the keeper's socket closes.
    fn watch(&mut self, lifeline: &UnixStream, keeper: Option<&UnixStream>) -> Option<()> {
        // The keeper must hand the terminal back before the gateway hears of a suspension.
        let mut listener = keeper.unwrap_or(lifeline);
        while self.reap() && self.exit_code.is_none() {
            if let (Some(signal), Mode::Attached) = (self.suspended_by.take(), self.mode) {
                let _ = listener.write_all(&[signal]);
            }
            let mut sources = [lifeline, listener, &self.child_events].map(readable);
            if poll(&mut sources, None).is_err_and(|error| error != Errno::INTR) {
                return None;
            }
            let [from_parent, from_keeper, _] = sources.map(|source| !source.revents().is_empty());
            if from_parent {
                match read_signal(lifeline)? {
                    // The shell's own SIGCONT does not reach the sandbox's session.
                    Some(Signal::CONT) if keeper.is_some() => {
                        let _ = listener.write_all(&[libc::SIGCONT as u8]);
                        let _ = kill_process_group(self.program, Signal::CONT);
                    }
                    Some(signal) => _ = kill_process(self.program, signal),
                    None => {}
                }
            } else if from_keeper
                && let Some(keeper) = keeper
                && let Some(signal) = read_signal(keeper)?
            {
                let _ = kill_process_group(self.program, signal);
            }
        }
        Some(())
    }

    fn end(&mut self) {
        // A stopped process cannot act on SIGTERM until it is continued.
        if self.signal_and_wait(&[Signal::TERM, Signal::CONT], GRACE) {
            return;
        }
        // Repeated, because a process can fork between being listed and being killed.
        let deadline = Instant::now() + PERSISTENCE;
        while !self.signal_and_wait(&[Signal::KILL], KILL_INTERVAL) && Instant::now() < deadline {}
    }

    /// Reports whether everyone was gone within `patience`.
    fn signal_and_wait(&mut self, signals: &[Signal], patience: Duration) -> bool {
        if self.is_gone() {
            return true;
        }
        descendants::signal_all(self.program, self.exit_code.is_none(), signals);
        let deadline = Instant::now() + patience;
        while !self.is_gone() {
            let left = deadline.checked_duration_since(Instant::now());
            let Some(Ok(left)) = left.map(Timespec::try_from) else {
                return false;
            };
            let _ = poll(&mut [readable(&self.child_events)], Some(&left));
        }
        true
    }

    fn is_gone(&mut self) -> bool {
        !self.reap() && !descendants::any_unadopted(self.program)
    }

    /// Collects every child that has exited, and reports whether any is left.
    fn reap(&mut self) -> bool {
        let _ = (&self.child_events).read(&mut [0; 256]);
        loop {
            match wait(WaitOptions::NOHANG | WaitOptions::UNTRACED) {
                Ok(Some((pid, status))) if pid == self.program && self.exit_code.is_none() => {
                    match status.stopping_signal() {
                        Some(signal) => self.suspended_by = signal.try_into().ok(),
                        None => {
                            self.exit_code = Some(exit_code(ExitStatus::from_raw(status.as_raw())));
                        }
                    }
                }
                Ok(Some(_)) | Err(Errno::INTR) => {}
                Ok(None) => return true,
                Err(_) => return false,
            }
        }
    }
}

/// Gives nothing if the socket has closed, and no signal for an unknown number.
fn read_signal(mut socket: &UnixStream) -> Option<Option<Signal>> {
    let mut number = [0];
    socket.read_exact(&mut number).ok()?;
    Some(Signal::from_named_raw(u8::from_ne_bytes(number).into()))
}

fn readable(socket: &UnixStream) -> PollFd<'_> {
    PollFd::new(socket, PollFlags::IN)
}
