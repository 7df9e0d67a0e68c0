//! A workflow's parameters: their types, and where their values come from.

use std::collections::BTreeMap;
use std::fmt;

use bailiwick_core::text::quoted;
use bailiwick_core::{Amount, Context, Template};
use serde::de::{self, IntoDeserializer, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

/// A parameter in its long form.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Param {
    #[serde(rename = "type")]
    kind: Type,
    /// `SERVER.NAME`: one of the lookups in a server's profile.
    pub(crate) lookup: Option<String>,
    /// The lookup's inputs, which may hold placeholders.
    #[serde(default)]
    pub(crate) with: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Type {
    String,
    Integer,
    Number,
    Boolean,
    Mail,
    Url,
}

impl Param {
    /// Says what is wrong with `value`, if anything.
    pub(crate) fn check(
        &self,
        name: &str,
        value: &str,
        context: &Context<'_>,
    ) -> Result<(), String> {
        let parses_as = |form: &str| {
            form.parse::<Template>()
                .and_then(|form| form.resolve(&|_| Some(value), context))
                .is_ok()
        };
        let (fits, needed) = match self.kind {
            Type::String => (!value.is_empty(), "some text"),
            Type::Integer => (
                value.parse::<i128>().is_ok_and(|n| n.to_string() == value),
                "a whole number",
            ),
            Type::Number => (value.parse::<Amount>().is_ok(), "a number"),
            Type::Boolean => (matches!(value, "true" | "false"), "true or false"),
            Type::Mail => (parses_as("mail:{value}"), "a mail address"),
            Type::Url => (parses_as("url:{value}"), "a URL without a query"),
        };
        fits.then_some(()).ok_or_else(|| {
            let (name, value) = (quoted(name), quoted(value));
            format!("the parameter {name} must be {needed}, not {value}")
        })
    }

    /// Whether JSON writes its values without quotes.
    pub(crate) fn is_bare(&self) -> bool {
        matches!(self.kind, Type::Integer | Type::Number | Type::Boolean)
    }
}

/// Reads `params`, where a type alone is short for `{type: TYPE}`.
pub(crate) fn read<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<BTreeMap<String, Param>, D::Error> {
    let all = BTreeMap::<String, Either>::deserialize(deserializer)?;
    Ok(all.into_iter().map(|(name, it)| (name, it.0)).collect())
}

struct Either(Param);

impl<'de> Deserialize<'de> for Either {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(EitherVisitor).map(Either)
    }
}

struct EitherVisitor;

impl<'de> Visitor<'de> for EitherVisitor {
    type Value = Param;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a type, or a map with `type`, `lookup` and `with`")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Param, E> {
        Type::deserialize(text.into_deserializer()).map(|kind| Param {
            kind,
            lookup: None,
            with: BTreeMap::new(),
        })
    }

    fn visit_map<M: MapAccess<'de>>(self, map: M) -> Result<Param, M::Error> {
        Param::deserialize(de::value::MapAccessDeserializer::new(map))
    }
}
