//! Paths into a call's arguments, such as `attachments[].path`.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use crate::Amount;
use crate::json::{Json, Object};
use crate::text::quoted;

/// A path into the arguments. `a.b` descends, and `[]` spreads a list that may be absent.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Selector {
    steps: Vec<(String, bool)>,
}

impl Selector {
    pub(crate) fn keys(&self) -> impl Iterator<Item = &str> {
        self.steps.iter().map(|(key, _)| key.as_str())
    }

    /// The steps up to the last `[]`. Selectors that share them yield values in step.
    pub(crate) fn spread(&self) -> Option<&[(String, bool)]> {
        self.steps
            .get(..=self.steps.iter().rposition(|(_, spreads)| *spreads)?)
    }

    /// The selected value, if there is exactly one.
    pub fn one<'a>(&self, object: &Object<'a>) -> Option<Json<'a>> {
        <[_; 1]>::try_from(self.select(object)?)
            .ok()
            .map(|[only]| only)
    }

    /// The selected values, or `None` if one that must be there is absent or null.
    pub(crate) fn select<'a>(&self, arguments: &Object<'a>) -> Option<Vec<Json<'a>>> {
        let mut found = Vec::new();
        descend(&self.steps, arguments, &mut found)?;
        Some(found)
    }

    /// Every value that is there, so that a gap in a list cannot hide the items around it.
    pub(crate) fn present<'a>(&self, arguments: &Object<'a>) -> Vec<Json<'a>> {
        let items = |value: Json<'a>| value.as_array().unwrap_or_else(|| vec![value]);
        let mut keys = self.keys();
        let mut found = Vec::from_iter(keys.next().and_then(|key| arguments.get(key)));
        for key in keys {
            let parents = found.into_iter().flat_map(items);
            found = parents
                .filter_map(|parent| parent.as_object()?.get(key))
                .collect();
        }
        if self.steps.last().is_some_and(|(_, spreads)| *spreads) {
            found = found.into_iter().flat_map(items).collect();
        }
        found.retain(|value| !value.is_null());
        found
    }
}

fn descend<'a>(
    steps: &[(String, bool)],
    object: &Object<'a>,
    found: &mut Vec<Json<'a>>,
) -> Option<()> {
    let ((key, spreads), rest) = steps.split_first()?;
    let mut visit = |value: Json<'a>| match rest {
        [] => (!value.is_null()).then(|| found.push(value)),
        _ => descend(rest, &value.as_object()?, found),
    };
    match object.get(key).filter(|value| !value.is_null()) {
        None => rest
            .iter()
            .fold(*spreads, |any, step| any || step.1)
            .then_some(()),
        Some(value) => match value.as_array().filter(|_| *spreads) {
            Some(items) => items.into_iter().try_for_each(visit),
            None => visit(value),
        },
    }
}

/// A scalar as an id. `7`, `7.0` and `0.7e1` are one id, since a backend reads them alike.
pub(crate) fn id_text(value: Json<'_>) -> Option<Cow<'_, str>> {
    match value.as_number() {
        Some(digits) if !digits.bytes().all(|b| b.is_ascii_digit()) => {
            Some(Cow::Owned(digits.parse::<Amount>().ok()?.to_string()))
        }
        _ => value.as_scalar(),
    }
}

impl FromStr for Selector {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        let step = |step: &str| {
            let key = step.strip_suffix("[]").unwrap_or(step);
            let plain = !key.is_empty() && !key.contains(['[', ']', '{', '}']);
            plain.then(|| (key.to_owned(), key != step))
        };
        let wrong = || {
            format!(
                "{} is not an argument such as `to[]` or `a.b`",
                quoted(text)
            )
        };
        Ok(Selector {
            steps: text
                .split('.')
                .map(step)
                .collect::<Option<_>>()
                .ok_or_else(wrong)?,
        })
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, (key, spreads)) in self.steps.iter().enumerate() {
            let (dot, brackets) = (
                if index > 0 { "." } else { "" },
                if *spreads { "[]" } else { "" },
            );
            write!(f, "{dot}{key}{brackets}")?;
        }
        Ok(())
    }
}

crate::serde_as_text!(Selector);
