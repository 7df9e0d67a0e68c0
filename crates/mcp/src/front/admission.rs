//! What a request must get right in HTTP before its JSON is looked at.

use std::time::Duration;

use bytes::Bytes;
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_ENCODING, CONTENT_TYPE, ORIGIN};
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use http_body_util::BodyExt;
use hyper::body::{Body as _, Incoming};
use tokio::time::{Instant, sleep_until, timeout};
use url::{Host, Url};

use super::refusal::{Refusal, Rejection};
use crate::wire::MAX_REQUEST_BYTES;

/// The longest pause within a body.
const STALL: Duration = Duration::from_secs(10);
/// The longest that a whole body may take, however steadily it trickles in.
const UPLOAD: Duration = Duration::from_secs(120);
/// How long a refused body is still read.
const LINGER: Duration = Duration::from_secs(5);

/// A header's value, unless it is absent or repeated.
pub(super) fn only(headers: &HeaderMap, name: HeaderName) -> Option<&HeaderValue> {
    let mut values = headers.get_all(name).iter();
    values.next().filter(|_| values.next().is_none())
}

pub(super) fn bearer(headers: &HeaderMap) -> Result<&str, Rejection> {
    only(headers, AUTHORIZATION)
        .and_then(|value| value.to_str().ok()?.split_once(' '))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map(|(_, token)| token.trim_ascii())
        .ok_or_else(|| {
            Rejection::Unauthorized("send one `Authorization: Bearer TOKEN` header".to_owned())
        })
}

/// Keeps out web pages, which can reach a local port by rebinding their own name to it.
pub(super) fn check_origin(headers: &HeaderMap) -> Result<(), Refusal> {
    if headers.get_all(ORIGIN).iter().all(is_loopback) {
        return Ok(());
    }
    let reason = "a web page may only call this endpoint from a loopback origin";
    Err(Refusal::http(StatusCode::FORBIDDEN, reason))
}

fn is_loopback(origin: &HeaderValue) -> bool {
    let url = origin.to_str().ok().and_then(|text| Url::parse(text).ok());
    url.is_some_and(|url| match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    })
}

pub(super) fn accepts_events(headers: &HeaderMap) -> bool {
    let covers_events = |range: &str| {
        let media = range.split(';').next().unwrap_or(range).trim_ascii();
        ["text/event-stream", "text/*", "*/*"]
            .iter()
            .any(|known| media.eq_ignore_ascii_case(known))
    };
    let values = headers.get_all(ACCEPT).iter();
    let mut ranges = values.flat_map(|value| value.to_str().unwrap_or_default().split(','));
    ranges.any(covers_events) || !headers.contains_key(ACCEPT)
}

/// Reads a body that is declared to be plain JSON, within the limits of size and time.
pub(super) async fn read_json(headers: &HeaderMap, mut body: Incoming) -> Result<Bytes, Refusal> {
    let unsupported = |reason| Err(Refusal::http(StatusCode::UNSUPPORTED_MEDIA_TYPE, reason));
    let read = if !only(headers, CONTENT_TYPE).is_some_and(is_json) {
        unsupported("the Content-Type must be application/json, in UTF-8")
    } else if headers.contains_key(CONTENT_ENCODING) {
        unsupported("the body must not have a Content-Encoding")
    } else {
        collect(&mut body).await
    };
    if read.is_err() && !body.is_end_stream() {
        // Closing on a client that is still sending would show it a reset, and not the refusal.
        let discard = async move { while let Some(Ok(_)) = body.frame().await {} };
        tokio::spawn(timeout(LINGER, discard));
    }
    read
}

fn is_json(content_type: &HeaderValue) -> bool {
    let text = content_type.to_str().unwrap_or_default();
    let mut parts = text.split(';').map(str::trim_ascii);
    let is_other_charset = |(name, value): (&str, &str)| {
        name.eq_ignore_ascii_case("charset")
            && !value.trim_matches('"').eq_ignore_ascii_case("utf-8")
    };
    let media = parts.next().unwrap_or_default();
    media.eq_ignore_ascii_case("application/json")
        && !parts.any(|part| part.split_once('=').is_some_and(is_other_charset))
}

async fn collect(body: &mut Incoming) -> Result<Bytes, Refusal> {
    let too_large = || {
        Refusal::http(StatusCode::PAYLOAD_TOO_LARGE, "the message is too large")
            .with_detail(format!("the limit is {MAX_REQUEST_BYTES} bytes"))
    };
    if body.size_hint().lower() > MAX_REQUEST_BYTES as u64 {
        return Err(too_large());
    }
    let mut deadline = None;
    let mut whole = Vec::new();
    while !body.is_end_stream() {
        // The clock is only read if the body did not arrive with its headers.
        let stalled = async {
            let now = Instant::now();
            sleep_until((now + STALL).min(*deadline.get_or_insert(now + UPLOAD))).await;
        };
        let frame = tokio::select! {
            biased;
            frame = body.frame() => frame,
            () = stalled => {
                return Err(Refusal::http(StatusCode::REQUEST_TIMEOUT, "the body stalled"));
            }
        };
        let Some(frame) = frame else { break };
        let frame = frame.map_err(|_| Refusal::invalid("the body was cut short"))?;
        let data = frame.into_data().unwrap_or_default();
        if data.len() > MAX_REQUEST_BYTES - whole.len() {
            return Err(too_large());
        }
        if whole.is_empty() && body.is_end_stream() {
            return Ok(data);
        }
        whole.extend_from_slice(&data);
    }
    Ok(whole.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_origins_pass() {
        let passes = |origin| is_loopback(&HeaderValue::from_static(origin));
        assert!(passes("http://localhost:3000") && passes("http://[::1]"));
        assert!(!passes("null") && !passes("http://localhost.example"));
        assert!(!passes("http://127.0.0.1.example") && !passes("http://localhost@example"));
    }

    #[test]
    fn only_json_in_utf8_passes() {
        let passes = |content_type| is_json(&HeaderValue::from_static(content_type));
        assert!(passes("application/json") && passes("Application/JSON; charset=\"UTF-8\""));
        assert!(!passes("application/json; charset=utf-16") && !passes("application/jsonl"));
    }
}
