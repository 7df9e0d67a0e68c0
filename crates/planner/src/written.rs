//! Plans and workflows as people write them.

use std::collections::BTreeMap;

use bailiwick_core::text::{quoted, suggestion};
use bailiwick_core::{Amount, Context, Grant, Lifetime, Plan, Template};
use serde::Deserialize;

/// How long a run lasts unless its plan says otherwise.
pub const DEFAULT_TTL: Lifetime = Lifetime::minutes(60);

/// A plan file. With `params`, it is a workflow.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WrittenPlan {
    intent: String,
    #[serde(default = "default_ttl")]
    ttl: Lifetime,
    #[serde(default)]
    params: BTreeMap<String, Type>,
    #[serde(default, rename = "use")]
    bundles: Vec<String>,
    #[serde(default)]
    grants: Vec<Grant<Template>>,
}

fn default_ttl() -> Lifetime {
    DEFAULT_TTL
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

/// A mistake in a written file, with the text to point at.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Mistake {
    pub near: String,
    pub message: String,
}

impl Mistake {
    pub fn new(near: impl ToString, message: impl ToString) -> Mistake {
        Mistake {
            near: near.to_string(),
            message: message.to_string(),
        }
    }
}

impl WrittenPlan {
    pub fn resources(&self) -> impl Iterator<Item = &Template> {
        self.grants.iter().flat_map(|grant| &grant.resources)
    }

    /// Fills in the parameters and resolves the paths.
    pub fn resolve(
        &self,
        values: &BTreeMap<String, String>,
        context: &Context<'_>,
    ) -> Result<Plan, Mistake> {
        if let Some(unknown) = values.keys().find(|name| !self.params.contains_key(*name)) {
            let advice = suggestion(unknown, self.params.keys().map(String::as_str));
            return Err(Mistake::new(
                "params",
                format!("there is no parameter {}; {advice}", quoted(unknown)),
            ));
        }
        for (name, wanted) in &self.params {
            let problem = match values.get(name) {
                None => format!(
                    "the parameter {} needs a value; add --set {name}=VALUE",
                    quoted(name)
                ),
                Some(value) => match wanted.check(value, context) {
                    Ok(()) => continue,
                    Err(needed) => format!(
                        "the parameter {} must be {needed}, not {}",
                        quoted(name),
                        quoted(value)
                    ),
                },
            };
            return Err(Mistake::new(format!("{name}:"), problem));
        }
        let grants = self
            .grants
            .iter()
            .map(|grant| resolve_grant(grant, values, context));
        Ok(Plan {
            intent: fill(&self.intent, values),
            ttl: self.ttl,
            bundles: self.bundles.clone(),
            grants: grants.collect::<Result<_, _>>()?,
        })
    }
}

/// Resolves one written grant, and catches a misspelt verb or kind.
pub fn resolve_grant(
    written: &Grant<Template>,
    values: &BTreeMap<String, String>,
    context: &Context<'_>,
) -> Result<Grant, Mistake> {
    let resolve = |template: &Template| {
        if !context.vocabulary.is_foreign(template) {
            let known = context.vocabulary.check(&written.verb, template);
            known.map_err(|why| Mistake::new(template, why))?;
        }
        let resource = template.resolve(&|name| values.get(name).map(String::as_str), context);
        resource.map_err(|why| {
            Mistake::new(
                template,
                format!("{}: {why}", quoted(&template.to_string())),
            )
        })
    };
    let mut grant = written.on(written
        .resources
        .iter()
        .map(resolve)
        .collect::<Result<_, _>>()?);
    for bound in grant.limits.bounds.values_mut() {
        for text in bound
            .equals
            .iter_mut()
            .chain(bound.one_of.iter_mut().flatten())
        {
            *text = fill(text, values);
        }
    }
    Ok(grant)
}

/// Replaces each `{name}` in one pass, so that a value is never read for placeholders.
fn fill(text: &str, values: &BTreeMap<String, String>) -> String {
    let mut pieces = text.split('{');
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece
            .split_once('}')
            .and_then(|(name, rest)| Some((values.get(name)?, rest)))
        {
            Some((value, rest)) => filled.extend([value, rest]),
            None => filled.extend(["{", piece]),
        }
    }
    filled
}

impl Type {
    fn check(self, value: &str, context: &Context<'_>) -> Result<(), &'static str> {
        let parses_as = |form: &str| {
            form.parse::<Template>()
                .and_then(|form| form.resolve(&|_| Some(value), context))
                .is_ok()
        };
        let (fits, needed) = match self {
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
        fits.then_some(()).ok_or(needed)
    }
}
