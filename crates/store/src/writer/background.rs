//! The two threads that do the writer's waiting. They are apart so that reads keep committing
//! while a change waits for the disk.

use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use parking_lot::MutexGuard;

use super::{Shared, Unsynced};
use crate::backend::{Backend, Wait};
use crate::error::{Result, StoreError};

/// A record that no group picks up is written after at most two ticks.
const TICK: Duration = Duration::from_millis(8);

pub(super) struct Threads {
    unsynced: mpsc::Sender<Unsynced>,
    handles: [JoinHandle<()>; 2],
}

impl Threads {
    pub(super) fn start(shared: &Arc<Shared>) -> Result<Threads> {
        let (unsynced, to_sync) = mpsc::channel();
        let (backend, shared) = (shared.backend.clone(), shared.clone());
        let handles = [
            spawn("store-sync", move || sync_groups(&*backend, &to_sync))?,
            spawn("store-write", move || write_groups(&shared))?,
        ];
        Ok(Threads { unsynced, handles })
    }

    pub(super) fn answer_when_synced(&self, commits: Unsynced) {
        // If the thread is gone, dropping the commits fails them.
        let _ = self.unsynced.send(commits);
    }

    pub(super) fn join(self) {
        drop(self.unsynced);
        for handle in self.handles {
            let _ = handle.join();
        }
    }
}

fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> Result<JoinHandle<()>> {
    let spawned = thread::Builder::new().name(name.into()).spawn(work);
    spawned.map_err(|cause| StoreError::Failed(format!("cannot start a thread: {cause}")))
}

/// Writes the groups that the runtime hands over or leaves lying.
fn write_groups(shared: &Shared) {
    let mut queue = shared.queue.lock();
    while !queue.closing {
        if queue.handed_over {
            MutexGuard::unlocked(&mut queue, || {
                shared.write(shared.turn.lock(), Wait::Bounded);
            });
            continue;
        }
        // Ticking while calls flow costs far less than being woken for each of them.
        let taken = queue.groups_taken;
        let ticked = shared.wake.wait_for(&mut queue, TICK).timed_out();
        if !ticked || queue.groups_taken != taken || queue.handed_over || queue.closing {
            continue;
        }
        if queue.bytes > 0 {
            queue.handed_over = true;
        } else {
            queue.asleep = true;
            shared.wake.wait(&mut queue);
        }
    }
}

/// One flush serves every group that was written before it began.
fn sync_groups(backend: &dyn Backend, groups: &mpsc::Receiver<Unsynced>) {
    while let Ok(mut commits) = groups.recv() {
        commits.extend(groups.try_iter().flatten());
        let synced = backend.sync();
        for (waiter, seq) in commits {
            waiter.answer(synced.clone().map(|()| seq).map_err(Into::into));
        }
    }
}
