//! A request read whole, so that an approval can be bound to it.

use std::collections::BTreeMap;
use std::time::Duration;

use bailiwick_core::{Control, Digest};
use bytes::Bytes;
use http::header::{CONTENT_LENGTH, HOST};
use http::request::Parts;
use http::{HeaderMap, HeaderName, HeaderValue, Request};
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::Incoming;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::credentials::CARRIERS;
use super::replies::malformed;
use super::target::Target;
use super::{Payload, headers};
use crate::confirm::Exact;
use crate::refusal::Refusal;

const LARGEST_BODY: usize = 1 << 20;
const READING: Duration = Duration::from_secs(20);
/// These differ between a request and its repeat. They are neither bound nor sent.
const INCIDENTAL: [&str; 7] = [
    "baggage",
    "sentry-trace",
    "traceparent",
    "tracestate",
    "x-correlation-id",
    "x-request-id",
    "x-stainless-retry-count",
];

/// A request at first sight, with its body still to come.
pub(super) struct Unread;

impl Exact for Unread {
    const ASKS_ITSELF: bool = true;

    fn content(&self) -> Option<&str> {
        None
    }

    async fn version(&self) -> Result<Option<String>, Refusal> {
        Ok(None)
    }
}

/// All of it that will be sent is in `content`.
pub(super) struct Bound {
    pub(super) target: Target,
    pub(super) content: String,
    head: Parts,
    pub(super) body: Bytes,
}

#[derive(Serialize)]
struct Shown<'s> {
    method: &'s str,
    url: String,
    headers: BTreeMap<&'s str, Vec<Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    body: Option<Value>,
}

impl Bound {
    pub(super) async fn read(
        target: &Target,
        request: Request<Incoming>,
    ) -> Result<Bound, Refusal> {
        let (mut head, body) = request.into_parts();
        let body = whole(body).await?;
        headers::for_next_hop(&mut head.headers, false);
        head.headers.remove(HOST);
        INCIDENTAL
            .into_iter()
            .for_each(|name| drop(head.headers.remove(name)));
        let states_length = head.headers.remove(CONTENT_LENGTH).is_some();
        let path = head.uri.path_and_query().map_or("/", |path| path.as_str());
        let shown = Shown {
            method: target.method.as_str(),
            url: format!("{}{path}", target.site),
            headers: shown_headers(&head.headers),
            body: (!body.is_empty()).then(|| text_or_digest(&body)),
        };
        let content = serde_json::to_string(&shown).map_err(malformed)?;
        if states_length {
            head.headers.insert(CONTENT_LENGTH, body.len().into());
        }
        Ok(Bound {
            target: target.clone(),
            content,
            head,
            body,
        })
    }

    pub(super) fn request(&self) -> Request<Payload> {
        Request::from_parts(
            self.head.clone(),
            Payload::Right(Full::new(self.body.clone())),
        )
    }
}

async fn whole(body: Incoming) -> Result<Bytes, Refusal> {
    match timeout(READING, Limited::new(body, LARGEST_BODY).collect()).await {
        Ok(Ok(body)) => Ok(body.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => {
            let reason = format!(
                "This request needs a person's approval, and a body over {} MiB cannot be held for one. Ask the user to grant its destination.",
                LARGEST_BODY >> 20
            );
            Err(Refusal::new(Control::Approval, "too_large", reason))
        }
        _ => Err(malformed("its body did not arrive whole")),
    }
}

/// A key is bound by its digest, which keeps it out of the store.
fn shown_headers(headers: &HeaderMap) -> BTreeMap<&str, Vec<Value>> {
    let show = |name: &HeaderName, value: &HeaderValue| match CARRIERS.contains(&name.as_str()) {
        true => digest(value.as_bytes()),
        false => text_or_digest(value.as_bytes()),
    };
    let values = |name| {
        headers
            .get_all(name)
            .iter()
            .map(|value| show(name, value))
            .collect()
    };
    headers
        .keys()
        .map(|name| (name.as_str(), values(name)))
        .collect()
}

fn text_or_digest(bytes: &[u8]) -> Value {
    str::from_utf8(bytes).map_or_else(|_| digest(bytes), Value::from)
}

fn digest(bytes: &[u8]) -> Value {
    json!({ "bytes": bytes.len(), "sha256": Digest::of(bytes) })
}
