//! The process between the gateway and a tethered program.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::fd::{FromRawFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{self, Command, ExitStatus};

use rustix::io::{FdFlags, fcntl_setfd};

use super::signals::Shield;
use super::{CONFINED, Mode, SUPERVISOR_NAME, Signal, VARIABLE_PREFIX, confined, family};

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
    let is_confined = arguments.next()? == CONFINED;
    let lifeline = inherited_socket(&arguments.next()?)?;
    let command = arguments.next().map(|name| {
        let mut command = Command::new(name);
        command.args(arguments).env_clear().envs(environment());
        command
    });
    if is_confined {
        confined::supervise(&lifeline, command, mode)
    } else {
        family::raise(command?, mode, &lifeline, None)
    }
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
