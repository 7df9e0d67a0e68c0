//! Profiles: what a server's tools do, as its operator states it.

mod arguments;
mod bare_hosts;
mod effect_rule;
mod effects;
mod links;
mod lower;
mod probe;
mod rendered;
mod shell;
mod sql;

use std::collections::BTreeMap;

use serde::Deserialize;

pub use bare_hosts::looks_like_host;
pub use effect_rule::EffectRule;
pub use lower::{MAX_EFFECTS, Server, Unreadable};
pub use probe::{Created, Probe};
pub use sql::{Dialect, NamedQuery};

use crate::text::quoted;
use crate::{Class, Kind, Selector, Shape, Verb, Vocabulary};

/// How each tool of one server lowers to effects.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Profile {
    pub verbs: BTreeMap<Verb, Class>,
    pub kinds: BTreeMap<String, Kind>,
    /// Values written `{$name}` that each server sets, with their defaults.
    pub vars: BTreeMap<String, Option<String>>,
    pub relative_paths: RelativePaths,
    pub dialect: Option<Dialect>,
    /// What its program must reach by itself, whatever the run holds.
    pub needs: Vec<crate::Grant<crate::Template>>,
    /// Its program reads the whole of any folder that holds this entry and a granted path.
    pub reads_around: Option<String>,
    pub tools: BTreeMap<String, Tool>,
    /// Reads of fields that the operator trusts, which can fill a workflow's parameters.
    pub lookups: BTreeMap<String, Probe>,
}

/// Where the server starts a relative path from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RelativePaths {
    #[default]
    WorkingDirectory,
    /// The first directory on its command line.
    FirstDirectory,
    Refused,
}

/// One tool of a profile.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tool {
    #[serde(default)]
    pub effects: Vec<EffectRule>,
    /// The argument that holds a shell line.
    pub shell: Option<Selector>,
    /// The argument that holds a SQL statement.
    pub sql: Option<Selector>,
    /// Statements that have effects of their own, in place of their tables.
    #[serde(default)]
    pub queries: BTreeMap<String, NamedQuery>,
    /// Prose that is sent to someone. Links in it are destinations.
    #[serde(default)]
    pub text: Vec<Selector>,
    /// Arguments that select no resource.
    #[serde(default)]
    pub inert: Vec<Selector>,
    /// What the server uses for an absent argument whose schema has no default.
    #[serde(default)]
    pub fallback: BTreeMap<Selector, String>,
    /// What an argument must match, if it is there.
    #[serde(default)]
    pub shape: BTreeMap<Selector, Shape>,
    /// An entry that the folder named by an argument must not hold, or the effects would be wrong.
    #[serde(default)]
    pub lacks: BTreeMap<Selector, String>,
    /// How forbidden names are taken out of a listing, so that it need not be refused.
    pub filter: Option<Filter>,
    #[serde(default)]
    pub result: Trust,
    /// Reads the version of the object that a call touches, which an approval then binds.
    pub version: Option<Probe>,
    /// The argument through which the backend takes an idempotency key.
    pub idempotency_key: Option<String>,
    pub created: Option<Created>,
    /// Checks that an approved call took effect.
    pub read_back: Option<Probe>,
    /// Words that people use for it, for the planner.
    #[serde(default)]
    pub words: Vec<String>,
}

/// The layout of a result that lists paths.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Filter {
    /// Text with a path on each line.
    Lines,
    /// A JSON list of entries with `name` and `children`.
    Tree,
}

/// Whether outsiders could have written a tool's result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Trust {
    Trusted,
    #[default]
    Untrusted,
}

/// A mistake in a profile, with the text to point at.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct ProfileError {
    pub near: String,
    pub message: String,
}

impl Profile {
    /// Whether any of its tools has an effect on a file.
    pub fn names_files(&self) -> bool {
        let mut rules = self.tools.values().flat_map(|tool| &tool.effects);
        rules.any(|rule| rule.resource.kind() == "file")
            || self.tools.values().any(|tool| tool.shell.is_some())
    }

    /// Checks that the profile agrees with itself, and adds its verbs and kinds to `vocabulary`.
    pub fn register(&self, vocabulary: &mut Vocabulary) -> Result<(), ProfileError> {
        let wrong = |near: &dyn ToString, message| {
            Err(ProfileError {
                near: near.to_string(),
                message,
            })
        };
        if let Some(verb) = self
            .verbs
            .keys()
            .find(|verb| !matches!(verb, Verb::Other(_)))
        {
            return wrong(
                &format!("{verb}:"),
                format!("`{verb}` is built in and keeps its class"),
            );
        }
        let tools = self.tools.values();
        let probes = tools.flat_map(|tool| tool.version.iter().chain(&tool.read_back));
        for probe in probes.chain(self.lookups.values()) {
            let observes = |rule: &EffectRule| {
                Verb::Read.covers(&rule.verb) || self.verbs.get(&rule.verb) == Some(&Class::Observe)
            };
            if !self
                .tools
                .get(&probe.tool)
                .filter(|other| other.parsed_kinds().next().is_none())
                .is_some_and(|other| other.effects.iter().all(observes))
            {
                return wrong(
                    &format!("tool: {}", probe.tool),
                    format!(
                        "{} must be a tool of this profile that only observes",
                        quoted(&probe.tool)
                    ),
                );
            }
        }
        for (name, lookup) in &self.lookups {
            if lookup.field.is_none() || !lookup.expect.is_empty() {
                return wrong(name, "a lookup takes a `field`, and no `expect`".to_owned());
            }
        }
        for (name, tool) in &self.tools {
            if let Err(message) = self.check_sql(tool) {
                return wrong(name, message);
            }
            for kind in tool.parsed_kinds() {
                if let Err(message) = vocabulary.add_kind(kind, &Kind::default()) {
                    return wrong(name, message);
                }
            }
            if tool.effects.is_empty() && tool.parsed_kinds().next().is_none() {
                return wrong(name, format!("{} needs at least one effect", quoted(name)));
            }
            if let Some(resource) = tool.created.as_ref().and_then(|it| it.resource.as_ref())
                && !resource.placeholders().eq(["$id"])
            {
                return wrong(resource, "its one placeholder must be `{$id}`".to_owned());
            }
            if tool
                .version
                .as_ref()
                .is_some_and(|probe| probe.field.is_none() || !probe.expect.is_empty())
                || tool
                    .read_back
                    .as_ref()
                    .is_some_and(|probe| probe.field.is_some())
            {
                return wrong(
                    name,
                    "`version` takes a `field`, and `read_back` takes `expect`".to_owned(),
                );
            }
            let named = tool.queries.values().flat_map(|query| &query.effects);
            for rule in tool.effects.iter().chain(named) {
                let mut variables = rule
                    .resource
                    .placeholders()
                    .filter_map(|p| p.strip_prefix('$'));
                if let Some(unknown) = variables.find(|name| !self.vars.contains_key(*name)) {
                    return wrong(
                        &rule.resource,
                        format!("declare {} under `vars`", quoted(unknown)),
                    );
                }
                let class = self
                    .verbs
                    .get(&rule.verb)
                    .copied()
                    .unwrap_or(Class::Outward);
                vocabulary.add_verb(&rule.verb, class);
                let kind = self
                    .kinds
                    .get(rule.resource.kind())
                    .cloned()
                    .unwrap_or_default();
                if let Err(message) = vocabulary.add_kind(rule.resource.kind(), &kind) {
                    return wrong(&rule.resource, message);
                }
            }
        }
        Ok(())
    }
}
