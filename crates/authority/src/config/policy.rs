//! The `policy` section.

use std::collections::BTreeMap;
use std::fmt;

use bailiwick_core::{Ceiling, Grant, Lifetime, Limits, Prohibition, Resource, Rules, Template};
use bailiwick_planner::{DEFAULT_TTL, Mistake, WrittenPlan, resolve_grant};
use serde::de::{self, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::Loader;
use crate::{Source, SourceError};

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct WrittenPolicy {
    ceiling: WrittenCeiling,
    never: Vec<Grant<Template>>,
    auto: Vec<Grant<Target>>,
    auto_ttl: Lifetime,
    auto_expand: Vec<Grant<Target>>,
    pub(super) approval_ttl: Lifetime,
    pub(super) max_ttl: Lifetime,
}

impl Default for WrittenPolicy {
    fn default() -> Self {
        WrittenPolicy {
            ceiling: WrittenCeiling::Only(Vec::new()),
            never: Vec::new(),
            auto: Vec::new(),
            auto_ttl: DEFAULT_TTL,
            auto_expand: Vec::new(),
            approval_ttl: DEFAULT_TTL,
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
    pub(super) fn ceiling(
        &self,
        policy: &WrittenPolicy,
        models: Vec<Grant>,
    ) -> Result<Ceiling, SourceError> {
        match &policy.ceiling {
            WrittenCeiling::Any => Ok(Ceiling::Any),
            WrittenCeiling::Only(entries) => {
                let forms = "a resource is KIND:ID, such as file:./reports/**; a bundle is `use: NAME`, with no limits";
                Ok(Ceiling::Only(Rules::new(
                    [self.rules(entries, forms)?, models].concat(),
                )))
            }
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
        let (mut others, mut workflows) = (Vec::new(), BTreeMap::new());
        for entry in &policy.auto {
            let mut rest = entry.on(Vec::new());
            for target in &entry.resources {
                match target {
                    Target::Name(name) if is_bare(entry, "workflow") => {
                        workflows
                            .insert(name.clone(), super::read_workflow(&self.directory, name)?);
                    }
                    _ => rest.resources.push(target.clone()),
                }
            }
            others.push(rest);
        }
        let forms = "write `VERB: KIND:ID`, or `use: BUNDLE` or `workflow: NAME` with no limits";
        Ok(Auto {
            rules: Rules::new(self.rules(&others, forms)?),
            ttl: policy.auto_ttl,
            workflows,
        })
    }

    pub(super) fn auto_expand(&self, policy: &WrittenPolicy) -> Result<Rules, SourceError> {
        self.rules(
            &policy.auto_expand,
            "write `VERB: KIND:ID`, or `use: BUNDLE` with no limits",
        )
        .map(Rules::new)
    }

    /// Grants and bundles. `forms` says how to write an entry, if one is neither.
    fn rules(&self, entries: &[Grant<Target>], forms: &str) -> Result<Vec<Grant>, SourceError> {
        let mut grants = Vec::new();
        for entry in entries {
            let mut templates = Vec::new();
            for target in &entry.resources {
                match target {
                    Target::Resource(template) => templates.push(template.clone()),
                    Target::Name(name) if is_bare(entry, "use") => {
                        let bundle = self.bundles.expand(name, &self.context());
                        grants.extend(bundle.map_err(|mistake| self.source.mistake(mistake))?);
                    }
                    Target::Name(name) => {
                        return Err(self.source.mistake(Mistake::new(name, forms)));
                    }
                }
            }
            if !templates.is_empty() {
                grants.extend(self.grants(&[entry.on(templates)])?);
            }
        }
        Ok(grants)
    }

    /// Where the links in the policy's own paths lead. An agent may have planted one, so a change
    /// to them is a change to the configuration.
    pub(super) fn link_targets(
        &self,
        policy: &WrittenPolicy,
        auto: &Auto,
        trusted: &[Template],
    ) -> Vec<String> {
        let ceiling = match &policy.ceiling {
            WrittenCeiling::Any => &[][..],
            WrittenCeiling::Only(entries) => entries,
        };
        let targets = ceiling
            .iter()
            .chain(&policy.auto)
            .chain(&policy.auto_expand)
            .flat_map(|entry| &entry.resources);
        let written = targets.filter_map(|target| match target {
            Target::Resource(template) => Some(template),
            Target::Name(_) => None,
        });
        let plans: Vec<WrittenPlan> = auto
            .workflows
            .values()
            .filter_map(|source| source.parse().ok())
            .collect();
        let templates = written
            .chain(trusted)
            .chain(plans.iter().flat_map(WrittenPlan::resources));
        link_targets(templates, &self.context())
    }

    pub(super) fn grants(&self, written: &[Grant<Template>]) -> Result<Vec<Grant>, SourceError> {
        let resolved = written
            .iter()
            .map(|grant| resolve_grant(grant, &BTreeMap::new(), &self.context()));
        resolved
            .collect::<Result<_, _>>()
            .map_err(|mistake| self.source.mistake(mistake))
    }
}

/// Where those of `templates` that pass through a link lead.
pub(crate) fn link_targets<'t>(
    templates: impl Iterator<Item = &'t Template>,
    context: &bailiwick_core::Context<'_>,
) -> Vec<String> {
    let as_written = bailiwick_core::Context {
        files: None,
        ..*context
    };
    let target = |template: &Template| {
        let [resolved, plain] =
            [context, &as_written].map(|context| template.resolve(&|_| Some("x"), context).ok());
        resolved.filter(|resolved| Some(resolved) != plain.as_ref())
    };
    templates
        .filter_map(target)
        .map(|resource| resource.to_string())
        .collect()
}

fn is_bare(entry: &Grant<Target>, word: &str) -> bool {
    entry.verb.as_str() == word && entry.limits == Limits::default()
}

/// A resource, or the name of a bundle or workflow.
#[derive(Clone, Debug)]
enum Target {
    Resource(Template),
    Name(String),
}

impl<'de> Deserialize<'de> for Target {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        match text.contains(':') {
            true => text
                .parse()
                .map(Target::Resource)
                .map_err(de::Error::custom),
            false => Ok(Target::Name(text)),
        }
    }
}

#[derive(Debug)]
enum WrittenCeiling {
    Any,
    Only(Vec<Grant<Target>>),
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
