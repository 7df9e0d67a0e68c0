//! The `policy` section.

use std::collections::BTreeMap;
use std::fmt;

use bailiwick_core::{Ceiling, Grant, Lifetime, Limits, Prohibition, Resource, Rules, Template};
use bailiwick_planner::{DEFAULT_TTL, Mistake, resolve_grant};
use serde::de::{self, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::Loader;
use crate::{Source, SourceError};

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct WrittenPolicy {
    ceiling: WrittenCeiling,
    never: Vec<Grant<Template>>,
    auto: Vec<Grant<AutoTarget>>,
    auto_ttl: Lifetime,
    pub(super) max_ttl: Lifetime,
}

impl Default for WrittenPolicy {
    fn default() -> Self {
        WrittenPolicy {
            ceiling: WrittenCeiling::Only(Vec::new()),
            never: Vec::new(),
            auto: Vec::new(),
            auto_ttl: DEFAULT_TTL,
            max_ttl: Lifetime::minutes(24 * 60),
        }
    }
}

/// What needs no person.
#[derive(Debug)]
pub(crate) struct Auto {
    pub(crate) rules: Rules,
    pub(crate) ttl: Lifetime,
    /// The workflows named there, as they were when the configuration's digest was taken.
    pub(crate) workflows: BTreeMap<String, Source>,
}

impl Loader<'_> {
    pub(super) fn ceiling(&self, policy: &WrittenPolicy) -> Result<Ceiling, SourceError> {
        match &policy.ceiling {
            WrittenCeiling::Any => Ok(Ceiling::Any),
            WrittenCeiling::Only(grants) => Ok(Ceiling::Only(Rules::new(self.grants(grants)?))),
        }
    }

    pub(super) fn never(
        &self,
        policy: &WrittenPolicy,
    ) -> Result<Vec<(Resource, Prohibition)>, SourceError> {
        if policy
            .never
            .iter()
            .any(|grant| grant.limits != Limits::default())
        {
            return Err(self.source.mistake(Mistake::new(
                "never:",
                "an entry of `never` takes no limits",
            )));
        }
        // A grant that matches nothing is harmless, but a prohibition that does is a hole.
        for grant in &policy.never {
            for resource in &grant.resources {
                let known = self.vocabulary.check(&grant.verb, resource);
                known.map_err(|why| self.source.mistake(Mistake::new(resource, why)))?;
            }
        }
        // Read with and without links, so that a rule still holds if its link is pointed elsewhere.
        let as_written = bailiwick_core::Context {
            files: None,
            ..self.context()
        };
        let unresolved = policy
            .never
            .iter()
            .filter_map(|g| resolve_grant(g, &BTreeMap::new(), &as_written).ok());
        let mut forbidden = Vec::new();
        for Grant {
            verb, resources, ..
        } in self.grants(&policy.never)?.into_iter().chain(unresolved)
        {
            for entry in resources
                .into_iter()
                .map(|resource| (resource, Prohibition::Never(verb.clone())))
            {
                if !forbidden.contains(&entry) {
                    forbidden.push(entry);
                }
            }
        }
        Ok(forbidden)
    }

    pub(super) fn auto(&self, policy: &WrittenPolicy) -> Result<Auto, SourceError> {
        let (mut grants, mut workflows) = (Vec::new(), BTreeMap::new());
        for entry in &policy.auto {
            let is_workflow =
                entry.verb.as_str() == "workflow" && entry.limits == Limits::default();
            let mut templates = Vec::new();
            for target in &entry.resources {
                match target {
                    AutoTarget::Resource(template) => templates.push(template.clone()),
                    AutoTarget::Name(name) if is_workflow => {
                        workflows
                            .insert(name.clone(), super::read_workflow(&self.directory, name)?);
                    }
                    AutoTarget::Name(name) => {
                        let why = "write `VERB: KIND:ID`, or `workflow: NAME` with no limits";
                        return Err(self.source.mistake(Mistake::new(name, why)));
                    }
                }
            }
            grants.extend((!templates.is_empty()).then(|| entry.on(templates)));
        }
        Ok(Auto {
            rules: Rules::new(self.grants(&grants)?),
            ttl: policy.auto_ttl,
            workflows,
        })
    }

    fn grants(&self, written: &[Grant<Template>]) -> Result<Vec<Grant>, SourceError> {
        let resolved = written
            .iter()
            .map(|grant| resolve_grant(grant, &BTreeMap::new(), &self.context()));
        resolved
            .collect::<Result<_, _>>()
            .map_err(|mistake| self.source.mistake(mistake))
    }
}

#[derive(Debug)]
enum AutoTarget {
    Resource(Template),
    Name(String),
}

impl<'de> Deserialize<'de> for AutoTarget {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        match text.contains(':') {
            true => text
                .parse()
                .map(AutoTarget::Resource)
                .map_err(de::Error::custom),
            false => Ok(AutoTarget::Name(text)),
        }
    }
}

#[derive(Debug)]
enum WrittenCeiling {
    Any,
    Only(Vec<Grant<Template>>),
}

impl<'de> Deserialize<'de> for WrittenCeiling {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(CeilingVisitor)
    }
}

struct CeilingVisitor;

impl<'de> Visitor<'de> for CeilingVisitor {
    type Value = WrittenCeiling;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of grants, or `any`")
    }

    fn visit_unit<E>(self) -> Result<WrittenCeiling, E> {
        Ok(WrittenCeiling::Only(Vec::new()))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<WrittenCeiling, E> {
        match text {
            "any" => Ok(WrittenCeiling::Any),
            _ => Err(E::invalid_value(de::Unexpected::Str(text), &self)),
        }
    }

    fn visit_seq<S: SeqAccess<'de>>(self, items: S) -> Result<WrittenCeiling, S::Error> {
        Vec::deserialize(de::value::SeqAccessDeserializer::new(items)).map(WrittenCeiling::Only)
    }
}
