//! One connection from a sandbox, and what it turns into.

use std::convert::Infallible;
use std::sync::Arc;

use bailiwick_core::Resource;
use bailiwick_mcp::front::Body;
use http::{Method, Request, Response};
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper::upgrade::{OnUpgrade, Upgraded};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::net::TcpStream;

use super::replies::{self, malformed};
use super::target::{Known, Target};
use super::{Client, Proxy, Stream, websocket};
use crate::refusal::Refusal;

/// What a connection carries once its last reply is written.
pub(super) enum Sequel {
    Tunnel(OnUpgrade, bailiwick_core::Site),
    WebSocket {
        client: OnUpgrade,
        server: Upgraded,
        is_masked: bool,
    },
}

/// One connection's requests, which come one at a time.
#[derive(Default)]
pub(super) struct Session {
    known: Mutex<Option<Known>>,
    /// What the connection last carried a request for. A tunnel shares it with its connection.
    pub(super) url: Arc<Mutex<Option<Resource>>>,
    is_tunnel: bool,
    pub(super) was_used: Mutex<bool>,
    pub(super) sequel: Mutex<Option<Sequel>>,
}

impl Session {
    pub(super) fn within(&self, tunnel: Known) -> Session {
        Session {
            known: Mutex::new(Some(tunnel)),
            is_tunnel: true,
            ..self.apart()
        }
    }

    /// For work that belongs to this connection, and may outlive it.
    pub(super) fn apart(&self) -> Session {
        Session {
            url: Arc::clone(&self.url),
            ..Session::default()
        }
    }
}

impl Proxy {
    /// Everything stays in this one task, so that ending it closes all that the connection opened.
    pub(super) async fn attend(self: Arc<Self>, stream: TcpStream) {
        let session = Session::default();
        tokio::select! {
            () = self.carry(stream, &session) => {}
            _ = self.run.halted(|| self.names_in_use(&session)) => {}
        }
    }

    pub(super) fn names_in_use(&self, session: &Session) -> Vec<String> {
        let (config, url) = (&self.gateway.authority.config, session.url.lock());
        url.as_ref()
            .map(|url| config.url_names(url))
            .unwrap_or_default()
    }

    async fn carry(self: &Arc<Self>, stream: TcpStream, session: &Session) {
        let mut sequel = self.converse(stream, session).await;
        if let Some(Sequel::Tunnel(upgrade, site)) = sequel {
            sequel = Box::pin(self.tunnel(upgrade, site, session)).await;
        }
        if let Some(Sequel::WebSocket {
            client,
            server,
            is_masked,
        }) = sequel
            && let Ok(client) = client.await
        {
            let secrets = is_masked.then_some(&self.gateway.secrets);
            if let Err(error) = Box::pin(websocket::relay(client, server, secrets)).await {
                log::debug!("a WebSocket ended: {error}");
            }
        }
    }

    pub(super) async fn converse(
        self: &Arc<Self>,
        stream: impl Stream,
        session: &Session,
    ) -> Option<Sequel> {
        let service = service_fn(|request| async move {
            Ok::<_, Infallible>(self.respond(request, session).await)
        });
        let connection = crate::http::server().serve_connection(TokioIo::new(stream), service);
        match connection.with_upgrades().await {
            Ok(()) => {}
            Err(error) if error.is_parse() => {
                *session.was_used.lock() = true;
                let refusal = malformed("it is not HTTP/1.1, and nothing else can leave");
                self.refuse("CONNECT", refusal).await;
            }
            Err(error) => log::debug!("a proxied connection ended: {error}"),
        }
        session.sequel.lock().take()
    }

    async fn respond(
        self: &Arc<Self>,
        request: Request<Incoming>,
        session: &Session,
    ) -> Response<Body> {
        *session.was_used.lock() = true;
        if request.method() == Method::CONNECT && !session.is_tunnel {
            return Box::pin(self.open_tunnel(request, session)).await;
        }
        let target = Target::of(&request, &mut session.known.lock());
        let listeners = &self.gateway.proxies.listeners;
        match target {
            // Answered here, so that the run's token goes nowhere.
            Ok(to) if matches!(self.client, Client::Agent) && listeners.is_endpoint(&to.site) => {
                let Ok(response) = Box::pin(crate::http::route(&self.front, None, request)).await;
                response
            }
            Ok(target) => self.forward(target, request, session).await,
            Err(refusal) => {
                let response = self.refuse(request.method().as_str(), refusal).await;
                replies::discard(request).await;
                response
            }
        }
    }

    /// Records a refusal that no decision made.
    pub(super) async fn refuse(&self, method: &str, refusal: Refusal) -> Response<Body> {
        let subject = self.subject(method);
        self.tell(
            &self
                .gateway
                .refuse(&self.run, &subject, None, refusal)
                .await,
        )
    }

    pub(super) fn tell(&self, refusal: &Refusal) -> Response<Body> {
        let sentence = self.gateway.secrets.scrub(refusal.reason.as_str().into());
        replies::refused(refusal, &sentence)
    }
}
