//! The whole definition of a tool or prompt, as the lock keeps it.

use bailiwick_core::Digest;
use bailiwick_core::json::Json;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use serde_json::value::RawValue;

/// How deep in the lock a definition stands.
const DEPTH: usize = 5;

/// Its digest is never stored, so what a reader of the lock sees is what is enforced.
#[derive(Clone, Debug, PartialEq)]
pub struct Definition {
    canonical: String,
    digest: Digest,
}

impl Definition {
    /// `None` unless `text` is JSON.
    pub fn new(text: &str) -> Option<Definition> {
        let canonical = Json::lenient(text).ok()?.canonical();
        let digest = Digest::of(&canonical);
        Some(Definition { canonical, digest })
    }

    pub fn digest(&self) -> Digest {
        self.digest
    }

    /// One value a line. Parsing and printing it would change the digits of its numbers.
    pub(super) fn indented(&self, mut depth: usize) -> String {
        let mut text = String::new();
        let (mut in_string, mut escaped) = (false, false);
        let line = |depth: usize| format!("\n{}", "  ".repeat(depth.min(32)));
        let mut chars = self.canonical.chars().peekable();
        while let Some(c) = chars.next() {
            if !in_string && matches!(c, '}' | ']') {
                depth = depth.saturating_sub(1);
                text.push_str(&line(depth));
            }
            text.push(c);
            match c {
                _ if escaped => escaped = false,
                '\\' => escaped = true,
                '"' => in_string = !in_string,
                _ if in_string => {}
                '{' | '[' => match chars.next_if(|next| matches!(next, '}' | ']')) {
                    Some(end) => text.push(end),
                    None => {
                        depth += 1;
                        text.push_str(&line(depth));
                    }
                },
                ',' => text.push_str(&line(depth)),
                ':' => text.push(' '),
                _ => {}
            }
        }
        text
    }
}

impl Serialize for Definition {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let raw = RawValue::from_string(self.indented(DEPTH)).map_err(ser::Error::custom)?;
        raw.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Definition {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let raw = Box::<RawValue>::deserialize(deserializer)?;
        Definition::new(raw.get()).ok_or_else(|| de::Error::custom("a definition is not JSON"))
    }
}
