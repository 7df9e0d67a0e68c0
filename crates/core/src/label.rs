//! What a run, or a resource that it wrote, has been exposed to.

use serde::{Deserialize, Serialize};

use crate::Resource;

/// The most sources kept for distrust, and for each class. Later ones are only noted to exist.
pub const MAX_SOURCES: usize = 12;
/// Past this many, a class is held without its parameters, which lets it reach less.
const MAX_CLASSES: usize = 32;

/// The untrusted text and the confidential classes that were read. It only grows.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Label {
    #[serde(skip_serializing_if = "Sources::is_empty")]
    pub untrusted: Sources,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub classes: Vec<HeldClass>,
}

/// One confidential class in a label.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HeldClass {
    pub name: String,
    /// Where it may go by the parameters of the run that first read it. A later run's do not count.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub may_reach: Vec<Resource>,
    pub sources: Sources,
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
    /// If the resource had inherited its label: the first source in the chain.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<String>,
}

impl Label {
    pub fn is_empty(&self) -> bool {
        self.untrusted.is_empty() && self.classes.is_empty()
    }

    pub fn is_untrusted(&self) -> bool {
        !self.untrusted.is_empty()
    }

    /// Whether the two lead to the same decisions, whatever their sources.
    pub fn is_like(&self, other: &Label) -> bool {
        self.is_untrusted() == other.is_untrusted()
            && self.has_classes_of(other)
            && other.has_classes_of(self)
    }

    pub fn has_classes_of(&self, other: &Label) -> bool {
        other
            .classes
            .iter()
            .all(|class| self.place_of(class).is_some())
    }

    /// Adds what `other` holds, and says whether anything was new.
    pub fn join(&mut self, other: &Label) -> bool {
        let mut grew = self.untrusted.join(&other.untrusted);
        for class in &other.classes {
            match self
                .place_of(class)
                .and_then(|place| self.classes.get_mut(place))
            {
                Some(held) => grew |= held.sources.join(&class.sources),
                None => {
                    let may_reach = if self.classes.len() < MAX_CLASSES {
                        class.may_reach.clone()
                    } else {
                        Vec::new()
                    };
                    self.classes.push(HeldClass {
                        may_reach,
                        ..class.clone()
                    });
                    grew = true;
                }
            }
        }
        grew
    }

    /// What a run gets by reading a resource that holds this label.
    pub fn read_from(&self, resource: &str, run: &str, time: u64) -> Label {
        let through = |sources: &Sources| {
            let source = |first: &Source| Source {
                resource: resource.to_owned(),
                run: run.to_owned(),
                time,
                origin: Some(first.first_source().to_owned()),
            };
            Sources {
                first: sources.first.iter().take(1).map(source).collect(),
                more: false,
            }
        };
        let classes = self.classes.iter().map(|class| HeldClass {
            sources: through(&class.sources),
            ..class.clone()
        });
        Label {
            untrusted: through(&self.untrusted),
            classes: classes.collect(),
        }
    }

    /// The entry that is at least as strict as `class`.
    fn place_of(&self, class: &HeldClass) -> Option<usize> {
        let covers = |held: &HeldClass| {
            held.name == class.name
                && (held.may_reach == class.may_reach || held.may_reach.is_empty())
        };
        self.classes.iter().position(covers)
    }
}

impl Source {
    /// Where the chain behind this read begins.
    pub fn first_source(&self) -> &str {
        self.origin.as_deref().unwrap_or(&self.resource)
    }
}

/// The resource, and what it derives from.
impl std::fmt::Display for Source {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self
            .origin
            .as_deref()
            .filter(|origin| *origin != self.resource)
        {
            Some(origin) => write!(f, "{}, which derives from {origin}", self.resource),
            None => f.write_str(&self.resource),
        }
    }
}

impl Sources {
    pub fn is_empty(&self) -> bool {
        self.first.is_empty()
    }

    /// The source that says most: one with a chain behind it, or else the oldest.
    pub fn telling(&self) -> Option<&Source> {
        self.first
            .iter()
            .find(|source| source.origin.is_some())
            .or(self.first.first())
    }

    pub fn add(&mut self, source: Source) -> bool {
        if let Some(held) = self
            .first
            .iter_mut()
            .find(|held| held.resource == source.resource)
        {
            let learns_origin = held.origin.is_none() && source.origin.is_some();
            held.origin = held.origin.take().or(source.origin);
            return learns_origin;
        }
        if self.first.len() == MAX_SOURCES {
            return !std::mem::replace(&mut self.more, true);
        }
        self.first.push(source);
        true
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
