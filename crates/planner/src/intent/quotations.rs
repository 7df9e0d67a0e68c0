//! Holding an argument to the text that the intent quotes for it.

use bailiwick_core::{Bound, Selector};

use super::catalog::{Catalog, Offer};
use super::clauses::{Clause, Said};
use super::lexicon::{Senses, words_of};
use super::stance::Stance;

/// The bounds that `with the subject "Q3"` and `set the status to "done"` put on a tool.
pub(super) fn bounds(
    offer: &Offer<'_>,
    clause: &Clause,
    catalog: &Catalog<'_>,
) -> Vec<(Selector, Bound)> {
    let words: Vec<&Said> = clause
        .words
        .iter()
        .filter(|word| word.stance == Stance::Asked)
        .collect();
    let mut bounds = Vec::new();
    for argument in offer.tool.inert.iter().chain(&offer.tool.text) {
        let name = words_of(&argument.to_string());
        let is_label = |word: &Said| {
            Senses::said([word].into_iter(), catalog.language).count(&name) == name.len()
        };
        let labelled = words.iter().enumerate().filter(|(_, word)| is_label(word));
        let mut quoted = labelled.filter_map(|(at, _)| {
            let mut next = words.iter().skip(at + 1).take(2);
            next.find(|word| word.is_plain)
                .filter(|word| word.is_quoted)
        });
        if let (Some(word), None) = (quoted.next(), quoted.next())
            && is_exact(&word.text)
            && all_take(argument, offer, catalog)
        {
            let equals = Some(word.text.clone());
            bounds.push((
                argument.clone(),
                Bound {
                    equals,
                    ..Bound::default()
                },
            ));
        }
    }
    bounds
}

/// A blank to fill in, or the sentence's own punctuation, means that the agent will send other text.
fn is_exact(text: &str) -> bool {
    !text.is_empty() && !text.contains(['{', '<', '[', '\n', '…']) && !text.ends_with(['.', ','])
}

/// A bound on an argument would shut out any tool of the same effect that lacks it.
fn all_take(argument: &Selector, offer: &Offer<'_>, catalog: &Catalog<'_>) -> bool {
    let is_alike = |other: &&Offer<'_>| {
        other.rule.verb == offer.rule.verb
            && other.rule.resource.kind() == offer.rule.resource.kind()
    };
    let mut alike = catalog.offers.iter().filter(is_alike);
    alike.all(|other| other.tool.inert.contains(argument) || other.tool.text.contains(argument))
}
