//! The decision: one pure function from a call and the facts to a permit or a refusal.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::question::{Question, Use};
use crate::rules::{Entry, Rule};
use crate::{
    Call, Ceiling, Charge, Decision, Denial, Effect, Files, Grant, Hidden, Label, Permit, Policy,
};
use crate::{
    Operation, Prohibition, Reader, Requester, Resource, Rules, Terms, Unconfirmed, Usage, Verb,
    Verified,
};

/// What one run may do: a verified manifest under the policy in force.
#[derive(Debug)]
pub struct Scope {
    manifest: Verified,
    pub(crate) policy: Arc<Policy>,
    rules: Rules,
    named_hosts: BTreeSet<String>,
    /// The grants of each ancestor, which every call must pass as well.
    pub(crate) ancestors: Vec<Rules>,
    /// For a child: the ceiling on its root's counters, so that delegating multiplies no limit.
    shared_ceiling: Option<Rules>,
}

/// What the decision needs to know about the world.
pub struct Facts<'f> {
    /// Unix milliseconds.
    pub now: u64,
    pub usage: &'f Usage,
    pub label: &'f Label,
    pub files: &'f dyn Files,
    /// The resources that the run's calls have created, as text.
    pub created: &'f BTreeSet<String>,
}

impl Scope {
    pub fn new(manifest: Verified, policy: Arc<Policy>) -> Scope {
        Scope {
            rules: Rules::held(&manifest.grants),
            named_hosts: manifest.named_hosts(),
            ancestors: Vec::new(),
            shared_ceiling: None,
            manifest,
            policy,
        }
    }

    /// Puts the scope under its run's ancestors.
    pub fn under(mut self, ancestors: &crate::Ancestors) -> Scope {
        self.ancestors = ancestors.layers(&self.manifest);
        for named_above in ancestors.0.iter().map(|ancestor| ancestor.named_hosts()) {
            self.named_hosts.retain(|host| named_above.contains(host));
        }
        if let (Some(root), Ceiling::Only(ceiling)) = (ancestors.0.last(), &self.policy.ceiling) {
            self.shared_ceiling = Some(ceiling.counted_by(&root.run));
        }
        self
    }

    /// How many ancestors the run has.
    pub fn depth(&self) -> usize {
        self.ancestors.len()
    }

    pub fn manifest(&self) -> &Verified {
        &self.manifest
    }

    /// Whether a grant covers the effect, whatever its limits. It permits nothing.
    pub fn holds(&self, verb: &Verb, resource: &Resource) -> bool {
        self.rules.covers(verb, resource)
    }

    /// Whether every grant that governs the effect has `secrets`, the ceiling's included.
    pub(crate) fn lets_secrets_into(&self, effect: &Effect, files: &dyn Files) -> bool {
        let lets = |rules: &Rules| {
            rules.governing(effect, files).is_ok_and(|held| {
                !held.is_empty() && held.iter().all(|entry| entry.rule.grant.limits.secrets)
            })
        };
        lets(&self.rules) && !matches!(&self.policy.ceiling, Ceiling::Only(above) if !lets(above))
    }

    /// Whether some request within `site` could be allowed. It permits nothing.
    pub fn could_reach(&self, site: &Resource, by: Requester<'_>) -> bool {
        let needs = match by {
            Requester::Installer => return true,
            Requester::Server { needs } => needs,
            Requester::Agent => &[],
        };
        let grants = self.rules.grants().chain(needs);
        grants
            .flat_map(|grant| &grant.resources)
            .any(|pattern| pattern.overlaps(site))
    }

    /// Allows a call only if every one of its effects is covered.
    pub fn decide<'a>(&self, call: Call<'a>, facts: &Facts<'_>) -> Decision<'a> {
        match self.check(&call, facts) {
            Ok((terms, None)) => Decision::Allow(Permit { call, terms }),
            Ok((terms, Some((why, destinations)))) => Decision::Ask(Unconfirmed {
                permit: Permit { call, terms },
                why,
                destinations,
            }),
            Err(denial) => Decision::Deny(call, denial),
        }
    }

    fn check(
        &self,
        call: &Call<'_>,
        facts: &Facts<'_>,
    ) -> Result<(Terms, Option<Question>), Denial> {
        if facts.now >= self.manifest.expires {
            return Err(Denial::RunOver);
        }
        let requester = match call.operation {
            Operation::Http { by, .. } => Some(by),
            _ => None,
        };
        let mut terms = Terms {
            private: requester.is_some(),
            ..Terms::default()
        };
        let mut needs: Vec<Grant> = Vec::new();
        let mut uses: Vec<Use<'_>> = Vec::new();
        for (position, effect) in call.effects.iter().enumerate() {
            let governing =
                |rules| Rules::governing(rules, effect, facts.files).map_err(unwalkable(effect));
            let held = governing(&self.rules)?;
            self.check_prohibitions(call, effect, &held, facts.files, &mut terms.hidden)?;
            if call.is_probe {
                continue;
            }
            if let Some(leave) = requester.and_then(|by| by.own_leave(effect, &self.policy)) {
                terms.private &= leave?;
                continue;
            }
            terms.private = terms.private && held.iter().all(Entry::opens_internal);
            if let Ceiling::Only(ceiling) = &self.policy.ceiling {
                let above = governing(self.shared_ceiling.as_ref().unwrap_or(ceiling))?;
                if above.is_empty() {
                    return Err(Denial::PastCeiling {
                        effect: effect.to_string(),
                    });
                }
                terms.private = terms.private && above.iter().all(Entry::opens_internal);
                uses.extend(above.iter().map(|entry| Use::of(entry, effect)));
            }
            for ancestor in &self.ancestors {
                let above = governing(ancestor)?;
                if above.is_empty() {
                    return Err(Denial::PastParent {
                        effect: effect.to_string(),
                    });
                }
                self.check_prohibitions(call, effect, &above, facts.files, &mut None)?;
                terms.private = terms.private && above.iter().all(Entry::opens_internal);
                uses.extend(above.iter().map(|entry| Use::of(entry, effect)));
            }
            if held.is_empty() {
                add_need(&mut needs, effect);
            }
            terms.grants.extend(
                held.iter()
                    .filter_map(|entry| Some((position, entry.rule.id?))),
            );
            uses.extend(held.iter().map(|entry| Use::of(entry, effect)));
        }
        if !needs.is_empty() {
            return Err(Denial::NotGranted { needs });
        }
        self.check_limits(call, &uses, facts, &mut terms.charges)
            .map_err(|denial| denial.needing(|| self.room_for(call, &uses, facts)))?;
        let reader = Reader {
            run: &self.manifest.run,
            params: &self.manifest.params,
            time: facts.now,
        };
        terms.flow = self.policy.labels.flow(
            call,
            facts.label,
            reader,
            facts.files,
            &self.policy.vocabulary,
        )?;
        let question = self.question(&uses, facts.label, &terms.flow)?;
        Ok((terms, question))
    }

    fn check_prohibitions(
        &self,
        call: &Call<'_>,
        effect: &Effect,
        held: &[Entry<'_>],
        files: &dyn Files,
        hidden: &mut Option<Hidden>,
    ) -> Result<(), Denial> {
        let forbidden = &self.policy.forbidden;
        let applies = |why: &Prohibition| why.applies_to(&effect.verb, effect.class);
        let stands = |(pattern, why): &(&Resource, &Prohibition)| {
            **why != Prohibition::MustBeNamed
                || !held.iter().any(|entry| pattern.contains(entry.pattern))
        };
        let mut names = [&effect.resource].into_iter().chain(&effect.as_written);
        let mut hit = names.find_map(|name| forbidden.containing(name, applies).find(stands));
        // The members of a set are looked at only once it is granted, so a refusal reveals nothing.
        if hit.is_none() && !effect.resource.is_literal() && !held.is_empty() {
            let patterns = forbidden
                .iter()
                .filter(|(_, why)| applies(why))
                .filter(stands);
            let listing = call.filter.zip(effect.members.as_ref());
            match listing.filter(|_| effect.verb == Verb::List && hidden.is_none()) {
                Some((layout, members)) => {
                    let patterns = patterns.map(|(pattern, _)| pattern);
                    let patterns: Vec<_> = patterns
                        .filter(|p| p.overlaps(&effect.resource))
                        .cloned()
                        .collect();
                    let root = members.root.clone();
                    *hidden = (!patterns.is_empty()).then_some(Hidden {
                        layout,
                        root,
                        patterns,
                    });
                }
                None => {
                    let patterns = patterns.map(|found| (found.0, found));
                    hit = effect
                        .first_touched(patterns, files)
                        .map_err(unwalkable(effect))?;
                }
            }
        }
        let Some((pattern, why)) = hit else {
            return Ok(());
        };
        let (effect, pattern) = (effect.to_string(), pattern.to_string());
        Err(match why {
            Prohibition::Never(verb) => Denial::Never {
                effect,
                rule: format!("{verb} {pattern}"),
            },
            Prohibition::State | Prohibition::Protected => Denial::Protected { effect, pattern },
            Prohibition::MustBeNamed => Denial::MustBeNamed { effect, pattern },
        })
    }

    fn check_limits(
        &self,
        call: &Call<'_>,
        uses: &[Use<'_>],
        facts: &Facts<'_>,
        charges: &mut Vec<Charge>,
    ) -> Result<(), Denial> {
        let mut limited: Vec<&Rule> = Vec::new();
        let unnamed_host = call.links.difference(&self.named_hosts).next();
        for &Use { rule, effect, .. } in uses {
            if facts.now >= rule.expires {
                return Err(Denial::GrantExpired {
                    needs: rule.loosened(|_| {}),
                    grant: rule.grant.to_string(),
                });
            }
            if rule.grant.limits.restricts() {
                let first_use = !limited.iter().any(|seen| std::ptr::eq(*seen, rule));
                if !call.is_recalled {
                    rule.check_own(effect, facts.created)?;
                    rule.check_bounds(call, effect, first_use)?;
                }
                if first_use {
                    rule.charge(call, facts.usage, charges)?;
                    limited.push(rule);
                }
            }
            let carries_text = effect.class != crate::Class::Observe;
            if let Some(host) = unnamed_host.filter(|_| carries_text && !rule.grant.limits.links) {
                return Err(Denial::Link {
                    host: host.clone(),
                    needs: rule.loosened(|limits| limits.links = true),
                });
            }
        }
        Ok(())
    }

    /// Each grant whose limits stop the call, loosened until none does, so that one request is enough.
    fn room_for(&self, call: &Call<'_>, uses: &[Use<'_>], facts: &Facts<'_>) -> Vec<Grant> {
        const MOST_STEPS: usize = 32;
        let mut seen = BTreeSet::new();
        let rules = uses.iter().map(|used| used.rule);
        let loosest = |rule: &Rule| {
            let loosen = |tried: &Rule| {
                let own = uses.iter().filter(|used| used.rule.id == rule.id);
                let own: Vec<_> = own
                    .map(|used| Use {
                        rule: tried,
                        ..*used
                    })
                    .collect();
                let denial = self
                    .check_limits(call, &own, facts, &mut Vec::new())
                    .err()?;
                Some(Rule {
                    grant: denial.needs().first()?.clone(),
                    id: rule.id,
                    name: rule.name.clone(),
                    expires: u64::MAX,
                })
            };
            let steps = std::iter::successors(loosen(rule), loosen);
            Some(steps.take(MOST_STEPS).last()?.grant)
        };
        rules
            .filter(|rule| seen.insert(rule.id))
            .filter_map(loosest)
            .collect()
    }
}

fn add_need(needs: &mut Vec<Grant>, effect: &Effect) {
    let resource = effect.resource.clone();
    match needs.iter_mut().find(|grant| grant.verb == effect.verb) {
        Some(grant) if grant.resources.last() == Some(&resource) => {}
        Some(grant) => grant.resources.push(resource),
        None => needs.push(Grant::new(effect.verb.clone(), [resource])),
    }
}

pub(crate) fn unwalkable(effect: &Effect) -> impl FnOnce(std::io::Error) -> Denial {
    move |cause| Denial::Unwalkable {
        effect: effect.to_string(),
        cause: cause.to_string(),
    }
}
