//! What the agent gets when its call was not answered by a server.

use bailiwick_mcp::wire::{INTERNAL_ERROR, INVALID_PARAMS, Reply};
use serde_json::{Value, json};

use crate::mediate::Refusal;

/// Outside the range that JSON-RPC and MCP reserve.
const REFUSED: i32 = 4030;
const DECISION_KEY: &str = "bailiwick/decision";

pub(super) enum Failure {
    Refused(Refusal),
    /// The request lacks what its method needs.
    Invalid(Refusal),
    /// The server could not be reached, or did not answer.
    Unavailable(String),
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        Failure::Refused(refusal)
    }
}

/// A result with `isError`, because hosts hide the text of a JSON-RPC error from the model.
pub(super) fn tool_result(failure: Failure) -> Reply {
    let content = |text: &str| json!([{ "type": "text", "text": text }]);
    match failure {
        Failure::Refused(refusal) => Reply::result(&json!({
            "content": content(&format!("Refused by Bailiwick. {}", refusal.reason)),
            "isError": true,
            "_meta": decision(&refusal),
        })),
        Failure::Unavailable(problem) => {
            Reply::result(&json!({ "content": content(&problem), "isError": true }))
        }
        Failure::Invalid(_) => error(failure),
    }
}

pub(super) fn error(failure: Failure) -> Reply {
    let (code, refusal) = match failure {
        Failure::Unavailable(problem) => return Reply::error(INTERNAL_ERROR, &problem),
        Failure::Refused(refusal) => (REFUSED, refusal),
        Failure::Invalid(refusal) => (INVALID_PARAMS, refusal),
    };
    let error = json!({ "code": code, "message": refusal.reason, "data": decision(&refusal) });
    Reply::Error(error.to_string().into())
}

fn decision(refusal: &Refusal) -> Value {
    #[derive(serde::Serialize)]
    struct Told<'a> {
        verdict: &'a str,
        reason: &'a str,
        control: &'a str,
        cause: &'a str,
        #[serde(skip_serializing_if = "<[_]>::is_empty")]
        needs: &'a [bailiwick_core::Grant],
    }
    let Refusal {
        control,
        cause,
        reason,
        needs,
    } = refusal;
    json!({ DECISION_KEY: Told { verdict: "deny", reason, control: control.as_str(), cause, needs } })
}
