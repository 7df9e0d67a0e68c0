//! Plans and workflows as people write them.

use std::collections::BTreeMap;

use bailiwick_core::text::{quoted, suggestion};
use bailiwick_core::{Context, Grant, Lifetime, Plan, Rate, Template};
use serde::Deserialize;

use crate::params::Param;

/// How long a run lasts unless its plan says otherwise.
pub const DEFAULT_TTL: Lifetime = Lifetime::minutes(60);

/// A plan file. With `params`, it is a workflow.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WrittenPlan {
    intent: String,
    #[serde(default = "default_ttl")]
    ttl: Lifetime,
    #[serde(default, deserialize_with = "crate::params::read")]
    params: BTreeMap<String, Param>,
    pub rate: Option<Rate>,
    start_key: Option<String>,
    #[serde(default, rename = "use")]
    bundles: Vec<String>,
    #[serde(default)]
    grants: Vec<Grant<Template>>,
}

fn default_ttl() -> Lifetime {
    DEFAULT_TTL
}

/// One input of a lookup, with its placeholders filled.
#[derive(Debug)]
pub struct Input {
    pub text: String,
    /// It is a number or a boolean.
    pub is_bare: bool,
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
    pub fn grants(&self) -> &[Grant<Template>] {
        &self.grants
    }

    /// Whether the parameter `name` is a number or a boolean.
    pub fn is_bare(&self, name: &str) -> bool {
        self.params.get(name).is_some_and(Param::is_bare)
    }

    pub fn resources(&self) -> impl Iterator<Item = &Template> {
        self.grants.iter().flat_map(|grant| &grant.resources)
    }

    /// What no two of its runs may share.
    pub fn start_key(&self, values: &BTreeMap<String, String>) -> Option<String> {
        self.start_key.as_ref().map(|key| fill(key, values))
    }

    /// Each parameter that is looked up, with the name of its lookup.
    pub fn lookups(&self) -> impl Iterator<Item = (&str, &str)> {
        let params = self.params.iter();
        params.filter_map(|(name, param)| Some((name.as_str(), param.lookup.as_deref()?)))
    }

    /// The inputs of the lookup for the parameter `name`.
    pub fn inputs(&self, name: &str, values: &BTreeMap<String, String>) -> BTreeMap<String, Input> {
        let input = |(key, text): (&String, &String)| {
            let whole = text.strip_prefix('{').and_then(|it| it.strip_suffix('}'));
            let source = whole.and_then(|name| self.params.get(name));
            let (text, is_bare) = (fill(text, values), source.is_some_and(Param::is_bare));
            (key.clone(), Input { text, is_bare })
        };
        let with = self.params.get(name).into_iter().flat_map(|it| &it.with);
        with.map(input).collect()
    }

    /// Finds the mistakes that need no values to be seen.
    pub fn check(&self, context: &Context<'_>) -> Result<(), Mistake> {
        let is_given = |name: &str| self.params.get(name).is_some_and(|it| it.lookup.is_none());
        let inputs = self.params.values().flat_map(|param| param.with.values());
        for text in inputs.chain(&self.start_key) {
            let mut names = text.split('{').skip(1).filter_map(|it| it.split_once('}'));
            if let Some((name, _)) = names.find(|(name, _)| !is_given(name)) {
                let problem = format!("{} must be a parameter that --set gives", quoted(name));
                return Err(Mistake::new(text, problem));
            }
        }
        if (self.params.values()).any(|param| param.lookup.is_none() && !param.with.is_empty()) {
            return Err(Mistake::new("with:", "`with` goes with `lookup`"));
        }
        self.grants.iter().try_for_each(|grant| {
            let mut templates = grant.resources.iter();
            templates.try_for_each(|template| check_words(grant, template, context))
        })
    }

    /// Checks all but the values that are still to be looked up.
    pub fn check_given(
        &self,
        values: &BTreeMap<String, String>,
        context: &Context<'_>,
    ) -> Result<(), Mistake> {
        self.check_values(values, context, |param| param.lookup.is_none())
    }

    /// Says what is wrong with `value` for the parameter `name`, if anything.
    pub fn check_one(&self, name: &str, value: &str, context: &Context<'_>) -> Result<(), String> {
        let param = self.params.get(name);
        param.map_or(Ok(()), |param| param.check(name, value, context))
    }

    fn check_values(
        &self,
        values: &BTreeMap<String, String>,
        context: &Context<'_>,
        is_needed: fn(&Param) -> bool,
    ) -> Result<(), Mistake> {
        if let Some(unknown) = values.keys().find(|name| !self.params.contains_key(*name)) {
            let advice = suggestion(unknown, self.params.keys().map(String::as_str));
            return Err(Mistake::new(
                "params",
                format!("there is no parameter {}; {advice}", quoted(unknown)),
            ));
        }
        for (name, param) in &self.params {
            let checked = match values.get(name) {
                Some(value) => param.check(name, value, context),
                None if is_needed(param) => Err(format!(
                    "the parameter {} needs a value; add --set {name}=VALUE",
                    quoted(name)
                )),
                None => Ok(()),
            };
            checked.map_err(|problem| Mistake::new(format!("{name}:"), problem))?;
        }
        self.check(context)
    }

    /// Fills in the parameters and resolves the paths.
    pub fn resolve(
        &self,
        values: &BTreeMap<String, String>,
        context: &Context<'_>,
    ) -> Result<Plan, Mistake> {
        self.check_values(values, context, |_| true)?;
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
        check_words(written, template, context)?;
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

fn check_words(
    grant: &Grant<Template>,
    template: &Template,
    context: &Context<'_>,
) -> Result<(), Mistake> {
    if context.vocabulary.is_foreign(template) {
        return Ok(());
    }
    let known = context.vocabulary.check(&grant.verb, template);
    known.map_err(|why| Mistake::new(template, why))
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
