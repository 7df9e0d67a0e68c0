//! The shape of the value that a child hands back, fixed before the child has read anything.

use std::fmt;
use std::str::FromStr;

use crate::{Amount, Label};

/// The most JSON text that a child can hand back.
pub const MAX_RETURNED_BYTES: usize = 64 << 10;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Returns {
    Boolean,
    Number,
    Enum(Vec<String>),
    #[default]
    Text,
}

impl Returns {
    /// The value as JSON, if it fits. It is written afresh, so its spelling carries nothing.
    pub fn fit(&self, json: &str) -> Option<String> {
        let json = (json.len() <= MAX_RETURNED_BYTES).then_some(json)?;
        let text = || serde_json::from_str::<String>(json).ok();
        let quoted = |text: String| serde_json::to_string(&text).ok();
        match self {
            Returns::Boolean => Some(json.parse::<bool>().ok()?.to_string()),
            Returns::Number => Some(json.parse::<Amount>().ok()?.to_string()),
            Returns::Enum(choices) => quoted(text().filter(|text| choices.contains(text))?),
            Returns::Text => quoted(text()?),
        }
    }

    /// What a value takes along of its child's label. A closed shape can hold a secret, but no
    /// instruction.
    pub fn carries(&self, mut label: Label) -> Label {
        if *self != Returns::Text {
            label.untrusted = Default::default();
        }
        label
    }
}

impl FromStr for Returns {
    type Err = &'static str;
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match (text, text.strip_prefix("enum:")) {
            ("boolean", _) => Ok(Returns::Boolean),
            ("number", _) => Ok(Returns::Number),
            ("text", _) => Ok(Returns::Text),
            (_, Some(choices)) if !choices.split(',').any(str::is_empty) => {
                Ok(Returns::Enum(choices.split(',').map(Into::into).collect()))
            }
            _ => Err("a shape is boolean, number, enum:a,b,c or text"),
        }
    }
}

impl fmt::Display for Returns {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Returns::Boolean => f.write_str("boolean"),
            Returns::Number => f.write_str("number"),
            Returns::Enum(choices) => write!(f, "enum:{}", choices.join(",")),
            Returns::Text => f.write_str("text"),
        }
    }
}

crate::serde_as_text!(Returns);
