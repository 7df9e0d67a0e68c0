//! Why a request was turned away before any handler saw it.

use http::StatusCode;
use serde_json::{Value, json};

use super::answer::Answer;
use super::message::Id;
use crate::wire::{self, INTERNAL_ERROR, INVALID_PARAMS, INVALID_REQUEST, PARSE_ERROR};

pub(super) const HEADER_MISMATCH: i32 = -32020;
pub(super) const UNSUPPORTED_VERSION: i32 = -32022;

/// Why a caller was not let in, as a sentence for that caller.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Rejection {
    /// The token is no good: HTTP 401.
    #[error("{0}")]
    Unauthorized(String),
    /// The token could not be checked: HTTP 503.
    #[error("{0}")]
    Unavailable(String),
}

impl Rejection {
    pub(super) fn answer(&self) -> Answer {
        let (status, code) = match self {
            Rejection::Unauthorized(_) => (StatusCode::UNAUTHORIZED, INVALID_REQUEST),
            Rejection::Unavailable(_) => (StatusCode::SERVICE_UNAVAILABLE, INTERNAL_ERROR),
        };
        let error = json!({ "code": code, "message": self.to_string() });
        Answer::error(status, None, &error)
    }
}

/// A fault in a message.
#[derive(Debug)]
pub(super) struct Refusal {
    status: StatusCode,
    code: i32,
    /// Static, so that what goes on record cannot quote the message.
    reason: &'static str,
    /// For the caller alone.
    detail: Option<String>,
    data: Option<Value>,
}

impl Refusal {
    pub(super) fn http(status: StatusCode, reason: &'static str) -> Self {
        Refusal {
            status,
            ..Refusal::invalid(reason)
        }
    }

    pub(super) fn unparsable(reason: &'static str) -> Self {
        Refusal::coded(PARSE_ERROR, reason)
    }

    pub(super) fn invalid(reason: &'static str) -> Self {
        Refusal::coded(INVALID_REQUEST, reason)
    }

    pub(super) fn invalid_params(reason: &'static str) -> Self {
        Refusal::coded(INVALID_PARAMS, reason)
    }

    pub(super) fn mismatch(reason: &'static str) -> Self {
        Refusal::coded(HEADER_MISMATCH, reason)
    }

    pub(super) fn unsupported_version(requested: &str) -> Self {
        let supported: Vec<_> = [wire::MODERN].into_iter().chain(wire::LEGACY).collect();
        Refusal {
            data: Some(json!({ "supported": supported, "requested": requested })),
            ..Refusal::coded(UNSUPPORTED_VERSION, "the protocol version is not supported")
        }
    }

    fn coded(code: i32, reason: &'static str) -> Self {
        Refusal {
            status: StatusCode::BAD_REQUEST,
            code,
            reason,
            detail: None,
            data: None,
        }
    }

    pub(super) fn with_detail(mut self, detail: impl ToString) -> Self {
        self.detail = Some(detail.to_string());
        self
    }

    pub(super) fn reason(&self) -> &'static str {
        self.reason
    }

    pub(super) fn answer(&self, id: Option<Id<'_>>) -> Answer {
        let message = match &self.detail {
            Some(detail) => format!("{}: {detail}", self.reason),
            None => self.reason.to_owned(),
        };
        let error = match &self.data {
            Some(data) => json!({ "code": self.code, "message": message, "data": data }),
            None => json!({ "code": self.code, "message": message }),
        };
        Answer::error(self.status, id, &error)
    }
}
