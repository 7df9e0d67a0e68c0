//! The lists of all servers, merged and cut to what could be allowed. Listing grants nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use bailiwick_authority::lock::Listed;
use bailiwick_authority::{Disk, ServerConfig};
use bailiwick_core::json::{Json, Object};
use bailiwick_core::{Call, Unreadable};
use bailiwick_mcp::upstream::{Upstream, UpstreamError};
use bailiwick_mcp::wire::{INVALID_PARAMS, List, Reply, Request};
use bytes::Bytes;
use tokio::time::{Instant, timeout_at};

use super::Visit;
use crate::backend::Connection;

/// How long a list waits for a server. One that answers later announces a change.
const PATIENCE: Duration = Duration::from_secs(10);
/// The same, for a server that an earlier list is still waiting for.
const SHORT_PATIENCE: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Catalog {
    Tools,
    Prompts,
    Resources,
    Templates,
}

type Listing = Result<Vec<Bytes>, String>;

impl Catalog {
    pub(super) fn listed_by(method: &str) -> Option<Catalog> {
        let all = [
            Catalog::Tools,
            Catalog::Prompts,
            Catalog::Resources,
            Catalog::Templates,
        ];
        all.into_iter().find(|catalog| catalog.names().0 == method)
    }

    /// Its method, the result's member that holds it, the member that names an item, and its event.
    fn names(self) -> (&'static str, &'static str, &'static str, List) {
        match self {
            Catalog::Tools => ("tools/list", "tools", "name", List::Tools),
            Catalog::Prompts => ("prompts/list", "prompts", "name", List::Prompts),
            Catalog::Resources => ("resources/list", "resources", "uri", List::Resources),
            Catalog::Templates => (
                "resources/templates/list",
                "resourceTemplates",
                "uriTemplate",
                List::Resources,
            ),
        }
    }

    pub(super) async fn items(self, upstream: &Upstream) -> Result<Vec<Bytes>, UpstreamError> {
        let (method, field, ..) = self.names();
        match self {
            Catalog::Tools => Ok(upstream
                .fresh_tools()
                .await?
                .iter()
                .map(|tool| tool.definition.clone())
                .collect()),
            _ => upstream.list(method, field).await,
        }
    }

    fn read(self, item: &[u8]) -> Option<(String, Object<'_>)> {
        let item = Object::lenient(str::from_utf8(item).ok()?).ok()?;
        Some((item.get(self.names().2)?.as_str()?.into_owned(), item))
    }
}

impl Visit<'_> {
    /// Answers with one page that holds everything.
    pub(super) async fn list(&self, catalog: Catalog, request: &Request<'_>) -> Reply {
        if request
            .params
            .get("cursor")
            .is_some_and(|cursor| !cursor.is_null())
        {
            return Reply::error(
                INVALID_PARAMS,
                "this list has one page, so no cursor is valid",
            );
        }
        // A list commits nothing, so it would not otherwise learn of a name disabled just now.
        if let Err(error) = self.run.refresh(&self.gateway.authority) {
            log::warn!("cannot follow the store: {error}");
        }
        let (_, field, key, _) = catalog.names();
        let (mut items, mut unavailable) = (Vec::new(), BTreeMap::new());
        let mut taken = BTreeSet::new();
        for (entry, listing) in self.gather(catalog).await {
            let pinned = |which, items| self.pinned_only(entry, which, items);
            let listing = listing.and_then(|items| match catalog {
                Catalog::Tools => pinned(Listed::Tools, items).map_err(|it| it.reason),
                Catalog::Prompts => pinned(Listed::Prompts, items).map_err(|it| it.reason),
                Catalog::Resources | Catalog::Templates => Ok(items),
            });
            let listing = listing.unwrap_or_else(|problem| {
                log::warn!("{problem}");
                unavailable.insert(&entry.server.name, problem);
                Vec::new()
            });
            for (name, item) in listing.iter().filter_map(|item| catalog.read(item)) {
                let shown = if key == "name" {
                    self.shown(entry, &name)
                } else {
                    name.clone()
                };
                let shown = serde_json::Value::from(shown).to_string();
                if self.shows(catalog, entry, &name) && taken.insert(shown.clone()) {
                    let mut item = item;
                    item.set(key, Json::lenient(&shown).unwrap_or(Json::EMPTY));
                    items.push(item.to_string());
                }
            }
        }
        if catalog == Catalog::Tools && self.endpoint.is_none() {
            items.extend(super::own_tools::DEFINITIONS.iter().cloned());
            items.extend(self.delegation_tools());
        }
        let meta = match unavailable.is_empty() {
            true => String::new(),
            false => format!(
                r#","_meta":{}"#,
                serde_json::json!({ "bailiwick/unavailable": unavailable })
            ),
        };
        let result = format!(r#"{{"{field}":[{}]{meta}}}"#, items.join(","));
        Reply::Result(self.gateway.secrets.scrub_bytes(result.into()))
    }

    /// The servers that a resource could be read from.
    pub(super) async fn owners_of(&self, uri: &str) -> Vec<&ServerConfig> {
        let mut owners: Vec<&ServerConfig> = self.servers().collect();
        for catalog in [Catalog::Resources, Catalog::Templates] {
            if owners.len() == 1 {
                break;
            }
            let offers = |item: &Bytes| {
                catalog
                    .read(item)
                    .is_some_and(|(offered, _)| match offered.split_once('{') {
                        Some((start, _)) if catalog == Catalog::Templates => uri.starts_with(start),
                        _ => offered == uri,
                    })
            };
            let listings = self.gather(catalog).await.into_iter();
            owners = listings
                .filter(|(_, items)| items.iter().flatten().any(offers))
                .map(|(entry, _)| entry)
                .collect();
            if !owners.is_empty() {
                break;
            }
        }
        owners
    }

    /// Tools and prompts are shown if the ceiling has room for them. A resource's name is data, so
    /// it is shown only to a run that holds it.
    pub(super) fn shows(&self, catalog: Catalog, entry: &ServerConfig, name: &str) -> bool {
        let policy = &self.gateway.authority.config.policy;
        let effects =
            |call: Result<Call<'_>, Unreadable>| call.map(|call| call.effects().to_vec()).ok();
        let effects = match catalog {
            Catalog::Tools => {
                let names = || {
                    self.gateway
                        .authority
                        .config
                        .tool_names(&entry.server.name, name)
                };
                return policy.could_allow_tool(&entry.server, name)
                    && self.run.standing().disables(names).is_none();
            }
            Catalog::Templates => return true,
            Catalog::Prompts => effects(entry.server.lower_prompt(
                name,
                Json::EMPTY,
                &policy.vocabulary,
            )),
            Catalog::Resources => {
                effects(entry.server.lower_resource(name, &Disk, &policy.vocabulary))
            }
        };
        let scope = &self.run.standing().scope;
        effects.is_some_and(|effects| {
            effects.iter().all(|effect| {
                policy.could_allow(&effect.verb, &effect.resource)
                    && (catalog == Catalog::Prompts || scope.holds(&effect.verb, &effect.resource))
            })
        })
    }

    fn servers(&self) -> impl Iterator<Item = &ServerConfig> {
        let all = self.gateway.authority.config.servers.values();
        all.filter(|entry| !entry.is_local())
            .filter(|entry| self.endpoint.is_none_or(|only| only == entry.server.name))
    }

    /// Asks every server at once.
    async fn gather(&self, catalog: Catalog) -> Vec<(&ServerConfig, Listing)> {
        let start = Instant::now();
        let ask = |connection: Arc<Connection>| {
            let run = Arc::clone(self.run);
            let awaited_since = *connection.awaited_since.lock().get_or_insert(start);
            let deadline = (awaited_since + PATIENCE).max(start + SHORT_PATIENCE);
            let task = tokio::spawn(async move {
                let items = tokio::select! {
                    items = catalog.items(&connection.upstream) => items,
                    why = run.halted(|| connection.relies_on.clone()) => return Err(why.reason),
                };
                *connection.awaited_since.lock() = None;
                if items.is_ok() && Instant::now() > deadline {
                    let _ = run.changes.send(catalog.names().3);
                }
                items.map_err(|error| error.to_string())
            });
            (deadline, task)
        };
        let asked: Vec<_> = self
            .servers()
            .filter(|entry| self.disabling(entry).is_none())
            .map(|entry| (entry, self.gateway.connection(self.run, entry).map(ask)))
            .collect();
        let mut listings = Vec::new();
        for (entry, asked) in asked {
            let late = || {
                Err(format!(
                    "server `{}` has not answered yet",
                    entry.server.name
                ))
            };
            listings.push((
                entry,
                match asked {
                    Ok((deadline, task)) => timeout_at(deadline, task)
                        .await
                        .ok()
                        .and_then(Result::ok)
                        .unwrap_or_else(late),
                    Err(problem) => Err(problem),
                },
            ));
        }
        listings
    }
}
