//! The process outside a sandbox that stands in for it in the user's job.
//!
//! The sandbox has a session of its own, so the terminal's keys and signals reach it only from
//! here. To PID 1 go signals for the program's group. Back come the signals that suspend the
//! program, and SIGCONT when it is resumed.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, retry_on_intr};
use rustix::process::{Pid, Signal, WaitOptions, kill_current_process_group, waitpid};

use super::relay::Relay;
use super::terminal::Terminal;
use super::wire;
use crate::tether::{attached, signals, supervisor};

const WATCHED: &[Signal] = &[
    Signal::INT,
    Signal::QUIT,
    Signal::TSTP,
    Signal::WINCH,
    Signal::CONT,
];
/// A shell sends no signal when it brings a running job to the foreground.
const FOREGROUND_CHECK: Timespec = Timespec {
    tv_sec: 0,
    tv_nsec: 100_000_000,
};

/// Returns once nothing is left in the sandbox, with the program's exit code.
pub(super) fn keep(
    init: Pid,
    channel: UnixStream,
    lifeline: &UnixStream,
    terminal: Option<Terminal>,
) -> Option<i32> {
    let events = signals::events(WATCHED).ok()?;
    let relay = terminal
        .and_then(|terminal| Relay::new(terminal, wire::receive_descriptor(&channel).ok()?).ok());
    let mut keeper = Keeper {
        channel,
        lifeline,
        events,
        relay,
        is_suspended: false,
    };
    // Nothing would continue this process if the terminal stopped it alone.
    signals::ignoring(Signal::TTOU, || {
        signals::ignoring(Signal::TTIN, || {
            while keeper.turn().is_some() {}
            drop(keeper.channel);
            // PID 1 can be collected only after every other process of its namespace.
            let ended = retry_on_intr(|| waitpid(Some(init), WaitOptions::empty()));
            if let Some(relay) = &mut keeper.relay {
                relay.hand_back();
            }
            let (_, status) = ended.ok()??;
            Some(supervisor::exit_code(ExitStatus::from_raw(status.as_raw())))
        })
    })
}

struct Keeper<'a> {
    channel: UnixStream,
    lifeline: &'a UnixStream,
    events: UnixStream,
    relay: Option<Relay>,
    is_suspended: bool,
}

impl Keeper<'_> {
    /// Waits for something to do, and does it. Gives nothing once PID 1 has exited.
    fn turn(&mut self) -> Option<()> {
        let mut sources = vec![
            PollFd::new(&self.channel, PollFlags::IN),
            PollFd::new(&self.events, PollFlags::IN),
        ];
        let mut timeout = None;
        if let Some(relay) = self.relay.as_mut().filter(|_| !self.is_suspended) {
            timeout = (!relay.follow_foreground()).then_some(&FOREGROUND_CHECK);
            sources.extend(relay.sources());
        }
        if poll(&mut sources, timeout).is_err_and(|error| error != Errno::INTR) {
            return None;
        }
        let has_notice = sources
            .first()
            .is_some_and(|channel| !channel.revents().is_empty());

        let mut number = [0];
        while (&self.events).read_exact(&mut number).is_ok() {
            self.on_signal(u8::from_ne_bytes(number).into());
        }
        if !self.is_suspended
            && self
                .relay
                .as_mut()
                .is_some_and(|relay| relay.copy().is_err())
        {
            // The terminal is gone, so its substitute goes too.
            self.relay = None;
            self.on_signal(Signal::HUP.as_raw());
        }
        if has_notice {
            (&self.channel).read_exact(&mut number).ok()?;
            self.on_notice(u8::from_ne_bytes(number));
        }
        Some(())
    }

    fn on_signal(&mut self, number: i32) {
        match number {
            libc::SIGWINCH | libc::SIGCONT => self.relay.iter().for_each(Relay::copy_size),
            libc::SIGTSTP if self.is_suspended => {}
            _ => _ = (&self.channel).write_all(&[number as u8]),
        }
    }

    fn on_notice(&mut self, number: u8) {
        if i32::from(number) == libc::SIGCONT {
            self.is_suspended = false;
        } else if self.is_following(number.into()) {
            self.is_suspended = true;
            // The key never became a signal out here, and the shell waits for the whole job to
            // stop. Only the user's own key does this, or the program could stop its callers.
            if self.relay.as_mut().is_some_and(Relay::suspend) {
                let _ = kill_current_process_group(Signal::TSTP);
            }
            let _ = self.lifeline.write_all(&[number]);
        }
    }

    fn is_following(&self, cause: i32) -> bool {
        let on_terminal = self.relay.as_ref().is_some_and(Relay::is_standard_input);
        attached::is_by_user(cause, on_terminal)
    }
}
