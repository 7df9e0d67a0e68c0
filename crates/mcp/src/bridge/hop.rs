//! One HTTP exchange with the gateway.

use std::sync::Arc;

use bailiwick_core::json::{Json, Object};
use bytes::Bytes;
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HOST};
use http::request::Builder;
use http::{Request, StatusCode};
use http_body_util::{BodyExt, Full};
use serde_json::Value;

use super::message::{self, Message};
use super::{Bridge, Target};
use crate::client::{ReplyBody, connect};
use crate::headers;
use crate::upstream::Events;

const EVENT_STREAM: &str = "text/event-stream";
const UNREACHABLE: &str = "The gateway is not running. Ask the user to run `bailiwick serve`.";

pub(super) enum Failure {
    /// Nothing happened. It holds what to do about that.
    NotSent(String),
    Unanswered,
}

/// The messages of a reply, whether it is a stream or one document.
pub(super) struct Replies {
    pub(super) status: StatusCode,
    body: ReplyBody<Full<Bytes>>,
    events: Option<Events>,
}

impl Replies {
    /// `None` at the end, and if the connection broke.
    pub(super) async fn next(&mut self) -> Option<Bytes> {
        let Some(events) = &mut self.events else {
            let whole = (&mut self.body).collect().await.ok()?.to_bytes();
            return (!whole.is_empty()).then_some(whole);
        };
        loop {
            if let Some(data) = events.next_data().ok()? {
                return Some(data);
            }
            let frame = self.body.frame().await?.ok()?;
            events.feed(frame.into_data().unwrap_or_default());
        }
    }
}

/// Sends a message, and passes on all that comes back.
pub(super) async fn post(bridge: &Bridge, target: &Target, sent: &Message) -> Result<(), Failure> {
    let mut request = Request::post(target.url.path()).header(CONTENT_TYPE, "application/json");
    request = match &sent.version {
        None => request.header(headers::SESSION_ID, &bridge.session),
        Some(version) => request
            .header(headers::PROTOCOL_VERSION, headers::encode(version))
            .header(headers::METHOD, headers::encode(&sent.method)),
    };
    if let Some(name) = &sent.name {
        request = request.header(headers::NAME, headers::encode(name));
    }
    let mut replies = send(target, request, sent.text.clone()).await?;
    let Some(id) = &sent.id else {
        return Ok(());
    };
    while let Some(reply) = replies.next().await {
        let members = str::from_utf8(&reply).ok().map(Object::lenient);
        let members = members.and_then(Result::ok).ok_or(Failure::Unanswered)?;
        if members.get("method").is_some() {
            bridge.say(reply.clone()).await;
        } else if members.get("id").is_none_or(Json::is_null) {
            // It was refused before its id was read, and the host cannot match that to a request.
            let error = members.get("error").ok_or(Failure::Unanswered)?;
            let error: Value = serde_json::from_str(error.text()).unwrap_or_default();
            if replies.status == StatusCode::UNAUTHORIZED {
                let why = error.get("message").and_then(Value::as_str);
                let why = why.unwrap_or("it is not valid");
                let advice = format!("The gateway does not accept the run's token: {why}.");
                return Err(Failure::NotSent(advice));
            }
            bridge.say(message::response(id, "error", &error)).await;
            return Ok(());
        } else {
            bridge.say(reply.clone()).await;
            return Ok(());
        }
    }
    Err(Failure::Unanswered)
}

/// Opens the stream on which the gateway announces list changes.
pub(super) async fn listen(target: &Target) -> Option<Replies> {
    let opened = send(target, Request::get(target.url.path()), Bytes::new()).await;
    opened.ok().filter(|replies| replies.status.is_success())
}

async fn send(target: &Target, request: Builder, body: Bytes) -> Result<Replies, Failure> {
    let request = request
        .header(HOST, target.url.authority())
        .header(ACCEPT, format!("application/json, {EVENT_STREAM}"))
        .header(AUTHORIZATION, format!("Bearer {}", target.token))
        .body(Full::new(body))
        .map_err(|_| Failure::NotSent("The run's token is malformed.".to_owned()))?;
    let connection = connect(&target.url).await;
    let mut connection = connection.map_err(|_| Failure::NotSent(UNREACHABLE.to_owned()))?;
    let response = connection.send(Box::new(request)).await;
    let (head, body) = response.map_err(|_| Failure::Unanswered)?.into_parts();
    let kind = head.headers.get(CONTENT_TYPE);
    let is_stream = kind.is_some_and(|kind| kind.as_bytes().starts_with(EVENT_STREAM.as_bytes()));
    Ok(Replies {
        status: head.status,
        body: ReplyBody::new(body, connection, Arc::default()),
        events: is_stream.then(Events::default),
    })
}
