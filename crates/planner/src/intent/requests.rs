//! The changes and sends that a clause asks for beyond those on its typed values.

use bailiwick_core::{Class, Resource};

use super::catalog::{Catalog, Offer};
use super::choice::{self, Choice};
use super::clauses::Clause;
use super::language::Action;
use super::needs::Need;
use super::{parties, payments, quotations};

/// How many calls "each" or "all" allows.
const SEVERAL: u64 = 10;

/// Adds to `needs`, which holds what the clause's typed values gave.
pub(super) fn complete(
    needs: &mut Vec<Need>,
    clause: &Clause,
    earlier: Option<&Clause>,
    catalog: &Catalog<'_>,
) {
    let acts = |need: &&Need| !bailiwick_core::Verb::Read.covers(&need.verb);
    let has_files = catalog.on("file").next().is_some();
    let settled: Vec<Need> = needs
        .iter()
        .filter(acts)
        .filter(|need| has_files || need.resource.kind() != "file")
        .cloned()
        .collect();
    let is_settled = |offer: &Offer<'_>| {
        let kind = offer.rule.resource.kind();
        settled
            .iter()
            .any(|need| need.verb == offer.rule.verb && need.resource.kind() == kind)
    };
    let mut choices = choice::best(clause, earlier, catalog);
    // Once a value has its effect, only the rest of that same tool is still needed.
    choices.retain(|choice| settled.is_empty() || choice.acts.iter().any(|act| is_settled(act)));
    let has_party = |choice: &Choice<'_, '_>| {
        choice
            .acts
            .iter()
            .any(|act| !parties::named(act, clause, catalog).is_empty())
    };
    if choices.iter().any(has_party) {
        choices.retain(has_party);
    }
    let is_tie = choices.len() > 1;
    let mut added: Vec<Need> = Vec::new();
    for choice in &choices {
        let is_served = choice
            .acts
            .iter()
            .any(|act| is_settled(act) || !act.rule.is_optional());
        for &offer in choice.acts.iter().filter(|act| !is_settled(act)) {
            if matches!(offer.rule.resource.kind(), "file" | "url")
                || (is_tie && !settled.is_empty())
            {
                continue;
            }
            let named = parties::named(offer, clause, catalog);
            let is_wanted = !offer.rule.is_optional() || !is_served || parties::is_implied(clause);
            let found = match named.is_empty() {
                false => named
                    .into_iter()
                    .map(|resource| need(offer, resource, clause, catalog))
                    .collect(),
                true if is_wanted => Vec::from_iter(unnamed(offer, choice, clause, catalog)),
                true => Vec::new(),
            };
            for mut need in found {
                let is_open = !need.resource.is_literal();
                need.limits.confirm |=
                    (is_tie || is_open) && !only_creates(offer, &need.resource, catalog);
                if !added
                    .iter()
                    .any(|held| held.verb == need.verb && held.resource == need.resource)
                {
                    added.push(need);
                }
            }
        }
    }
    needs.extend(added);
    if let [choice] = choices.as_slice() {
        for offer in &choice.acts {
            let is_its = |need: &&mut Need| {
                need.verb == offer.rule.verb && need.resource.kind() == offer.rule.resource.kind()
            };
            for need in needs
                .iter_mut()
                .filter(is_its)
                .filter(|need| !need.limits.confirm)
            {
                need.limits
                    .bounds
                    .extend(quotations::bounds(offer, clause, catalog));
            }
        }
    }
}

fn need(offer: &Offer<'_>, resource: Resource, clause: &Clause, catalog: &Catalog<'_>) -> Need {
    let (verb, kind) = (&offer.rule.verb, offer.rule.resource.kind());
    let mut need = Need::new(verb.clone(), resource, &clause.text, &catalog.context);
    need.limits = payments::limits(verb, kind, payments::share(clause, 0, 1), catalog);
    need.limits.max_calls = Some(1);
    need
}

/// The effect on whatever the tool can reach. A person sees each call, unless it can do no harm.
fn unnamed(
    offer: &Offer<'_>,
    choice: &Choice<'_, '_>,
    clause: &Clause,
    catalog: &Catalog<'_>,
) -> Option<Need> {
    let resource = offer.widest(&catalog.context)?;
    let is_fixed = resource.is_literal() && (choice.names_object || clause.action.is_none());
    let is_harmless = is_fixed || only_creates(offer, &resource, catalog);
    let mut need = need(offer, resource, clause, catalog);
    need.limits.confirm |= !is_harmless;
    if is_several(clause, catalog) {
        need.limits.max_calls = Some(SEVERAL);
        // The amount may be for each or for all, and a person sees every payment.
        if need.limits.confirm {
            need.limits.budget.clear();
        }
    }
    Some(need)
}

/// A grant serves every tool with its effect, so all of those must create and reach nobody.
fn only_creates(offer: &Offer<'_>, resource: &Resource, catalog: &Catalog<'_>) -> bool {
    let (verb, kind) = (&offer.rule.verb, offer.rule.resource.kind());

    let mut alike = catalog
        .offers
        .iter()
        .filter(|o| o.rule.verb == *verb && o.rule.resource.kind() == kind);
    catalog.context.vocabulary.class(verb, resource) == Class::Change && alike.all(Offer::creates)
}

fn is_several(clause: &Clause, catalog: &Catalog<'_>) -> bool {
    let language = catalog.language;
    clause
        .words
        .iter()
        .filter(|word| !word.is_quoted)
        .any(|word| {
            let text = word.text.to_lowercase();
            let is_plural = || {
                language
                    .singulars(&text)
                    .any(|one| catalog.kind(one).is_some() || language.knows(one))
            };
            let is_object = word.is_plain && word.link.preposition.is_none();
            language.several.contains(&text)
                || (is_object && clause.action != Some(Action::Pay) && is_plural())
        })
}
