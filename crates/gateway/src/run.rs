//! A run, as this gateway holds it in memory.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use bailiwick_authority::{Authority, Error, now};
use bailiwick_core::{Scope, Usage};
use bailiwick_mcp::wire::List;
use parking_lot::{Mutex, RwLock};
use tokio::sync::{broadcast, watch};

use crate::backend::Connection;
use crate::egress::Egress;

/// A live run. What it knows may lag behind the store, whose commit has the last word.
pub struct Run {
    pub(crate) id: Arc<str>,
    standing: RwLock<Arc<Standing>>,
    /// `None` once the run is over.
    connections: Mutex<Option<BTreeMap<String, Arc<Connection>>>>,
    pub(crate) changes: broadcast::Sender<List>,
    pub(crate) subscriptions: crate::mcp::Subscriptions,
    pub(crate) egress: OnceLock<Arc<Egress>>,
    /// Held while a request is looked up and queued, so that racing calls ask once.
    pub(crate) asking: Mutex<()>,
    pub(crate) unreported: crate::api::Unreported,
    /// The changed definitions that are on its record.
    pub(crate) drifted: Mutex<foldhash::HashSet<bailiwick_core::Digest>>,
    /// Also wakes its listeners when a name is disabled or enabled.
    pub(crate) over: watch::Sender<bool>,
}

/// What a decision relies on, as read at one instant.
pub(crate) struct Standing {
    pub(crate) scope: Arc<Scope>,
    pub(crate) revision: u64,
    pub(crate) disabled: Vec<bailiwick_store::Disabled>,
    pub(crate) usage: Usage,
    pub(crate) created: std::collections::BTreeSet<String>,
    /// It has a child that hands back a value.
    pub(crate) can_collect: bool,
    pub(crate) label: bailiwick_core::Label,
    /// The keys of the calls that a person has been asked about.
    pub(crate) actions: foldhash::HashSet<bailiwick_core::Digest>,
}

impl Run {
    /// `None` if the run is unknown or has ended.
    pub(crate) fn load(id: &str, authority: &Authority) -> Result<Option<Run>, Error> {
        Ok(Standing::load(id, authority, None)?.map(|standing| Run {
            id: id.into(),
            standing: RwLock::new(Arc::new(standing)),
            connections: Mutex::new(Some(BTreeMap::new())),
            changes: broadcast::Sender::new(4),
            subscriptions: Default::default(),
            egress: OnceLock::new(),
            asking: Mutex::new(()),
            unreported: Default::default(),
            drifted: Mutex::default(),
            over: watch::Sender::new(false),
        }))
    }

    pub(crate) fn standing(&self) -> Arc<Standing> {
        Arc::clone(&self.standing.read())
    }

    /// Catches up with the store.
    pub(crate) fn refresh(&self, authority: &Authority) -> Result<(), Error> {
        match Standing::load(&self.id, authority, Some(&self.standing().scope))? {
            Some(standing) => self.take_up(standing),
            None => self.close(),
        }
        Ok(())
    }

    fn take_up(&self, new: Standing) {
        let mut standing = self.standing.write();
        if new.revision < standing.revision {
            return;
        }
        // A sandbox cannot be widened, so the next call starts such a server afresh.
        if !Arc::ptr_eq(&standing.scope, &new.scope)
            && !file_grants(&standing.scope).eq(file_grants(&new.scope))
        {
            let mut connections = self.connections.lock();
            connections
                .iter_mut()
                .for_each(|all| all.retain(|_, connection| !connection.holds_files));
        }
        if !new.disabled.is_empty() {
            let connections = self.connections.lock();
            let all = connections.iter().flat_map(BTreeMap::values);
            all.for_each(|connection| connection.close_if_among(&new.disabled));
        }
        if standing.can_collect != new.can_collect {
            // Nobody may be listening.
            let _ = self.changes.send(List::Tools);
        }
        let is_switched = standing.disabled != new.disabled;
        *standing = Arc::new(new);
        drop(standing);
        if is_switched {
            self.follow_switches();
        }
    }

    pub(crate) fn connection(
        &self,
        server: &str,
        connect: impl FnOnce() -> Result<Arc<Connection>, String>,
    ) -> Result<Arc<Connection>, String> {
        let mut connections = self.connections.lock();
        let connections = connections.as_mut().ok_or("the run has ended")?;
        if let Some(connection) = connections.get(server) {
            return Ok(Arc::clone(connection));
        }
        let connection = connect()?;
        connections.insert(server.to_owned(), Arc::clone(&connection));
        Ok(connection)
    }

    /// Ends its servers, its streams and its calls in flight.
    pub(crate) fn close(&self) {
        self.over.send_replace(true);
        self.connections.lock().take();
    }

    pub(crate) fn is_over(&self) -> bool {
        *self.over.borrow()
    }

    pub(crate) fn has_expired(&self) -> bool {
        now() >= self.standing.read().scope.manifest().expires
    }

    /// Resolves once the run has ended, been revoked or expired.
    pub fn over(&self) -> impl Future<Output = ()> + Send + use<> {
        let mut over = self.over.subscribe();
        async move { drop(over.wait_for(|over| *over).await) }
    }
}

impl Standing {
    fn load(
        id: &str,
        authority: &Authority,
        known: Option<&Arc<Scope>>,
    ) -> Result<Option<Standing>, Error> {
        let Some(stored) = authority
            .home
            .store
            .run(id)?
            .filter(|run| run.ended.is_none())
        else {
            return Ok(None);
        };
        let scope = match known.filter(|scope| scope.manifest().digest() == stored.manifest_digest)
        {
            Some(unchanged) => Arc::clone(unchanged),
            None => Arc::new(authority.scope(&stored)?),
        };
        Ok(Some(Standing {
            usage: bailiwick_authority::usage_of(&stored),
            can_collect: stored.family.can_collect,
            scope,
            revision: stored.revision,
            disabled: stored.disabled,
            created: stored.created,
            label: stored.label,
            actions: stored.actions.into_iter().collect(),
        }))
    }
}

fn file_grants(scope: &Scope) -> impl Iterator<Item = &bailiwick_core::Held> {
    let all = scope.manifest().grants.iter();
    all.filter(|held| {
        held.grant
            .resources
            .iter()
            .any(|resource| resource.kind() == "file")
    })
}
