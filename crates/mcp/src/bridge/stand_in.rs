//! What the bridge answers while there is no run or no gateway. Hosts drop a server that fails.

use serde_json::{Value, json};

use super::message::{self, Message};
use crate::wire::{LEGACY, MODERN};

/// The code with which the gateway refuses a prompt or a resource.
const REFUSED: i32 = 4030;
const INSTRUCTIONS: &str = "These tools are behind Bailiwick, which allows only what the user \
    approved for the current run. A refusal says why and what to do next.";

pub(super) fn answer(asked: &Message, id: &str, advice: &str) -> String {
    let reason = format!("Refused by Bailiwick. {advice}");
    let Some(mut result) = result(asked, &reason) else {
        return message::error(id, REFUSED, &reason);
    };
    if let (Some(members), Some(_)) = (result.as_object_mut(), &asked.version) {
        members.insert("resultType".to_owned(), "complete".into());
        if asked.method != "tools/call" {
            members.insert("ttlMs".to_owned(), 0.into());
            members.insert("cacheScope".to_owned(), "private".into());
        }
    }
    message::response(id, "result", &result)
}

fn result(asked: &Message, reason: &str) -> Option<Value> {
    let list = json!({ "listChanged": true });
    let capabilities = json!({ "tools": list, "prompts": list, "resources": list });
    let server = json!({ "name": "bailiwick", "version": env!("CARGO_PKG_VERSION") });
    Some(match &*asked.method {
        "initialize" => {
            let ([newest, ..], offered) = (LEGACY, asked.at("/params/protocolVersion"));
            let agreed = LEGACY.into_iter().find(|known| offered == *known);
            json!({
                "protocolVersion": agreed.unwrap_or(newest),
                "capabilities": capabilities,
                "serverInfo": server,
                "instructions": INSTRUCTIONS,
            })
        }
        "server/discover" => json!({
            "supportedVersions": std::iter::once(MODERN).chain(LEGACY).collect::<Vec<_>>(),
            "capabilities": capabilities,
            "instructions": INSTRUCTIONS,
            "_meta": { "io.modelcontextprotocol/serverInfo": server },
        }),
        "ping" | "logging/setLevel" => json!({}),
        // With no tool at all, the model could not learn why it has none.
        "tools/list" => json!({ "tools": [{
            "name": "bailiwick__scope",
            "description": "Says why the tools behind Bailiwick are unavailable, and what to do.",
            "inputSchema": { "type": "object" },
        }] }),
        "prompts/list" => json!({ "prompts": [] }),
        "resources/list" => json!({ "resources": [] }),
        "resources/templates/list" => json!({ "resourceTemplates": [] }),
        "tools/call" => json!({
            "isError": true,
            "content": [{ "type": "text", "text": reason }],
            "_meta": { "bailiwick/decision": {
                "verdict": "deny", "cause": "no_run", "reason": reason,
            } },
        }),
        _ => return None,
    })
}
