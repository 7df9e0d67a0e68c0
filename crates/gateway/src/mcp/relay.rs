//! Clearing one request, sending it, and preparing its reply for the agent.

use bailiwick_authority::Entry;
use bailiwick_core::json::{Json, write_string};
use bailiwick_core::{Call, Digest, Operation, Unreadable};
use bailiwick_mcp::trace::{self, TraceParent};
use bailiwick_mcp::wire::{Reply, Request};
use bailiwick_store::{ApprovalState, Status};

use super::calls::DECIDING;
use super::completions;
use super::outcome::Errand;
use super::release::{Sent, release};
use super::replies::{self, Failure};
use super::subscriptions::SUBSCRIBE;
use crate::backend::Connection;
use crate::cleared::Cleared;
use crate::mediate::Subject;
use crate::receipt::Receipt;
use crate::refusal::Refusal;

impl Errand<'_> {
    pub(super) async fn relay(
        &self,
        subject: &Subject<'_>,
        call: Result<Call<'_>, Unreadable>,
        request: Request<'_>,
    ) -> Result<Reply, Failure> {
        let visit = self.visit;
        let subject = &visit.traced(subject);
        let call = match call {
            Ok(call) => call,
            Err(cause) => return Err(visit.refuse(subject, cause.into()).await.into()),
        };
        if let Some(screen) = visit.gateway.screen(visit.run, &call, None) {
            let parts = [request.params.to_string(), request.meta.to_string()];
            if let Err(refusal) = parts.iter().try_for_each(|part| screen.check_json(part)) {
                // Recorded without its effects, since a resource's name may hold the secret.
                return Err(visit.refuse(subject, refusal).await.into());
            }
        }
        let cleared = match visit.gateway.clear(visit.run, subject, call, self).await {
            Ok(cleared) => cleared,
            Err(refusal) => return Box::pin(self.answer_unsent(refusal)).await,
        };
        let approval = cleared.permit().terms().approval.clone();
        let flow = &cleared.permit().terms().flow;
        let (reads, classes) = (flow.reads.clone(), flow.carried.classes.clone());
        let reply = self.forward(cleared, request, subject.tool_digest).await;
        if let Some(approval) = approval {
            Box::pin(self.read_back(&approval)).await;
        }
        let reply = reply?;
        let inherited = visit.gateway.inherit(visit.run, reads).await?;
        Ok(super::provenance::noted(
            reply,
            &visit.run.id,
            &classes,
            &inherited,
        ))
    }

    /// A repeat gets the first outcome. One that is unknown is read back first.
    async fn answer_unsent(&self, mut refusal: Refusal) -> Result<Reply, Failure> {
        let Some(Entry {
            mut approval,
            outcome,
            ..
        }) = refusal.earlier.take().map(|entry| *entry)
        else {
            return Err(refusal.into());
        };
        if approval.state == ApprovalState::Unknown {
            approval = self.read_back(&approval.id).await.unwrap_or(approval);
        }
        match approval.state {
            ApprovalState::Succeeded | ApprovalState::Failed | ApprovalState::Verified => {
                Ok(replies::replay(&approval, outcome.unwrap_or_default()))
            }
            _ => Err(refusal.into()),
        }
    }

    /// Sends what the permit holds. Of `request`, only the members that decide nothing go along.
    pub(super) async fn forward(
        &self,
        cleared: Cleared<'_>,
        request: Request<'_>,
        pin: Option<Digest>,
    ) -> Result<Reply, Failure> {
        let (method, key, target, arguments) = match cleared.permit().call().operation() {
            Operation::Tool {
                name, arguments, ..
            } => ("tools/call", "name", name, Some(arguments)),
            Operation::Prompt {
                name, arguments, ..
            } => ("prompts/get", "name", name, Some(arguments)),
            Operation::Resource { uri, .. } if request.method == SUBSCRIBE => {
                (SUBSCRIBE, "uri", uri, None)
            }
            Operation::Resource { uri, .. } => ("resources/read", "uri", uri, None),
            Operation::Http { .. } => {
                return Err(self
                    .visit
                    .unavailable("a web request cannot be sent to an MCP server"));
            }
        };
        let reference =
            (request.method == completions::METHOD).then(|| completions::reference(key, target));
        let (method, key, arguments) = match reference {
            Some(_) => (completions::METHOD, "ref", None),
            None => (method, key, arguments),
        };
        let keyed = arguments.and_then(|arguments| self.with_idempotency_key(arguments, &cleared));
        let arguments = keyed
            .as_deref()
            .and_then(|text| Json::lenient(text).ok())
            .or(arguments);
        let mut quoted_target = Vec::with_capacity(target.len() + 2);
        write_string(target, &mut quoted_target);
        let target = (reference.as_deref())
            .or_else(|| str::from_utf8(&quoted_target).ok())
            .and_then(|text| Json::lenient(text).ok());
        let mut params = request.params;
        params.retain(|member| !DECIDING.contains(&member));
        params.set(key, target.unwrap_or(Json::EMPTY));
        arguments
            .into_iter()
            .for_each(|arguments| params.set("arguments", arguments));
        // Looked up only now: deciding may have widened the run, and replaced a confined server.
        let connection = match self.visit.gateway.connection(self.visit.run, self.entry) {
            Ok(connection) => connection,
            Err(problem) => {
                cleared.settle(Status::NotSent, None);
                return Err(Failure::Unavailable(problem));
            }
        };
        let (mut meta, span) = (request.meta, cleared.watch.context());
        let span = span.map(TraceParent::to_json);
        trace::set(&mut meta, span.as_deref());
        let request = Request {
            method,
            params,
            meta,
            ..request
        };
        let (call, terms) = (cleared.permit().call(), cleared.permit().terms());
        let hidden = terms.hidden.clone();
        let (sent, receipt) = match call.only_reads() && terms.approval.is_none() {
            true => self.read(&connection, cleared, request, pin).await,
            false => Box::pin(self.fly(connection, cleared, request, pin)).await,
        }
        .map_err(Refusal::after_sending)?;
        let gateway = self.visit.gateway;
        release(sent, receipt, self.tool, hidden.as_ref(), gateway)
            .map_err(|problem| self.visit.unavailable(problem))
    }

    /// A read that is cancelled has changed nothing, so nobody listens for its result.
    async fn read(
        &self,
        connection: &Connection,
        cleared: Cleared<'_>,
        request: Request<'_>,
        pin: Option<Digest>,
    ) -> Result<(Sent, Receipt), Refusal> {
        let config = &self.visit.gateway.authority.config;
        let relies_on =
            || config.call_names(Some(&self.entry.server.name), cleared.permit().call());
        let sent = tokio::select! {
            biased;
            sent = connection.upstream.request_as(request, pin, None) => sent,
            refusal = self.visit.run.halted(relies_on) => return Err(refusal),
        };
        Ok((sent, cleared.into_receipt()))
    }

    /// An approval's id is its action's key, so that the backend too can tell a repeat.
    fn with_idempotency_key(&self, arguments: Json<'_>, cleared: &Cleared<'_>) -> Option<String> {
        let key = format!("\"{}\"", cleared.permit().terms().approval.as_ref()?);
        let mut arguments = arguments.as_object()?;
        arguments.set(
            self.tool?.idempotency_key.as_ref()?,
            Json::lenient(&key).ok()?,
        );
        Some(arguments.to_string())
    }
}
