//! What a run has been exposed to.

use serde::{Deserialize, Serialize};

/// The most sources that a label keeps. Later ones are only noted to exist.
pub const MAX_SOURCES: usize = 12;

/// The untrusted text that a run has read. It only grows.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Label {
    #[serde(skip_serializing_if = "Sources::is_empty")]
    pub untrusted: Sources,
}

/// Where a label came from, oldest first, in bounded space.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sources {
    pub first: Vec<Source>,
    pub more: bool,
}

/// One read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    pub resource: String,
    pub run: String,
    /// Unix milliseconds.
    pub time: u64,
}

impl Label {
    pub fn is_empty(&self) -> bool {
        self.untrusted.is_empty()
    }

    pub fn is_untrusted(&self) -> bool {
        !self.untrusted.is_empty()
    }

    /// Whether the two lead to the same decisions, whatever their sources.
    pub fn is_like(&self, other: &Label) -> bool {
        self.is_untrusted() == other.is_untrusted()
    }

    /// Adds what `other` holds, and says whether anything was new.
    pub fn join(&mut self, other: &Label) -> bool {
        self.untrusted.join(&other.untrusted)
    }
}

impl Sources {
    pub fn is_empty(&self) -> bool {
        self.first.is_empty()
    }

    /// Whether adding this resource would change nothing.
    pub fn accounts_for(&self, resource: &str) -> bool {
        self.more || self.first.iter().any(|source| source.resource == resource)
    }

    pub fn add(&mut self, source: Source) -> bool {
        let is_new = !self.accounts_for(&source.resource);
        match self.first.len() < MAX_SOURCES {
            true => self.first.extend(is_new.then_some(source)),
            false => self.more |= is_new,
        }
        is_new
    }

    fn join(&mut self, other: &Sources) -> bool {
        let added = other
            .first
            .iter()
            .filter(|source| self.add((*source).clone()))
            .count();
        added > 0 || (other.more && !std::mem::replace(&mut self.more, true))
    }
}
