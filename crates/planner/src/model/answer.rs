//! Reading a model's answer. Nothing relies on the endpoint having enforced the schema.

use bailiwick_core::text::quoted;
use bailiwick_core::{Amount, Bound, Context, Grant, Selector, Template, Verb};
use serde::Deserialize;

use super::ModelError;
use crate::intent::names;

const MAX_ANSWER: usize = 64 << 10;
/// More than a person would read at a review.
const MAX_GRANTS: usize = 64;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Answer {
    grants: Vec<Asked>,
}

/// It has no field for a lifetime, a bundle or a flag that widens a grant.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Asked {
    from: String,
    verb: Verb,
    resource: Template,
    max_calls: Option<u64>,
    confirm: bool,
    arguments: Vec<Argument>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Argument {
    name: Selector,
    equals: Option<String>,
    max: Option<Amount>,
    total: Option<Amount>,
}

/// The grants in `answer`, all or none. They are not yet cut to the ceiling.
pub fn grants(answer: &str, intent: &str, context: &Context<'_>) -> Result<Vec<Grant>, ModelError> {
    if answer.len() > MAX_ANSWER {
        let why = format!("it is longer than {} KiB", MAX_ANSWER >> 10);
        return Err(ModelError::Invalid(why));
    }
    let Answer { grants } = serde_json::from_str(answer).map_err(ModelError::invalid)?;
    if grants.len() > MAX_GRANTS {
        let why = format!("it has more than {MAX_GRANTS} grants");
        return Err(ModelError::Invalid(why));
    }
    let checked = |asked: Asked| asked.check(intent, context).map_err(ModelError::invalid);
    grants.into_iter().map(checked).collect()
}

impl Asked {
    fn check(self, intent: &str, context: &Context<'_>) -> Result<Grant, String> {
        context.vocabulary.check(&self.verb, &self.resource)?;
        let resource = (self.resource.resolve(&|_| None, context))
            .map_err(|why| format!("{}: {why}", quoted(&self.resource.to_string())))?;
        let mut grant = Grant::new(self.verb, [resource]);
        let words = self.from.trim();
        grant.from = (!words.is_empty() && intent.contains(words)).then(|| words.to_owned());
        let limits = &mut grant.limits;
        (limits.max_calls, limits.confirm) = (self.max_calls, self.confirm);
        for argument in self.arguments {
            let name = argument.name;
            // The second would silently replace the first.
            if limits.bounds.contains_key(&name) || limits.budget.contains_key(&name) {
                return Err(format!("it bounds {} twice", quoted(&name.to_string())));
            }
            let bound = Bound {
                equals: argument.equals,
                max: argument.max,
                ..Bound::default()
            };
            let total = argument.total.map(|total| (name.clone(), total));
            limits.budget.extend(total);
            if bound != Bound::default() {
                limits.bounds.insert(name, bound);
            }
        }
        Ok(grant)
    }
}

/// The texts and amounts in `grant`'s limits, and its resources, that `intent` does not name.
pub fn unnamed_values(grant: &Grant, intent: &str, context: &Context<'_>) -> Vec<String> {
    let numbers: Vec<Amount> = intent
        .split(|c: char| !c.is_ascii_digit() && !matches!(c, '.' | ','))
        .filter_map(|digits| digits.trim_matches(['.', ',']).parse().ok())
        .collect();
    let bounds = grant.limits.bounds.values();
    let amounts = (bounds.clone().filter_map(|bound| bound.max))
        .chain(grant.limits.budget.values().copied())
        .filter(|amount| !numbers.contains(amount))
        .map(|amount| amount.to_string());
    let texts = bounds
        .filter_map(|bound| bound.equals.as_deref())
        .filter(|text| !has_phrase(intent, text))
        .map(quoted);
    let directory = context.directory.unwrap_or("/");
    let resources = (grant.resources.iter())
        .filter(|resource| !names(intent, resource, context))
        .map(|resource| resource.shortened(directory, context.home));
    resources.chain(texts).chain(amounts).collect()
}

/// Part of a longer word or number is another value.
fn has_phrase(intent: &str, phrase: &str) -> bool {
    let joins = |c: char| c.is_ascii_alphanumeric();
    let stands_alone = |(start, _): (usize, &str)| {
        let before = intent.get(..start).unwrap_or_default();
        let after = intent.get(start + phrase.len()..).unwrap_or_default();
        !before.ends_with(joins) && !after.starts_with(joins)
    };
    !phrase.is_empty() && intent.match_indices(phrase).any(stands_alone)
}
