//! A confined program gets a terminal of its own, which is relayed to the user's.
//!
//! Holding the real one, it could read what the user types to the shell while it is suspended, take
//! the foreground, or leave input behind.

use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

use rustix::process::ioctl_tiocsctty;
use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};
use rustix::stdio::{dup2_stderr, dup2_stdin, dup2_stdout, stderr, stdin, stdout};
use rustix::termios::{OptionalActions, isatty, tcgetattr, tcgetwinsize, tcsetattr, tcsetwinsize};

use super::wire;

/// The user's terminal.
pub(super) struct Terminal {
    pub(super) keyboard: File,
    pub(super) screen: File,
    pub(super) is_standard_input: bool,
}

impl Terminal {
    /// Gives nothing if no standard stream is a terminal.
    pub(super) fn find() -> io::Result<Option<Self>> {
        let Some(screen) = [stdout(), stderr(), stdin()]
            .into_iter()
            .find(|s| isatty(s))
        else {
            return Ok(None);
        };
        let is_standard_input = isatty(stdin());
        let keyboard = if is_standard_input { stdin() } else { screen };
        Ok(Some(Terminal {
            keyboard: keyboard.try_clone_to_owned()?.into(),
            screen: screen.try_clone_to_owned()?.into(),
            is_standard_input,
        }))
    }

    /// Puts a new terminal in place of this one, and sends its far side to the keeper.
    pub(super) fn substitute(self, keeper: &UnixStream) -> io::Result<OwnedFd> {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let far_side = openpt(flags)?;
        unlockpt(&far_side)?;
        let own = ioctl_tiocgptpeer(&far_side, flags)?;
        tcsetattr(&own, OptionalActions::Now, &tcgetattr(&self.keyboard)?)?;
        tcsetwinsize(&own, tcgetwinsize(&self.screen)?)?;
        ioctl_tiocsctty(&own)?;
        isatty(stdin()).then(|| dup2_stdin(&own)).transpose()?;
        isatty(stdout()).then(|| dup2_stdout(&own)).transpose()?;
        isatty(stderr()).then(|| dup2_stderr(&own)).transpose()?;
        wire::send_descriptor(keeper, far_side)?;
        Ok(own)
    }
}
