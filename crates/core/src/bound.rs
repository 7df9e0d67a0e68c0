//! What a grant's `where` can say about one argument.

use std::fmt;
use std::str::FromStr;

use regex_lite::Regex;
use serde::{Deserialize, Deserializer, Serialize};

use crate::Amount;
use crate::json::Json;
use crate::text::quoted;

/// Conditions on one argument. All of them must hold.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Bound {
    #[serde(deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub min: Option<Amount>,
    #[serde(deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub max: Option<Amount>,
    #[serde(deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub equals: Option<String>,
    #[serde(deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub one_of: Option<Vec<String>>,
    #[serde(deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub matches: Option<Shape>,
    #[serde(deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub max_length: Option<usize>,
}

/// A key left blank is a mistake, and must not read as "no limit".
fn present<'de, D: Deserializer<'de>, T: Deserialize<'de>>(from: D) -> Result<Option<T>, D::Error> {
    T::deserialize(from).map(Some)
}

impl Bound {
    /// Whether a scalar, or each item of a list, meets the bound.
    pub(crate) fn admits(&self, value: Json<'_>) -> bool {
        if let Some(items) = value.as_array() {
            // A backend may take an empty list for an absent argument, and use its own default.
            return !items.is_empty() && items.into_iter().all(|item| self.admits(item));
        }
        value
            .as_scalar()
            .is_some_and(|text| self.admits_text(&text, value.as_number().is_some()))
    }

    pub(crate) fn admits_text(&self, text: &str, is_number: bool) -> bool {
        let amount = || text.parse::<Amount>().ok();
        let same = |wanted: &String| {
            wanted == text
                || (is_number && amount().is_some_and(|a| wanted.parse().ok() == Some(a)))
        };
        self.min
            .is_none_or(|min| amount().is_some_and(|amount| amount >= min))
            && self
                .max
                .is_none_or(|max| amount().is_some_and(|amount| amount <= max))
            && self.equals.as_ref().is_none_or(same)
            && self
                .one_of
                .as_ref()
                .is_none_or(|choices| choices.iter().any(same))
            && self
                .max_length
                .is_none_or(|most| text.chars().nth(most).is_none())
            && self.matches.as_ref().is_none_or(|shape| shape.fits(text))
    }

    /// Whether every value that this admits, `outer` admits too.
    pub(crate) fn implies(&self, outer: &Bound) -> bool {
        let mine = self.choices();
        let all_mine =
            |fits: &dyn Fn(&String) -> bool| mine.is_some_and(|all| all.iter().all(fits));
        // A number has many spellings, so its length and shape do not follow from its value.
        let as_text = |bound: Bound| {
            all_mine(&|text| text.parse::<Amount>().is_err() && bound.admits_text(text, false))
        };
        let range = Bound {
            min: outer.min,
            max: outer.max,
            ..Bound::default()
        };
        let in_range = outer
            .min
            .is_none_or(|min| self.min.is_some_and(|mine| mine >= min))
            && outer
                .max
                .is_none_or(|max| self.max.is_some_and(|mine| mine <= max));
        (in_range || all_mine(&|text| range.admits_text(text, false)))
            && outer
                .equals
                .as_ref()
                .is_none_or(|wanted| all_mine(&|text| text == wanted))
            && outer
                .one_of
                .as_ref()
                .is_none_or(|choices| all_mine(&|text| choices.contains(text)))
            && (outer
                .max_length
                .is_none_or(|most| self.max_length.is_some_and(|mine| mine <= most))
                || as_text(Bound {
                    max_length: outer.max_length,
                    ..Bound::default()
                }))
            && (outer.matches.is_none()
                || outer.matches == self.matches
                || as_text(Bound {
                    matches: outer.matches.clone(),
                    ..Bound::default()
                }))
    }

    fn choices(&self) -> Option<&[String]> {
        self.equals
            .as_ref()
            .map(std::slice::from_ref)
            .or(self.one_of.as_deref())
    }
}

/// Reads after "must be".
impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let conditions = [
            self.min.map(|min| format!("at least {min}")),
            self.max.map(|max| format!("at most {max}")),
            self.equals.as_ref().map(|wanted| format!("{wanted:?}")),
            self.one_of
                .as_ref()
                .map(|choices| format!("one of {choices:?}")),
            self.matches
                .as_ref()
                .map(|shape| format!("a match of /{shape}/")),
            self.max_length
                .map(|most| format!("at most {most} characters long")),
        ];
        f.write_str(
            &conditions
                .into_iter()
                .flatten()
                .collect::<Vec<_>>()
                .join(" and "),
        )
    }
}

/// A regular expression that must match a whole value.
#[derive(Clone, Debug)]
pub struct Shape {
    written: String,
    whole: Regex,
}

impl Shape {
    pub fn fits(&self, text: &str) -> bool {
        self.whole.is_match(text)
    }
}

impl PartialEq for Shape {
    fn eq(&self, other: &Self) -> bool {
        self.written == other.written
    }
}

impl FromStr for Shape {
    type Err = String;
    fn from_str(written: &str) -> Result<Self, String> {
        // Compiled alone first, so that `a)|(b` cannot slip out of the anchors.
        let whole = Regex::new(written).and_then(|_| Regex::new(&format!(r"\A(?:{written})\z")));
        let whole = whole
            .map_err(|why| format!("{} is not a regular expression: {why}", quoted(written)))?;
        Ok(Shape {
            written: written.to_owned(),
            whole,
        })
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.written)
    }
}

crate::serde_as_text!(Shape);
