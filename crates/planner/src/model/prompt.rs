//! What the model is told. It is built from the operator's profiles, and from nothing else.

use std::collections::BTreeSet;

use bailiwick_core::{Server, Tool};
use serde_json::{Value, json};

const RULES: &str = "\
You plan the least access that an AI agent needs for the task in the user's message. Do not do \
the task. Answer with grants, each one verb on one resource. A tool call is allowed only if \
grants cover all of its effects.

Resources: file:./PATH (relative to the project), https://HOST/PATH, mail:ADDRESS, \
tool:SERVER/NAME, and KIND:ID for the kinds below. `*` matches within a segment and `**` any \
number of segments, so a folder is file:./PATH/**. `read` covers `list`. On a URL, `read` is GET.

- Grant the reads that the task needs.
- Grant a change or a send only on what the task names, in the role that it names. Something \
that is only mentioned, or is excluded, gets none.
- If a change or send is needed on something that the task does not name, use a pattern and set \
`confirm`. Never invent a path, address or id.
- Set `max_calls` on each send. Under `arguments`, bound amounts with `max` for one call and \
`total` for the run, in the task's own digits, and fix an argument with `equals`.
- `from` is the words of the task that call for the grant, copied exactly.
- If the task is too open to say what it needs, answer with no grants.

The tools, with their effects ({name} is an argument):
";

pub(super) fn instructions(servers: &[&Server]) -> String {
    let mut text = RULES.to_owned();
    for server in servers {
        let name = &server.name;
        if server.profile.tools.is_empty() {
            text += &format!("- any tool of {name}: call tool:{name}/TOOL\n");
        }
        for (tool_name, tool) in &server.profile.tools {
            text += &format!("- {name}/{tool_name}: {}\n", describe(tool, server));
        }
    }
    text
}

fn describe(tool: &Tool, server: &Server) -> String {
    let effects = tool.effects.iter();
    let effects: Vec<_> = effects
        .map(|rule| format!("{} {}", rule.verb, rule.resource))
        .collect();
    let mut text = effects.join(", ");
    for (name, value) in &server.vars {
        text = text.replace(&format!("{{${name}}}"), value);
    }
    let others = tool.inert.iter().chain(&tool.text);
    let others: Vec<_> = others.map(ToString::to_string).collect();
    for (label, list) in [("other arguments", &others), ("known as", &tool.words)] {
        if !list.is_empty() {
            text += &format!("; {label}: {}", list.join(", "));
        }
    }
    text
}

/// Keeps to what both vendors enforce: closed objects, every key required, no numeric bounds.
pub(super) fn schema(servers: &[&Server]) -> Value {
    let tools = servers.iter().flat_map(|s| s.profile.tools.values());
    let own = tools
        .flat_map(|tool| &tool.effects)
        .map(|e| e.verb.as_str());
    let verbs: BTreeSet<_> = own
        .chain(["read", "list", "write", "delete", "send", "call"])
        .collect();
    let optional = |kind: &str| json!({"anyOf": [{"type": kind}, {"type": "null"}]});
    let argument = closed(json!({
        "name": {"type": "string"},
        "equals": optional("string"),
        "max": optional("string"),
        "total": optional("string"),
    }));
    let grant = closed(json!({
        "from": {"type": "string"},
        "verb": {"type": "string", "enum": verbs},
        "resource": {"type": "string"},
        "max_calls": optional("integer"),
        "confirm": {"type": "boolean"},
        "arguments": {"type": "array", "items": argument},
    }));
    closed(json!({"grants": {"type": "array", "items": grant}}))
}

fn closed(properties: Value) -> Value {
    let keys = properties
        .as_object()
        .into_iter()
        .flat_map(|map| map.keys());
    json!({
        "type": "object",
        "required": keys.collect::<Vec<_>>(),
        "properties": properties,
        "additionalProperties": false,
    })
}
