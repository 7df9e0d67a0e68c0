//! Verbs, and what the profiles say about verbs and kinds.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde::Deserialize;

use crate::text::{nearest, quoted, suggestion};
use crate::{Resource, Template};

/// What is done to a resource.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Verb {
    Read,
    List,
    Write,
    Delete,
    Exec,
    Send,
    Call,
    /// A profile's own verb.
    Other(Arc<str>),
}

/// How far a verb reaches, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Class {
    Observe,
    Change,
    Outward,
}

const BUILT_IN_VERBS: [Verb; 7] = [
    Verb::Read,
    Verb::List,
    Verb::Write,
    Verb::Delete,
    Verb::Exec,
    Verb::Send,
    Verb::Call,
];
const BUILT_IN_KINDS: [&str; 6] = ["file", "mail", "url", "tool", "prompt", "resource"];

impl Verb {
    pub fn as_str(&self) -> &str {
        match self {
            Verb::Read => "read",
            Verb::List => "list",
            Verb::Write => "write",
            Verb::Delete => "delete",
            Verb::Exec => "exec",
            Verb::Send => "send",
            Verb::Call => "call",
            Verb::Other(name) => name,
        }
    }

    /// `read` covers `list`. No other verb implies another.
    pub fn covers(&self, other: &Verb) -> bool {
        self == other || (*self == Verb::Read && *other == Verb::List)
    }
}

impl FromStr for Verb {
    type Err = String;
    fn from_str(name: &str) -> Result<Self, String> {
        match BUILT_IN_VERBS.iter().find(|verb| verb.as_str() == name) {
            Some(verb) => Ok(verb.clone()),
            None if is_word(name) => Ok(Verb::Other(name.into())),
            None => Err(format!(
                "{} is not a verb; use a lower-case word",
                quoted(name)
            )),
        }
    }
}

impl fmt::Display for Verb {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

crate::serde_as_text!(Verb);

pub(crate) fn is_word(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_lowercase())
        && name
            .bytes()
            .all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-'))
}

/// What a profile says about one of its kinds.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Kind {
    /// Its objects are read only through this gateway.
    pub private: bool,
    /// Its ids are compared without case.
    pub fold_case: bool,
    /// How many leading segments name the party. By default, all of them.
    pub party: Option<std::num::NonZeroUsize>,
    /// Other words that people use for it, for the planner.
    pub words: Vec<String>,
}

/// The verbs and kinds of all configured profiles.
#[derive(Clone, Debug, Default)]
pub struct Vocabulary {
    verbs: BTreeMap<Verb, Class>,
    kinds: BTreeMap<String, Kind>,
}

impl Vocabulary {
    /// Where two profiles disagree, the further-reaching class holds.
    pub(crate) fn add_verb(&mut self, verb: &Verb, class: Class) {
        let held = self.verbs.entry(verb.clone()).or_insert(class);
        *held = class.max(*held);
    }

    pub(crate) fn add_kind(&mut self, name: &str, kind: &Kind) -> Result<(), String> {
        let held = self
            .kinds
            .entry(name.to_owned())
            .or_insert_with(|| kind.clone());
        let compared_alike = (held.fold_case, held.party) == (kind.fold_case, kind.party);
        held.private &= kind.private;
        match compared_alike {
            true => Ok(()),
            false => Err(format!(
                "two profiles disagree on how {} ids compare",
                quoted(name)
            )),
        }
    }

    pub fn class(&self, verb: &Verb, resource: &Resource) -> Class {
        match verb {
            _ if resource.is_url() => Class::Outward,
            Verb::Read | Verb::List => Class::Observe,
            Verb::Write | Verb::Delete | Verb::Exec => Class::Change,
            Verb::Send | Verb::Call => Class::Outward,
            Verb::Other(_) => self.verbs.get(verb).copied().unwrap_or(Class::Outward),
        }
    }

    /// Whether this is an outward effect to a party that the pattern leaves open.
    pub fn is_open(&self, verb: &Verb, resource: &Resource) -> bool {
        self.class(verb, resource) == Class::Outward && !resource.names_its_party(self)
    }

    /// Refuses a verb or kind that no profile uses, since a rule with it would match nothing.
    pub fn check(&self, verb: &Verb, resource: &Template) -> Result<(), String> {
        check_known("kind", resource.kind(), self.kind_names().collect())?;
        let verbs = BUILT_IN_VERBS.iter().chain(self.verbs.keys());
        check_known("verb", verb.as_str(), verbs.map(Verb::as_str).collect())
    }

    /// Whether a kind is like none in use, and so belongs to a server that is not configured here.
    pub fn is_foreign(&self, resource: &Template) -> bool {
        nearest(resource.kind(), self.kind_names()).is_none()
    }

    fn kind_names(&self) -> impl Iterator<Item = &str> {
        BUILT_IN_KINDS
            .into_iter()
            .chain(self.kinds.keys().map(String::as_str))
    }

    pub(crate) fn is_private(&self, kind: &str) -> bool {
        self.kinds.get(kind).is_some_and(|kind| kind.private)
    }

    pub(crate) fn folds_case(&self, kind: &str) -> bool {
        self.kinds.get(kind).is_some_and(|kind| kind.fold_case)
    }

    pub(crate) fn party_segments(&self, kind: &str) -> Option<usize> {
        match kind {
            "tool" => Some(1),
            _ => Some(self.kinds.get(kind)?.party?.get()),
        }
    }
}

fn check_known(what: &str, word: &str, mut known: Vec<&str>) -> Result<(), String> {
    if known.contains(&word) {
        return Ok(());
    }
    known.sort_unstable();
    known.dedup();
    Err(format!(
        "no profile uses the {what} {}; {}",
        quoted(word),
        suggestion(word, known)
    ))
}
