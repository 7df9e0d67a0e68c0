//! The gateway: its servers, and the runs whose tokens it has seen.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use bailiwick_authority::{Authority, Error, ServerConfig, now};
use bailiwick_mcp::front::Rejection;
use bailiwick_mcp::wire::List;
use foldhash::HashMap;
use parking_lot::RwLock;
use tokio::sync::broadcast;
use tokio::time::{MissedTickBehavior, timeout};

use crate::Secrets;
use crate::backend::{Backend, Connection};
use crate::run::Run;
use crate::telemetry::Telemetry;

/// How soon a change made by another process ends streams and servers. Calls see it at once.
const WATCH_PERIOD: Duration = Duration::from_millis(25);
/// Expiry is checked on every call, and swept for once in this many periods.
const SWEEP_EVERY: usize = 20;

/// How long a gateway that stops lets approved actions finish, and then listens for late results.
const FINISHING: Duration = Duration::from_secs(5);
const LAST_CALL: Duration = Duration::from_secs(1);

/// Enforces the manifests of any number of runs under one configuration.
pub struct Gateway {
    pub(crate) authority: Arc<Authority>,
    pub(crate) secrets: Secrets,
    pub(crate) pins: crate::pins::HeldPins,
    pub(crate) telemetry: Telemetry,
    pub(crate) requests: broadcast::Sender<String>,
    pub(crate) itself: Weak<Gateway>,
    /// Each approved action under way holds a receiver.
    pub(crate) finishing: tokio::sync::watch::Sender<()>,
    /// So does each change or send whose result may still come.
    pub(crate) listening: tokio::sync::watch::Sender<()>,
    pub(crate) confines_servers: bool,
    pub(crate) proxies: crate::egress::Shared,
    /// Where its agent reaches it.
    pub(crate) mcp_url: std::sync::OnceLock<String>,
    audience: String,
    backends: BTreeMap<String, Backend>,
    known: RwLock<Known>,
}

#[derive(Default)]
struct Known {
    runs: HashMap<Arc<str>, Arc<Run>>,
    /// Tokens that passed their checks, with their expiry, so that each is verified once.
    tokens: HashMap<Box<str>, (Arc<Run>, u64)>,
}

impl Gateway {
    /// Starts a gateway that accepts tokens issued for `audience`. Servers start on first use.
    pub fn start(
        authority: Arc<Authority>,
        audience: String,
        secrets: Secrets,
        confines_servers: bool,
    ) -> Result<Arc<Gateway>, Error> {
        let (shared_changes, changes) = broadcast::channel(16);
        let backend = |(name, entry): (&String, _)| {
            (
                name.clone(),
                Backend::new(entry, &authority, &secrets, &shared_changes),
            )
        };
        let servers = authority.config.servers.iter();
        let backends = servers.filter(|(_, entry)| !entry.is_local());
        let backends = backends.map(backend).collect();
        let seen = authority.home.store.latest_change()?;
        let gateway = Arc::new_cyclic(|itself| Gateway {
            itself: itself.clone(),
            pins: crate::pins::HeldPins::new(&authority),
            finishing: Default::default(),
            listening: Default::default(),
            requests: broadcast::Sender::new(256),
            telemetry: Telemetry::start(&authority.config, &secrets),
            confines_servers,
            authority,
            secrets,
            audience,
            backends,
            proxies: Default::default(),
            mcp_url: Default::default(),
            known: RwLock::default(),
        });
        tokio::spawn(watch(Arc::downgrade(&gateway), seen));
        tokio::spawn(announce(Arc::downgrade(&gateway), changes));
        Ok(gateway)
    }

    /// The live run that a token names.
    pub fn run_of(&self, token: &str) -> Result<Arc<Run>, Rejection> {
        let ended = || Rejection::Unauthorized("the run has ended; start a new one".to_owned());
        if let Some((run, _)) = self
            .known
            .read()
            .tokens
            .get(token)
            .filter(|(_, expires)| now() < *expires)
        {
            return if run.is_over() {
                Err(ended())
            } else {
                Ok(Arc::clone(run))
            };
        }
        let bearer = self.authority.check_token(token, &self.audience);
        let bearer = bearer.map_err(|error| Rejection::Unauthorized(error.to_string()))?;
        // Loaded under the lock, so that the watcher cannot miss a change to a run on its way in.
        let mut known = self.known.write();
        let run = match known.runs.get(bearer.run.as_str()) {
            Some(run) => Arc::clone(run),
            None => {
                let loaded = Run::load(&bearer.run, &self.authority);
                Arc::new(
                    loaded
                        .map_err(|error| Rejection::Unavailable(error.to_string()))?
                        .ok_or_else(ended)?,
                )
            }
        };
        known.runs.insert(Arc::clone(&run.id), Arc::clone(&run));
        known
            .tokens
            .insert(token.into(), (Arc::clone(&run), bearer.expires));
        Ok(run)
    }

    /// Ends every server and call, and writes what the record still holds in memory.
    pub async fn stop(&self) {
        let _ = timeout(FINISHING, self.finishing.closed()).await;
        std::mem::take(&mut *self.known.write())
            .runs
            .values()
            .for_each(|run| run.close());
        // Lets the calls in flight see the end and record it.
        tokio::task::yield_now().await;
        let _ = timeout(LAST_CALL, self.listening.closed()).await;
        self.authority.home.store.flush().await;
        self.telemetry.finish().await;
    }

    pub(crate) fn knows_token(&self, token: &str) -> bool {
        self.known.read().tokens.contains_key(token)
    }

    /// A server that speaks MCP.
    pub(crate) fn server(&self, name: &str) -> Option<&ServerConfig> {
        let entry = self.authority.config.servers.get(name);
        entry.filter(|entry| !entry.is_local())
    }

    pub(crate) fn connection(
        &self,
        run: &Arc<Run>,
        entry: &ServerConfig,
    ) -> Result<Arc<Connection>, String> {
        let backend = self
            .backends
            .get(&entry.server.name)
            .ok_or("there is no such server")?;
        run.connection(&entry.server.name, || backend.connect(self, run, entry))
    }

    pub(crate) fn any_run(&self) -> Option<Arc<Run>> {
        self.known
            .read()
            .runs
            .values()
            .find(|run| !run.is_over())
            .cloned()
    }

    fn catch_up(&self, seen: u64) -> Result<u64, Error> {
        let (latest, changed) = self.authority.home.store.changes_after(seen)?;
        for id in changed {
            // A shared server outlives the runs that would otherwise end it.
            if id == bailiwick_store::SWITCHES {
                let disabled = self.authority.home.disabled()?;
                let shared = self.backends.values().filter_map(Backend::shared);
                shared.for_each(|connection| connection.close_if_among(&disabled));
            }
            let run = self.known.read().runs.get(id.as_str()).cloned();
            run.map_or(Ok(()), |run| run.refresh(&self.authority))?;
        }
        Ok(latest)
    }

    fn sweep(&self) {
        let mut known = self.known.write();
        known
            .runs
            .values()
            .filter(|run| run.has_expired())
            .for_each(|run| run.close());
        known.runs.retain(|_, run| !run.is_over());
        known.tokens.retain(|_, (run, _)| !run.is_over());
    }
}

async fn watch(gateway: Weak<Gateway>, mut seen: u64) {
    let mut ticks = tokio::time::interval(WATCH_PERIOD);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    for tick in (0..SWEEP_EVERY).cycle() {
        ticks.tick().await;
        let Some(gateway) = gateway.upgrade() else {
            return;
        };
        match gateway.catch_up(seen) {
            Ok(latest) => seen = latest,
            Err(error) if tick == 0 => log::warn!("cannot follow the store: {error}"),
            Err(_) => {}
        }
        if tick == 0 {
            gateway.sweep();
            if gateway.pins.have_changed() {
                for run in gateway.known.read().runs.values() {
                    // Nobody may be listening.
                    let _ = [List::Tools, List::Prompts].map(|list| run.changes.send(list));
                }
            }
        }
    }
}

/// Passes a shared server's list changes on to every run.
async fn announce(gateway: Weak<Gateway>, mut changes: broadcast::Receiver<List>) {
    loop {
        let lists = match changes.recv().await {
            Ok(list) => vec![list],
            Err(broadcast::error::RecvError::Lagged(_)) => List::ALL.to_vec(),
            Err(broadcast::error::RecvError::Closed) => return,
        };
        let Some(gateway) = gateway.upgrade() else {
            return;
        };
        for run in gateway.known.read().runs.values() {
            lists.iter().for_each(|list| drop(run.changes.send(*list)));
        }
    }
}
