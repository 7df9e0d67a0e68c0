//! What a server's profile leaves out, by its pinned definitions.

use std::collections::BTreeSet;

use bailiwick_authority::Disk;
use bailiwick_authority::lock::Definitions;
use bailiwick_core::json::Json;
use bailiwick_core::{Server, Unreadable, Vocabulary};
use serde::Serialize;
use serde_json::{Value, json};

use super::schema::{Argument, arguments};

#[derive(Default, Serialize)]
pub(crate) struct Gaps {
    /// Each takes a `call tool:` grant, which covers any arguments.
    pub(crate) tools: Vec<String>,
    /// `TOOL.ARGUMENT`. A call that has one is refused.
    pub(crate) arguments: BTreeSet<String>,
}

pub(crate) fn gaps(server: &Server, tools: &Definitions) -> Gaps {
    let mut gaps = Gaps::default();
    for (name, definition) in tools {
        if !server.profile.tools.contains_key(name) {
            gaps.tools.push(name.clone());
            continue;
        }
        for argument in arguments(definition) {
            let path = unclassified(server, name, &argument);
            gaps.arguments
                .extend(path.map(|path| format!("{name}.{path}")));
        }
    }
    gaps
}

/// Lowers a call that has only this argument, so the answer is the one that the gateway would give.
fn unclassified(server: &Server, tool: &str, it: &Argument) -> Option<String> {
    let nested = it.steps.iter().rev();
    let call = nested.fold(Value::Null, |inner, (key, _)| json!({ key: inner }));
    let call = call.to_string();
    let call = Json::lenient(&call).ok()?;
    match server.lower_tool(tool, call, Json::EMPTY, &Disk, &Vocabulary::default()) {
        Err(Unreadable::Unclassified(path)) => Some(path),
        _ => None,
    }
}
