//! The decision: one pure function from a call and the facts to a permit or a refusal.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::rules::{Entry, Rule};
use crate::{Addition, Call, Ceiling, Charge, Denial, Effect, Files, Filter, Grant, Policy};
use crate::{Operation, Prohibition, Requester, Resource, Rules, Usage, Verb, Verified};

/// What one run may do: a verified manifest under the policy in force.
#[derive(Debug)]
pub struct Scope {
    manifest: Verified,
    policy: Arc<Policy>,
    rules: Rules,
    named_hosts: BTreeSet<String>,
}

/// What the decision needs to know about the world.
pub struct Facts<'f> {
    /// Unix milliseconds.
    pub now: u64,
    pub usage: &'f Usage,
    pub files: &'f dyn Files,
}

#[must_use]
#[derive(Debug)]
pub enum Decision<'a> {
    Allow(Permit<'a>),
    /// Every check passed but one: a person must agree to this very call.
    Ask(Unconfirmed<'a>),
    Deny(Call<'a>, Denial),
}

/// A call that becomes a permit once an approval is named for it.
#[derive(Debug)]
pub struct Unconfirmed<'a> {
    permit: Permit<'a>,
    pub why: Denial,
    /// What would let the run use the same destinations without asking. Empty if nothing would.
    pub destinations: Vec<Addition>,
}

impl<'a> Unconfirmed<'a> {
    pub fn call(&self) -> &Call<'a> {
        &self.permit.call
    }

    /// The permit holds only if its commit also uses the approval up.
    pub fn confirmed(self, approval: String) -> Permit<'a> {
        self.permit.under(approval)
    }

    pub fn withdraw(self) -> Call<'a> {
        self.permit.call
    }
}

/// Leave to send one call. Only [`Scope::decide`] makes one, and it cannot be copied.
#[must_use]
#[derive(Debug)]
pub struct Permit<'a> {
    call: Call<'a>,
    terms: Terms,
}

/// What an allowed call relies on.
#[derive(Debug, Default)]
pub struct Terms {
    /// Each effect's position, with the id of a manifest grant that governs it.
    pub grants: Vec<(usize, u32)>,
    /// These must be stored before the call is sent.
    pub charges: Vec<Charge>,
    /// This must be taken out of the result.
    pub hidden: Option<Hidden>,
    /// A web request may go to an internal address.
    pub private: bool,
    /// The approval that must be used up before the call is sent.
    pub approval: Option<String>,
}

/// Names that a listing must not reveal.
#[derive(Clone, Debug)]
pub struct Hidden {
    pub layout: Filter,
    /// The directory that the listing's relative paths start from.
    pub root: String,
    patterns: Vec<Resource>,
}

impl Hidden {
    /// Whether a path in the listing, absolute or relative to the root, must be left out.
    ///
    /// A line may wrap its paths as `git status` does: `renamed:    old -> "new name"`.
    pub fn hides(&self, line: &str) -> bool {
        let unlabelled = line.split_once(": ").map_or(line, |(_, paths)| paths);
        let wrapped = unlabelled
            .split(" -> ")
            .map(|path| path.trim().trim_matches('"'));
        let mut wrapped = wrapped.filter(|path| self.layout == Filter::Lines && *path != line);
        self.matches(line) || wrapped.any(|path| self.matches(path))
    }

    fn matches(&self, path: &str) -> bool {
        let absolute = if path.starts_with('/') {
            path.to_owned()
        } else {
            format!("{}/{path}", self.root)
        };
        let resource = Resource::from_path(&absolute);
        resource.map_or(true, |found| {
            self.patterns.iter().any(|pattern| pattern.contains(&found))
        })
    }
}

impl<'a> Permit<'a> {
    pub fn call(&self) -> &Call<'a> {
        &self.call
    }

    pub fn terms(&self) -> &Terms {
        &self.terms
    }

    /// Ties it to an approval, so that it is sent at most once.
    pub fn under(mut self, approval: String) -> Permit<'a> {
        self.terms.approval = Some(approval);
        self
    }

    /// Gives the call back, to be decided again on newer facts.
    pub fn withdraw(self) -> Call<'a> {
        self.call
    }
}

impl Scope {
    pub fn new(manifest: Verified, policy: Arc<Policy>) -> Scope {
        let resources = manifest
            .grants
            .iter()
            .flat_map(|held| &held.grant.resources);
        let named_hosts = resources.filter_map(Resource::host).collect();
        Scope {
            rules: Rules::held(&manifest.grants),
            named_hosts,
            manifest,
            policy,
        }
    }

    pub fn manifest(&self) -> &Verified {
        &self.manifest
    }

    /// Whether a grant covers the effect, whatever its limits. It permits nothing.
    pub fn holds(&self, verb: &Verb, resource: &Resource) -> bool {
        self.rules.covers(verb, resource)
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
    ) -> Result<(Terms, Option<(Denial, Vec<Addition>)>), Denial> {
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
        let mut uses: Vec<(&Rule, &Effect)> = Vec::new();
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
                let above = governing(ceiling)?;
                if above.is_empty() {
                    return Err(Denial::PastCeiling {
                        effect: effect.to_string(),
                    });
                }
                terms.private = terms.private && above.iter().all(Entry::opens_internal);
                uses.extend(above.iter().map(|entry| (entry.rule, effect)));
            }
            if held.is_empty() {
                add_need(&mut needs, effect);
            }
            terms.grants.extend(
                held.iter()
                    .filter_map(|entry| Some((position, entry.rule.id?))),
            );
            uses.extend(held.iter().map(|entry| (entry.rule, effect)));
        }
        if !needs.is_empty() {
            return Err(Denial::NotGranted { needs });
        }
        self.check_limits(call, &uses, facts, &mut terms.charges)
            .map_err(|denial| denial.needing(|| self.room_for(call, &uses, facts)))?;
        Ok((terms, self.question(&uses)))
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
        uses: &[(&Rule, &Effect)],
        facts: &Facts<'_>,
        charges: &mut Vec<Charge>,
    ) -> Result<(), Denial> {
        let mut limited: Vec<&Rule> = Vec::new();
        let unnamed_host = call.links.difference(&self.named_hosts).next();
        for &(rule, effect) in uses {
            if facts.now >= rule.expires {
                return Err(Denial::GrantExpired {
                    needs: rule.loosened(|_| {}),
                    grant: rule.grant.to_string(),
                });
            }
            if rule.grant.limits.restricts() {
                let first_use = !limited.iter().any(|seen| std::ptr::eq(*seen, rule));
                rule.check_bounds(call, effect, first_use)?;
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
    fn room_for(
        &self,
        call: &Call<'_>,
        uses: &[(&Rule, &Effect)],
        facts: &Facts<'_>,
    ) -> Vec<Grant> {
        const MOST_STEPS: usize = 32;
        let mut seen = BTreeSet::new();
        let rules = uses.iter().map(|(rule, _)| *rule);
        let loosest = |rule: &Rule| {
            let loosen = |tried: &Rule| {
                let own = uses.iter().filter(|(user, _)| user.id == rule.id);
                let own: Vec<_> = own.map(|(_, effect)| (tried, *effect)).collect();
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

    /// Approval comes last, so that nobody is asked about a call that would fail anyway.
    fn question(&self, uses: &[(&Rule, &Effect)]) -> Option<(Denial, Vec<Addition>)> {
        let asking: Vec<_> = uses
            .iter()
            .filter(|(rule, _)| rule.grant.limits.confirm)
            .collect();
        let why = Denial::Unconfirmed {
            grant: asking.first()?.0.grant.to_string(),
        };
        let destinations = asking
            .iter()
            .map(|(rule, effect)| self.destination(rule, effect));
        Some((why, destinations.collect::<Option<_>>().unwrap_or_default()))
    }

    /// The part of a manifest's grant that leads to the party of this effect, with no `confirm`.
    fn destination(&self, rule: &Rule, effect: &Effect) -> Option<Addition> {
        let held = self
            .manifest
            .grants
            .iter()
            .find(|held| Some(held.id) == rule.id)?;
        let party = (effect.class == crate::Class::Outward)
            .then(|| effect.resource.whole_party(&self.policy.vocabulary))?;
        let within = |pattern: &Resource| {
            pattern
                .intersection(&party)
                .filter(|both| both.contains(&effect.resource))
        };
        let resource = rule
            .grant
            .resources
            .iter()
            .find_map(within)
            .unwrap_or_else(|| effect.resource.clone());
        let mut grant = rule.grant.on(vec![resource]);
        grant.limits.confirm = false;
        Some(Addition {
            grant,
            counts_as: Some(held.counter()),
            ttl: None,
        })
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

fn unwalkable(effect: &Effect) -> impl FnOnce(std::io::Error) -> Denial {
    move |cause| Denial::Unwalkable {
        effect: effect.to_string(),
        cause: cause.to_string(),
    }
}
