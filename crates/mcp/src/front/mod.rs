//! The streamable HTTP endpoint that agents talk to, in every revision at once.
//!
//! It keeps no sessions: a session id only scopes cancellation, so a restart breaks no client.

mod admission;
mod answer;
mod body;
mod call;
mod cancellation;
mod changes;
mod dispatch;
mod exchange;
mod message;
mod plain;
mod refusal;
mod revision;
mod translate;

use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderMap, Method, Response, StatusCode};
use hyper::body::Incoming;
use tokio::sync::broadcast;

use self::answer::Answer;
pub use self::body::Body;
use self::cancellation::Cancellations;
use self::dispatch::Visit;
use self::exchange::{Exchange, OnDisconnect};
use self::refusal::Refusal;
pub use self::refusal::Rejection;
use self::revision::Era;
use crate::wire;

/// Everything that the endpoint does not decide for itself.
pub trait Handler: Send + Sync + 'static {
    type Caller: Clone + Send + Sync + 'static;

    /// Runs on every request, before its body is read.
    fn authenticate(
        &self,
        bearer: &str,
    ) -> impl Future<Output = Result<Self::Caller, Rejection>> + Send;

    /// Tells callers apart, so that none can cancel another's call.
    fn caller_id<'a>(&self, caller: &'a Self::Caller) -> &'a str;

    /// Whether a server of this name has an endpoint.
    fn serves(&self, server: &str) -> bool;

    /// Guidance for the model, sent in reply to `initialize` and `server/discover`.
    fn instructions(&self) -> Option<&str>;

    /// Answers one request. The future is dropped if the caller cancels.
    fn handle<'a>(
        &'a self,
        caller: &'a Self::Caller,
        server: Option<&'a str>,
        request: wire::Request<'a>,
    ) -> impl Future<Output = wire::Reply> + Send + 'a;

    /// Hears of each message refused before [`Handler::handle`]. The reason quotes none of it.
    fn malformed(&self, caller: &Self::Caller, reason: &str);

    /// The list changes to announce to this caller.
    fn changes(&self, caller: &Self::Caller) -> broadcast::Receiver<wire::List>;

    /// The URI of each resource that this caller subscribed to, when it changes.
    fn updates(&self, _: &Self::Caller) -> broadcast::Receiver<Arc<str>> {
        broadcast::channel(1).1
    }

    /// Takes what the caller must not see out of a progress notification.
    fn scrub(&self, params: Bytes) -> Bytes {
        params
    }

    /// Resolves when this caller's long-lived streams must close.
    fn ended<'a>(&'a self, caller: &'a Self::Caller) -> impl Future<Output = ()> + Send + 'a;
}

/// The endpoint. Its owner accepts connections and routes requests to [`Front::respond`].
pub struct Front<H> {
    handler: Arc<H>,
    cancellations: Arc<Cancellations>,
}

impl<H> Clone for Front<H> {
    fn clone(&self) -> Self {
        Front {
            handler: Arc::clone(&self.handler),
            cancellations: Arc::clone(&self.cancellations),
        }
    }
}

impl<H: Handler> Front<H> {
    pub fn new(handler: Arc<H>) -> Self {
        Front {
            handler,
            cancellations: Arc::default(),
        }
    }

    /// Answers a request to the endpoint of one server, or of all of them.
    ///
    /// A disconnect is noticed by this future or the body being dropped, so the connection must
    /// not allow half-closing.
    pub async fn respond(
        &self,
        request: http::Request<Incoming>,
        server: Option<String>,
    ) -> Response<Body> {
        let (head, body) = request.into_parts();
        let caller = match self.admit(&head.headers, server.as_deref()).await {
            Ok(caller) => caller,
            Err(answer) => return answer.into_response(),
        };
        let visit = Visit {
            front: self.clone(),
            caller,
            server,
            headers: head.headers,
        };
        let exchange = match head.method {
            Method::POST => post(visit, body).await,
            method => about_session(visit, &method),
        };
        match exchange {
            Ok(exchange) => exchange.into_response().await,
            Err(answer) => answer.into_response(),
        }
    }

    async fn admit(&self, headers: &HeaderMap, server: Option<&str>) -> Result<H::Caller, Answer> {
        let caller = match admission::bearer(headers) {
            Ok(bearer) => self.handler.authenticate(bearer).await,
            Err(rejection) => Err(rejection),
        };
        match (caller, admission::check_origin(headers)) {
            (Err(_), Err(refusal)) => Err(refusal.answer(None)),
            (Err(rejection), Ok(())) => Err(rejection.answer()),
            (Ok(caller), Err(refusal)) => Err(self.refuse(&caller, &refusal, None)),
            (Ok(caller), Ok(())) if server.is_some_and(|name| !self.handler.serves(name)) => {
                let refusal = Refusal::http(StatusCode::NOT_FOUND, "no server has this endpoint");
                Err(self.refuse(&caller, &refusal, None))
            }
            (Ok(caller), Ok(())) => Ok(caller),
        }
    }

    fn refuse(&self, caller: &H::Caller, refusal: &Refusal, id: Option<message::Id<'_>>) -> Answer {
        self.handler.malformed(caller, refusal.reason());
        refusal.answer(id)
    }
}

async fn post<H: Handler>(visit: Visit<H>, body: Incoming) -> Result<Exchange, Answer> {
    let body = admission::read_json(&visit.headers, body).await;
    let body = body.map_err(|refusal| visit.refuse(&refusal, None))?;
    let on_disconnect = match Era::of_headers(&visit.headers) {
        Ok(Era::Legacy) => OnDisconnect::Finish,
        Ok(Era::Modern) | Err(_) => OnDisconnect::Cancel,
    };
    Ok(Exchange::new(on_disconnect, |events| async move {
        visit.answer(&body, &events).await
    }))
}

/// The legacy GET stream, and DELETE, which finds nothing to delete.
fn about_session<H: Handler>(visit: Visit<H>, method: &Method) -> Result<Exchange, Answer> {
    let refusal = match (Era::of_headers(&visit.headers), method) {
        (Ok(Era::Legacy), &Method::GET) if admission::accepts_events(&visit.headers) => {
            return Ok(Exchange::new(OnDisconnect::Cancel, |events| async move {
                changes::legacy_stream(&*visit.front.handler, &visit.caller, &events).await
            }));
        }
        (Ok(Era::Legacy), &Method::GET) => Refusal::http(
            StatusCode::NOT_ACCEPTABLE,
            "a GET must accept text/event-stream",
        ),
        (Ok(Era::Legacy), &Method::DELETE) => return Err(Answer::Empty(StatusCode::OK)),
        (Ok(_), _) => Refusal::http(StatusCode::METHOD_NOT_ALLOWED, "send messages with POST"),
        (Err(refusal), _) => refusal,
    };
    Err(visit.refuse(&refusal, None))
}
