//! Deciding recorded calls again, from their effects alone. It permits nothing.
//!
//! The record keeps digests of arguments and nothing of the disk. What rests on those is taken to
//! have passed, and is reported as unchecked.

use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;

use crate::call::Members;
use crate::json::{Json, Object};
use crate::{Call, Ceiling, Decision, Denial, Effect, Facts, Files, Label, Lifetime, Operation};
use crate::{Policy, Resource, ResourceError, Scope, Step, Usage, Verb, Verified, Vocabulary};

/// One run's history, replayed in order.
#[derive(Default)]
pub struct Replay {
    usage: Usage,
    /// The caller joins each recorded label change to it.
    pub label: Label,
}

/// What the decision comes to on what the record holds.
#[derive(Debug)]
pub enum Recomputed {
    /// `rests_on_arguments` if a `where`, `budget` or `own` could still have refused it.
    Allow {
        rests_on_arguments: bool,
    },
    Ask(Denial),
    Deny(Denial),
}

impl Replay {
    /// Decides one call. If it `was_sent`, its calls are counted toward the later ones.
    pub fn recompute(
        &mut self,
        scope: &Scope,
        effects: Vec<(Verb, Resource)>,
        time: u64,
        was_sent: bool,
    ) -> Recomputed {
        let effect = |(verb, resource): (Verb, Resource)| {
            let root = resource.root_path().filter(|_| !resource.is_literal());
            let members = root.map(|root| Members {
                directory: root.clone(),
                root,
                skips: Vec::new(),
            });
            let class = scope.policy.vocabulary.class(&verb, &resource);
            Effect {
                members,
                ..Effect::new(verb, class, resource.into())
            }
        };
        let operation = Operation::Tool {
            server: "",
            name: "",
            arguments: Json::EMPTY,
        };
        let mut call = Call::new(
            operation,
            effects.into_iter().map(effect).collect(),
            Object::default(),
        );
        (call.is_recalled, call.trust) = (true, crate::Trust::Trusted);
        let facts = Facts {
            now: time,
            usage: &self.usage,
            label: &self.label,
            created: &BTreeSet::new(),
            files: &NoFiles,
        };
        let (terms, recomputed) = match scope.decide(call, &facts) {
            Decision::Deny(_, denial) => return Recomputed::Deny(denial),
            Decision::Ask(held) => (held.permit.terms, Recomputed::Ask(held.why)),
            Decision::Allow(permit) => {
                let governs = |id| {
                    permit
                        .terms
                        .grants
                        .iter()
                        .any(|(_, governing)| *governing == id)
                };
                let mut limits = scope
                    .manifest()
                    .grants
                    .iter()
                    .filter(|held| governs(held.id))
                    .map(|held| &held.grant.limits);
                let rests_on_arguments =
                    limits.any(|it| !it.bounds.is_empty() || !it.budget.is_empty() || it.own);
                (permit.terms, Recomputed::Allow { rests_on_arguments })
            }
        };
        for charge in terms.charges.into_iter().filter(|_| was_sent) {
            charge.add_to(&mut self.usage);
        }
        recomputed
    }

    /// A scope for when the policy is known only by its digest: the manifest alone bounds it.
    ///
    /// A profile's own verbs then count as outward, so `Ask` may be said where nobody was asked.
    pub fn without_policy(manifest: Verified) -> Result<Scope, ResourceError> {
        let policy = Policy::new(
            manifest.policy,
            Vocabulary::default(),
            Ceiling::Any,
            Lifetime::minutes(0),
            Vec::new(),
        )?;
        Ok(Scope::new(manifest, Arc::new(policy)))
    }
}

struct NoFiles;

impl Files for NoFiles {
    fn resolve(&self, path: &str) -> io::Result<String> {
        Ok(path.to_owned())
    }

    fn exists(&self, _: &str) -> bool {
        false
    }

    fn is_directory(&self, _: &str) -> bool {
        false
    }

    fn walk(&self, _: &str, _: &mut dyn FnMut(&str) -> Step) -> io::Result<()> {
        Ok(())
    }
}
