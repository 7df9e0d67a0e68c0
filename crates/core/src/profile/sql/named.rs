//! Named queries: fixed SQL that lowers to effects of its own instead of its tables.

use std::collections::BTreeMap;

use serde::Deserialize;
use sqlparser::tokenizer::Token;

use super::{Dialect, tokens};
use crate::profile::EffectRule;
use crate::text::quoted;

/// A statement that the operator wrote, with a literal to be given for each `{parameter}`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NamedQuery {
    sql: String,
    #[serde(default)]
    params: BTreeMap<String, Type>,
    pub effects: Vec<EffectRule>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Type {
    Integer,
    String,
}

impl NamedQuery {
    pub(super) fn check(&self, dialect: Dialect) -> Result<(), String> {
        let fixed = tokens::read(&self.sql, dialect).map_err(|why| why.to_string())?;
        let placed: Vec<String> = (0..fixed.len())
            .filter_map(|start| Some(parameter(fixed.get(start..)?)?.0.to_owned()))
            .collect();
        let used = self.effects.iter().flat_map(EffectRule::arguments);
        let mut names = used.map(ToString::to_string).chain(placed.clone());
        match names.find(|name| !self.params.contains_key(name) || !placed.contains(name)) {
            Some(name) => Err(format!(
                "{} must be in the query's `params`, and unquoted in its `sql`",
                quoted(&name)
            )),
            None if self.effects.is_empty() => Err("a query needs at least one effect".into()),
            None => Ok(()),
        }
    }

    /// The parameters as a JSON object, if `given` is this query token for token.
    pub(super) fn values_in(&self, given: &[Token], dialect: Dialect) -> Option<String> {
        let fixed = tokens::read(&self.sql, dialect).ok()?;
        let (mut rest, mut values) = (fixed.as_slice(), BTreeMap::new());
        for token in given {
            rest = match parameter(rest) {
                Some((name, after)) => {
                    let value = self.params.get(name)?.value_of(token)?;
                    (*values.entry(name).or_insert(value) == value).then_some(after)?
                }
                None => rest.split_first().filter(|(it, _)| is_same(it, token))?.1,
            };
        }
        let values = serde_json::to_string(&values).ok();
        values.filter(|_| rest.is_empty())
    }
}

impl Type {
    fn value_of(self, token: &Token) -> Option<&str> {
        match (self, token) {
            // One spelling for each number, so that it is one resource.
            (Type::Integer, Token::Number(digits, _)) => {
                (digits.parse::<i64>().ok()?.to_string() == *digits).then_some(digits)
            }
            (Type::String, Token::SingleQuotedString(text)) if !text.contains('\\') => Some(text),
            _ => None,
        }
    }
}

fn parameter(tokens: &[Token]) -> Option<(&str, &[Token])> {
    match tokens {
        [Token::LBrace, Token::Word(name), Token::RBrace, rest @ ..] => Some((&name.value, rest)),
        _ => None,
    }
}

fn is_same(fixed: &Token, given: &Token) -> bool {
    match (fixed, given) {
        (Token::Word(a), Token::Word(b)) if a.quote_style.or(b.quote_style).is_none() => {
            a.value.eq_ignore_ascii_case(&b.value)
        }
        _ => fixed == given,
    }
}
