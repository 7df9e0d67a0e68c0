//! The two vendors' formats for a request with a schema, and for its reply.

use bailiwick_core::Server;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{ModelError, excerpt, prompt};

const MAX_TOKENS: u32 = 8192;

/// The format that an endpoint speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Api {
    /// Chat Completions.
    OpenAi,
    /// Messages.
    Anthropic,
}

impl Api {
    /// The endpoint's path, given the base that the vendor's own SDK takes, or the whole of it.
    pub fn path(self, base: &str) -> String {
        let base = base.trim_end_matches('/');
        let last = match self {
            Api::OpenAi => "/chat/completions",
            Api::Anthropic => "/messages",
        };
        match base {
            "" => format!("/v1{last}"),
            _ if base.ends_with(last) => base.to_owned(),
            _ if self == Api::Anthropic && !base.ends_with("/v1") => format!("{base}/v1{last}"),
            _ => format!("{base}{last}"),
        }
    }

    pub fn headers(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Api::OpenAi => &[],
            Api::Anthropic => &[("anthropic-version", "2023-06-01")],
        }
    }

    /// The request's body. It sets no temperature, since reasoning models refuse one.
    pub fn request(self, model: &str, intent: &str, servers: &[&Server]) -> String {
        let (system, schema) = (prompt::instructions(servers), prompt::schema(servers));
        let task = json!({"role": "user", "content": intent});
        match self {
            Api::OpenAi => json!({
                "model": model,
                "max_completion_tokens": MAX_TOKENS,
                "messages": [{"role": "system", "content": system}, task],
                "response_format": {
                    "type": "json_schema",
                    "json_schema": {"name": "plan", "strict": true, "schema": schema},
                },
            }),
            Api::Anthropic => json!({
                "model": model,
                "max_tokens": MAX_TOKENS,
                "system": system,
                "messages": [task],
                "output_config": {"format": {"type": "json_schema", "schema": schema}},
            }),
        }
        .to_string()
    }

    /// The text that the model wrote, if it finished of its own accord.
    pub fn answer(self, status: u16, body: &str) -> Result<String, ModelError> {
        let reply = serde_json::from_str::<Value>(body);
        if status == 429 {
            return Err(ModelError::RateLimited);
        }
        if status != 200 {
            let reply = reply.unwrap_or_default();
            let message = excerpt(text(&reply, "/error/message").unwrap_or("no reason given"));
            return Err(ModelError::Status { status, message });
        }
        let reply = reply.map_err(ModelError::invalid)?;
        let (ending, answer) = match self {
            Api::OpenAi => match text(&reply, "/choices/0/message/refusal") {
                Some(why) if !why.is_empty() => return Err(ModelError::Refused),
                _ => (
                    text(&reply, "/choices/0/finish_reason"),
                    text(&reply, "/choices/0/message/content"),
                ),
            },
            Api::Anthropic => {
                let blocks = reply.get("content").and_then(Value::as_array);
                let mut blocks = blocks.into_iter().flatten();
                let block = blocks.find(|block| text(block, "/type") == Some("text"));
                let answer = block.and_then(|block| text(block, "/text"));
                (text(&reply, "/stop_reason"), answer)
            }
        };
        match (ending, answer) {
            (Some("stop" | "end_turn"), Some(answer)) => Ok(answer.to_owned()),
            (Some("refusal" | "content_filter"), _) => Err(ModelError::Refused),
            (Some("length" | "max_tokens" | "model_context_window_exceeded"), _) => {
                Err(ModelError::Truncated)
            }
            _ => Err(ModelError::invalid("it holds no finished answer")),
        }
    }
}

fn text<'a>(value: &'a Value, pointer: &str) -> Option<&'a str> {
    value.pointer(pointer)?.as_str()
}
