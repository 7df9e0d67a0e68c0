//! A server's tools, with what each call needs worked out once.

use std::collections::HashSet;

use bailiwick_core::Digest;
use bailiwick_core::json::{Json, Object};
use bytes::Bytes;
use foldhash::HashMap;

use super::error::excerpt;
use super::mirror::{self, Mirror};
use super::output::OutputSchema;
use super::peer::member;

#[derive(Debug, Default)]
pub struct Tools {
    in_order: Vec<Tool>,
    positions: HashMap<String, usize>,
}

#[derive(Debug)]
pub struct Tool {
    pub name: String,
    /// The JSON object that the server listed, as it was written.
    pub definition: Bytes,
    /// Covers the whole definition, but not its spacing, key order or choice of string escapes.
    pub digest: Digest,
    /// The text of a JSON object with the default of each top-level argument that has one.
    pub defaults: String,
    pub output: Option<OutputSchema>,
    pub(super) mirrors: Vec<Mirror>,
}

impl Tools {
    /// Leaves out unusable definitions, so that one does not take the server's other tools away.
    pub(super) fn new(definitions: Vec<Bytes>, mirrored: bool, server: &str) -> Tools {
        let mut tools = Tools::default();
        for definition in definitions {
            let added = Tool::new(&definition, mirrored).and_then(|tool| tools.add(tool));
            if let Err(flaw) = added {
                let start = excerpt(&definition);
                log::warn!("server `{server}`: left out a tool that {flaw}: {start}");
            }
        }
        tools
    }

    fn add(&mut self, tool: Tool) -> Result<(), &'static str> {
        if self.positions.contains_key(&tool.name) {
            return Err("has the name of an earlier one");
        }
        let position = self.in_order.len();
        self.positions.insert(tool.name.clone(), position);
        self.in_order.push(tool);
        Ok(())
    }

    /// The tools in the server's order.
    pub fn iter(&self) -> std::slice::Iter<'_, Tool> {
        self.in_order.iter()
    }

    pub fn get(&self, name: &str) -> Option<&Tool> {
        self.in_order.get(*self.positions.get(name)?)
    }
}

impl Tool {
    fn new(definition: &Bytes, mirrored: bool) -> Result<Tool, &'static str> {
        let whole: Json<'_> = serde_json::from_slice(definition).map_err(|_| "is not JSON")?;
        let members = whole.as_object().ok_or("is not an object")?;
        // An agent's parser could take the other copy, and so see a different tool.
        let mut keys = HashSet::new();
        if !members.iter().all(|(key, _)| keys.insert(key)) {
            return Err("repeats a key");
        }
        let name = members.get("name").and_then(Json::as_str);
        let schema = member(&members, "inputSchema");
        let output = members
            .get("outputSchema")
            .filter(|schema| !schema.is_null());
        let mirrors = if mirrored {
            mirror::marked(&schema).ok_or("has an invalid `x-mcp-header`")?
        } else {
            Vec::new()
        };
        Ok(Tool {
            name: name.ok_or("has no name")?.into_owned(),
            definition: definition.clone(),
            digest: Digest::of(whole.canonical()),
            defaults: defaults(&schema),
            output: output.map(|schema| OutputSchema::new(schema.text())),
            mirrors,
        })
    }
}

fn defaults(schema: &Object<'_>) -> String {
    let properties = member(schema, "properties");
    let default = |(name, property): (&str, Json<'_>)| {
        let value = property.as_object()?.get("default")?.text();
        Some(format!("{}:{value}", serde_json::Value::from(name)))
    };
    let members: Vec<String> = properties.iter().filter_map(default).collect();
    format!("{{{}}}", members.join(","))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tools(definitions: &[&'static str]) -> Tools {
        let definitions = definitions.iter().map(|text| Bytes::from(*text));
        Tools::new(definitions.collect(), true, "test")
    }

    #[test]
    fn a_digest_follows_meaning_and_not_layout() {
        let digest = |text| tools(&[text]).get("t").unwrap().digest;
        let plain = digest(r#"{"name":"t","x":{"a":[1,"é"],"b":2}}"#);
        let shuffled = r#"{ "x": {"b":2, "a":[1, "\u00e9"]}, "name":"t" }"#;
        assert_eq!(plain, digest(shuffled));
        assert_ne!(plain, digest(r#"{"name":"t","x":{"a":["é",1],"b":2}}"#));
    }

    #[test]
    fn flawed_tools_are_left_out_and_defaults_keep_their_text() {
        let tools = tools(&[
            r#"{"name":"t","inputSchema":{"properties":{"n":{"default":1.10},"m":{}}}}"#,
            r#"{"name":"t"}"#,
            r#"{"name":"u","name":"v"}"#,
            r#"{"title":"nameless"}"#,
            r#"{"name":"a"}"#,
        ]);
        let kept: Vec<_> = tools.iter().map(|t| (&*t.name, &*t.defaults)).collect();
        assert_eq!(kept, [("t", r#"{"n":1.10}"#), ("a", "{}")]);
    }
}
