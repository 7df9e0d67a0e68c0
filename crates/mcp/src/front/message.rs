//! One JSON-RPC message from an agent, read strictly.

use std::borrow::Cow;

use bailiwick_core::json::{Json, Object};
use bailiwick_core::text::quoted;

use super::refusal::Refusal;

const ENVELOPE: [&str; 6] = ["jsonrpc", "id", "method", "params", "result", "error"];
const RESERVED_PREFIX: &str = "io.modelcontextprotocol/";
const PROGRESS_TOKEN: &str = "progressToken";
/// Ids and progress tokens are repeated in every event of a stream.
const MAX_ID_BYTES: usize = 1024;

/// A request id or a progress token: a string or an integer, as it was written.
#[derive(Clone, Copy, Debug)]
pub(super) struct Id<'a>(Json<'a>);

impl<'a> Id<'a> {
    pub(super) fn new(value: Json<'a>) -> Option<Self> {
        let text = value.text();
        let is_integer = text.bytes().all(|b| b == b'-' || b.is_ascii_digit());
        (text.len() <= MAX_ID_BYTES && (is_integer || text.starts_with('"'))).then_some(Id(value))
    }

    /// Finds the id of a message that was refused, if it has exactly one.
    pub(super) fn salvage(body: &'a [u8]) -> Option<Self> {
        let envelope = Object::lenient(str::from_utf8(body).ok()?).ok()?;
        let mut ids = envelope.iter().filter(|(key, _)| *key == "id");
        let (_, id) = ids.next().filter(|_| ids.next().is_none())?;
        Id::new(id)
    }

    pub(super) fn json(self) -> Json<'a> {
        self.0
    }

    pub(super) fn text(self) -> &'a str {
        self.0.text()
    }
}

/// A request, or a notification if it has no id.
#[derive(Debug)]
pub(super) struct Message<'a> {
    pub(super) id: Option<Id<'a>>,
    pub(super) method: Cow<'a, str>,
    /// Everything in `params` but `_meta`.
    pub(super) params: Object<'a>,
    /// What is left of `_meta` once the fields below and all other reserved keys are taken out.
    pub(super) meta: Object<'a>,
    pub(super) progress_token: Option<Id<'a>>,
    pub(super) version: Option<Json<'a>>,
    pub(super) capabilities: Option<Json<'a>>,
}

impl<'a> Message<'a> {
    pub(super) fn parse(body: &'a [u8]) -> Result<Self, Refusal> {
        let envelope = envelope(body)?;
        let method = envelope.get("method").and_then(Json::as_str);
        let method = method.ok_or_else(|| Refusal::invalid("`method` must be a string"))?;
        let bad_id = || Refusal::invalid("`id` must be a short string or an integer");
        let id = envelope.get("id").map(|id| Id::new(id).ok_or_else(bad_id));
        let id = id.transpose()?;
        if id.is_none() && !method.starts_with("notifications/") {
            return Err(Refusal::invalid("a request must have an `id`"));
        }

        let mut params = optional_object(envelope.get("params"), "`params` must be an object")?;
        refuse_lookalikes(&params, &["_meta"])?;
        let mut meta = optional_object(params.remove("_meta"), "`_meta` must be an object")?;
        let bad_token =
            || Refusal::invalid_params("`progressToken` must be a short string or an integer");
        let token = meta.get(PROGRESS_TOKEN).filter(|token| !token.is_null());
        let token = token.map(|token| Id::new(token).ok_or_else(bad_token));
        let version = meta.get("io.modelcontextprotocol/protocolVersion");
        let capabilities = meta.get("io.modelcontextprotocol/clientCapabilities");
        meta.retain(|key| !is_reserved(key));
        Ok(Message {
            id,
            method,
            params,
            meta,
            progress_token: token.transpose()?,
            version,
            capabilities,
        })
    }
}

fn envelope(body: &[u8]) -> Result<Object<'_>, Refusal> {
    let text = str::from_utf8(body).map_err(|_| Refusal::unparsable("the body is not UTF-8"))?;
    let json = Json::strict(text).map_err(|error| {
        match Json::lenient(text) {
            Ok(_) => Refusal::invalid("the JSON is ambiguous or too deeply nested"),
            Err(_) => Refusal::unparsable("the body is not valid JSON"),
        }
        .with_detail(error)
    })?;
    if json.text().starts_with('[') {
        let reason = "batches are not accepted; send one message at a time";
        return Err(Refusal::invalid(reason));
    }
    let envelope = json.as_object();
    let envelope = envelope.ok_or_else(|| Refusal::invalid("a message must be an object"))?;
    refuse_lookalikes(&envelope, &ENVELOPE)?;
    if envelope.get("jsonrpc").and_then(Json::as_str).as_deref() != Some("2.0") {
        return Err(Refusal::invalid("`jsonrpc` must be \"2.0\""));
    }
    if envelope.get("result").or(envelope.get("error")).is_some() {
        let reason = "this endpoint sends no requests, so it takes no responses";
        return Err(Refusal::invalid(reason));
    }
    Ok(envelope)
}

fn optional_object<'a>(
    value: Option<Json<'a>>,
    otherwise: &'static str,
) -> Result<Object<'a>, Refusal> {
    let Some(value) = value.filter(|value| !value.is_null()) else {
        return Ok(Object::default());
    };
    let object = value.as_object();
    object.ok_or_else(|| Refusal::invalid_params(otherwise))
}

fn refuse_lookalikes(object: &Object<'_>, known: &[&str]) -> Result<(), Refusal> {
    let reason = "a key differs from one of the protocol's only in letter case";
    match object.lookalike(known) {
        Some(key) => Err(Refusal::invalid(reason).with_detail(quoted(key))),
        None => Ok(()),
    }
}

/// Blind to case, as some servers' parsers are.
fn is_reserved(key: &str) -> bool {
    let has_prefix = |key: &str| {
        let prefix = key.get(..RESERVED_PREFIX.len());
        prefix.is_some_and(|prefix| prefix.eq_ignore_ascii_case(RESERVED_PREFIX))
    };
    let matches = |key: &str| has_prefix(key) || key.eq_ignore_ascii_case(PROGRESS_TOKEN);
    matches(key) || (!key.is_ascii() && matches(&key.to_uppercase().to_lowercase()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn meta_loses_what_belongs_to_the_connection() {
        let body = br#"{"jsonrpc":"2.0","id":9007199254740993,"method":"m","params":{"a":1.10,
            "_meta":{"progressToken":"t","IO.modelcontextprotocol/x":1,"trace":2}}}"#;
        let message = Message::parse(body).unwrap();
        assert_eq!(message.id.unwrap().text(), "9007199254740993");
        assert_eq!(message.params.to_string(), r#"{"a":1.10}"#);
        assert_eq!(message.meta.to_string(), r#"{"trace":2}"#);
        assert_eq!(message.progress_token.unwrap().text(), r#""t""#);
    }

    #[test]
    fn doubtful_messages_are_refused() {
        for (members, reason) in [
            (r#""id":null,"method":"m""#, "`id` must be"),
            (r#""id":1.5,"method":"m""#, "`id` must be"),
            (r#""method":"tools/call""#, "must have an `id`"),
            (r#""id":1,"method":"m","method":"n""#, "ambiguous"),
            (r#""id":1,"method":"m","Params":{}"#, "letter case"),
            (r#""id":1,"method":"m","params":{"_META":1}"#, "letter case"),
            (r#""id":1,"method":"m","params":[]"#, "must be an object"),
            (r#""id":1,"result":{}"#, "no responses"),
        ] {
            let body = format!(r#"{{"jsonrpc":"2.0",{members}}}"#);
            let refusal = Message::parse(body.as_bytes()).unwrap_err();
            assert!(refusal.reason().contains(reason), "{body}: {refusal:?}");
        }
    }

    #[test]
    fn only_an_unambiguous_id_is_salvaged() {
        assert_eq!(Id::salvage(br#"{"id":7,"a":1,"a":2}"#).unwrap().text(), "7");
        assert!(Id::salvage(br#"{"id":7,"id":8}"#).is_none());
    }
}
