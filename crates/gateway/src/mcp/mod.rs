//! The MCP enforcement point.

mod calls;
mod completions;
mod delegation;
mod drift;
mod flight;
mod hide;
mod lists;
mod lookup;

mod outcome;
mod own_tools;
mod promised;
mod provenance;
mod relay;
mod release;
mod replies;
mod subscriptions;

use std::sync::Arc;

use bailiwick_authority::tool_names as names;
use bailiwick_core::Control;
use bailiwick_core::text::quoted;
use bailiwick_mcp::front::{Handler, Rejection};
use bailiwick_mcp::trace::TraceParent;
use bailiwick_mcp::wire::{List, METHOD_NOT_FOUND, Reply, Request};
use bytes::Bytes;
use tokio::sync::broadcast;

use self::lists::Catalog;
pub(crate) use self::subscriptions::Subscriptions;
use crate::Gateway;
use crate::mediate::Subject;
use crate::refusal::Refusal;
use crate::run::Run;

const INSTRUCTIONS: &str = "These tools are behind Bailiwick, which allows only what the user \
    approved for this task. A listed tool can still be refused. A refusal says why and what to do \
    next; a call that is pending can be repeated once a person has approved it.";

/// One request, with who sent it and to which endpoint.
struct Visit<'v> {
    gateway: &'v Gateway,
    run: &'v Arc<Run>,
    /// The server whose own endpoint was used. Its names carry no prefix.
    endpoint: Option<&'v str>,
    parent: Option<TraceParent>,
}

impl Handler for Gateway {
    type Caller = Arc<Run>;

    async fn authenticate(&self, bearer: &str) -> Result<Arc<Run>, Rejection> {
        self.run_of(bearer)
    }

    fn caller_id<'a>(&self, run: &'a Arc<Run>) -> &'a str {
        &run.id
    }

    fn serves(&self, server: &str) -> bool {
        self.server(server).is_some()
    }

    fn instructions(&self) -> Option<&str> {
        Some(INSTRUCTIONS)
    }

    async fn handle<'a>(
        &'a self,
        run: &'a Arc<Run>,
        endpoint: Option<&'a str>,
        request: Request<'a>,
    ) -> Reply {
        let visit = Visit {
            gateway: self,
            run,
            endpoint,
            parent: TraceParent::of_meta(&request.meta),
        };
        match request.method {
            "tools/call" => visit
                .call_tool(request)
                .await
                .unwrap_or_else(replies::tool_result),
            // Boxed, so that the future of an ordinary call stays small.
            _ => Box::pin(visit.answer(request)).await,
        }
    }

    fn malformed(&self, run: &Arc<Run>, reason: &str) {
        let subject = Subject {
            method: "(unreadable)",
            ..Subject::default()
        };
        self.note_refusal(
            run,
            &subject,
            None,
            &Refusal::new(Control::Access, "malformed", reason),
        );
    }

    fn changes(&self, run: &Arc<Run>) -> broadcast::Receiver<List> {
        run.changes.subscribe()
    }

    fn updates(&self, run: &Arc<Run>) -> broadcast::Receiver<Arc<str>> {
        run.subscriptions.updates.subscribe()
    }

    fn scrub(&self, params: Bytes) -> Bytes {
        self.secrets.scrub_bytes(params)
    }

    async fn ended<'a>(&'a self, run: &'a Arc<Run>) {
        run.over().await;
    }
}

impl Visit<'_> {
    async fn answer(&self, request: Request<'_>) -> Reply {
        let method = request.method;
        if let Some(catalog) = Catalog::listed_by(method) {
            return self.list(catalog, &request).await;
        }
        match method {
            completions::METHOD => self.complete(request).await.unwrap_or_else(replies::error),
            subscriptions::SUBSCRIBE => {
                self.subscribe(request).await.unwrap_or_else(replies::error)
            }
            subscriptions::UNSUBSCRIBE => self
                .unsubscribe(request)
                .await
                .unwrap_or_else(replies::error),
            "prompts/get" => self
                .get_prompt(request)
                .await
                .unwrap_or_else(replies::error),
            "resources/read" => self
                .read_resource(request)
                .await
                .unwrap_or_else(replies::error),
            _ => {
                let reason = format!(
                    "The method {} cannot be authorized, so it is not relayed.",
                    quoted(method)
                );
                let refusal = Refusal::new(Control::Access, "unknown_method", reason);
                let subject = Subject {
                    method,
                    parent: self.parent,
                    ..Subject::default()
                };
                Reply::error(
                    METHOD_NOT_FOUND,
                    &self
                        .gateway
                        .refuse(self.run, &subject, None, refusal)
                        .await
                        .reason,
                )
            }
        }
    }
}
