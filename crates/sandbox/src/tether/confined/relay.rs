//! Copies keys and output between the user's terminal and a sandbox's.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::OwnedFd;
use std::thread;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::ioctl_fionbio;
use rustix::process::getpgrp;
use rustix::termios::{
    LocalModes, OptionalActions, OutputModes, QueueSelector, SpecialCodeIndex, Termios, tcflush,
    tcgetattr, tcgetpgrp, tcgetwinsize, tcsetattr, tcsetwinsize,
};

use super::terminal::Terminal;

const CHUNK: usize = 4096;
/// More than a pseudo-terminal holds, yet a bound on a program that never stops printing.
const MAX_CHUNKS_LEFT: usize = 64;
/// How long the terminal is given to answer an escape sequence, so that the answer is discarded.
const ANSWER_TIME: Duration = Duration::from_millis(50);
const NEWLINES: OutputModes = OutputModes::OPOST.union(OutputModes::ONLCR);
/// ENQ, ESC and CSI.
const QUERY_STARTS: [u8; 3] = [0x05, 0x1b, 0x9b];

pub(super) struct Relay {
    outer: Terminal,
    inner: File,
    /// The settings to put back. While there are some, the keyboard is raw and ours to read.
    saved: Option<Termios>,
    /// Keys that the sandbox's terminal has had no room for.
    typed: Vec<u8>,
    suspend_was_typed: bool,
    last_escape: Option<Instant>,
}

impl Relay {
    pub(super) fn new(outer: Terminal, inner: OwnedFd) -> io::Result<Self> {
        ioctl_fionbio(&inner, true)?;
        Ok(Relay {
            outer,
            inner: inner.into(),
            saved: None,
            typed: Vec::new(),
            suspend_was_typed: false,
            last_escape: None,
        })
    }

    pub(super) fn is_standard_input(&self) -> bool {
        self.outer.is_standard_input
    }

    /// Takes the keyboard if the job is in the foreground, and reports whether it is.
    pub(super) fn follow_foreground(&mut self) -> bool {
        if !self.is_in_foreground() {
            // The shell has the terminal, and has set it as it likes.
            self.saved = None;
            return false;
        }
        if self.saved.is_none()
            && self.wants_keys()
            && let Ok(saved) = tcgetattr(&self.outer.keyboard)
        {
            let mut raw = saved.clone();
            raw.make_raw();
            // The gateway and the rest of a pipeline print here too.
            raw.output_modes = saved.output_modes;
            let _ = tcsetattr(&self.outer.keyboard, OptionalActions::Now, &raw);
            self.saved = Some(saved);
            self.copy_size();
        }
        true
    }

    pub(super) fn sources(&self) -> Vec<PollFd<'_>> {
        if !self.typed.is_empty() {
            return vec![PollFd::new(&self.inner, PollFlags::IN | PollFlags::OUT)];
        }
        let keyboard = self.saved.as_ref().map(|_| &self.outer.keyboard);
        let files = keyboard.into_iter().chain([&self.inner]);
        files.map(|file| PollFd::new(file, PollFlags::IN)).collect()
    }

    /// Copies what is ready in each direction. Fails if the user's terminal is gone.
    pub(super) fn copy(&mut self) -> io::Result<()> {
        if self.saved.is_some() && self.typed.is_empty() && self.has_keys() {
            let mut keys = [0; CHUNK];
            let count = self.outer.keyboard.read(&mut keys)?;
            if count == 0 {
                return Err(ErrorKind::UnexpectedEof.into());
            }
            self.typed.extend(keys.iter().take(count));
            let suspend = self
                .saved
                .as_ref()
                .map(|s| s.special_codes[SpecialCodeIndex::VSUSP]);
            self.suspend_was_typed = suspend.is_some_and(|key| self.typed.contains(&key));
        }
        if !self.typed.is_empty()
            && let Ok(count) = self.inner.write(&self.typed)
        {
            self.typed.drain(..count);
        }
        self.show_output().map(drop)
    }

    /// The kernel tells the sandbox's foreground group if the size has changed.
    pub(super) fn copy_size(&self) {
        let _ = tcgetwinsize(&self.outer.screen).and_then(|size| tcsetwinsize(&self.inner, size));
    }

    /// Hands the terminal back, and reports whether the user's key asked for that.
    pub(super) fn suspend(&mut self) -> bool {
        self.hand_back();
        std::mem::take(&mut self.suspend_was_typed)
    }

    /// Shows the last output, and leaves the terminal as it was found, with no input waiting.
    pub(super) fn hand_back(&mut self) {
        for _ in 0..MAX_CHUNKS_LEFT {
            if !self.show_output().unwrap_or(false) {
                break;
            }
        }
        let escaped = self.last_escape.take();
        if let Some(at) = escaped {
            thread::sleep(ANSWER_TIME.saturating_sub(at.elapsed()));
        }
        let keyboard = &self.outer.keyboard;
        if let Some(saved) = self.saved.take() {
            // If the gateway was killed, the shell may have taken the terminal and set it already.
            let is_raw = |now: Termios| !now.local_modes.contains(LocalModes::ISIG);
            if tcgetattr(keyboard).is_ok_and(is_raw) {
                let _ = tcsetattr(keyboard, OptionalActions::Flush, &saved);
            }
        } else if escaped.is_some() && self.is_in_foreground() {
            let _ = tcflush(keyboard, QueueSelector::IFlush);
        }
    }

    /// Reports whether there was any.
    fn show_output(&mut self) -> io::Result<bool> {
        let mut output = vec![0; CHUNK];
        let Ok(count @ 1..) = self.inner.read(&mut output) else {
            return Ok(false);
        };
        output.truncate(count);
        if output.iter().any(|byte| QUERY_STARTS.contains(byte)) {
            self.last_escape = Some(Instant::now());
        }
        if self.match_newlines() {
            output = without_returns(&output);
        }
        self.outer.screen.write_all(&output).map(|()| true)
    }

    /// Has the user's terminal treat newlines as the program asked of its own, and reports whether
    /// both now add a carriage return.
    fn match_newlines(&self) -> bool {
        let (Ok(inner), Ok(mut outer)) = (tcgetattr(&self.inner), tcgetattr(&self.outer.screen))
        else {
            return false;
        };
        if self.saved.is_some() && outer.output_modes & NEWLINES != inner.output_modes & NEWLINES {
            outer.output_modes = (outer.output_modes - NEWLINES) | (inner.output_modes & NEWLINES);
            let _ = tcsetattr(&self.outer.screen, OptionalActions::Now, &outer);
        }
        (inner.output_modes & outer.output_modes).contains(NEWLINES)
    }

    /// With its input redirected, a program that pages or asks for a password changes the mode.
    fn wants_keys(&self) -> bool {
        let line_by_line = LocalModes::ICANON | LocalModes::ECHO;
        self.outer.is_standard_input
            || tcgetattr(&self.inner).is_ok_and(|inner| !inner.local_modes.contains(line_by_line))
    }

    fn has_keys(&self) -> bool {
        let mut keyboard = [PollFd::new(&self.outer.keyboard, PollFlags::IN)];
        poll(&mut keyboard, Some(&Timespec::default())) == Ok(1) && self.is_in_foreground()
    }

    /// A terminal that is not this process's controlling one has no background.
    fn is_in_foreground(&self) -> bool {
        !tcgetpgrp(&self.outer.keyboard).is_ok_and(|group| group != getpgrp())
    }
}

/// Removes the carriage return that a terminal put before each newline.
fn without_returns(output: &[u8]) -> Vec<u8> {
    let lines = output.split_inclusive(|byte| *byte == b'\n');
    let parts = lines.flat_map(|line| match line.strip_suffix(b"\r\n") {
        Some(text) => [text, b"\n"],
        None => [line, b""],
    });
    parts.flatten().copied().collect()
}
