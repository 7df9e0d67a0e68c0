//! Sends each message where it belongs, and answers those that concern the protocol itself.

use bailiwick_core::json::Json;
use http::{HeaderMap, HeaderValue, StatusCode};
use serde_json::{Value, json};

use super::answer::{self, Answer};
use super::cancellation::CallName;
use super::exchange::Events;
use super::message::{Id, Message};
use super::refusal::Refusal;
use super::revision::Era;
use super::{Front, Handler, changes, translate};
use crate::{headers, wire};

/// One HTTP request from a known caller.
pub(super) struct Visit<H: Handler> {
    pub(super) front: Front<H>,
    pub(super) caller: H::Caller,
    pub(super) server: Option<String>,
    pub(super) headers: HeaderMap,
}

impl<H: Handler> Visit<H> {
    pub(super) async fn answer(&self, body: &[u8], events: &Events) -> Answer {
        let message = match Message::parse(body) {
            Ok(message) => message,
            Err(refusal) => return self.refuse(&refusal, Id::salvage(body)),
        };
        let era = match Era::of_message(&self.headers, &message) {
            Ok(era) => era,
            Err(refusal) => return self.refuse(&refusal, message.id),
        };
        let Some(id) = message.id else {
            return self.take_notice(era, &message);
        };
        match (era, &*message.method) {
            (Era::Legacy, "initialize") => self.initialize(id, &message),
            (Era::Legacy, "ping" | "logging/setLevel") => Answer::result(id, &json!({})),
            (_, "server/discover") => self.discover(id),
            (Era::Modern, "subscriptions/listen") => match changes::wanted(&message.params) {
                Ok(lists) => {
                    changes::listen(&*self.front.handler, &self.caller, id, &lists, events).await
                }
                Err(refusal) => self.refuse(&refusal, Some(id)),
            },
            (Era::Modern, "initialize" | "ping" | "logging/setLevel")
            | (Era::Modern, "resources/subscribe" | "resources/unsubscribe")
            | (Era::Legacy, "subscriptions/listen") => {
                let reason = "this method is not part of the protocol version in use";
                let reply = wire::Reply::error(wire::METHOD_NOT_FOUND, reason);
                translate::answer(era, id, translate::Asked::Other, &reply)
            }
            _ => self.call(era, id, message, events).await,
        }
    }

    pub(super) fn refuse(&self, refusal: &Refusal, id: Option<Id<'_>>) -> Answer {
        self.front.refuse(&self.caller, refusal, id)
    }

    pub(super) fn call_name(&self, id: Id<'_>) -> CallName {
        let session = self.headers.get(headers::SESSION_ID);
        CallName::new([
            self.front.handler.caller_id(&self.caller).as_bytes(),
            self.server.as_deref().unwrap_or_default().as_bytes(),
            session.map(HeaderValue::as_bytes).unwrap_or_default(),
            id.text().as_bytes(),
        ])
    }

    fn take_notice(&self, era: Era, message: &Message<'_>) -> Answer {
        if era == Era::Legacy
            && message.method == "notifications/cancelled"
            && let Some(id) = message.params.get("requestId").and_then(Id::new)
        {
            self.front.cancellations.cancel(&self.call_name(id));
        }
        Answer::Empty(StatusCode::ACCEPTED)
    }

    fn initialize(&self, id: Id<'_>, message: &Message<'_>) -> Answer {
        let [newest, ..] = wire::LEGACY;
        let offered = message.params.get("protocolVersion").and_then(Json::as_str);
        let offered = offered.filter(|version| wire::LEGACY.contains(&version.as_ref()));
        let result = self.introduction(
            Era::Legacy,
            json!({
                "protocolVersion": offered.as_deref().unwrap_or(newest),
                "serverInfo": server_info(),
            }),
        );
        let mut random = [0; 16];
        match getrandom::fill(&mut random) {
            Ok(()) => Answer::Handshake(
                headers::encode(&hex::encode(random)),
                answer::response(Some(id), "result", &result),
            ),
            // Sessions are optional, so the handshake can succeed without one.
            Err(_) => Answer::result(id, &result),
        }
    }

    fn discover(&self, id: Id<'_>) -> Answer {
        let versions: Vec<_> = [wire::MODERN].into_iter().chain(wire::LEGACY).collect();
        let result = self.introduction(
            Era::Modern,
            json!({
                "resultType": "complete",
                "supportedVersions": versions,
                "ttlMs": 0,
                "cacheScope": "private",
                "_meta": { "io.modelcontextprotocol/serverInfo": server_info() },
            }),
        );
        Answer::result(id, &result)
    }

    /// Adds what `initialize` and `server/discover` have in common.
    fn introduction(&self, era: Era, mut result: Value) -> Value {
        if let Value::Object(members) = &mut result {
            let list = json!({ "listChanged": true });
            let resources = json!({ "listChanged": true, "subscribe": era == Era::Legacy });
            let capabilities = json!({
                "tools": list, "prompts": list, "resources": resources, "completions": {},
            });
            members.insert("capabilities".to_owned(), capabilities);
            if let Some(instructions) = self.front.handler.instructions() {
                members.insert("instructions".to_owned(), instructions.into());
            }
        }
        result
    }
}

fn server_info() -> Value {
    json!({ "name": "bailiwick", "version": env!("CARGO_PKG_VERSION") })
}
