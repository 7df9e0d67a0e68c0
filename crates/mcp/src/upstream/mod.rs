//! The side that faces servers: stdio and streamable HTTP, in either era.

mod cancel;
mod error;
mod http;
mod link;
mod listing;
mod message;
mod mirror;
mod output;
mod peer;
mod server;
mod stdio;
#[cfg(test)]
mod tests;
mod tools;

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use bailiwick_core::Digest;
use bailiwick_core::json::Json;
use bytes::Bytes;
use tokio::sync::broadcast;
use tokio::time::timeout;

pub use self::cancel::Cancel;
pub use self::error::UpstreamError;
use self::error::{Cause, Fault};
pub(crate) use self::http::Events;
pub use self::http::{Bearer, EndpointError, HttpEndpoint};
use self::link::Opener;
pub use self::output::{OutputError, OutputSchema};
use self::server::Server;
pub use self::stdio::{Launch, Launching, Pipes};
pub use self::tools::{Tool, Tools};
use crate::wire::{List, Reply, Request};

/// How often the tools are listed before giving up on a list that holds still.
const LISTING_ATTEMPTS: usize = 3;

/// How to reach a server.
pub enum Transport {
    Stdio(Launch),
    Http(HttpEndpoint),
}

pub struct Options {
    /// What errors and logs call the server.
    pub name: String,
    /// The limit on one request or one whole listing, with any start-up that it waits for.
    pub timeout: Duration,
    /// Hears of each list that the server says has changed.
    pub changes: broadcast::Sender<List>,
}

/// One process or one session, opened on first use and again after it ends. Dropping it ends it.
pub struct Upstream {
    server: Arc<Server>,
    opener: Opener,
    /// Lets concurrent callers share one listing of the tools.
    listing_tools: tokio::sync::Mutex<()>,
}

type Cold<'a, T> = Pin<Box<dyn Future<Output = Result<T, Fault>> + Send + 'a>>;

impl Upstream {
    pub fn new(transport: Transport, options: Options) -> Self {
        let server = Arc::new(Server::new(options));
        Upstream {
            opener: Opener::new(transport, Arc::clone(&server)),
            server,
            listing_tools: tokio::sync::Mutex::new(()),
        }
    }

    /// Sends a request, which runs at most once. Dropping the future cancels it.
    pub async fn request(&self, request: Request<'_>) -> Result<Reply, UpstreamError> {
        self.request_until(request, None).await
    }

    /// Like [`Upstream::request`]. Once `cancel` is raised the server is told, and a reply is still
    /// awaited, except over modern HTTP, where the only way to cancel is to hang up.
    pub async fn request_until(
        &self,
        request: Request<'_>,
        cancel: Option<&Cancel>,
    ) -> Result<Reply, UpstreamError> {
        self.request_as(request, None, cancel).await
    }

    /// Like [`Upstream::request_until`]. A tool call is sent only on a process or session that
    /// lists its tool with the digest `tool`.
    pub async fn request_as(
        &self,
        request: Request<'_>,
        tool: Option<Digest>,
        cancel: Option<&Cancel>,
    ) -> Result<Reply, UpstreamError> {
        let mut sent = false;
        let sending = self.send(&request, tool, cancel, &mut sent);
        let outcome = timeout(self.server.timeout, sending).await;
        self.report(outcome.ok(), sent)
    }

    /// Ends the process or session once no request is using it. The next request opens another.
    pub fn close(&self) {
        self.opener.close();
    }

    /// The items under `field` on every page of `method`. Empty if the server has no such list.
    pub async fn list(&self, method: &str, field: &str) -> Result<Vec<Bytes>, UpstreamError> {
        let pages = Box::pin(listing::every_page(self, method, field));
        self.report(timeout(self.server.timeout, pages).await.ok(), true)
    }

    /// The server's tools, kept until it announces a change, restarts or loses the session.
    pub async fn tools(&self) -> Result<Arc<Tools>, UpstreamError> {
        if let Some(tools) = self.server.tools() {
            return Ok(tools);
        }
        let listed = Box::pin(timeout(self.server.timeout, self.list_tools())).await;
        self.report(listed.ok(), true)
    }

    /// Asks again, for a server that does not announce its changes.
    pub async fn fresh_tools(&self) -> Result<Arc<Tools>, UpstreamError> {
        self.server.expire_tools();
        self.tools().await
    }

    /// The URI of each resource that the server says has changed, from now on.
    pub fn updates(&self) -> broadcast::Receiver<Arc<str>> {
        self.server.updates.subscribe()
    }

    /// The name and version that the server gave for itself, once it has been reached.
    pub fn server_version(&self) -> Option<Arc<str>> {
        self.server.version()
    }

    /// Keeps `sent` true for as long as the server may have the request.
    async fn send(
        &self,
        request: &Request<'_>,
        tool: Option<Digest>,
        cancel: Option<&Cancel>,
        sent: &mut bool,
    ) -> Result<Reply, Fault> {
        let mut may_reopen = true;
        loop {
            let link = self.opener.link().await?;
            let needs_tools = tool.is_some() || link.mirrors_arguments();
            let tools = if needs_tools && request.method == "tools/call" {
                Some(match self.server.tools() {
                    Some(tools) => tools,
                    None => {
                        let tools = self.list_tools().await.map_err(Fault::before_sending)?;
                        // The listing may have opened another link, and says nothing of this one.
                        if !Arc::ptr_eq(&link, &self.opener.link().await?) {
                            continue;
                        }
                        tools
                    }
                })
            } else {
                None
            };
            if let (Some(expected), Some(tools)) = (tool, &tools) {
                let name = request.params.get("name").and_then(Json::as_str);
                if name.and_then(|name| Some(tools.get(&name)?.digest)) != Some(expected) {
                    return Err(Cause::ToolChanged.unsent());
                }
            }
            if cancel.is_some_and(Cancel::is_raised) {
                return Err(Cause::Cancelled.unsent());
            }
            *sent = true;
            match link.call(request, tools.as_deref(), cancel).await {
                Err(fault) if may_reopen && fault.found_link_closed() => {
                    *sent = false;
                    may_reopen = false;
                }
                outcome => return outcome,
            }
        }
    }

    fn list_tools(&self) -> Cold<'_, Arc<Tools>> {
        Box::pin(async move {
            let _turn = self.listing_tools.lock().await;
            if let Some(tools) = self.server.tools() {
                return Ok(tools);
            }
            let mut attempts = 1;
            loop {
                let mirrored = self.opener.link().await?.mirrors_arguments();
                let edition = self.server.tools_edition();
                let definitions = listing::every_page(self, "tools/list", "tools").await?;
                let tools = Arc::new(Tools::new(definitions, mirrored, &self.server.name));
                if self.server.keep_tools(edition, &tools) || attempts == LISTING_ATTEMPTS {
                    return Ok(tools);
                }
                attempts += 1;
            }
        })
    }

    /// Names the server in a failure. No outcome means that time ran out.
    fn report<T>(&self, outcome: Option<Result<T, Fault>>, sent: bool) -> Result<T, UpstreamError> {
        let cause = Cause::Timeout(self.server.timeout);
        outcome
            .unwrap_or(Err(Fault { cause, sent }))
            .map_err(|fault| UpstreamError::new(&self.server.name, fault))
    }
}
