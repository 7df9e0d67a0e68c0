//! Widening a manifest. The result is a new one, which holds nothing until it is signed.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Amount, Digest, Grant, Held, Lifetime, Manifest, Origin, Usage};

/// A grant to add to a run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Addition {
    pub grant: Grant,
    /// The grant whose counters it draws on.
    pub counts_as: Option<u32>,
    /// By default it lasts as long as the run.
    pub ttl: Option<Lifetime>,
}

impl From<Grant> for Addition {
    fn from(grant: Grant) -> Self {
        Addition {
            grant,
            counts_as: None,
            ttl: None,
        }
    }
}

impl Manifest {
    /// The manifest that follows this one, whose digest is `digest`.
    ///
    /// An addition takes the place of the same verb on the same resource, and carries on its counts.
    pub fn expanded(
        &self,
        digest: Digest,
        additions: &[Addition],
        origin: &Origin,
        now: u64,
    ) -> Manifest {
        let mut next = Manifest {
            parent: Some(digest),
            issued: now,
            ..self.clone()
        };
        let first_id = self
            .grants
            .iter()
            .map(|held| held.id + 1)
            .max()
            .unwrap_or(1);
        for (
            id,
            Addition {
                grant,
                counts_as,
                ttl,
            },
        ) in (first_id..).zip(additions)
        {
            let mut counts_as = *counts_as;
            for held in next
                .grants
                .iter_mut()
                .filter(|held| held.id < first_id && held.grant.verb == grant.verb)
            {
                let replaced = held
                    .grant
                    .resources
                    .extract_if(.., |old| grant.resources.contains(old))
                    .count();
                counts_as = counts_as.or((replaced > 0).then(|| held.counter()));
            }
            let expires = ttl.map_or(self.expires, |ttl| self.expires.min(now + ttl.millis()));
            next.grants.push(Held {
                id,
                origin: origin.clone(),
                expires,
                counts_as,
                grant: grant.clone(),
            });
        }
        next.grants.retain(|held| !held.grant.resources.is_empty());
        next
    }

    /// The same manifest with other planned grants. Its expansions and model hosts stay.
    #[must_use]
    pub fn with_plan(mut self, grants: &[Grant]) -> Manifest {
        let first_id = self
            .grants
            .iter()
            .map(|held| held.id + 1)
            .max()
            .unwrap_or(1);
        self.grants.retain(|held| {
            matches!(
                held.origin,
                Origin::Policy | Origin::Approval(_) | Origin::Model
            )
        });
        let (origin, expires) = (Origin::Plan, self.expires);
        let held = |(id, grant): (u32, &Grant)| Held {
            id,
            origin: origin.clone(),
            expires,
            counts_as: None,
            grant: grant.clone(),
        };
        self.grants.extend((first_id..).zip(grants).map(held));
        self
    }

    /// The grants that were added after the first manifest.
    pub fn expansions(&self) -> impl Iterator<Item = &Held> {
        self.grants
            .iter()
            .filter(|held| matches!(held.origin, Origin::Policy | Origin::Approval(_)))
    }

    /// Whether adding `grant` would allow nothing new.
    pub fn holds_exactly(&self, grant: &Grant, now: u64) -> bool {
        grant.resources.iter().all(|resource| {
            let bearing = || {
                self.bearing_on(grant)
                    .filter(|held| held.grant.resources.iter().any(|r| r.overlaps(resource)))
            };
            let covers = |held: &Held| {
                held.grant.verb.covers(&grant.verb)
                    && held.grant.resources.iter().any(|r| r.contains(resource))
            };
            bearing().any(covers)
                && bearing().all(|held| now < held.expires && held.grant.limits == grant.limits)
        })
    }

    /// The grants with limits that `grants` could govern in place of.
    pub fn limited_grants_under<'m>(
        &'m self,
        grants: &'m [Grant],
    ) -> impl Iterator<Item = &'m Grant> {
        let is_under = |held: &&Held| grants.iter().any(|new| overlap(&held.grant, new));
        self.grants
            .iter()
            .filter(|held| held.grant.limits.restricts())
            .filter(is_under)
            .map(|held| &held.grant)
    }

    /// The grants that hold for the whole run, and so can be handed to the kernel.
    pub fn lasting_grants(&self) -> Vec<Grant> {
        let lasts = |held: &&Held| held.expires == self.expires || held.grant.limits.restricts();
        self.grants
            .iter()
            .filter(lasts)
            .map(|held| self.unguarded(&held.grant))
            .collect()
    }

    fn bearing_on<'m>(&'m self, grant: &'m Grant) -> impl Iterator<Item = &'m Held> {
        self.grants
            .iter()
            .filter(|held| overlap(&held.grant, grant))
    }
}

impl Held {
    /// The id that its counters are kept under.
    pub fn counter(&self) -> u32 {
        self.counts_as.unwrap_or(self.id)
    }

    pub(crate) fn counter_name(&self) -> String {
        format!("grant.{}", self.counter())
    }

    /// What it has used: `calls`, and `budget.ARGUMENT`.
    pub fn used<'u>(&self, usage: &'u Usage) -> BTreeMap<&'u str, Amount> {
        let prefix = format!("{}.", self.counter_name());
        usage
            .iter()
            .filter_map(|(name, used)| Some((name.strip_prefix(&prefix)?, *used)))
            .collect()
    }
}

fn overlap(a: &Grant, b: &Grant) -> bool {
    (a.verb.covers(&b.verb) || b.verb.covers(&a.verb))
        && a.resources
            .iter()
            .any(|one| b.resources.iter().any(|other| one.overlaps(other)))
}
