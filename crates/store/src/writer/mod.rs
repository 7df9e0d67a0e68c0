//! Gathers records into groups, and writes each group where that is cheapest.
//!
//! The first commit of a group spawns a task that yields, so that every ready connection can join,
//! and then writes on the runtime's own thread if that needs no waiting. All waiting, for a lock
//! or for the disk, is done by the threads in [`background`].

mod background;

use std::mem;
use std::sync::Arc;

use parking_lot::{Condvar, Mutex, MutexGuard};
use tokio::sync::oneshot;

use self::background::Threads;
use crate::backend::{Backend, Wait};
use crate::error::{Result, StoreError};
use crate::group::{Entry, Written};

/// Commits are refused beyond this many queued bytes. With no new calls there are no new
/// outcomes, so appends stay clear of their own, higher limit.
const COMMIT_BACKLOG: usize = 32 << 20;
const APPEND_BACKLOG: usize = 64 << 20;

pub(crate) struct Writer(Arc<Shared>);

struct Shared {
    backend: Arc<dyn Backend>,
    queue: Mutex<Queue>,
    /// Held from taking a group until it is written or put back, which keeps records in order.
    turn: Mutex<()>,
    wake: Condvar,
}

#[derive(Default)]
struct Queue {
    group: Group,
    /// Counts the group being written as well, since it may come back.
    bytes: usize,
    groups_taken: u64,
    /// A task is about to write the group.
    gathering: bool,
    /// The background writer should write the group now.
    handed_over: bool,
    /// The background writer is not watching the clock.
    asleep: bool,
    closing: bool,
    /// Started by the first record, so that a process that only reads has none.
    threads: Option<Threads>,
}

#[derive(Default)]
struct Group {
    entries: Vec<Entry>,
    /// One for each entry; an append has nobody waiting.
    waiters: Vec<Option<Waiter>>,
    flushes: Vec<oneshot::Sender<()>>,
}

struct Waiter {
    reply: oneshot::Sender<Written>,
    durable: bool,
}

/// Commits that are written and wait for the disk, with their sequence numbers.
type Unsynced = Vec<(Waiter, crate::group::Done)>;

impl Writer {
    pub(crate) fn new(backend: Arc<dyn Backend>) -> Writer {
        Writer(Arc::new(Shared {
            backend,
            queue: Mutex::default(),
            turn: Mutex::default(),
            wake: Condvar::new(),
        }))
    }

    pub(crate) async fn commit(&self, entry: Entry, durable: bool) -> Written {
        let (reply, answer) = oneshot::channel();
        let waiter = Waiter { reply, durable };
        self.gather(self.enqueue(entry, Some(waiter), COMMIT_BACKLOG)?);
        let stopped = |_| Err(StoreError::Failed("its writer stopped".into()).into());
        answer.await.unwrap_or_else(stopped)
    }

    pub(crate) fn append(&self, entry: Entry) -> Result<()> {
        self.enqueue(entry, None, APPEND_BACKLOG).map(drop)
    }

    pub(crate) async fn flush(&self) {
        let (reply, answer) = oneshot::channel();
        {
            let mut queue = self.0.queue.lock();
            if queue.bytes == 0 {
                return;
            }
            queue.group.flushes.push(reply);
            self.0.hand_over(&mut queue);
        }
        let _ = answer.await;
    }

    /// Writes what is queued on the caller's thread.
    pub(crate) fn drain(&self) {
        self.0.write(self.0.turn.lock(), Wait::Bounded);
    }

    fn enqueue(
        &self,
        entry: Entry,
        waiter: Option<Waiter>,
        limit: usize,
    ) -> Result<MutexGuard<'_, Queue>> {
        let mut queue = self.0.queue.lock();
        if queue.bytes > limit {
            return Err(StoreError::Backlog);
        }
        if queue.threads.is_none() {
            queue.threads = Some(Threads::start(&self.0)?);
        }
        queue.bytes += entry.json.capacity();
        queue.group.entries.push(entry);
        queue.group.waiters.push(waiter);
        if mem::take(&mut queue.asleep) {
            self.0.wake.notify_one();
        }
        Ok(queue)
    }

    /// If the runtime never runs the task, the background writer finds the group overdue.
    fn gather(&self, mut queue: MutexGuard<'_, Queue>) {
        if mem::replace(&mut queue.gathering, true) {
            return;
        }
        let Ok(runtime) = tokio::runtime::Handle::try_current() else {
            return self.0.hand_over(&mut queue);
        };
        drop(queue);
        let shared = self.0.clone();
        runtime.spawn(async move {
            tokio::task::yield_now().await;
            match shared.turn.try_lock() {
                Some(turn) => shared.write(turn, Wait::Never),
                None => shared.hand_over(&mut shared.queue.lock()),
            }
        });
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.drain();
        let mut queue = self.0.queue.lock();
        queue.closing = true;
        let (threads, lost) = (queue.threads.take(), queue.group.entries.len());
        drop(queue);
        if lost > 0 {
            log::error!("the store closed with {lost} records that it could not write");
        }
        self.0.wake.notify_one();
        if let Some(threads) = threads {
            threads.join();
        }
    }
}

impl Shared {
    fn hand_over(&self, queue: &mut Queue) {
        queue.handed_over = true;
        self.wake.notify_one();
    }

    fn write(&self, _turn: MutexGuard<'_, ()>, wait: Wait) {
        let mut group = self.queue.lock().take_group();
        if !group.entries.is_empty() {
            match self.backend.write_group(&group.entries, wait) {
                Ok(written) => self.answer(&mut group, written),
                Err(_) if wait == Wait::Never => {
                    let mut queue = self.queue.lock();
                    queue.put_back(group);
                    return self.hand_over(&mut queue);
                }
                Err(error) => self.fail(&mut group, &error),
            }
        }
        for flush in group.flushes {
            let _ = flush.send(());
        }
    }

    fn answer(&self, group: &mut Group, written: Vec<Written>) {
        let bytes: usize = group.entries.iter().map(|e| e.json.capacity()).sum();
        self.queue.lock().bytes -= bytes;
        let mut unsynced = Unsynced::new();
        for (waiter, written) in group.waiters.drain(..).zip(written) {
            match (waiter, written) {
                (Some(waiter), Ok(seq)) if waiter.durable => unsynced.push((waiter, seq)),
                (Some(waiter), written) => waiter.answer(written),
                (None, Ok(_)) => {}
                (None, Err(error)) => log::error!("a record was not written: {error}"),
            }
        }
        if !unsynced.is_empty()
            && let Some(threads) = &self.queue.lock().threads
        {
            threads.answer_when_synced(unsynced);
        }
    }

    /// Refuses the group's commits, and keeps its appends for another try.
    fn fail(&self, group: &mut Group, error: &StoreError) {
        log::debug!("a group of records was not written: {error}");
        let mut kept = Group::default();
        let mut refused_bytes = 0;
        for (entry, waiter) in group.entries.drain(..).zip(group.waiters.drain(..)) {
            if let Some(waiter) = waiter {
                refused_bytes += entry.json.capacity();
                waiter.answer(Err(error.clone().into()));
            } else {
                kept.entries.push(entry);
                kept.waiters.push(None);
            }
        }
        let mut queue = self.queue.lock();
        queue.bytes -= refused_bytes;
        queue.put_back(kept);
    }
}

impl Queue {
    fn take_group(&mut self) -> Group {
        self.gathering = false;
        self.handed_over = false;
        self.groups_taken += 1;
        let usual = self.group.entries.len().min(256);
        let next = Group {
            entries: Vec::with_capacity(usual),
            waiters: Vec::with_capacity(usual),
            flushes: Vec::new(),
        };
        mem::replace(&mut self.group, next)
    }

    fn put_back(&mut self, older: Group) {
        let newer = mem::replace(&mut self.group, older);
        self.group.entries.extend(newer.entries);
        self.group.waiters.extend(newer.waiters);
        self.group.flushes.extend(newer.flushes);
    }
}

impl Waiter {
    fn answer(self, written: Written) {
        // The caller may have stopped waiting.
        let _ = self.reply.send(written);
    }
}
