//! What outlives any one process or session, and what background tasks report to.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::broadcast;

use super::{Options, Tools};
use crate::wire::List;

pub(super) struct Server {
    pub(super) name: String,
    pub(super) timeout: Duration,
    changes: broadcast::Sender<List>,
    pub(super) updates: broadcast::Sender<Arc<str>>,
    next_id: AtomicU64,
    version: Mutex<Option<Arc<str>>>,
    tools: Mutex<ToolCache>,
}

#[derive(Default)]
struct ToolCache {
    /// Counts invalidations, so that a listing that one overtook is not kept.
    edition: u64,
    tools: Option<Arc<Tools>>,
}

impl Server {
    pub(super) fn new(options: Options) -> Self {
        Server {
            name: options.name,
            timeout: options.timeout,
            changes: options.changes,
            updates: broadcast::Sender::new(64),
            next_id: AtomicU64::new(1),
            version: Mutex::default(),
            tools: Mutex::default(),
        }
    }

    pub(super) fn next_id(&self) -> u64 {
        self.next_id.fetch_add(1, Ordering::Relaxed)
    }

    /// How long `server/discover` may go unanswered before `initialize` is tried as well.
    pub(super) fn probe_patience(&self) -> Duration {
        (self.timeout / 4).min(Duration::from_secs(1))
    }

    pub(super) fn version(&self) -> Option<Arc<str>> {
        self.version.lock().clone()
    }

    pub(super) fn set_version(&self, version: Option<Arc<str>>) {
        *self.version.lock() = version;
    }

    pub(super) fn tools(&self) -> Option<Arc<Tools>> {
        self.tools.lock().tools.clone()
    }

    pub(super) fn tools_edition(&self) -> u64 {
        self.tools.lock().edition
    }

    /// Caches tools whose listing began at `edition`, unless they are already out of date.
    pub(super) fn keep_tools(&self, edition: u64, tools: &Arc<Tools>) -> bool {
        let mut cache = self.tools.lock();
        let current = cache.edition == edition;
        if current {
            cache.tools = Some(Arc::clone(tools));
        }
        current
    }

    /// Unlike forgetting them, this lets a listing that is under way count.
    pub(super) fn expire_tools(&self) {
        self.tools.lock().tools = None;
    }

    pub(super) fn forget_tools(&self) {
        let mut cache = self.tools.lock();
        cache.edition += 1;
        cache.tools = None;
    }

    pub(super) fn announce(&self, list: List) {
        if list == List::Tools {
            self.forget_tools();
        }
        // Nobody need be listening.
        let _ = self.changes.send(list);
    }
}
