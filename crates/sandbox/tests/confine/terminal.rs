//! A confined program under an interactive shell, on a terminal that the test makes.

use std::fs::File;
use std::io::{Read, Write};
use std::process::Command;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};
use rustix::termios::{Winsize, tcsetwinsize};

use crate::support::Outcome;

/// With this variable set, the test binary runs its value confined and attached.
pub(crate) const SCRIPT: &str = "ATTACHED_SCRIPT";

pub(crate) fn all() -> Outcome {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let far_side = openpt(flags)?;
    unlockpt(&far_side)?;
    let own = ioctl_tiocgptpeer(&far_side, flags)?;
    let mut shell = Command::new("setsid")
        .args([
            "--ctty",
            "bash",
            "--norc",
            "--noediting",
            "+o",
            "history",
            "-i",
        ])
        .env("PS1", "ready> ")
        .stdin(own.try_clone()?)
        .stdout(own.try_clone()?)
        .stderr(own)
        .spawn()?;
    let mut user = User {
        terminal: far_side.into(),
        unread: String::new(),
    };
    user.sees("ready> ")?;

    user.runs("echo up$$; read line; echo got:$line; read line; stty size; exec sleep 20")?;
    user.types("\x1a")?;
    user.sees("Stopped")?;
    user.types("fg\n")?;
    user.sees("sleep 20")?;
    user.types("hello\n")?;
    user.sees("got:hello\r\n")?;
    let size = Winsize {
        ws_row: 31,
        ws_col: 97,
        ws_xpixel: 0,
        ws_ypixel: 0,
    };
    tcsetwinsize(&user.terminal, size)?;
    user.types("\n")?;
    user.sees("31 97")?;
    user.types("\x03")?;
    user.sees("ready> ")?;
    user.types("echo status:$?\n")?;
    user.sees("status:130")?;

    // Neither keys that it left unread nor its settings outlast it.
    user.runs("stty -echo -icanon; echo up$$; sleep 0.3")?;
    user.types("left")?;
    user.sees("ready> ")?;
    user.types("echo $((6 * 7))\n")?;
    user.sees("(6 * 7))\r\n42")?;

    user.runs(
        r#"echo up$$; python3 -c "import fcntl, termios; fcntl.ioctl(0, termios.TIOCSTI, b\"x\")""#,
    )?;
    user.sees("not permitted")?;
    user.sees("ready> ")?;
    user.types("exit\n")?;
    shell.wait()?;
    Ok(())
}

struct User {
    terminal: File,
    unread: String,
}

impl User {
    /// The script must print `up$$` when it is ready.
    fn runs(&mut self, script: &str) -> Outcome {
        self.types(&format!(
            "{SCRIPT}='{script}' /proc/{}/exe\n",
            std::process::id()
        ))?;
        self.sees("up2")
    }

    fn types(&mut self, keys: &str) -> Outcome {
        Ok(self.terminal.write_all(keys.as_bytes())?)
    }

    fn sees(&mut self, text: &str) -> Outcome {
        let patience = Timespec {
            tv_sec: 10,
            tv_nsec: 0,
        };
        loop {
            if let Some((_, rest)) = self.unread.split_once(text) {
                self.unread = rest.to_owned();
                return Ok(());
            }
            match poll(
                &mut [PollFd::new(&self.terminal, PollFlags::IN)],
                Some(&patience),
            ) {
                Ok(0) => return Err(format!("no {text:?} in {:?}", self.unread).into()),
                Ok(_) => {}
                Err(_) => continue,
            }
            let mut byte = [0];
            self.terminal.read_exact(&mut byte)?;
            self.unread.extend(byte.map(char::from));
        }
    }
}
