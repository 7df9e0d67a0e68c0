//! `CONNECT`. A tunnel ends at the proxy: opening one looks nothing up and dials nothing.

use std::sync::Arc;
use std::time::Duration;

use bailiwick_core::Site;
use bailiwick_mcp::front::Body;
use bailiwick_store::Status;
use http::header::USER_AGENT;
use http::{Request, Response};
use hyper::body::Incoming;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use rustls::server::Acceptor;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::time::timeout;
use tokio_rustls::LazyConfigAcceptor;

use super::replies::malformed;
use super::session::{Sequel, Session};
use super::target::{Known, disagreement};
use super::{Proxy, Stream};
use crate::refusal::Refusal;

const METHOD: &str = "CONNECT";
const TLS_HANDSHAKE: u8 = 0x16;
/// A client of a protocol in which the server speaks first would wait for ever.
const OPENING_LIMIT: Duration = Duration::from_secs(10);

impl Proxy {
    pub(super) async fn open_tunnel(
        &self,
        mut request: Request<Incoming>,
        session: &Session,
    ) -> Response<Body> {
        let authority = request.uri().authority().map_or("", |given| given.as_str());
        let site = match Site::parse(request.uri().port_u16() != Some(80), authority) {
            Ok(site) => site,
            Err(why) => return self.refuse(METHOD, malformed(why)).await,
        };
        // Python and npm show why a tunnel was refused. curl, and git and cargo with it, show only
        // a number, so they are told inside the tunnel. They are the ones that name themselves.
        if !request.headers().contains_key(USER_AGENT)
            && let Err(refusal) = self.check_site(&site).await
        {
            return self.tell(&refusal);
        }
        *session.sequel.lock() = Some(Sequel::Tunnel(hyper::upgrade::on(&mut request), site));
        Response::default()
    }

    pub(super) async fn tunnel(
        self: &Arc<Self>,
        upgrade: OnUpgrade,
        site: Site,
        outer: &Session,
    ) -> Option<Sequel> {
        let stream = TokioIo::new(upgrade.await.ok()?);
        let opened = timeout(OPENING_LIMIT, self.decrypt(stream, site.clone())).await;
        match opened.unwrap_or(Ok(None)) {
            Ok(Some((stream, site))) => {
                let session = outer.within(Known::tunnel(site));
                let sequel = self.converse(stream, &session).await;
                if *session.was_used.lock() {
                    return sequel;
                }
            }
            Ok(None) => {}
            Err(refusal) => {
                self.refuse(METHOD, refusal).await;
                return None;
            }
        }
        // No request was recorded, so the attempt itself is.
        let _ = self.check_site(&site).await;
        None
    }

    /// Takes off TLS, if the client speaks it. `None` if the client gives up.
    async fn decrypt(
        &self,
        stream: impl Stream,
        mut site: Site,
    ) -> Result<Option<(Box<dyn Stream>, Site)>, Refusal> {
        let mut stream = BufReader::new(stream);
        let Ok([first, ..]) = stream.fill_buf().await else {
            return Ok(None);
        };
        site.is_secure = *first == TLS_HANDSHAKE;
        if !site.is_secure {
            return Ok(Some((Box::new(stream), site)));
        }
        let hello = LazyConfigAcceptor::new(Acceptor::default(), stream).await;
        let hello = hello.map_err(|_| malformed("its TLS greeting is not valid"))?;
        let agrees = |name| Site::parse(true, name).is_ok_and(|named| named.host == site.host);
        if !hello.client_hello().server_name().is_none_or(agrees) {
            return Err(disagreement("TLS server name", &site));
        }
        let identity = self.egress.authority.identity(&site).map_err(malformed)?;
        match hello.into_stream(identity).await {
            Ok(stream) => Ok(Some((Box::new(stream), site))),
            Err(error) => {
                log::warn!("a client's TLS handshake for {site} failed: {error}");
                Ok(None)
            }
        }
    }

    /// Refuses, on the record, a host and port that no request could be allowed to.
    async fn check_site(&self, site: &Site) -> Result<(), Refusal> {
        let (scope, by) = (&self.run.standing().scope, self.requester());
        let could_serve = |is_secure| {
            let site = Site {
                is_secure,
                ..site.clone()
            };
            self.gateway.proxies.listeners.is_endpoint(&site)
                || site.whole().is_ok_and(|all| scope.could_reach(&all, by))
        };
        if could_serve(true) || could_serve(false) {
            return Ok(());
        }
        let (gateway, subject) = (&self.gateway, self.subject(METHOD));
        let call = match site.lower_tunnel(by) {
            Ok(call) => call,
            Err(why) => return Err(gateway.refuse(&self.run, &subject, None, why.into()).await),
        };
        // It passes only if the run has just been widened.
        let cleared = gateway.clear(&self.run, &subject, call, &()).await?;
        cleared.settle(Status::NotSent, None);
        Ok(())
    }
}
