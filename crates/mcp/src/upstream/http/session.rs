//! Requests to one HTTP server in one era, under its session id if it gave one.

use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderValue, Method, header};
use tokio::runtime::Handle;
use tokio::time::timeout;

use super::HttpEndpoint;
use super::Outgoing;
use super::response::Response;
use crate::headers;
use crate::upstream::cancel::{Cancel, unless};
use crate::upstream::error::{Cause, Fault};
use crate::upstream::message;
use crate::upstream::peer::Era;
use crate::upstream::server::Server;
use crate::upstream::{Tools, mirror};
use crate::wire::{MODERN, Reply, Request};

/// The limit on a message that nobody waits for.
pub(super) const COURTESY_TIMEOUT: Duration = Duration::from_secs(5);

pub(in crate::upstream) struct Session {
    pub(super) endpoint: HttpEndpoint,
    pub(super) server: Arc<Server>,
    pub(super) era: Era,
    id: OnceLock<HeaderValue>,
    revision: OnceLock<HeaderValue>,
    open: AtomicBool,
}

impl Session {
    pub(super) fn new(endpoint: &HttpEndpoint, server: &Arc<Server>, era: Era) -> Arc<Session> {
        let session = Session {
            endpoint: endpoint.clone(),
            server: Arc::clone(server),
            era,
            id: OnceLock::new(),
            revision: OnceLock::new(),
            open: AtomicBool::new(true),
        };
        if era == Era::Modern {
            session.agree_on(MODERN);
        }
        Arc::new(session)
    }

    pub(super) fn agree_on(&self, revision: &'static str) {
        let _ = self.revision.set(HeaderValue::from_static(revision));
    }

    pub(super) fn has_id(&self) -> bool {
        self.id.get().is_some()
    }

    pub(in crate::upstream) fn is_open(&self) -> bool {
        self.open.load(Ordering::Acquire)
    }

    /// Makes the next request start with a new handshake.
    pub(super) fn close(&self) {
        if self.open.swap(false, Ordering::AcqRel) {
            self.server.forget_tools();
        }
    }

    pub(in crate::upstream) async fn call(
        self: &Arc<Self>,
        request: &Request<'_>,
        tools: Option<&Tools>,
        cancel: Option<&Cancel>,
    ) -> Result<Reply, Fault> {
        let id = self.server.next_id();
        // A modern server takes the closing of the stream as the cancellation.
        let session = (self.era == Era::Legacy).then_some(self);
        let mut in_flight = InFlight { session, id };
        let mut exchange = pin!(async {
            let response = self.endpoint.send(self.post(id, request, tools)).await?;
            self.reply(response, id, request.progress.as_ref()).await
        });
        let outcome = match unless(cancel, &mut exchange).await {
            Some(outcome) => outcome,
            None if self.era == Era::Modern => Err(Cause::Cancelled.into()),
            None => {
                in_flight.cancel();
                exchange.await
            }
        };
        in_flight.session = None;
        outcome
    }

    /// Sends the opening request, whose response may assign a session id.
    pub(super) async fn open_with(&self, request: &Request<'_>) -> Result<Reply, Fault> {
        let id = self.server.next_id();
        let mut response = self.endpoint.send(self.post(id, request, None)).await?;
        if let Some(assigned) = response.session_id.take()
            && self.era == Era::Legacy
            && response.status.is_success()
        {
            // A copy, because the original keeps the connection's whole read buffer alive.
            let copy = HeaderValue::from_bytes(assigned.as_bytes());
            let _ = self.id.set(copy.unwrap_or(assigned));
        }
        self.reply(response, id, None).await
    }

    /// Sends a notification, or the answer to a request from the server.
    pub(super) async fn tell(&self, message: Vec<u8>) -> Result<(), Fault> {
        let request = self.request(Method::POST, message);
        let response = self.endpoint.send(request).await?;
        let status = response.status;
        response.release();
        let accepted = status.is_success().then_some(());
        accepted.ok_or(Cause::Status(status).into())
    }

    pub(super) fn post(&self, id: u64, request: &Request<'_>, tools: Option<&Tools>) -> Outgoing {
        let mut post = self.request(Method::POST, message::request(id, request, self.era));
        if self.era == Era::Modern {
            mirror::add_headers(request, tools, post.headers_mut());
        }
        post
    }

    /// A legacy request for a stream, which continues after `last_id` if there is one.
    pub(super) fn get(&self, last_id: Option<&Bytes>) -> Outgoing {
        let mut get = self.request(Method::GET, Vec::new());
        let stream = HeaderValue::from_static("text/event-stream");
        get.headers_mut().insert(header::ACCEPT, stream);
        if let Some(Ok(id)) = last_id.map(|id| HeaderValue::from_bytes(id)) {
            get.headers_mut().insert("last-event-id", id);
        }
        get
    }

    fn request(&self, method: Method, body: Vec<u8>) -> Outgoing {
        let mut request = self.endpoint.request(method, body);
        let set = request.headers_mut();
        if let Some(revision) = self.revision.get() {
            set.insert(headers::PROTOCOL_VERSION, revision.clone());
        }
        if let Some(id) = self.id.get() {
            set.insert(headers::SESSION_ID, id.clone());
        }
        request
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if self.has_id() && self.is_open() {
            let endpoint = self.endpoint.clone();
            let delete = self.request(Method::DELETE, Vec::new());
            in_background(async move { endpoint.send(delete).await.map(Response::release) });
        }
    }
}

/// Cancels a legacy call that is dropped before its reply.
struct InFlight<'a> {
    session: Option<&'a Arc<Session>>,
    id: u64,
}

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        self.cancel();
    }
}

impl InFlight<'_> {
    fn cancel(&mut self) {
        if let Some(session) = self.session.take().cloned() {
            let cancellation = message::cancellation(self.id);
            in_background(async move { session.tell(cancellation).await });
        }
    }
}

fn in_background(courtesy: impl Future<Output = Result<(), Fault>> + Send + 'static) {
    if let Ok(runtime) = Handle::try_current() {
        runtime.spawn(async { timeout(COURTESY_TIMEOUT, courtesy).await });
    }
}
