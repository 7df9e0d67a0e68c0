//! The last word on a request, as a plain response or as the end of an event stream.

use bytes::Bytes;
use http::header::{ALLOW, CACHE_CONTROL, CONTENT_TYPE, WWW_AUTHENTICATE};
use http::{HeaderValue, Response, StatusCode};
use serde_json::Value;

use super::body::{Body, Pieces};
use super::message::Id;
use crate::headers;

#[derive(Debug)]
pub(super) enum Answer {
    /// A JSON-RPC response.
    Message(StatusCode, Pieces),
    /// The response to `initialize`, with the id of the new session.
    Handshake(HeaderValue, Pieces),
    Empty(StatusCode),
    /// An event stream ends without a response, as that of a cancelled request must.
    Silence,
}

impl Answer {
    pub(super) fn result(id: Id<'_>, result: &Value) -> Self {
        Answer::Message(StatusCode::OK, response(Some(id), "result", result))
    }

    pub(super) fn error(status: StatusCode, id: Option<Id<'_>>, error: &Value) -> Self {
        Answer::Message(status, response(id, "error", error))
    }

    pub(super) fn into_response(self) -> Response<Body> {
        match self {
            Answer::Message(status, message) => json_response(status, message),
            Answer::Handshake(session, message) => {
                let mut response = json_response(StatusCode::OK, message);
                response.headers_mut().insert(headers::SESSION_ID, session);
                response
            }
            Answer::Empty(status) => {
                let mut response = Response::default();
                *response.status_mut() = status;
                response
            }
            Answer::Silence => event_response(Body::default()),
        }
    }

    /// What is left to send once a stream has begun.
    pub(super) fn into_event(self) -> Pieces {
        match self {
            Answer::Message(_, message) | Answer::Handshake(_, message) => event(message),
            Answer::Empty(_) | Answer::Silence => Pieces::default(),
        }
    }
}

/// Puts an envelope around the `result` or `error` that `write` writes, of roughly `size` bytes.
pub(super) fn envelope(
    id: Option<Id<'_>>,
    member: &str,
    size: usize,
    write: impl FnOnce(&mut Pieces),
) -> Pieces {
    let mut out = Pieces::around(size);
    let id = id.map_or("null", Id::text);
    for text in [r#"{"jsonrpc":"2.0","id":"#, id, ",\"", member, "\":"] {
        out.write(text);
    }
    write(&mut out);
    out.write("}");
    out
}

pub(super) fn response(id: Option<Id<'_>>, member: &str, value: &Value) -> Pieces {
    let text = value.to_string();
    envelope(id, member, text.len(), |out| out.write(&text))
}

/// Frames one JSON message as a server-sent event.
pub(super) fn event(message: impl IntoIterator<Item = Bytes>) -> Pieces {
    let mut out = Pieces::default();
    out.write("event: message\ndata: ");
    for piece in message {
        if memchr::memchr2(b'\n', b'\r', &piece).is_none() {
            out.write_part(&piece, &piece);
        } else {
            // A line break would end the event, and in JSON it can only be insignificant space.
            let mut line = Vec::from(piece);
            line.retain(|byte| !matches!(byte, b'\n' | b'\r'));
            out.share(line.into());
        }
    }
    out.write("\n\n");
    out
}

pub(super) fn event_response(body: Body) -> Response<Body> {
    let mut response = Response::new(body);
    let headers = response.headers_mut();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("text/event-stream"));
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    // Otherwise nginx holds events back until its buffer fills.
    headers.insert("x-accel-buffering", HeaderValue::from_static("no"));
    response
}

fn json_response(status: StatusCode, message: Pieces) -> Response<Body> {
    const JSON: HeaderValue = HeaderValue::from_static("application/json");
    let mut response = Response::new(Body::whole(message));
    *response.status_mut() = status;
    let headers = response.headers_mut();
    headers.insert(CONTENT_TYPE, JSON);
    if status == StatusCode::UNAUTHORIZED {
        let challenge = HeaderValue::from_static(r#"Bearer realm="bailiwick""#);
        headers.insert(WWW_AUTHENTICATE, challenge);
    } else if status == StatusCode::METHOD_NOT_ALLOWED {
        headers.insert(ALLOW, HeaderValue::from_static("GET, POST, DELETE"));
    }
    response
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn line_breaks_cannot_split_an_event() {
        let message = Bytes::from_static(b"{\r\n\n\"a\":\"b\\n\"\n}");
        let framed = event([message]).collect::<Vec<_>>().concat();
        assert_eq!(framed, b"event: message\ndata: {\"a\":\"b\\n\"}\n\n");
    }
}
