//! Subscriptions to a resource. Taking one out is a read, and each update is checked like one.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use bailiwick_authority::Disk;
use bailiwick_core::Digest;
use bailiwick_mcp::wire::{Reply, Request};
use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::broadcast::{Receiver, Sender};
use tokio::task::AbortHandle;

use super::Visit;
use super::lists::Catalog;
use super::replies::Failure;
use crate::Gateway;
use crate::mediate::Subject;
use crate::run::Run;

pub(super) const SUBSCRIBE: &str = "resources/subscribe";
pub(super) const UNSUBSCRIBE: &str = "resources/unsubscribe";
const MOST_PER_RUN: usize = 256;

/// The resources that one run follows.
pub(crate) struct Subscriptions {
    /// By server and URI.
    followed: Mutex<BTreeMap<(String, String), Following>>,
    pub(super) updates: Sender<Arc<str>>,
}

impl Default for Subscriptions {
    fn default() -> Self {
        Subscriptions {
            followed: Mutex::default(),
            updates: Sender::new(64),
        }
    }
}

struct Following(AbortHandle);

impl Drop for Following {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl Visit<'_> {
    pub(super) async fn subscribe(&self, request: Request<'_>) -> Result<Reply, Failure> {
        let uri = self.target(&request, "uri").await?;
        let subject = subject_of(SUBSCRIBE, &uri);
        let entry = self.owner_of(&uri, &subject).await?;
        // Before asking, since a server may announce an update as soon as it has answered.
        let updates = self.connect(entry, &subject).await?.upstream.updates();
        let reply = self.read_resource(request).await?;
        if matches!(reply, Reply::Error(_)) {
            return Ok(reply);
        }
        let key = (entry.server.name.clone(), uri.into_owned());
        {
            let mut followed = self.run.subscriptions.followed.lock();
            if followed.len() < MOST_PER_RUN || followed.contains_key(&key) {
                let (gateway, run) = (self.gateway.itself.clone(), Arc::downgrade(self.run));
                let task = tokio::spawn(follow(gateway, run, key.clone(), updates));
                followed.insert(key, Following(task.abort_handle()));
                return Ok(reply);
            }
        }
        let problem = format!("A run can follow {MOST_PER_RUN} resources; unsubscribe from one.");
        Err(self.invalid(&subject, &problem).await)
    }

    /// The server is not told: it may serve other runs that follow the same resource.
    pub(super) async fn unsubscribe(&self, request: Request<'_>) -> Result<Reply, Failure> {
        let uri = self.target(&request, "uri").await?;
        self.run
            .subscriptions
            .followed
            .lock()
            .retain(|(server, followed), _| {
                *followed != uri || self.endpoint.is_some_and(|only| only != server)
            });
        Ok(Reply::result(&json!({})))
    }

    /// Passes on only the URI that the agent gave, and only once the run bears its label.
    async fn announce(&self, server: &str, uri: &str) -> Option<()> {
        let authority = &self.gateway.authority;
        self.run.refresh(authority).ok()?;
        let entry = self.gateway.server(server)?;
        if self.disabling(entry).is_some() || !self.shows(Catalog::Resources, entry, uri) {
            return None;
        }
        let vocabulary = &authority.config.policy.vocabulary;
        let reads = entry
            .server
            .lower_resource(uri, &Disk, vocabulary)
            .ok()?
            .reads();
        self.gateway.inherit(self.run, reads).await.ok()?;
        self.run
            .subscriptions
            .updates
            .send(uri.into())
            .ok()
            .map(drop)
    }
}

fn subject_of(method: &'static str, uri: &str) -> Subject<'static> {
    Subject {
        method,
        arguments: Some(Digest::of(uri)),
        ..Subject::default()
    }
}

async fn follow(
    gateway: Weak<Gateway>,
    run: Weak<Run>,
    (server, uri): (String, String),
    mut updates: Receiver<Arc<str>>,
) {
    loop {
        match updates.recv().await {
            Ok(updated) if *updated != *uri => continue,
            // Which updates were missed is unknown, so this may have been one.
            Ok(_) | Err(RecvError::Lagged(_)) => {}
            Err(RecvError::Closed) => return,
        }
        let Some((gateway, run)) = gateway.upgrade().zip(run.upgrade()) else {
            return;
        };
        let visit = Visit {
            gateway: &gateway,
            run: &run,
            endpoint: None,
            parent: None,
        };
        visit.announce(&server, &uri).await;
    }
}
