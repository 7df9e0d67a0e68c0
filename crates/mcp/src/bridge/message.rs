//! As much of a host's message as the bridge needs in order to pass it on.

use bailiwick_core::json::{Json, Object};
use bytes::Bytes;
use serde_json::{Value, json};

use crate::headers;

pub(super) struct Message {
    pub(super) text: Bytes,
    /// Empty in a response.
    pub(super) method: String,
    /// As written. Only a request has one.
    pub(super) id: Option<String>,
    /// The revision in `_meta`, which only a modern message states.
    pub(super) version: Option<String>,
    /// The tool, prompt or resource.
    pub(super) name: Option<String>,
    /// The id of the request that this message cancels.
    pub(super) cancels: Option<String>,
}

impl Message {
    pub(super) fn parse(text: Bytes) -> Option<Message> {
        let members = Object::lenient(str::from_utf8(&text).ok()?).ok()?;
        let string = |value: Option<Json<'_>>| Some(value?.as_str()?.into_owned());
        let written = |value: Option<Json<'_>>| Some(value?.text().to_owned());
        let method = string(members.get("method")).unwrap_or_default();
        let params = members.get("params").and_then(Json::as_object);
        let param = |key| params.as_ref()?.get(key);
        let meta = param("_meta").and_then(Json::as_object);
        let version = meta.and_then(|meta| meta.get("io.modelcontextprotocol/protocolVersion"));
        Some(Message {
            id: written(members.get("id")).filter(|_| !method.is_empty()),
            version: string(version),
            name: string(headers::named_by(&method).and_then(param)),
            cancels: written(param("requestId")).filter(|_| method == "notifications/cancelled"),
            method,
            text: text.clone(),
        })
    }

    /// What a JSON pointer leads to, or null.
    pub(super) fn at(&self, pointer: &str) -> Value {
        let mut whole: Value = serde_json::from_slice(&self.text).unwrap_or_default();
        whole
            .pointer_mut(pointer)
            .map(Value::take)
            .unwrap_or_default()
    }
}

pub(super) fn response(id: &str, member: &str, value: &Value) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":{id},"{member}":{value}}}"#)
}

pub(super) fn error(id: &str, code: i32, reason: &str) -> String {
    response(id, "error", &json!({ "code": code, "message": reason }))
}

pub(super) fn notification(method: &str, params: &Value) -> String {
    json!({ "jsonrpc": "2.0", "method": method, "params": params }).to_string()
}
