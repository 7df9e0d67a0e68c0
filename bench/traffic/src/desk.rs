//! The mock help desk's tools, and the answer that both ends expect of them.

use serde::Deserialize;
use serde_json::{Value, json};

/// The argument that names what a call is about.
#[derive(Deserialize)]
pub(crate) struct Subject {
    #[serde(rename = "id", alias = "path")]
    pub(crate) name: String,
}

/// Depends on the subject, so that a cached or crossed reply is caught.
pub(crate) fn answer(subject: &str) -> String {
    format!("{subject}: the printer on the second floor is out of paper again.")
}

pub(crate) fn tools() -> Value {
    let string = json!({"type": "string"});
    let number = json!({"type": "number"});
    json!([
        tool("get_ticket", json!({"id": string})),
        tool("delete_ticket", json!({"id": string})),
        tool("read_file", json!({"path": string})),
        tool("add_credit", json!({"id": string, "amount": number})),
    ])
}

fn tool(name: &str, properties: Value) -> Value {
    json!({"name": name, "inputSchema": {"type": "object", "properties": properties}})
}
