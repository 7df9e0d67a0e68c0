//! Why a call that passed every other check still needs a person.

use crate::rules::Rule;
use crate::{Addition, Class, Denial, Effect, Flow, Label, Resource, Scope};

/// The reason to ask, and what would let the same destinations through unasked.
pub(crate) type Question = (Denial, Vec<Addition>);

/// A rule of the manifest or the ceiling, applied to one effect.
#[derive(Clone, Copy)]
pub(crate) struct Use<'u> {
    pub(crate) rule: &'u Rule,
    pub(crate) pattern: &'u Resource,
    pub(crate) effect: &'u Effect,
}

impl<'u> Use<'u> {
    pub(crate) fn of(entry: &crate::rules::Entry<'u>, effect: &'u Effect) -> Self {
        Use {
            rule: entry.rule,
            pattern: entry.pattern,
            effect,
        }
    }
}

impl Scope {
    /// It comes last, so that nobody is asked about a call that would fail anyway.
    pub(crate) fn question(
        &self,
        uses: &[Use<'_>],
        label: &Label,
        flow: &Flow,
    ) -> Result<Option<Question>, Denial> {
        if let Some(why) = self.confidentiality(uses, label, flow)? {
            return Ok(Some((why, Vec::new())));
        }
        let is_open = |used: &&Use<'_>| {
            label.is_untrusted() && used.rule.id.is_some() && self.is_open(used.effect, uses)
        };
        let asking: Vec<&Use<'_>> = uses
            .iter()
            .filter(|used| used.rule.grant.limits.confirm || is_open(used))
            .collect();
        let why = match (asking.iter().copied().find(is_open), asking.first()) {
            (Some(used), _) => Denial::OpenDestination {
                effect: used.effect.to_string(),
                read: label
                    .untrusted
                    .telling()
                    .map(ToString::to_string)
                    .unwrap_or_default(),
            },
            (None, Some(used)) => Denial::Unconfirmed {
                grant: used.rule.grant.to_string(),
            },
            (None, None) => return Ok(None),
        };
        let destinations = asking.iter().map(|used| self.destination(used));
        Ok(Some((
            why,
            destinations.collect::<Option<_>>().unwrap_or_default(),
        )))
    }

    /// What a call reads itself counts too, as with an attachment.
    fn confidentiality(
        &self,
        uses: &[Use<'_>],
        label: &Label,
        flow: &Flow,
    ) -> Result<Option<Denial>, Denial> {
        let (labels, vocabulary) = (&self.policy.labels, &self.policy.vocabulary);
        let classes = || label.classes.iter().chain(&flow.carried.classes);
        let mut why = None;
        for Use { effect, .. } in uses.iter().filter(|_| classes().next().is_some()) {
            let kept: Vec<_> = classes()
                .filter(|class| labels.keeps_from(class, effect, vocabulary))
                .collect();
            let Some(first) = kept.first() else { continue };
            let mut names: Vec<&str> = kept.iter().map(|class| class.name.as_str()).collect();
            names.sort_unstable();
            names.dedup();
            let (class, read) = (
                names.join(", "),
                first
                    .sources
                    .telling()
                    .map(ToString::to_string)
                    .unwrap_or_default(),
            );
            if labels.model_of(&effect.resource).is_some() {
                return Err(Denial::NotToModel { class, read });
            }
            why = why.or(Some(Denial::Confidential {
                class,
                read,
                effect: effect.to_string(),
            }));
        }
        Ok(why)
    }

    /// Whether no grant that governs this effect fixes its party.
    fn is_open(&self, effect: &Effect, uses: &[Use<'_>]) -> bool {
        let names = |used: &Use<'_>| {
            std::ptr::eq(used.effect, effect)
                && used.rule.id.is_some()
                && used.pattern.names_its_party(&self.policy.vocabulary)
        };
        effect.class == Class::Outward && (!uses.iter().any(names) || self.is_open_above(effect))
    }

    /// Narrowing an open grant for a child does not make it named.
    fn is_open_above(&self, effect: &Effect) -> bool {
        let mut layers = self.ancestors.iter();
        layers.any(|rules| rules.leaves_open(effect, &self.policy.vocabulary))
    }

    /// The part of a manifest's grant that leads to the party of this effect, with no `confirm`.
    fn destination(
        &self,
        Use {
            rule,
            pattern,
            effect,
        }: &Use<'_>,
    ) -> Option<Addition> {
        let held = self
            .manifest()
            .grants
            .iter()
            .find(|held| Some(held.id) == rule.id)?;
        let party = (effect.class == Class::Outward && !self.is_open_above(effect))
            .then(|| effect.resource.whole_party(&self.policy.vocabulary))?;
        let within = pattern
            .intersection(&party)
            .filter(|both| both.contains(&effect.resource));
        let mut grant = rule
            .grant
            .on(vec![within.unwrap_or_else(|| effect.resource.clone())]);
        grant.limits.confirm = false;
        Some(Addition {
            grant,
            counts_as: Some(held.counter()),
            ttl: None,
        })
    }
}
