//! The tools by which a run makes children, and values pass from a child to its parent.

use std::time::Duration;

use bailiwick_authority::{Collected, MAX_DEPTH};
use bailiwick_core::json::Json;
use bailiwick_core::{Control, Lifetime, Returns};
use bailiwick_mcp::wire::Reply;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::own_tools::{parse, patience};
use super::{Visit, replies};
use crate::refusal::Refusal;

/// The child may be behind another gateway, so its value is looked for.
const POLL: Duration = Duration::from_millis(25);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Child<'a> {
    #[serde(borrow)]
    grants: &'a RawValue,
    ttl: Option<Lifetime>,
    #[serde(default)]
    intent: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Handed<'a> {
    #[serde(borrow)]
    value: &'a RawValue,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Wanted {
    run: String,
    seconds: Option<u64>,
}

impl Visit<'_> {
    /// The definitions of those that this run can use.
    pub(super) fn delegation_tools(&self) -> impl Iterator<Item = String> {
        let known = self.run.standing();
        let tools = [
            (known.scope.depth() < MAX_DEPTH).then(delegate_tool),
            known.scope.manifest().returns().map(return_tool),
            known.can_collect.then(collect_tool),
        ];
        tools.into_iter().flatten().map(|tool| tool.to_string())
    }

    pub(super) fn delegate(&self, arguments: Json<'_>) -> Result<Reply, Refusal> {
        let Child {
            grants,
            ttl,
            intent,
        } = parse(arguments)?;
        let authority = &self.gateway.authority;
        let grants = authority.read_grants(grants.get())?;
        let child = authority.delegate(&self.run.id, &grants, ttl, &intent)?;
        let announced = match child.audience == authority.serving_audience() {
            true => authority.announced()?,
            false => None,
        };
        let url = announced.as_ref().or(self.gateway.mcp_url.get());
        Ok(replies::structured(
            &json!({ "run": child.run, "mcp_url": url, "token": child.token }),
        ))
    }

    pub(super) fn hand_back(&self, arguments: Json<'_>) -> Result<Reply, Refusal> {
        let Handed { value } = parse(arguments)?;
        let home = &self.gateway.authority.home;
        home.hand_back(self.run.standing().scope.manifest(), value.get())?;
        Ok(replies::allowed("The value is with the parent run.", None))
    }

    pub(super) async fn collect(&self, arguments: Json<'_>) -> Result<Reply, Refusal> {
        let Wanted {
            run: child,
            seconds,
        } = parse(arguments)?;
        let (authority, deadline) = (&self.gateway.authority, Instant::now() + patience(seconds));
        let shape = authority.home.owed_by(&self.run.id, &child)?;
        loop {
            match authority.home.collect(&self.run.id, &child, &shape)? {
                Collected::Value(value) => {
                    self.run.refresh(authority)?;
                    return Ok(collected(&value));
                }
                Collected::NotYet if Instant::now() < deadline && !self.run.is_over() => {
                    sleep(POLL).await
                }
                Collected::NotYet => return Ok(replies::structured(&json!({ "returned": false }))),
                Collected::Never => {
                    let reason = "That child ended without handing back a value. Go on without it.";
                    return Err(Refusal::new(Control::Access, "handback", reason));
                }
            }
        }
    }
}

/// Built as text, so that a number keeps its digits.
fn collected(value: &str) -> Reply {
    let answer = format!(r#"{{"returned":true,"value":{value}}}"#);
    let content = json!([{ "type": "text", "text": answer }]);
    Reply::Result(format!(r#"{{"content":{content},"structuredContent":{answer}}}"#).into())
}

fn tool(name: &str, description: &str, required: &str, properties: Value) -> Value {
    json!({
        "name": format!("{}{name}", super::own_tools::PREFIX),
        "description": description,
        "inputSchema": { "type": "object", "properties": properties, "required": [required] },
    })
}

fn delegate_tool() -> Value {
    let description = "Make a child run for a sub-agent, holding only part of what this run holds. \
        It spends this run's limits and ends with it. Returns the child's MCP address and token.";
    let properties = json!({
        "grants": {
            "type": "array",
            "items": { "type": "object", "additionalProperties": true },
            "description": "All that the child may do, in the form that bailiwick__scope shows",
        },
        "ttl": { "type": "string", "description": "Such as 10m. By default, until this run ends" },
        "intent": { "type": "string", "description": "What the child is for" },
    });
    tool("delegate", description, "grants", properties)
}

fn return_tool(shape: &Returns) -> Value {
    let value = match shape {
        Returns::Boolean => json!({ "type": "boolean" }),
        Returns::Number => json!({ "type": "number" }),
        Returns::Enum(choices) => json!({ "type": "string", "enum": choices }),
        Returns::Text => json!({ "type": "string" }),
    };
    let description = "Hand this run's result to its parent. It can be done once.";
    tool("return", description, "value", json!({ "value": value }))
}

fn collect_tool() -> Value {
    let description =
        "Wait for the value of a child run. If `returned` is false, call again later.";
    let properties = json!({
        "run": { "type": "string", "description": "The child, as bailiwick__scope lists it" },
        "seconds": { "type": "integer", "minimum": 0, "description": "How long to wait" },
    });
    tool("collect", description, "run", properties)
}
