//! One line of a tool's `effects`.

use std::fmt;

use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::grant::second_verb;
use crate::{Selector, Template, Verb};

/// An effect that a tool has, with placeholders for its arguments.
#[derive(Clone, Debug)]
pub struct EffectRule {
    pub verb: Verb,
    pub resource: Template,
    /// What fills each placeholder, in order.
    pub(super) sources: Vec<Source>,
    /// The argument that names the directory from which this path starts.
    pub(super) relative_to: Option<Selector>,
    /// The argument that names the directory whose entries this set will hold, as after a move.
    pub(super) like: Option<Selector>,
    /// Entries of the set's directory that the tool leaves alone.
    pub(super) skips: Vec<String>,
}

#[derive(Clone, Debug)]
pub(super) enum Source {
    Argument(Selector),
    Variable(String),
}

impl EffectRule {
    pub(super) fn arguments(&self) -> impl Iterator<Item = &Selector> {
        let placed = self.sources.iter().filter_map(|source| match source {
            Source::Argument(selector) => Some(selector),
            Source::Variable(_) => None,
        });
        placed.chain(&self.relative_to).chain(&self.like)
    }

    /// Whether a call can leave this effect out, by giving an empty list.
    pub fn is_optional(&self) -> bool {
        self.arguments().any(|selector| selector.spread().is_some())
    }
}

impl<'de> Deserialize<'de> for EffectRule {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(RuleVisitor)
    }
}

struct RuleVisitor;

impl<'de> Visitor<'de> for RuleVisitor {
    type Value = EffectRule;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an effect such as `read: ticket:{id}`")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<EffectRule, M::Error> {
        let (mut effect, mut relative_to, mut like, mut skips) = (None, None, None, Vec::new());
        while let Some(key) = map.next_key::<String>()? {
            match key.as_str() {
                "relative_to" => relative_to = Some(map.next_value()?),
                "like" => like = Some(map.next_value()?),
                "skips" => skips = map.next_value()?,
                _ if effect.is_some() => {
                    return Err(second_verb(&key, ["relative_to", "like", "skips"]));
                }
                verb => {
                    effect = Some((verb.parse().map_err(de::Error::custom)?, map.next_value()?))
                }
            }
        }
        let missing = || de::Error::custom("an effect needs a verb, as in `read: ticket:{id}`");
        let (verb, resource): (Verb, Template) = effect.ok_or_else(missing)?;
        let source = |name: &str| match name.strip_prefix('$') {
            Some(variable) => Ok(Source::Variable(variable.to_owned())),
            None => name
                .parse()
                .map(Source::Argument)
                .map_err(de::Error::custom),
        };
        let sources = resource
            .placeholders()
            .map(source)
            .collect::<Result<_, _>>()?;
        let rule = EffectRule {
            verb,
            resource,
            sources,
            relative_to,
            like,
            skips,
        };
        let lists: Vec<_> = rule.arguments().filter_map(Selector::spread).collect();
        if lists.array_windows().any(|[a, b]| a != b) {
            return Err(de::Error::custom("one effect can spread only one list"));
        }
        if rule
            .relative_to
            .iter()
            .chain(&rule.like)
            .any(|selector| selector.spread().is_some())
        {
            return Err(de::Error::custom(
                "`relative_to` and `like` name one argument, not a list",
            ));
        }
        Ok(rule)
    }
}
