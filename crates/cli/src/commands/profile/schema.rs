//! The names and shapes in a tool's input schema. Nothing that a server wrote as prose is read.

use bailiwick_authority::lock::Definition;
use serde_json::Value;

const DEEPEST: usize = 6;

/// An argument that has no named parts.
pub(super) struct Argument {
    /// Each key on the way to it, with whether that key holds a list.
    pub(super) steps: Vec<(String, bool)>,
    /// Whether a call has it, or else has an empty list in its place.
    pub(super) is_dependable: bool,
}

impl Argument {
    pub(super) fn name(&self) -> &str {
        self.steps.last().map_or("", |(key, _)| key)
    }

    pub(super) fn selector(&self) -> String {
        let step = |(key, is_list): &(String, bool)| match is_list {
            true => format!("{key}[]"),
            false => key.clone(),
        };
        Vec::from_iter(self.steps.iter().map(step)).join(".")
    }
}

pub(super) fn arguments(tool: &Definition) -> Vec<Argument> {
    let tool = serde_json::to_value(tool).unwrap_or_default();
    let top = Argument {
        steps: Vec::new(),
        is_dependable: true,
    };
    tool.get("inputSchema")
        .map_or_else(Vec::new, |schema| parts(schema, &top))
}

fn parts(schema: &Value, parent: &Argument) -> Vec<Argument> {
    let required = schema.get("required").and_then(Value::as_array);
    let properties = schema.get("properties").and_then(Value::as_object);
    let mut found = Vec::new();
    for (key, property) in properties.into_iter().flatten() {
        let is_list = property.get("type").is_some_and(|kind| kind == "array");
        let is_required = required.is_some_and(|keys| keys.iter().any(|it| it == key));
        let has_default = property.get("default").is_some_and(|it| !it.is_null());
        let argument = Argument {
            steps: [parent.steps.as_slice(), &[(key.clone(), is_list)]].concat(),
            is_dependable: parent.is_dependable && (is_list || is_required || has_default),
        };
        let inner = match argument.steps.len() < DEEPEST {
            true => parts(property.get("items").unwrap_or(property), &argument),
            false => Vec::new(),
        };
        match inner.is_empty() {
            true => found.push(argument),
            false => found.extend(inner),
        }
    }
    found
}
