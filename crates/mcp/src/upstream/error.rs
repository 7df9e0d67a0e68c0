//! Why a server gave no reply, and whether it may have acted anyway.

use std::fmt::Display;
use std::time::Duration;

use bailiwick_core::json::Json;
use bailiwick_core::text::{quoted, visible};
use http::StatusCode;

use super::message;
use crate::wire::MAX_REPLY_BYTES;

/// The most characters of a server's own words that an error or a log line repeats.
const LONGEST_EXCERPT: usize = 400;

/// A failure to get a reply. It never holds a header's value or any part of a URL.
#[derive(Clone, Debug, thiserror::Error)]
#[error("server {} {}", quoted(.server), .fault.cause)]
pub struct UpstreamError {
    server: Box<str>,
    fault: Fault,
}

impl UpstreamError {
    pub(super) fn new(server: &str, fault: Fault) -> Self {
        let server = server.into();
        UpstreamError { server, fault }
    }

    /// False only when it is certain that the server did not run the request.
    pub fn was_sent(&self) -> bool {
        self.fault.sent
    }
}

#[derive(Clone, Debug)]
pub(super) struct Fault {
    pub(super) cause: Cause,
    pub(super) sent: bool,
}

impl Fault {
    /// For a failure of something that had to come before the caller's request.
    pub(super) fn before_sending(self) -> Fault {
        self.cause.unsent()
    }

    /// Whether the request never ran because the process or session had already ended.
    pub(super) fn found_link_closed(&self) -> bool {
        !self.sent && matches!(self.cause, Cause::Exited(_) | Cause::SessionExpired)
    }
}

/// Unless a fault says otherwise, the request may have run.
impl From<Cause> for Fault {
    fn from(cause: Cause) -> Self {
        Fault { cause, sent: true }
    }
}

/// Each message completes a sentence that starts with the server's name.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Cause {
    #[error("could not be started: {0}")]
    Launch(String),
    #[error("exited{}", .0.as_ref().map(|line| format!(" after printing: {line}")).unwrap_or_default())]
    Exited(Option<String>),
    #[error("could not be reached: {0}")]
    Unreachable(String),
    #[error("broke the connection before it replied: {0}")]
    Disconnected(String),
    #[error("did not answer before the timeout of {0:?}")]
    Timeout(Duration),
    #[error("answered with HTTP {0}{hint}", hint = status_hint(*.0))]
    Status(StatusCode),
    #[error("needs a login: {0}")]
    Login(String),
    #[error("was told to stop before it replied")]
    Cancelled,
    #[error("changed the tool after the call was checked, so it was not sent; see `bailiwick pin`")]
    ToolChanged,
    #[error("no longer knows the session that it opened")]
    SessionExpired,
    #[error("sent a message larger than the limit of {} MiB", MAX_REPLY_BYTES >> 20)]
    TooLarge,
    #[error("refused {0}")]
    Refused(String),
    #[error("speaks MCP revision {0}, which is not supported")]
    Revision(String),
    #[error("broke the protocol: {0}")]
    Protocol(&'static str),
    #[error("has a list of more than {0} {1}")]
    LongList(usize, &'static str),
}

impl Cause {
    pub(super) fn unsent(self) -> Fault {
        let (cause, sent) = (self, false);
        Fault { cause, sent }
    }

    /// For a JSON-RPC error in answer to a request of the gateway's own.
    pub(super) fn refused(method: &str, error: &[u8]) -> Cause {
        let reason = message::object(error).get("message").and_then(Json::as_str);
        let reason = reason.as_deref().unwrap_or("it gave no reason");
        Cause::Refused(format!("{}: {}", quoted(method), excerpt(reason)))
    }

    pub(super) fn disconnected(error: &hyper::Error) -> Cause {
        let cause = std::error::Error::source(error).unwrap_or(error);
        Cause::Disconnected(excerpt(cause.to_string()))
    }

    pub(super) fn unreachable(error: impl Display) -> Cause {
        Cause::Unreachable(excerpt(error.to_string()))
    }
}

/// The start of some outside text, safe to show.
pub(super) fn excerpt(text: impl AsRef<[u8]>) -> String {
    let text = text.as_ref().trim_ascii();
    let head = text.get(..LONGEST_EXCERPT * 4).unwrap_or(text);
    let head = String::from_utf8_lossy(head);
    visible(&head.chars().take(LONGEST_EXCERPT).collect::<String>()).into_owned()
}

fn status_hint(status: StatusCode) -> &'static str {
    match status.as_u16() {
        300..=399 => ", and redirects are not followed",
        401 | 403 => "; check its credentials",
        404 | 405 => "; check that its URL is a streamable HTTP endpoint",
        _ => "",
    }
}
