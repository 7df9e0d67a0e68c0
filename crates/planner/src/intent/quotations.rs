//! Holding an argument to the text that the intent quotes for it.

use bailiwick_core::{Bound, Selector};

use super::catalog::{Catalog, Offer};
use super::clauses::{Clause, Said};
use super::language::{Action, Marker};
use super::lexicon::{Senses, words_of};
use super::stance::Stance;

/// The bounds that `with the subject "Q3"` and `set the status to "done"` put on a tool.
pub(super) fn bounds(
    offer: &Offer<'_>,
    clause: &Clause,
    catalog: &Catalog<'_>,
) -> Vec<(Selector, Bound)> {
    let arguments = offer.tool.inert.iter().chain(&offer.tool.text);
    let bound = |argument: &Selector| {
        let text =
            labelled(&argument.to_string(), clause, catalog).filter(|text| is_exact(text))?;
        let bound = Bound {
            equals: Some(text.to_owned()),
            ..Bound::default()
        };
        all_take(argument, offer, catalog).then(|| (argument.clone(), bound))
    };
    arguments.filter_map(bound).collect()
}

/// Gives each command the statements that follow it, which may quote a text for it.
pub(super) fn attach_remarks(clauses: &mut [Clause]) {
    let mut remarks = Vec::new();
    for clause in clauses.iter_mut().rev() {
        match (&clause.verb, clause.stance) {
            (None, Stance::Asked) if clause.markers.contains(&Marker::Statement) => {
                remarks.splice(..0, clause.words.iter().cloned());
            }
            (Some(_), Stance::Asked) => {
                let following = std::mem::take(&mut remarks);
                // A remark may describe something new, but not pick what is changed or deleted.
                if matches!(
                    clause.action,
                    Some(Action::Write | Action::Append | Action::Send)
                ) {
                    clause.remarks = following;
                }
            }
            _ => {}
        }
    }
}

/// The one quotation that follows the name of `argument`.
pub(super) fn labelled<'c>(
    argument: &str,
    clause: &'c Clause,
    catalog: &Catalog<'_>,
) -> Option<&'c str> {
    after_label(argument, &clause.words, catalog)
        .or_else(|| after_label(argument, &clause.remarks, catalog))
}

fn after_label<'c>(argument: &str, words: &'c [Said], catalog: &Catalog<'_>) -> Option<&'c str> {
    let words: Vec<&Said> = words
        .iter()
        .filter(|word| word.stance == Stance::Asked)
        .collect();
    let name = words_of(argument);
    let is_label =
        |word: &Said| Senses::said([word].into_iter(), catalog.language).count(&name) == name.len();
    let labels = words.iter().enumerate().filter(|(_, word)| is_label(word));
    let mut quoted = labels.filter_map(|(at, _)| {
        let mut next = words.iter().skip(at + 1).take(2);
        next.find(|word| word.is_plain)
            .filter(|word| word.is_quoted)
    });
    let only = quoted.next().filter(|_| quoted.next().is_none())?;
    Some(&only.text)
}

/// A blank to fill in, or the sentence's own punctuation, means that the agent will send other text.
pub(super) fn is_exact(text: &str) -> bool {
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
