//! Fits a reply to the caller's revision, leaving every value as the server wrote it.

use std::borrow::Cow;

use bailiwick_core::json::{Json, Object};
use bytes::Bytes;
use http::StatusCode;
use memchr::memmem;
use serde_json::json;

use super::answer::{Answer, envelope};
use super::body::Pieces;
use super::message::{Id, Message};
use super::refusal::{HEADER_MISMATCH, UNSUPPORTED_VERSION};
use super::revision::Era;
use crate::wire::{INTERNAL_ERROR, INVALID_PARAMS, METHOD_NOT_FOUND, Reply};

const LEGACY_MISSING_RESOURCE: i32 = -32002;
const COMPLETE: &str = r#""resultType":"complete""#;
/// What a caller sees depends on its manifest, which can change at any time.
const NOT_CACHEABLE: &str = r#""ttlMs":0,"cacheScope":"private""#;

/// The kinds of request whose replies are translated differently.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Asked {
    List,
    Resource,
    Other,
}

impl Asked {
    pub(super) fn by(message: &Message<'_>) -> Asked {
        let has_uri = || message.params.get("uri").and_then(Json::as_str).is_some();
        match &*message.method {
            "tools/list" | "prompts/list" | "resources/list" | "resources/templates/list" => {
                Asked::List
            }
            "resources/read" if has_uri() => Asked::Resource,
            _ => Asked::Other,
        }
    }
}

pub(super) fn answer(era: Era, id: Id<'_>, asked: Asked, reply: &Reply) -> Answer {
    let translated = match (reply, era) {
        (Reply::Result(result), Era::Legacy) => legacy_result(id, result),
        (Reply::Result(result), Era::Modern) => modern_result(id, asked, result),
        (Reply::Error(text), _) => error(era, id, asked, text),
    };
    translated.unwrap_or_else(|| failure(id, "the server's reply is not a JSON object"))
}

fn legacy_result(id: Id<'_>, result: &Bytes) -> Option<Answer> {
    if mentions(result, r#""input_required""#)
        && result_type(&members(result)?).is_some_and(|kind| kind == "input_required")
    {
        let reason = "the server asked for more input, which only a client that speaks MCP \
                      2026-07-28 can be asked for through this gateway";
        return Some(failure(id, reason));
    }
    Some(success(id, result, |out| out.write_part(result, result)))
}

fn modern_result(id: Id<'_>, asked: Asked, result: &Bytes) -> Option<Answer> {
    let inside = result.trim_ascii().strip_prefix(b"{")?.strip_suffix(b"}")?;
    let inside = inside.trim_ascii();
    let has_hints = asked != Asked::Other;
    // The first and last members are known to be at the top level without parsing the rest.
    let is_complete = inside.starts_with(COMPLETE.as_bytes())
        || (inside.strip_suffix(COMPLETE.as_bytes())).is_some_and(|rest| rest.ends_with(b","));
    if is_complete && !has_hints {
        return Some(success(id, result, |out| out.write_part(result, result)));
    }
    let may_clash = mentions(inside, r#""resultType""#)
        || (has_hints && (mentions(inside, r#""ttlMs""#) || mentions(inside, r#""cacheScope""#)));
    if may_clash {
        return rebuilt_result(id, has_hints, result);
    }
    Some(success(id, result, |out| {
        out.write("{");
        if !inside.is_empty() {
            out.write_part(result, inside);
            out.write(",");
        }
        close_complete(has_hints, out);
    }))
}

fn rebuilt_result(id: Id<'_>, has_hints: bool, result: &Bytes) -> Option<Answer> {
    let mut kept = members(result)?;
    if result_type(&kept).is_some_and(|kind| kind != "complete" || !has_hints) {
        return Some(success(id, result, |out| out.write_part(result, result)));
    }
    kept.retain(|key| key != "resultType" && !(has_hints && matches!(key, "ttlMs" | "cacheScope")));
    Some(success(id, result, |out| {
        open_with(&kept, result, out);
        close_complete(has_hints, out);
    }))
}

fn error(era: Era, id: Id<'_>, asked: Asked, text: &Bytes) -> Option<Answer> {
    let mut kept = members(text)?;
    let code = kept
        .remove("code")
        .and_then(|code| code.text().parse().ok());
    let status = match (era, code) {
        (Era::Modern, Some(METHOD_NOT_FOUND)) => StatusCode::NOT_FOUND,
        (Era::Modern, Some(UNSUPPORTED_VERSION..=HEADER_MISMATCH)) => StatusCode::BAD_REQUEST,
        _ => StatusCode::OK,
    };
    let new_code = match (asked, era, code) {
        (Asked::Resource, Era::Modern, Some(LEGACY_MISSING_RESOURCE)) => Some(INVALID_PARAMS),
        (Asked::Resource, Era::Legacy, Some(INVALID_PARAMS)) => Some(LEGACY_MISSING_RESOURCE),
        _ => None,
    };
    let message = envelope(Some(id), "error", text.len(), |out| match new_code {
        Some(code) => {
            open_with(&kept, text, out);
            out.write(&format!(r#""code":{code}}}"#));
        }
        None => out.write_part(text, text),
    });
    Some(Answer::Message(status, message))
}

/// Starts an object with members that were read from `source`, ready for one more.
fn open_with(members: &Object<'_>, source: &Bytes, out: &mut Pieces) {
    out.write("{");
    for (key, value) in members.iter() {
        out.write_string(key);
        out.write(":");
        out.write_part(source, value.text().as_bytes());
        out.write(",");
    }
}

fn close_complete(has_hints: bool, out: &mut Pieces) {
    if has_hints {
        out.write(NOT_CACHEABLE);
        out.write(",");
    }
    out.write(COMPLETE);
    out.write("}");
}

/// A search that is far cheaper than parsing, and usually shows that parsing is not needed.
fn mentions(json: &[u8], text: &str) -> bool {
    memmem::find(json, text.as_bytes()).is_some()
}

fn members(json: &[u8]) -> Option<Object<'_>> {
    Object::lenient(str::from_utf8(json).ok()?).ok()
}

fn result_type<'a>(result: &Object<'a>) -> Option<Cow<'a, str>> {
    result.get("resultType")?.as_str()
}

fn success(id: Id<'_>, result: &Bytes, write: impl FnOnce(&mut Pieces)) -> Answer {
    let message = envelope(Some(id), "result", result.len(), write);
    Answer::Message(StatusCode::OK, message)
}

fn failure(id: Id<'_>, reason: &str) -> Answer {
    let error = json!({ "code": INTERNAL_ERROR, "message": reason });
    Answer::error(StatusCode::OK, Some(id), &error)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pieces(era: Era, asked: Asked, reply: &Reply) -> Vec<Bytes> {
        let id = Id::new(Json::strict("1").unwrap()).unwrap();
        match answer(era, id, asked, reply) {
            Answer::Message(_, message) => message.collect(),
            other => panic!("{other:?}"),
        }
    }

    fn member(name: &str, era: Era, asked: Asked, reply: Reply) -> String {
        let text = pieces(era, asked, &reply).concat();
        members(&text).unwrap().get(name).unwrap().text().to_owned()
    }

    #[test]
    fn modern_results_are_typed_and_never_cacheable() {
        let modern = |asked, text: &'static str| {
            member("result", Era::Modern, asked, Reply::Result(text.into()))
        };
        assert_eq!(modern(Asked::Other, " { } "), format!("{{{COMPLETE}}}"));
        assert_eq!(
            modern(Asked::Other, r#"{"a":{"n":1.10,"resultType":"complete"}}"#),
            format!(r#"{{"a":{{"n":1.10,{COMPLETE}}},{COMPLETE}}}"#)
        );
        assert_eq!(
            modern(Asked::List, r#"{"cacheScope":"public","a":[],"ttlMs":9}"#),
            format!(r#"{{"a":[],{NOT_CACHEABLE},{COMPLETE}}}"#)
        );
        let unfinished = r#"{"requestState":"s","resultType":"input_required"}"#;
        assert_eq!(modern(Asked::Resource, unfinished), unfinished);
    }

    #[test]
    fn legacy_callers_get_legacy_errors() {
        let unfinished = Reply::Result(r#"{"resultType":"input_required"}"#.into());
        assert!(member("error", Era::Legacy, Asked::Other, unfinished).contains("more input"));
        let missing = Reply::error(INVALID_PARAMS, "gone");
        assert_eq!(
            member("error", Era::Legacy, Asked::Resource, missing),
            r#"{"message":"gone","code":-32002}"#
        );
    }

    #[test]
    fn a_large_result_is_not_copied() {
        let text = Bytes::from(format!(r#"{{"ttlMs":1,"a":"{}"}}"#, "x".repeat(1 << 16)));
        let reply = Reply::Result(text.clone());
        for era in [Era::Legacy, Era::Modern] {
            let is_shared = |piece: &Bytes| text.as_ptr_range().contains(&piece.as_ptr());
            assert!(pieces(era, Asked::Resource, &reply).iter().any(is_shared));
        }
    }
}
