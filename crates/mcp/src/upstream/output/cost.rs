//! An upper bound on a validation's steps. A few references can make it take exponentially many.

use serde_json::Value;

use super::OutputError;

const MOST_STEPS: usize = 2_000_000;
const DEEPEST: usize = 128;
/// A pattern is matched against about so many bytes in the time of one step.
const BYTES_PER_STEP: usize = 64;

pub(super) fn afford(schema: &Value, content: &Value) -> Result<(), OutputError> {
    Walk {
        root: schema,
        steps: 0,
    }
    .apply(schema, content, 0)
}

struct Walk<'s> {
    root: &'s Value,
    steps: usize,
}

impl Walk<'_> {
    /// Takes every branch that a validator could.
    fn apply(&mut self, schema: &Value, content: &Value, depth: usize) -> Result<(), OutputError> {
        self.steps += 1;
        if self.steps > MOST_STEPS || depth > DEEPEST {
            return Err(OutputError::TooCostly);
        }
        let next = depth + 1;
        if let Some(list) = schema.as_array() {
            return list
                .iter()
                .try_for_each(|one| self.apply(one, content, next));
        }
        for (keyword, value) in schema.as_object().into_iter().flatten() {
            match keyword.as_str() {
                "$ref" => {
                    let pointer = value.as_str().and_then(|text| text.strip_prefix('#'));
                    let target = pointer.and_then(|pointer| self.root.pointer(pointer));
                    self.apply(target.ok_or(OutputError::Unusable)?, content, next)?;
                }
                // These change where a reference leads, so this walk would not be the validator's.
                "$dynamicRef" | "$recursiveRef" => return Err(OutputError::Unusable),
                "$id" | "id" if !std::ptr::eq(schema, self.root) => {
                    return Err(OutputError::Unusable);
                }
                "allOf" | "anyOf" | "oneOf" | "not" | "if" | "then" | "else" => {
                    self.apply(value, content, next)?;
                }
                "dependentSchemas" | "dependencies" => {
                    children(value).try_for_each(|one| self.apply(one, content, next))?;
                }
                "properties" => {
                    for (name, child) in content.as_object().into_iter().flatten() {
                        self.apply(value.get(name).unwrap_or(&Value::Null), child, next)?;
                    }
                }
                "patternProperties" => {
                    for one in children(value) {
                        children(content).try_for_each(|child| self.apply(one, child, next))?;
                    }
                }
                "propertyNames" => {
                    for (name, _) in content.as_object().into_iter().flatten() {
                        self.apply(value, &name.as_str().into(), next)?;
                    }
                }
                "items"
                | "prefixItems"
                | "additionalItems"
                | "unevaluatedItems"
                | "contains"
                | "additionalProperties"
                | "unevaluatedProperties" => {
                    children(content).try_for_each(|child| self.apply(value, child, next))?;
                }
                "pattern" | "format" | "minLength" | "maxLength" => {
                    self.steps += content.as_str().map_or(0, str::len) / BYTES_PER_STEP;
                }
                "enum" | "required" => self.steps += children(value).count() / BYTES_PER_STEP,
                "uniqueItems" => self.steps += children(content).count(),
                _ => {}
            }
        }
        Ok(())
    }
}

fn children(value: &Value) -> impl Iterator<Item = &Value> {
    let members = value
        .as_object()
        .into_iter()
        .flat_map(|object| object.values());
    members.chain(value.as_array().into_iter().flatten())
}
