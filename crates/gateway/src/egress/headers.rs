//! The headers that concern the proxy itself.

use bailiwick_mcp::trace::{TRACEPARENT, TraceParent};
use http::header::{CONNECTION, CONTENT_LENGTH, TRANSFER_ENCODING, UPGRADE};
use http::{HeaderMap, HeaderName, HeaderValue};

const METHOD_OVERRIDES: [&str; 3] = [
    "x-http-method-override",
    "x-http-method",
    "x-method-override",
];

pub(super) fn upgrades_to_websocket(headers: &HeaderMap) -> bool {
    tokens(headers, UPGRADE).any(|protocol| protocol.eq_ignore_ascii_case("websocket"))
}

/// The methods that a request asks its server to use in place of its own.
pub(super) fn method_overrides(headers: &HeaderMap) -> Vec<String> {
    // Some servers read `_` in a name as `-`.
    let overrides =
        |name: &str| name.starts_with('x') && METHOD_OVERRIDES.contains(&&*name.replace('_', "-"));
    let given = headers.iter().filter(|(name, _)| overrides(name.as_str()));
    let methods = given.flat_map(|(_, value)| value.to_str().unwrap_or_default().split(','));
    methods.map(|method| method.trim().to_owned()).collect()
}

/// Removes what was meant for one connection only, and offers a WebSocket again if there is one.
pub(super) fn for_next_hop(headers: &mut HeaderMap, is_websocket: bool) {
    let is_local = |name: &&HeaderName| match name.as_str() {
        "connection" | "keep-alive" | "te" | "trailer" | "transfer-encoding" | "upgrade"
        | "expect" => true,
        // It offers a way around the proxy, which a sandbox does not have.
        "alt-svc" => true,
        name => name.starts_with("proxy-"),
    };
    let mut local: Vec<HeaderName> = headers.keys().filter(is_local).cloned().collect();
    if local.contains(&TRANSFER_ENCODING) {
        local.push(CONTENT_LENGTH);
    }
    let listed = tokens(headers, CONNECTION).filter(|name| *name != "keep-alive");
    local.extend(listed.flat_map(HeaderName::try_from));
    for name in local {
        headers.remove(name);
    }
    if is_websocket {
        headers.insert(CONNECTION, HeaderValue::from_static("Upgrade"));
        headers.insert(UPGRADE, HeaderValue::from_static("websocket"));
    }
}

pub(super) fn tokens(headers: &HeaderMap, name: HeaderName) -> impl Iterator<Item = &str> {
    let values = headers.get_all(name).into_iter();
    let tokens = values.flat_map(|value| value.to_str().unwrap_or("?").split(','));
    tokens.map(str::trim)
}

/// Puts the gateway's `span` into the client's trace. A site is never sent a context unasked.
pub(super) fn continue_trace(headers: &mut HeaderMap, span: Option<TraceParent>) {
    if TraceParent::of_headers(headers).is_none() {
        if headers.remove(TRACEPARENT).is_some() {
            headers.remove("tracestate");
        }
    } else if let Some(Ok(value)) = span.map(|span| span.to_string().try_into()) {
        headers.insert(TRACEPARENT, value);
    }
}
