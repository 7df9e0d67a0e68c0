//! Checking a result against the `outputSchema` that its tool lists.

mod cost;

use std::fmt;
use std::sync::OnceLock;

use bailiwick_core::json::Object;
use boon::{Compiler, SchemaIndex, Schemas, SchemeUrlLoader};
use serde_json::Value;

const LARGEST_SCHEMA: usize = 256 << 10;
const LOCATION: &str = "bailiwick://tool/output";

/// Why a result is not accepted. It quotes nothing, since a server wrote both result and schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum OutputError {
    #[error(
        "the tool's output schema is invalid, too large, or refers to something outside itself"
    )]
    Unusable,
    #[error("it has no structured content, though the tool lists an output schema")]
    Missing,
    #[error("it does not fit the tool's output schema")]
    Mismatch,
    #[error("checking it against the tool's output schema would take too long")]
    TooCostly,
}

/// Compiled on first use.
pub struct OutputSchema {
    text: String,
    compiled: OnceLock<Option<Compiled>>,
}

struct Compiled {
    source: Value,
    schemas: Schemas,
    root: SchemaIndex,
}

impl OutputSchema {
    pub(super) fn new(text: &str) -> OutputSchema {
        OutputSchema {
            text: text.to_owned(),
            compiled: OnceLock::new(),
        }
    }

    /// Whether any result could pass.
    pub fn is_usable(&self) -> bool {
        self.compiled().is_some()
    }

    /// Checks the `result` object of a call that succeeded.
    pub fn check(&self, result: &[u8]) -> Result<(), OutputError> {
        let Compiled {
            source,
            schemas,
            root,
        } = self.compiled().ok_or(OutputError::Unusable)?;
        let result = str::from_utf8(result)
            .ok()
            .and_then(|text| Object::lenient(text).ok());
        let result = result.ok_or(OutputError::Mismatch)?;
        result
            .get("structuredContent")
            .ok_or(OutputError::Missing)?;
        // An agent's parser could take any copy of a repeated member.
        for (_, content) in result.iter().filter(|(key, _)| *key == "structuredContent") {
            let content =
                serde_json::from_str(content.text()).map_err(|_| OutputError::Mismatch)?;
            cost::afford(source, &content)?;
            schemas
                .validate(&content, *root)
                .map_err(|_| OutputError::Mismatch)?;
        }
        Ok(())
    }

    fn compiled(&self) -> Option<&Compiled> {
        self.compiled.get_or_init(|| compile(&self.text)).as_ref()
    }
}

fn compile(text: &str) -> Option<Compiled> {
    let text = Some(text).filter(|text| text.len() <= LARGEST_SCHEMA)?;
    let mut source: Value = serde_json::from_str(text).ok()?;
    drop_look_around(&mut source);
    let (mut compiler, mut schemas) = (Compiler::new(), Schemas::new());
    // The default loader reads files. This one knows no scheme.
    compiler.use_loader(Box::new(SchemeUrlLoader::new()));
    compiler.add_resource(LOCATION, source.clone()).ok()?;
    let root = compiler.compile(LOCATION, &mut schemas).ok()?;
    Some(Compiled {
        source,
        schemas,
        root,
    })
}

/// No linear-time matcher has look-around, yet common generators use it for every mail address.
fn drop_look_around(schema: &mut Value) {
    let looks_around = |pattern: &str| {
        ["(?=", "(?!", "(?<=", "(?<!"]
            .iter()
            .any(|mark| pattern.contains(mark))
    };
    match schema {
        Value::Object(members) => {
            members
                .retain(|key, value| key != "pattern" || !value.as_str().is_some_and(looks_around));
            members.values_mut().for_each(drop_look_around);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_look_around),
        _ => {}
    }
}

impl fmt::Debug for OutputSchema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_with_look_around_leaves_the_rest_of_the_schema_in_force() {
        let schema =
            OutputSchema::new(r#"{"properties":{"to":{"type":"string","pattern":"^(?!x).+$"}}}"#);
        assert_eq!(schema.check(br#"{"structuredContent":{"to":"a"}}"#), Ok(()));
        assert_eq!(
            schema.check(br#"{"structuredContent":{"to":1}}"#),
            Err(OutputError::Mismatch)
        );
    }
}
