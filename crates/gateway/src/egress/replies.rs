//! What the proxy says for itself.

use std::io;
use std::time::Duration;

use bailiwick_core::Control;
use bailiwick_mcp::front::Body;
use bytes::Bytes;
use http::header::{CONTENT_TYPE, EXPECT};
use http::{HeaderName, HeaderValue, Request, Response, StatusCode};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::ext::ReasonPhrase;

use crate::refusal::Refusal;

/// Tells a refusal from a server's own 403.
const CAUSE: HeaderName = HeaderName::from_static("bailiwick-refusal");
const APPROVAL: HeaderName = HeaderName::from_static("bailiwick-approval");
const LONGEST_PHRASE: usize = 600;
/// How long a refused body is still read.
const LINGER: Duration = Duration::from_secs(2);

/// Why a permitted request got no reply.
pub(super) enum Failure {
    /// It was not sent.
    Refused(Refusal),
    Unsent(io::Error),
    /// The server may have acted on it.
    Lost(io::Error),
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        Failure::Refused(refusal)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Failure::Unsent(error)
    }
}

/// The refusal of what is not a well-formed request for one site.
pub(super) fn malformed(why: impl std::fmt::Display) -> Refusal {
    let reason = format!("This request cannot be checked: {why}.");
    Refusal::new(Control::Access, "unreadable", reason)
}

pub(super) fn refused(refusal: &Refusal, sentence: &str) -> Response<Body> {
    let mut response = saying(StatusCode::FORBIDDEN, sentence);
    let cause = HeaderValue::from_static(refusal.cause);
    response.headers_mut().insert(CAUSE, cause);
    let approval = refusal
        .approval
        .as_ref()
        .and_then(|id| HeaderValue::try_from(id).ok());
    response
        .headers_mut()
        .extend(approval.map(|id| (APPROVAL, id)));
    response
}

/// Some clients show only the body and some only the status line, so the sentence is in both.
pub(super) fn saying(status: StatusCode, sentence: &str) -> Response<Body> {
    let text = format!("Bailiwick: {sentence}\n");
    let printable = text.bytes().filter(|byte| matches!(byte, b' '..=b'~'));
    let phrase = ReasonPhrase::try_from(Vec::from_iter(printable.take(LONGEST_PHRASE)));
    let mut response = Response::new(Bytes::from(text).into());
    *response.status_mut() = status;
    let plain = HeaderValue::from_static("text/plain; charset=utf-8");
    response.headers_mut().insert(CONTENT_TYPE, plain);
    if let Ok(phrase) = phrase {
        response.extensions_mut().insert(phrase);
    }
    response
}

/// Closing on a client that is still sending would show it a reset, and not the refusal.
pub(super) async fn discard(request: Request<Incoming>) {
    if !request.headers().contains_key(EXPECT) {
        let mut body = request.into_body();
        let reading = async { while let Some(Ok(_)) = body.frame().await {} };
        let _ = tokio::time::timeout(LINGER, reading).await;
    }
}
