//! The open process or session, and the one shared attempt to open it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::SetOnce;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep_until, timeout};

use super::error::{Cause, Fault};
use super::http::Session;
use super::peer::{Era, Peer};
use super::server::Server;
use super::stdio::Process;
use super::{Cancel, Tools, Transport, http, stdio};
use crate::wire::{Reply, Request};

/// The least time between two attempts to start a process.
const RESTART_INTERVAL: Duration = Duration::from_millis(250);
/// A slow starter gets this long even if its callers give up sooner, so that it can ever start.
const LEAST_TIME_TO_OPEN: Duration = Duration::from_secs(30);

/// A server that has finished its handshake.
pub(super) struct Link {
    pub(super) peer: Peer,
    pub(super) channel: Channel,
}

pub(super) enum Channel {
    Stdio(Process),
    Http {
        session: Arc<Session>,
        _watcher: Option<Task>,
    },
}

impl Link {
    /// Whether marked tool arguments must be repeated in headers.
    pub(super) fn mirrors_arguments(&self) -> bool {
        self.peer.era == Era::Modern && matches!(self.channel, Channel::Http { .. })
    }

    pub(super) async fn call(
        &self,
        request: &Request<'_>,
        tools: Option<&Tools>,
        cancel: Option<&Cancel>,
    ) -> Result<Reply, Fault> {
        match &self.channel {
            Channel::Stdio(process) => process.call(request, self.peer.era, cancel).await,
            Channel::Http { session, .. } => session.call(request, tools, cancel).await,
        }
    }

    fn is_open(&self) -> bool {
        match &self.channel {
            Channel::Stdio(process) => process.is_running(),
            Channel::Http { session, .. } => session.is_open(),
        }
    }
}

/// Opens links in a task of its own, so that no caller's cancellation interrupts a handshake.
pub(super) struct Opener {
    transport: Arc<Transport>,
    server: Arc<Server>,
    /// Whether this process is best started without the probe.
    skip_probe: Arc<EraHint>,
    latest: Mutex<Option<Attempt>>,
}

struct Attempt {
    began: Instant,
    outcome: Arc<SetOnce<Result<Arc<Link>, Fault>>>,
    _task: Task,
}

impl Opener {
    pub(super) fn new(transport: Transport, server: Arc<Server>) -> Self {
        Opener {
            transport: Arc::new(transport),
            server,
            skip_probe: Arc::default(),
            latest: Mutex::default(),
        }
    }

    pub(super) async fn link(&self) -> Result<Arc<Link>, Fault> {
        let outcome = {
            let mut latest = self.latest.lock();
            match latest.as_ref().map(|last| (last, last.outcome.get())) {
                Some((_, Some(Ok(link)))) if link.is_open() => return Ok(Arc::clone(link)),
                Some((running, None)) => Arc::clone(&running.outcome),
                ended => {
                    let next = self.begin(ended.map(|(last, _)| last.began));
                    Arc::clone(&latest.insert(next).outcome)
                }
            }
        };
        Box::pin(outcome.wait()).await.clone()
    }

    pub(super) fn close(&self) {
        if let Some(attempt) = self.latest.lock().take() {
            // Callers may still be waiting for it to open.
            let _ = attempt.outcome.set(Err(Cause::Cancelled.unsent()));
            self.server.forget_tools();
        }
    }

    fn begin(&self, previous: Option<Instant>) -> Attempt {
        let now = Instant::now();
        let began = match (&*self.transport, previous) {
            (Transport::Stdio(_), Some(previous)) => now.max(previous + RESTART_INTERVAL),
            _ => now,
        };
        self.server.forget_tools();
        let (transport, server) = (Arc::clone(&self.transport), Arc::clone(&self.server));
        let hint = Arc::clone(&self.skip_probe);
        let outcome = Arc::new(SetOnce::new());
        let shared = Arc::clone(&outcome);
        let task = Task::spawn(async move {
            if began > now {
                sleep_until(began).await;
            }
            let link = open(&transport, &server, &hint).await;
            // It fails only if the attempt has been closed.
            let _ = shared.set(link.map(Arc::new).map_err(Fault::before_sending));
        });
        Attempt {
            began,
            outcome,
            _task: task,
        }
    }
}

async fn open(transport: &Transport, server: &Arc<Server>, hint: &EraHint) -> Result<Link, Fault> {
    let limit = server.timeout.max(LEAST_TIME_TO_OPEN);
    let opened = match transport {
        Transport::Stdio(launch) => timeout(limit, stdio::open(launch, server, hint)).await,
        Transport::Http(endpoint) => timeout(limit, http::open(endpoint, server)).await,
    };
    let link = opened.map_err(|_| Cause::Timeout(limit))??;
    server.set_version(link.peer.version.clone());
    Ok(link)
}

/// Remembers that a server is legacy, which saves the probe next time.
#[derive(Default)]
pub(super) struct EraHint(AtomicBool);

impl EraHint {
    pub(super) fn is_legacy(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    pub(super) fn set_legacy(&self, legacy: bool) {
        self.0.store(legacy, Ordering::Relaxed);
    }
}

/// A background task that ends with its owner.
pub(super) struct Task(JoinHandle<()>);

impl Task {
    pub(super) fn spawn(work: impl Future<Output = ()> + Send + 'static) -> Task {
        Task(tokio::spawn(work))
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}
