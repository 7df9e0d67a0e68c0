//! The process between the gateway and a tethered program.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{FromRawFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{self, Command, ExitStatus};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, FdFlags, fcntl_setfd};
use rustix::process::{Pid, WaitOptions, kill_process, setsid, wait};
use rustix::stdio::{dup2_stderr, dup2_stdin, dup2_stdout};

use super::signals::{self, Shield};
use super::{Mode, SUPERVISOR_NAME, Signal, VARIABLE_PREFIX, descendants};

/// The time between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_millis(300);
/// How long to go on killing. Only a process that changed user or is stuck in the kernel lasts.
const PERSISTENCE: Duration = Duration::from_secs(3);
const KILL_INTERVAL: Duration = Duration::from_millis(10);
/// The exit code if the program's own is unknown. `env` and `timeout` use the same.
const FAILURE: i32 = 125;

/// Becomes the supervisor if this process was started as one, and otherwise returns at once.
///
/// A binary that starts a [`Program`](super::Program) must call this first thing in `main`.
pub fn supervisor_main() {
    let mut arguments = env::args_os();
    if arguments.next().is_some_and(|name| name == SUPERVISOR_NAME) {
        process::exit(supervise(arguments).unwrap_or(FAILURE));
    }
}

pub(super) fn exit_code(status: ExitStatus) -> i32 {
    let by_signal = status.signal().map(|signal| 128 + signal);
    status.code().or(by_signal).unwrap_or(FAILURE)
}

fn supervise(mut arguments: impl Iterator<Item = OsString>) -> Option<i32> {
    // Dying before the program would let its descendants go.
    let _shield = Shield::against(&[
        Signal::HUP,
        Signal::INT,
        Signal::QUIT,
        Signal::TERM,
        Signal::TSTP,
    ]);
    let mode = arguments.next()?;
    let mode = [Mode::Piped, Mode::Attached]
        .into_iter()
        .find(|known| mode == known.name())?;
    let mut lifeline = inherited_socket(&arguments.next()?)?;
    let mut command = Command::new(arguments.next()?);
    command.args(arguments).env_clear().envs(environment());

    let started = Family::start(command, mode);
    let error = started.as_ref().err();
    let report = error.map_or(0, |error| error.raw_os_error().unwrap_or(libc::EINVAL));
    // If nobody is listening, the lifeline is found closed next.
    let _ = lifeline.write_all(&report.to_ne_bytes());
    let mut family = started.ok()?;
    family.watch(&lifeline);
    family.end();
    family.exit_code
}

#[expect(unsafe_code, reason = "the descriptor is known only by its number")]
fn inherited_socket(number: &OsStr) -> Option<UnixStream> {
    let number: RawFd = number.to_str()?.parse().ok().filter(|number| *number > 2)?;
    // SAFETY: the parent left this descriptor open for us. It is not a standard stream and `main`
    // has opened nothing yet, so nothing else in this process owns it.
    let socket = unsafe { UnixStream::from_raw_fd(number) };
    fcntl_setfd(&socket, FdFlags::CLOEXEC).ok()?;
    Some(socket)
}

fn environment() -> impl Iterator<Item = (OsString, OsString)> {
    env::vars_os().filter_map(|(name, value)| {
        let name = name.as_bytes().strip_prefix(VARIABLE_PREFIX.as_bytes())?;
        Some((OsStr::from_bytes(name).to_owned(), value))
    })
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
        let child_events = signals::child_events()?;
        let null = File::options().read(true).write(true).open("/dev/null")?;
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
        // Our copies of the pipes would hide the program's closing them.
        let _ = (dup2_stdin(&null), dup2_stdout(&null), dup2_stderr(&null));
        Ok(Family {
            program,
            child_events,
            exit_code: None,
            suspended_by: None,
            mode,
        })
    }

    /// Returns when the program exits or the lifeline closes.
    fn watch(&mut self, mut lifeline: &UnixStream) {
        while self.reap() && self.exit_code.is_none() {
            if let (Some(signal), Mode::Attached) = (self.suspended_by.take(), self.mode) {
                let _ = lifeline.write_all(&[signal]);
            }
            let mut sources = [lifeline, &self.child_events].map(readable);
            match poll(&mut sources, None) {
                Ok(_) | Err(Errno::INTR) => {}
                Err(_) => return,
            }
            let [from_parent, _] = sources;
            if from_parent.revents().is_empty() {
                continue;
            }
            let mut number = [0];
            if lifeline.read_exact(&mut number).is_err() {
                return;
            }
            if let Some(signal) = Signal::from_named_raw(u8::from_ne_bytes(number).into()) {
                let _ = kill_process(self.program, signal);
            }
        }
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

fn readable(socket: &UnixStream) -> PollFd<'_> {
    PollFd::new(socket, PollFlags::IN)
}
