//! Signal dispositions, for which rustix has no safe interface.

#![expect(unsafe_code, reason = "`sigaction` has no safe wrapper")]

use std::ffi::c_int;
use std::os::unix::net::UnixStream;
use std::sync::OnceLock;
use std::{io, mem, ptr};

use libc::sighandler_t;

use super::Signal;

/// Keeps signals from taking their default action on this process, until dropped.
///
/// It installs a handler that does nothing, because programs would inherit `SIG_IGN`. A signal
/// that is already handled or ignored is left as it is.
pub(super) struct Shield {
    signals: &'static [Signal],
    handler: sighandler_t,
}

impl Shield {
    pub(super) fn against(signals: &'static [Signal]) -> Self {
        extern "C" fn do_nothing(_: c_int) {}
        let handler = do_nothing as *const () as sighandler_t;
        for &signal in signals {
            if disposition(signal) == libc::SIG_DFL {
                // SAFETY: a function that does nothing can interrupt anything.
                unsafe { set_disposition(signal, handler) };
            }
        }
        Shield { signals, handler }
    }
}

impl Drop for Shield {
    fn drop(&mut self) {
        for &signal in self.signals {
            if disposition(signal) == self.handler {
                // SAFETY: the default action runs none of our code.
                unsafe { set_disposition(signal, libc::SIG_DFL) };
            }
        }
    }
}

/// A socket that is sent the number of each of these signals. Only the first call's works.
pub(super) fn events(signals: &[Signal]) -> io::Result<UnixStream> {
    static WRITER: OnceLock<UnixStream> = OnceLock::new();
    extern "C" fn on_signal(number: c_int) {
        if let Some(writer) = WRITER.get() {
            // If the socket is full, the reader has been woken already.
            let _ = rustix::io::write(writer, &[number as u8]);
        }
    }
    let (reader, writer) = UnixStream::pair()?;
    reader.set_nonblocking(true)?;
    writer.set_nonblocking(true)?;
    WRITER.get_or_init(|| writer);
    for &signal in signals {
        // SAFETY: the handler makes one atomic load and one `write`, both async-signal-safe.
        unsafe { set_disposition(signal, on_signal as *const () as sighandler_t) };
    }
    Ok(reader)
}

/// Runs `work` with a signal ignored. Safe between fork and exec if `work` is.
#[cfg(target_os = "linux")]
pub(super) fn ignoring<T>(signal: Signal, work: impl FnOnce() -> T) -> T {
    if disposition(signal) != libc::SIG_DFL {
        return work();
    }
    // SAFETY: ignoring a signal runs none of our code.
    unsafe { set_disposition(signal, libc::SIG_IGN) };
    let outcome = work();
    // SAFETY: nor does the default action.
    unsafe { set_disposition(signal, libc::SIG_DFL) };
    outcome
}

/// Stops this process as Ctrl-Z would, and returns once it has been continued.
pub(super) fn suspend() {
    // SAFETY: `raise` touches no memory. Unlike `kill` it signals this very thread, so the stop
    // happens before it returns.
    unsafe { libc::raise(libc::SIGTSTP) };
}

fn disposition(signal: Signal) -> sighandler_t {
    // SAFETY: all zeroes is a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut current: libc::sigaction = mem::zeroed();
        libc::sigaction(signal.as_raw(), ptr::null(), &mut current);
        current.sa_sigaction
    }
}

/// # Safety
///
/// `handler` must be `SIG_DFL`, `SIG_IGN` or the address of an async-signal-safe `extern "C" fn(c_int)`.
unsafe fn set_disposition(signal: Signal, handler: sighandler_t) {
    // SAFETY: all zeroes is a valid `sigaction` with an empty mask, and the caller vouches for the
    // handler. The call can only fail for a signal that cannot be caught.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        action.sa_sigaction = handler;
        action.sa_flags = libc::SA_RESTART;
        libc::sigaction(signal.as_raw(), &action, ptr::null_mut());
    }
}
