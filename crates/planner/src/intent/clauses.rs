//! A clause: a verb, and how each value hangs on it.

use super::language::{Action, Marker};
use super::payments::Figure;
use super::stance::Stance;
use super::values::Value;

#[derive(Debug, Default)]
pub(super) struct Clause {
    pub(super) text: String,
    pub(super) verb: Option<String>,
    pub(super) action: Option<Action>,
    /// The stance at its verb.
    pub(super) stance: Stance,
    pub(super) mentions: Vec<Mention>,
    pub(super) figures: Vec<Figure>,
    /// The words of its object, such as "comment" in "add a comment to ticket 7".
    pub(super) nouns: Vec<String>,
    pub(super) markers: Vec<Marker>,
    /// Its words and quotations other than the verb, in order.
    pub(super) words: Vec<Said>,
    /// The words of the statements after it, such as `The title should be "Q3"`.
    pub(super) remarks: Vec<Said>,
}

#[derive(Clone, Debug)]
pub(super) struct Said {
    pub(super) text: String,
    pub(super) link: Link,
    pub(super) stance: Stance,
    pub(super) is_quoted: bool,
    /// The lists give it no meaning, and it is no value.
    pub(super) is_plain: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Mention {
    pub(super) value: Value,
    pub(super) link: Link,
    pub(super) stance: Stance,
    pub(super) by_pronoun: bool,
}

impl Mention {
    /// As in "keep X". "Keep it short" spares nothing.
    pub(super) fn is_kept(&self) -> bool {
        self.link.preposition == Some(Marker::Keeping) && !self.link.loose && !self.by_pronoun
    }
}

/// How a value hangs on its verb.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Link {
    /// None for the verb's own object.
    pub(super) preposition: Option<Marker>,
    /// Other words stand between, as in "delete the line naming X".
    pub(super) loose: bool,
    /// The preposition may belong to a noun, as in "a summary of the notes in X".
    pub(super) nested: bool,
}

impl Link {
    pub(super) fn after(preposition: Marker) -> Link {
        Link {
            preposition: Some(preposition),
            ..Link::default()
        }
    }
}
