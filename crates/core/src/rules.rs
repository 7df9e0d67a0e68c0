//! A list of grants, compiled to find the ones that govern an effect.

use std::io;

use crate::index::Index;
use crate::{Digest, Effect, Files, Grant, Held, Resource, Verb};

/// The grants of a manifest, a ceiling or an `auto` list.
#[derive(Debug)]
pub struct Rules {
    rules: Vec<Rule>,
    index: Index<(Verb, usize)>,
}

#[derive(Debug)]
pub(crate) struct Rule {
    pub(crate) grant: Grant,
    /// Its id, if it is in a manifest.
    pub(crate) id: Option<u32>,
    /// What its counters are named after.
    pub(crate) name: String,
    pub(crate) expires: u64,
}

/// One pattern of one rule.
#[derive(Clone, Copy)]
pub(crate) struct Entry<'r> {
    pub(crate) pattern: &'r Resource,
    pub(crate) rule: &'r Rule,
}

impl Entry<'_> {
    fn contains(&self, inner: &Entry<'_>) -> bool {
        self.rule.grant.verb.covers(&inner.rule.grant.verb) && self.pattern.contains(inner.pattern)
    }

    fn is_wider_than(&self, other: &Entry<'_>) -> bool {
        self.contains(other) && !other.contains(self)
    }
}

impl Rules {
    /// Compiles an operator's list. Counters are named by content, so reordering it resets none.
    pub fn new(grants: Vec<Grant>) -> Rules {
        let mut seen = foldhash::HashMap::<String, usize>::default();
        Rules::compile(grants.into_iter().map(|grant| {
            let digest = Digest::of(grant.to_string()).short();
            let copy = seen
                .entry(digest.clone())
                .and_modify(|copies| *copies += 1)
                .or_default();
            Rule {
                grant,
                id: None,
                name: format!("policy.{digest}.{copy}"),
                expires: u64::MAX,
            }
        }))
    }

    pub(crate) fn held(grants: &[Held]) -> Rules {
        Rules::compile(grants.iter().map(|held| Rule {
            grant: held.grant.clone(),
            id: Some(held.id),
            name: held.counter_name(),
            expires: held.expires,
        }))
    }

    /// An ancestor's grants. Like the ceiling's they have no id, since a child cannot loosen them.
    pub(crate) fn inherited<'h>(run: &str, grants: impl Iterator<Item = &'h Held>) -> Rules {
        Rules::compile(grants.map(|held| Rule {
            grant: held.grant.clone(),
            id: None,
            name: crate::ancestor_counter(run, &held.counter_name()),
            expires: held.expires,
        }))
    }

    /// These rules, with their counters kept by the ancestor `run`.
    pub(crate) fn counted_by(&self, run: &str) -> Rules {
        Rules::compile(self.rules.iter().map(|rule| Rule {
            grant: rule.grant.clone(),
            name: crate::ancestor_counter(run, &rule.name),
            ..*rule
        }))
    }

    fn compile(rules: impl Iterator<Item = Rule>) -> Rules {
        let rules: Vec<Rule> = rules.collect();
        let entries = rules
            .iter()
            .enumerate()
            .flat_map(|(position, Rule { grant, .. })| {
                grant
                    .resources
                    .iter()
                    .map(move |pattern| (pattern.clone(), (grant.verb.clone(), position)))
            });
        Rules {
            index: entries.collect(),
            rules,
        }
    }

    pub fn grants(&self) -> impl Iterator<Item = &Grant> {
        self.rules.iter().map(|rule| &rule.grant)
    }

    /// Whether one grant covers all of `resource`, whatever its limits.
    pub fn covers(&self, verb: &Verb, resource: &Resource) -> bool {
        self.index
            .containing(resource, |(granted, _)| granted.covers(verb))
            .next()
            .is_some()
    }

    /// The narrowest entries that contain `resource`. Empty if it is not granted.
    pub(crate) fn narrowest(&self, verb: &Verb, resource: &Resource) -> Vec<Entry<'_>> {
        let matching = self
            .index
            .containing(resource, |(granted, _)| granted.covers(verb));
        let mut narrowest: Vec<Entry<'_>> = Vec::new();
        for entry in matching.filter_map(|found| self.entry(found)) {
            if !narrowest.iter().any(|held| entry.is_wider_than(held)) {
                narrowest.retain(|held| !held.is_wider_than(&entry));
                narrowest.push(entry);
            }
        }
        narrowest
    }

    /// The entries that govern only some members of a set, given those that contain all of it.
    pub(crate) fn partial<'r>(
        &'r self,
        verb: &Verb,
        set: &Resource,
        whole: &[Entry<'r>],
    ) -> impl Iterator<Item = Entry<'r>> {
        let entries = self
            .index
            .iter()
            .filter(move |(_, (granted, _))| granted.covers(verb));
        entries
            .filter_map(|found| self.entry(found))
            .filter(move |entry| {
                entry.pattern.overlaps(set)
                    && !entry.pattern.contains(set)
                    && !whole.iter().any(|held| entry.is_wider_than(held))
            })
    }

    /// The entries whose limits an effect must meet. Empty if it is not granted.
    pub(crate) fn governing(
        &self,
        effect: &Effect,
        files: &dyn Files,
    ) -> io::Result<Vec<Entry<'_>>> {
        let mut governing = self.narrowest(&effect.verb, &effect.resource);
        if !governing.is_empty() && !effect.resource.is_literal() {
            let partial = self.partial(&effect.verb, &effect.resource, &governing);
            let limited: Vec<_> = partial
                .filter(|entry| entry.rule.grant.limits.restricts())
                .collect();
            for entry in limited {
                governing
                    .extend(effect.first_touched([(entry.pattern, entry)].into_iter(), files)?);
            }
        }
        Ok(governing)
    }

    fn entry<'r>(
        &'r self,
        (pattern, (_, position)): (&'r Resource, &(Verb, usize)),
    ) -> Option<Entry<'r>> {
        Some(Entry {
            pattern,
            rule: self.rules.get(*position)?,
        })
    }
}
