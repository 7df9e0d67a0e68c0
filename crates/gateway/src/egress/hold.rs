//! Holding a request while a person is asked, since a client such as cargo cannot read `pending`.

use std::sync::Arc;
use std::time::Duration;

use bailiwick_mcp::front::Body;
use bailiwick_store::{ApprovalState, Verdict};
use http::{Request, Response};
use hyper::body::Incoming;
use tokio::time::Instant;

use super::bound::{Bound, Unread};
use super::prompts::{InTurn, waiting};
use super::screening::streamed;
use super::session::Session;
use super::target::Target;
use super::{Proxy, replies};
use crate::refusal::Refusal;

/// Shorter than the 30 seconds after which cargo gives up on a silent connection.
const HOLD: Duration = Duration::from_secs(20);

impl Proxy {
    pub(super) async fn hold_or_refuse(
        self: &Arc<Self>,
        target: Target,
        request: Request<Incoming>,
        session: &Session,
        mut refusal: Refusal,
    ) -> Response<Body> {
        let deadline = Instant::now() + HOLD;
        // What a WebSocket will carry is unknown, so it too can only be allowed by its host.
        let is_read = target
            .lower(self.requester())
            .is_ok_and(|call| call.only_reads());
        let mut may_ask_for_host = is_read || target.opens_websocket;
        while may_ask_for_host && refusal.needs_person && !refusal.destinations.is_empty() {
            match self.ask_for_host(&target.site, &refusal.destinations).await {
                Ok(()) => may_ask_for_host = false,
                Err(unasked) => {
                    let unasked = self.record(&target, unasked).await;
                    if let Err(refusal) = self.wait_out(&target, unasked, deadline).await {
                        return self.tell(&refusal);
                    }
                }
            }
            refusal = match self.clear(&target, &Unread).await {
                Ok(cleared) => {
                    return self
                        .carry_out(cleared, &target, request.map(streamed), session)
                        .await;
                }
                Err(refusal) => refusal,
            };
        }
        if refusal.needs_person && !target.opens_websocket {
            let answer = self.hold_action(&target, request, session, deadline).await;
            return answer.unwrap_or_else(|refusal| self.tell(&refusal));
        }
        if refusal.needs_person {
            refusal = self.record(&target, refusal).await;
        }
        replies::discard(request).await;
        self.tell(&refusal)
    }

    async fn hold_action(
        self: &Arc<Self>,
        target: &Target,
        request: Request<Incoming>,
        session: &Session,
        deadline: Instant,
    ) -> Result<Response<Body>, Refusal> {
        let bound = match Bound::read(target, request).await {
            Ok(bound) => Arc::new(bound),
            Err(refusal) => return Err(self.record(target, refusal).await),
        };
        self.search(target, |screen, _| screen.check(&bound.body))
            .await?;
        loop {
            // In a task, so that an approved request runs to its end if its client hangs up.
            let attempt =
                tokio::spawn(Arc::clone(self).attempt(Arc::clone(&bound), session.apart()));
            match attempt.await.map_err(Refusal::unrecorded)? {
                Ok(response) => return Ok(response),
                Err(refusal) => self.wait_out(target, refusal, deadline).await?,
            }
        }
    }

    async fn attempt(
        self: Arc<Self>,
        bound: Arc<Bound>,
        session: Session,
    ) -> Result<Response<Body>, Refusal> {
        let _finishing = self.gateway.finishing.subscribe();
        let turn = self.egress.prompting.lock().await;
        let cleared = self.clear(&bound.target, &InTurn(&self, &bound)).await?;
        drop(turn);
        let (config, server) = (&self.gateway.authority.config, self.subject("").server);
        let relies_on = config.call_names(server, cleared.permit().call());
        tokio::select! {
            biased;
            response = self.carry_out(cleared, &bound.target, bound.request(), &session) => Ok(response),
            refusal = self.run.halted(|| relies_on.clone()) => Err(refusal.after_sending()),
        }
    }

    /// Returns once the approval that a refusal waits for has moved on. Any other refusal is final.
    async fn wait_out(
        &self,
        target: &Target,
        refusal: Refusal,
        deadline: Instant,
    ) -> Result<(), Refusal> {
        let (Verdict::Pending, Some(approval)) = (refusal.verdict(), &refusal.approval) else {
            return Err(refusal);
        };
        let patience = deadline.saturating_duration_since(Instant::now());
        match self.gateway.wait_for(&self.run, approval, patience).await? {
            ApprovalState::Pending | ApprovalState::Dispatched => {
                Err(waiting(&target.site, approval))
            }
            _ if patience.is_zero() => Err(waiting(&target.site, approval)),
            _ => Ok(()),
        }
    }

    async fn record(&self, target: &Target, refusal: Refusal) -> Refusal {
        let (subject, call) = (self.subject_of(target), target.lower(self.requester()).ok());
        self.gateway
            .refuse(&self.run, &subject, call.as_ref(), refusal)
            .await
    }
}
