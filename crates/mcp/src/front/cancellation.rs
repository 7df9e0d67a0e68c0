//! The legacy calls in flight, which `notifications/cancelled` can name.

use std::future::poll_fn;
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::{Poll, Waker};

use foldhash::HashMap;
use parking_lot::Mutex;

/// Identifies a call by its caller, endpoint, session and request id.
#[derive(PartialEq, Eq)]
pub(super) struct CallName(Vec<u8>);

impl CallName {
    pub(super) fn new(parts: [&[u8]; 4]) -> Self {
        let size = parts.iter().map(|part| size_of::<usize>() + part.len());
        let mut name = Vec::with_capacity(size.sum());
        for part in parts {
            name.extend_from_slice(&part.len().to_ne_bytes());
            name.extend_from_slice(part);
        }
        CallName(name)
    }
}

#[derive(Default)]
pub(super) struct Cancellations {
    /// Keyed by serial number, because some clients give overlapping calls the same id.
    waiting: Mutex<HashMap<u64, (CallName, Waker)>>,
    next_serial: AtomicU64,
}

impl Cancellations {
    /// Resolves when the named call is cancelled.
    pub(super) async fn cancelled(&self, name: CallName) {
        let entry = Entry {
            table: self,
            serial: self.next_serial.fetch_add(1, Ordering::Relaxed),
        };
        let mut unlisted = Some(name);
        poll_fn(|cx| {
            let mut waiting = self.waiting.lock();
            if let Some(name) = unlisted.take() {
                waiting.insert(entry.serial, (name, cx.waker().clone()));
            } else if let Some((_, waker)) = waiting.get_mut(&entry.serial) {
                waker.clone_from(cx.waker());
            } else {
                return Poll::Ready(());
            }
            Poll::Pending
        })
        .await;
    }

    /// Does nothing if several calls share the name: stopping the wrong one is the greater harm.
    pub(super) fn cancel(&self, name: &CallName) {
        let mut waiting = self.waiting.lock();
        let mut named = waiting.iter().filter(|(_, (other, _))| other == name);
        if let (Some((&serial, _)), None) = (named.next(), named.next())
            && let Some((_, waker)) = waiting.remove(&serial)
        {
            waker.wake();
        }
    }
}

struct Entry<'a> {
    table: &'a Cancellations,
    serial: u64,
}

impl Drop for Entry<'_> {
    fn drop(&mut self) {
        self.table.waiting.lock().remove(&self.serial);
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;
    use std::task::Context;

    use super::*;

    #[test]
    fn a_call_is_cancelled_by_its_own_name_alone() {
        let table = Cancellations::default();
        let name = |caller: &[u8], session: &[u8]| CallName::new([caller, b"", session, b"1"]);
        let mut cx = Context::from_waker(Waker::noop());
        let mut call = pin!(table.cancelled(name(b"a", b"bc")));
        assert!(call.as_mut().poll(&mut cx).is_pending());
        table.cancel(&name(b"ab", b"c"));
        assert!(call.as_mut().poll(&mut cx).is_pending());
        table.cancel(&name(b"a", b"bc"));
        assert!(call.as_mut().poll(&mut cx).is_ready());
    }
}
