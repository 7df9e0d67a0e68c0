//! Idle connections to one endpoint.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::{Connection, RequestBody};

const MAX_IDLE: usize = 256;
/// A request written just as the server hangs up is lost and cannot be resent. Node and uvicorn
/// hang up after five seconds, so a connection is retired before then.
const IDLE_LIMIT: Duration = Duration::from_secs(4);
const SWEEP_INTERVAL: Duration = Duration::from_secs(1);

pub struct Pool<B>(Mutex<State<B>>);

struct State<B> {
    /// Oldest first.
    idle: VecDeque<(Instant, Box<Connection<B>>)>,
    sweeping: bool,
}

impl<B> Default for Pool<B> {
    fn default() -> Self {
        Pool(Mutex::new(State {
            idle: VecDeque::new(),
            sweeping: false,
        }))
    }
}

impl<B: RequestBody> Pool<B> {
    pub fn take(&self) -> Option<Box<Connection<B>>> {
        loop {
            let (since, mut connection) = self.0.lock().idle.pop_back()?;
            if since.elapsed() < IDLE_LIMIT && connection.settle() {
                return Some(connection);
            }
        }
    }

    pub(super) fn put(self: &Arc<Self>, mut connection: Box<Connection<B>>) {
        if !connection.settle() {
            return;
        }
        let mut state = self.0.lock();
        if state.idle.len() < MAX_IDLE {
            state.idle.push_back((Instant::now(), connection));
        }
        if !std::mem::replace(&mut state.sweeping, true) {
            tokio::spawn(sweep(Arc::downgrade(self)));
        }
    }
}

/// Closes retired connections, until none is idle.
async fn sweep<B>(pool: Weak<Pool<B>>) {
    loop {
        tokio::time::sleep(SWEEP_INTERVAL).await;
        let Some(pool) = pool.upgrade() else { return };
        let mut state = pool.0.lock();
        state.idle.retain(|(since, _)| since.elapsed() < IDLE_LIMIT);
        if state.idle.is_empty() {
            state.sweeping = false;
            return;
        }
    }
}
