//! What the agent gets when its call was not answered by a server.

use bailiwick_authority::{Outcome, standing};
use bailiwick_core::json::{Json, Object};
use bailiwick_mcp::wire::{INTERNAL_ERROR, INVALID_PARAMS, Reply};
use bailiwick_store::{Approval, ApprovalState, Verdict};
use bytes::Bytes;
use serde_json::{Value, json};

use crate::refusal::Refusal;

/// Outside the range that JSON-RPC and MCP reserve.
const REFUSED: i32 = 4030;
const MAX_NEEDS_SHOWN: usize = 8;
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
    match failure {
        Failure::Refused(refusal) => Reply::result(&json!({
            "content": content(&refusal_text(&refusal)),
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
    let Refusal {
        control,
        cause,
        reason,
        needs,
        approval,
        ..
    } = refusal;
    let needs = (!needs.is_empty()).then_some(needs);
    told(json!({
        "verdict": refusal.verdict(), "reason": reason, "control": control.as_str(), "cause": cause,
        "needs": needs, "approval": approval,
    }))
}

fn told(mut decision: Value) -> Value {
    decision
        .as_object_mut()
        .into_iter()
        .for_each(|members| members.retain(|_, value| !value.is_null()));
    json!({ DECISION_KEY: decision })
}

fn content(text: &str) -> Value {
    json!([{ "type": "text", "text": text }])
}

/// Models do not see `_meta`, so the text holds all that they need.
fn refusal_text(refusal: &Refusal) -> String {
    let opening = if refusal.verdict() == Verdict::Pending {
        "Held"
    } else {
        "Refused"
    };
    let text = format!("{opening} by Bailiwick. {}", refusal.reason);
    match serde_json::to_string(&refusal.needs) {
        Ok(grants)
            if (1..=MAX_NEEDS_SHOWN).contains(&refusal.needs.len()) && grants.len() < 2000 =>
        {
            format!("{text}\nThe grants to ask for: {grants}")
        }
        _ => text,
    }
}

/// The answer of one of the gateway's own tools.
pub(super) fn allowed(text: &str, approval: Option<&Approval>) -> Reply {
    let (id, state) = approval
        .map(|approval| (&approval.id, approval.state))
        .unzip();
    let decision =
        told(json!({ "verdict": "allow", "reason": text, "approval": id, "state": state }));
    Reply::result(&json!({ "content": content(text), "_meta": decision }))
}

pub(super) fn structured(value: &Value) -> Reply {
    Reply::result(&json!({ "content": content(&value.to_string()), "structuredContent": value }))
}

/// An action's first outcome, marked as such.
pub(super) fn replay(approval: &Approval, outcome: Outcome) -> Reply {
    if let Some(error) = outcome.error {
        return Reply::Error(error.into());
    }
    let Approval { id, state, .. } = approval;
    let note = format!(
        "Replay: this call was made once, under approval {id} ({}), and was not sent again. To do it \
         again on purpose, call bailiwick__repeat with that id first.",
        standing(approval)
    );
    let first = outcome
        .result
        .unwrap_or_else(|| json!({ "isError": *state == ApprovalState::Failed }).to_string());
    let decision =
        told(json!({ "verdict": "allow", "replay": true, "approval": id, "state": state }));
    annotated(first.into(), Some(&note), &decision)
}

/// Adds a text after a result's content, and members to its `_meta`. The rest stays as written.
pub(super) fn annotated(body: Bytes, note: Option<&str>, meta: &Value) -> Reply {
    let Some(mut result) = str::from_utf8(&body)
        .ok()
        .and_then(|text| Object::lenient(text).ok())
    else {
        return Reply::Result(body);
    };
    let (note, meta) = (
        note.map(|note| json!({ "type": "text", "text": note }).to_string()),
        meta.to_string(),
    );
    let blocks = result
        .get("content")
        .and_then(Json::as_array)
        .unwrap_or_default();
    let blocks: Vec<&str> = blocks
        .iter()
        .map(|block| block.text())
        .chain(note.as_deref())
        .collect();
    let blocks = format!("[{}]", blocks.join(","));
    let (ours, mut all) = (
        Object::lenient(&meta).unwrap_or_default(),
        result
            .get("_meta")
            .and_then(Json::as_object)
            .unwrap_or_default(),
    );
    ours.iter().for_each(|(key, value)| all.set(key, value));
    let all = all.to_string();
    let is_tool_result = result.get("contents").is_none() && result.get("messages").is_none();
    for (key, text) in [("content", &blocks), ("_meta", &all)]
        .into_iter()
        .skip(usize::from(!is_tool_result))
    {
        result.set(key, Json::lenient(text).unwrap_or(Json::EMPTY));
    }
    Reply::Result(result.to_string().into())
}
