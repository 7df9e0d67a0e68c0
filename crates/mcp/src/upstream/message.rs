//! JSON-RPC messages to and from a server, written and read without rebuilding any value.

use bailiwick_core::json::{Json, Object, write_string};
use bytes::Bytes;
use serde::Deserialize;

use super::error::Cause;
use super::peer::Era;
use crate::wire::{List, METHOD_NOT_FOUND, MODERN, RESOURCE_UPDATED, Reply, Request};

pub(super) const CLIENT_INFO: &str = concat!(
    r#"{"name":"bailiwick","version":""#,
    env!("CARGO_PKG_VERSION"),
    r#""}"#
);
pub(super) const INITIALIZED: &[u8] = br#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#;

/// Room for everything in a request but the caller's members.
const ENVELOPE_BYTES: usize = 384;
/// Room for the longest resource with every byte escaped. It bounds the queue of updates.
const MAX_URI_BYTES: usize = 32 << 10;

/// Writes a request. Its id doubles as its progress token.
pub(super) fn request(id: u64, request: &Request<'_>, era: Era) -> Vec<u8> {
    let members = request.params.iter().chain(request.meta.iter());
    let size: usize = members.map(|(k, v)| k.len() + v.text().len() + 4).sum();
    let mut out = Vec::with_capacity(size + ENVELOPE_BYTES);
    out.extend_from_slice(br#"{"jsonrpc":"2.0","id":"#);
    write_number(id, &mut out);
    out.extend_from_slice(br#","method":"#);
    write_string(request.method, &mut out);
    out.extend_from_slice(br#","params":{"#);
    write_members(&request.params, &mut out);
    if era == Era::Modern || request.progress.is_some() || !request.meta.is_empty() {
        out.extend_from_slice(br#""_meta":{"#);
        write_members(&request.meta, &mut out);
        if request.progress.is_some() {
            out.extend_from_slice(br#""progressToken":"#);
            write_number(id, &mut out);
            out.push(b',');
        }
        if era == Era::Modern {
            for part in [
                r#""io.modelcontextprotocol/protocolVersion":""#,
                MODERN,
                r#"","io.modelcontextprotocol/clientCapabilities":{},"#,
                r#""io.modelcontextprotocol/clientInfo":"#,
                CLIENT_INFO,
            ] {
                out.extend_from_slice(part.as_bytes());
            }
        }
        close_object(&mut out);
    }
    close_object(&mut out);
    out.push(b'}');
    out
}

pub(super) fn cancellation(id: u64) -> Vec<u8> {
    let method = "notifications/cancelled";
    format!(r#"{{"jsonrpc":"2.0","method":"{method}","params":{{"requestId":{id}}}}}"#).into()
}

fn write_members(object: &Object<'_>, out: &mut Vec<u8>) {
    for (name, value) in object.iter() {
        write_string(name, out);
        out.push(b':');
        out.extend_from_slice(value.text().as_bytes());
        out.push(b',');
    }
}

fn close_object(out: &mut Vec<u8>) {
    out.pop_if(|last| *last == b',');
    out.push(b'}');
}

fn write_number(number: u64, out: &mut Vec<u8>) {
    // Writing to a vector cannot fail.
    let _ = serde_json::to_writer(out, &number);
}

/// A message from a server, by what it asks of the gateway.
#[derive(Debug)]
pub(super) enum Incoming {
    /// A response. It has no id if the server could not read ours.
    Response(Option<u64>, Result<Reply, Cause>),
    /// The token and params of a progress notification.
    Progress(u64, Bytes),
    Changed(List),
    /// The URI of a resource that has changed.
    Updated(String),
    /// The answer that a request from the server is owed.
    Answer(Vec<u8>),
    Ignored,
}

#[derive(Deserialize)]
struct Envelope<'a> {
    #[serde(borrow)]
    jsonrpc: Option<Json<'a>>,
    id: Option<Json<'a>>,
    method: Option<Json<'a>>,
    params: Option<Json<'a>>,
    result: Option<Json<'a>>,
    error: Option<Json<'a>>,
}

impl Incoming {
    /// `None` if the text is not a JSON-RPC message.
    pub(super) fn parse(text: &Bytes) -> Option<Incoming> {
        // Serde would also fill the envelope from an array.
        if !text.trim_ascii_start().starts_with(b"{") {
            return None;
        }
        let message: Envelope<'_> = serde_json::from_slice(text).ok()?;
        let slice = |value: Json<'_>| text.slice_ref(value.text().as_bytes());
        let is_object = |value: &Json<'_>| value.text().starts_with('{');
        let Some(method) = message.method else {
            let reply = match (message.result, message.error) {
                (_, Some(error)) if is_object(&error) => Ok(Reply::Error(slice(error))),
                (Some(result), None) if is_object(&result) => Ok(Reply::Result(slice(result))),
                // A structured log line may well have an `id`.
                _ if message.id.is_none() || message.jsonrpc.is_none() => return None,
                _ => Err(Cause::Protocol("its reply has no result or error object")),
            };
            return Some(Incoming::Response(message.id.and_then(own_id), reply));
        };
        let method = method.as_str()?;
        if let Some(id) = message.id {
            return Some(Incoming::Answer(answer(id, &method)));
        }
        if method == "notifications/progress" {
            let params = message.params?;
            let token = own_id(params.as_object()?.get("progressToken")?)?;
            return Some(Incoming::Progress(token, slice(params)));
        }
        if method == RESOURCE_UPDATED {
            let uri = message.params?.as_object()?.get("uri")?.as_str()?;
            let fits = uri.len() <= MAX_URI_BYTES;
            return fits.then(|| Incoming::Updated(uri.into_owned()));
        }
        let changed = List::ALL.into_iter().find(|list| list.changed() == method);
        Some(changed.map_or(Incoming::Ignored, Incoming::Changed))
    }
}

/// Some servers echo a number as a string.
fn own_id(id: Json<'_>) -> Option<u64> {
    id.as_scalar()?.parse().ok()
}

fn answer(id: Json<'_>, method: &str) -> Vec<u8> {
    let id = id.text();
    if method == "ping" {
        return format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{{}}}}"#).into();
    }
    let error = format!(r#"{{"code":{METHOD_NOT_FOUND},"message":"Method not found"}}"#);
    format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{error}}}"#).into()
}

/// The members of a JSON object, or none if the text is anything else.
pub(super) fn object(text: &[u8]) -> Object<'_> {
    serde_json::from_slice(text).unwrap_or_default()
}

pub(super) fn error_code(error: &[u8]) -> Option<i32> {
    object(error).get("code")?.as_number()?.parse().ok()
}
