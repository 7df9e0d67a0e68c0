//! One request: its decision, its journey and its reply.

use std::error::Error;
use std::future::poll_fn;
use std::io;
use std::pin::pin;
use std::sync::Arc;

use bailiwick_core::Site;
use bailiwick_mcp::client::{Connection, Outgoing, Pool, ReplyBody};
use bailiwick_mcp::front::Body;
use bailiwick_store::Status;
use http::header::{AUTHORIZATION, HOST, TRANSFER_ENCODING};
use http::{HeaderValue, Request, Response, StatusCode, Uri, Version};
use hyper::body::{Body as _, Incoming};

use super::bound::Unread;
use super::dial::Destination;
use super::masking::{self, Masked};
use super::onward::OnwardProxy;
use super::replies::{self, Failure};
use super::screening::streamed;
use super::session::{Sequel, Session};
use super::target::Target;
use super::{Client, Payload, Proxy, headers};
use crate::cleared::Cleared;
use crate::confirm::Exact;
use crate::refusal::Refusal;

type Answer = (Response<Incoming>, Box<Connection<Payload>>);

impl Proxy {
    pub(super) async fn forward(
        self: &Arc<Self>,
        target: Target,
        request: Request<Incoming>,
        session: &Session,
    ) -> Response<Body> {
        let headers = request.headers();
        let searched = self.search(&target, |screen, call| {
            self.check_head(screen, call, &target, headers)
        });
        if let Err(refusal) = searched.await {
            replies::discard(request).await;
            return self.tell(&refusal);
        }
        let refusal = match self.clear(&target, &Unread).await {
            Ok(cleared) => {
                return self
                    .carry_out(cleared, &target, request.map(streamed), session)
                    .await;
            }
            Err(refusal) => refusal,
        };
        Box::pin(self.hold_or_refuse(target, request, session, refusal)).await
    }

    pub(super) async fn clear<'a>(
        &'a self,
        target: &'a Target,
        exact: &impl Exact,
    ) -> Result<Cleared<'a>, Refusal> {
        let (gateway, subject) = (&self.gateway, self.subject_of(target));
        match target.lower(self.requester()) {
            Ok(call) => gateway.clear(&self.run, &subject, call, exact).await,
            Err(refusal) => Err(gateway.refuse(&self.run, &subject, None, refusal).await),
        }
    }

    pub(super) async fn carry_out(
        &self,
        cleared: Cleared<'_>,
        target: &Target,
        mut request: Request<Payload>,
        session: &Session,
    ) -> Response<Body> {
        let (gateway, subject) = (&self.gateway, self.subject_of(target));
        let cut = self.watch(&mut request, cleared.permit().call());
        let exchanged = self.exchange(&cleared, target, request, session).await;
        if let Some(refusal) = cut.as_ref().and_then(|cut| cut.get()) {
            let call = Some(cleared.permit().call());
            let refusal = gateway
                .refuse(&self.run, &subject, call, refusal.clone())
                .await;
            // The head and the start of the body may have gone.
            cleared.settle(Status::Unknown, None);
            return self.tell(&refusal);
        }
        let (status, response) = match exchanged {
            Ok(response) if response.status().as_u16() < 400 => (Status::Succeeded, response),
            Ok(response) => (Status::Failed, response),
            Err(Failure::Refused(refusal)) => {
                let call = Some(cleared.permit().call());
                let refusal = gateway.refuse(&self.run, &subject, call, refusal).await;
                (Status::NotSent, self.tell(&refusal))
            }
            Err(Failure::Unsent(why)) => {
                let response = self.unavailable(&target.site, "could not be reached", &why);
                (Status::NotSent, response)
            }
            Err(Failure::Lost(why)) => {
                let response = self.unavailable(&target.site, "gave no usable reply", &why);
                (Status::Unknown, response)
            }
        };
        let reads = cleared.permit().terms().flow.reads.clone();
        cleared.settle(status, None);
        match gateway.inherit(&self.run, reads).await {
            Ok(_) => response,
            Err(refusal) => self.tell(&refusal),
        }
    }

    async fn exchange(
        &self,
        cleared: &Cleared<'_>,
        target: &Target,
        mut request: Request<Payload>,
        session: &Session,
    ) -> Result<Response<Body>, Failure> {
        let (destination, url) = Destination::of(cleared)?;
        let (gateway, secrets) = (&self.gateway, &self.gateway.secrets);
        if !gateway.authority.config.hosts.is_empty() {
            *session.url.lock() = Some(url.clone());
            // Its host may have been disabled since the commit, and before anyone was watching.
            if let Some(refusal) = self.run.standing().disables(|| self.names_in_use(session)) {
                return Err(refusal.into());
            }
        }
        let client = target
            .opens_websocket
            .then(|| hyper::upgrade::on(&mut request));
        self.readdress(&mut request, destination.site(), client.is_some())?;
        headers::continue_trace(request.headers_mut(), cleared.watch.context());
        let is_masked = gateway.entrusts_site_of(url);
        if is_masked {
            masking::ask_for_plain_reply(request.headers_mut());
        }
        if is_masked && !matches!(self.client, Client::Installer(_)) {
            Box::pin(gateway.add_credential(url, request.headers_mut())).await?;
        }
        let pool = self.egress.pools.of(&destination);
        let (mut response, mut connection) =
            self.send(&destination, &pool, Box::new(request)).await?;

        let switches = response.status() == StatusCode::SWITCHING_PROTOCOLS;
        let server = switches.then(|| hyper::upgrade::on(&mut response));
        let (mut head, body) = response.into_parts();
        if is_masked {
            masking::mask_head(&mut head, secrets).map_err(Failure::Lost)?;
        }
        let client = client.filter(|_| headers::upgrades_to_websocket(&head.headers));
        headers::for_next_hop(&mut head.headers, switches);
        head.version = Version::HTTP_11;
        let body = match (server, client) {
            (None, _) if is_masked => {
                Body::stream(Masked::new(ReplyBody::new(body, connection, pool), secrets))
            }
            (None, _) => Body::stream(ReplyBody::new(body, connection, pool)),
            (Some(server), Some(client)) => {
                let mut server = pin!(server);
                let server = poll_fn(|cx| connection.poll_with(cx, |cx| server.as_mut().poll(cx)));
                *session.sequel.lock() = Some(Sequel::WebSocket {
                    server: server.await.map_err(lost)?,
                    client,
                    is_masked,
                });
                Body::default()
            }
            (Some(_), None) => {
                let why = "it switched to a protocol that was not asked for";
                return Err(Failure::Lost(io::Error::other(why)));
            }
        };
        Ok(Response::from_parts(head, body))
    }

    /// Makes a request for the proxy into one for `site`, framed afresh.
    fn readdress(
        &self,
        request: &mut Request<Payload>,
        site: &Site,
        is_websocket: bool,
    ) -> io::Result<()> {
        let path = request.uri().path_and_query().cloned();
        *request.uri_mut() = path.map(Uri::from).unwrap_or_default();
        *request.version_mut() = Version::HTTP_11;
        let is_chunked = request.body().size_hint().exact().is_none();
        let headers = request.headers_mut();
        headers::for_next_hop(headers, is_websocket);
        if is_chunked {
            headers.insert(TRANSFER_ENCODING, HeaderValue::from_static("chunked"));
        }
        let host = HeaderValue::try_from(site.authority()).map_err(io::Error::other)?;
        headers.insert(HOST, host);
        let holds_run_token = |value: &HeaderValue| self.holds_run_token(value);
        if headers.get_all(AUTHORIZATION).iter().any(holds_run_token) {
            headers.remove(AUTHORIZATION);
        }
        Ok(())
    }

    /// Moves on to another connection only while no byte of the request has been written.
    async fn send(
        &self,
        destination: &Destination,
        pool: &Pool<Payload>,
        mut request: Outgoing<Payload>,
    ) -> Result<Answer, Failure> {
        let (site, own) = (destination.site(), &self.gateway.proxies.listeners);
        let via = OnwardProxy::of(site)?;
        if let Some(proxy) = via.filter(|_| !site.is_secure) {
            proxy.address(&mut request, site)?;
        }
        loop {
            let (mut connection, is_fresh) = match pool.take() {
                Some(idle) => (idle, false),
                None => (Box::pin(destination.connect(own, via)).await?, true),
            };
            match connection.send(request).await {
                Ok(response) => return Ok((response, connection)),
                Err((_, Some(unwritten))) if !is_fresh => request = unwritten,
                Err((error, Some(_))) => return Err(io::Error::other(error).into()),
                Err((error, None)) => return Err(lost(error)),
            }
        }
    }

    fn unavailable(&self, site: &Site, what: &str, why: &io::Error) -> Response<Body> {
        let sentence = format!("{site} {what}: {why}.");
        let sentence = self.gateway.secrets.scrub(sentence.into());
        replies::saying(StatusCode::BAD_GATEWAY, &sentence)
    }
}

fn lost(error: hyper::Error) -> Failure {
    let cause = error.source().unwrap_or(&error);
    Failure::Lost(io::Error::other(cause.to_string()))
}
