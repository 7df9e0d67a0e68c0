//! Ties a program and all its descendants to this process.
//!
//! The program runs under a supervisor, which is this same binary started again. The two share a
//! socket, the lifeline. However this process dies, the kernel closes its end, and the supervisor
//! then ends every process below it.
//!
//! Over the lifeline the supervisor first reports whether the program started, and then the number
//! of each signal that suspends it. In the other direction go signals to pass on. A confined
//! program's view and listeners cross it before any of that.

mod attached;
#[cfg_attr(not(target_os = "linux"), path = "unconfinable.rs")]
mod confined;
mod descendants;
mod family;
mod signals;
mod supervisor;

use std::ffi::OsString;
use std::io::{self, ErrorKind, Read};
use std::net::TcpListener;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use rustix::io::{FdFlags, fcntl_setfd};
pub use rustix::process::Signal;
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout};

pub use self::attached::Attached;
#[cfg(target_os = "linux")]
pub(crate) use self::confined::try_confinement;
pub use self::supervisor::supervisor_main;
use crate::View;

/// The `argv[0]` by which the binary knows that it is a supervisor.
const SUPERVISOR_NAME: &str = "bailiwick-tether";
/// Disguises the program's variables, so that the likes of `LD_PRELOAD` miss the supervisor.
const VARIABLE_PREFIX: &str = "TETHERED_";
/// The argument that tells a supervisor to expect a view.
const CONFINED: &str = "confined";
const START_TIMEOUT: Duration = Duration::from_secs(10);

/// What to run.
#[derive(Clone)]
pub struct Program {
    /// The first word is looked up on the `PATH` of `environment`, unless it has a slash.
    pub argv: Vec<OsString>,
    pub directory: PathBuf,
    /// The whole environment. Nothing is inherited. A sandbox sets its own `HOME` and `TMPDIR`.
    pub environment: Vec<(OsString, OsString)>,
    /// What it is confined to. With none, it can do whatever this process can.
    pub view: Option<View>,
}

/// A program that is talked to through pipes, out of reach of the terminal.
#[derive(Debug)]
pub struct Piped {
    pub stdin: ChildStdin,
    pub stdout: ChildStdout,
    pub stderr: ChildStderr,
    pub tether: Tether,
    /// One for each of [`View::ports`], in order, and non-blocking.
    pub listeners: Vec<TcpListener>,
}

/// Ends the program and its descendants when dropped.
#[derive(Debug)]
#[must_use = "dropping the tether ends the program"]
pub struct Tether {
    lifeline: UnixStream,
    supervisor: Child,
}

impl Tether {
    /// Like dropping, but waits until all are gone. Gives the exit code, or 128 plus the signal.
    pub async fn end(mut self) -> io::Result<i32> {
        drop(self.lifeline);
        self.supervisor.wait().await.map(supervisor::exit_code)
    }
}

type Started = (Tether, Vec<TcpListener>);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Piped,
    Attached,
}

impl Mode {
    fn name(self) -> &'static str {
        match self {
            Mode::Piped => "piped",
            Mode::Attached => "attached",
        }
    }
}

impl Program {
    /// Starts a server. Blocks until it has been executed, and needs a Tokio runtime.
    pub fn spawn_piped(&self) -> io::Result<Piped> {
        let (mut tether, listeners) = self.spawn(Mode::Piped)?;
        let child = &mut tether.supervisor;
        match (child.stdin.take(), child.stdout.take(), child.stderr.take()) {
            (Some(stdin), Some(stdout), Some(stderr)) => Ok(Piped {
                stdin,
                stdout,
                stderr,
                tether,
                listeners,
            }),
            _ => Err(io::Error::other("the program was started without pipes")),
        }
    }

    /// Starts a command on this process's terminal and in its process group. A confined one gets
    /// a terminal and a session of its own, to which keys and signals are relayed.
    ///
    /// Until the result is dropped, Ctrl-C, Ctrl-\ and Ctrl-Z are left to the command.
    pub fn spawn_attached(&self) -> io::Result<Attached> {
        Attached::start(|| self.spawn(Mode::Attached))
    }

    fn spawn(&self, mode: Mode) -> io::Result<Started> {
        let Some(name) = self.argv.first() else {
            let reason = "the command is empty";
            return Err(io::Error::new(ErrorKind::InvalidInput, reason));
        };
        self.spawn_supervised(mode).map_err(|error| {
            let reason = match error.kind() {
                _ if !self.directory.is_dir() => {
                    format!("`{}` is not a directory", self.directory.display())
                }
                ErrorKind::NotFound if self.view.is_some() => {
                    "the program or its interpreter was not found in the sandbox".to_owned()
                }
                ErrorKind::PermissionDenied if self.view.is_some() => {
                    "it is not executable, or no grant lets it be read".to_owned()
                }
                ErrorKind::NotFound => "the program or its interpreter was not found".to_owned(),
                ErrorKind::PermissionDenied => "it is not executable".to_owned(),
                _ => error.to_string(),
            };
            let message = format!("cannot start `{}`: {reason}", name.display());
            io::Error::new(error.kind(), message)
        })
    }

    fn spawn_supervised(&self, mode: Mode) -> io::Result<Started> {
        let failed = |error| io::Error::other(format!("its supervisor did not start: {error}"));
        let (command, mut lifeline) = self.supervisor(mode)?;
        let supervisor = tokio::process::Command::from(command)
            .spawn()
            .map_err(failed)?;
        let listeners = match &self.view {
            Some(view) => confined::request(&lifeline, view)?,
            None => Vec::new(),
        };
        let mut report = [0; size_of::<i32>()];
        lifeline.read_exact(&mut report).map_err(failed)?;
        match i32::from_ne_bytes(report) {
            0 => Ok((
                Tether {
                    lifeline,
                    supervisor,
                },
                listeners,
            )),
            code => Err(io::Error::from_raw_os_error(code)),
        }
    }

    /// The command holds the far end of the lifeline, and must be dropped once it is spawned.
    fn supervisor(&self, mode: Mode) -> io::Result<(Command, UnixStream)> {
        let (near_end, lifeline) = UnixStream::pair()?;
        near_end.set_read_timeout(Some(START_TIMEOUT))?;
        near_end.set_write_timeout(Some(START_TIMEOUT))?;
        let bounds = if self.view.is_some() {
            CONFINED
        } else {
            "free"
        };
        // The link still works after an upgrade has replaced the file.
        let mut command = if cfg!(target_os = "linux") {
            Command::new("/proc/self/exe")
        } else {
            Command::new(std::env::current_exe()?)
        };
        command
            .arg0(SUPERVISOR_NAME)
            .args([mode.name(), bounds, &lifeline.as_raw_fd().to_string()])
            .args(&self.argv)
            .current_dir(&self.directory)
            .env_clear();
        for (name, value) in &self.environment {
            let mut disguised = OsString::from(VARIABLE_PREFIX);
            disguised.push(name);
            command.env(disguised, value);
        }
        if mode == Mode::Piped {
            let pipe = Stdio::piped;
            command.stdin(pipe()).stdout(pipe()).stderr(pipe());
        }
        let prepare = move || {
            if mode == Mode::Piped {
                rustix::process::setsid()?;
            }
            Ok(fcntl_setfd(&lifeline, FdFlags::empty())?)
        };
        #[expect(unsafe_code, reason = "only this child may inherit the lifeline")]
        // SAFETY: between fork and exec the closure makes two async-signal-safe system calls, and
        // neither allocates nor takes a lock that another thread might have held.
        unsafe {
            command.pre_exec(prepare)
        };
        Ok((command, near_end))
    }
}
