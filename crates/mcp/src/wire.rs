//! What passes between the two sides, whatever revision each peer speaks.

use bailiwick_core::json::Object;
use bytes::Bytes;
use serde::Serialize;
use tokio::sync::mpsc;

/// The revision without sessions or a handshake.
pub const MODERN: &str = "2026-07-28";
/// The revisions that open with `initialize`, newest first.
pub const LEGACY: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
/// The largest message that an agent may send.
pub const MAX_REQUEST_BYTES: usize = 16 << 20;
/// The largest message that a server may send.
pub const MAX_REPLY_BYTES: usize = 64 << 20;

pub const RESOURCE_UPDATED: &str = "notifications/resources/updated";

pub const PARSE_ERROR: i32 = -32700;
pub const INVALID_REQUEST: i32 = -32600;
pub const METHOD_NOT_FOUND: i32 = -32601;
pub const INVALID_PARAMS: i32 = -32602;
pub const INTERNAL_ERROR: i32 = -32603;

/// A request, without its id or anything else that belongs to one connection.
#[derive(Debug)]
pub struct Request<'a> {
    pub method: &'a str,
    /// Everything in `params` but `_meta`.
    pub params: Object<'a>,
    /// `_meta`, less the progress token and the keys under `io.modelcontextprotocol/`.
    pub meta: Object<'a>,
    /// Present if the caller asked for progress.
    pub progress: Option<Progress>,
}

/// Carries the `params` object of each progress notification. Its token is the server's view.
pub type Progress = mpsc::Sender<Bytes>;

/// The JSON text of a response's `result` or `error` object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reply {
    Result(Bytes),
    Error(Bytes),
}

impl Reply {
    pub fn result(value: &impl Serialize) -> Reply {
        match serde_json::to_vec(value) {
            Ok(text) => Reply::Result(text.into()),
            Err(error) => Reply::error(INTERNAL_ERROR, &error.to_string()),
        }
    }

    pub fn error(code: i32, message: &str) -> Reply {
        let error = serde_json::json!({ "code": code, "message": message });
        Reply::Error(error.to_string().into())
    }
}

/// One of the lists that a server can announce a change of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum List {
    Tools,
    Prompts,
    Resources,
}

impl List {
    pub const ALL: [List; 3] = [List::Tools, List::Prompts, List::Resources];

    /// The member by which `subscriptions/listen` asks for its changes.
    pub fn filter_key(self) -> &'static str {
        match self {
            List::Tools => "toolsListChanged",
            List::Prompts => "promptsListChanged",
            List::Resources => "resourcesListChanged",
        }
    }

    /// The notification that announces a change.
    pub fn changed(self) -> &'static str {
        match self {
            List::Tools => "notifications/tools/list_changed",
            List::Prompts => "notifications/prompts/list_changed",
            List::Resources => "notifications/resources/list_changed",
        }
    }
}
