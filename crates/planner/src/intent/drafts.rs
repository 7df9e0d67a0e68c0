//! Messages that are to be written, but not sent.

use bailiwick_core::{Class, Verb};

use super::catalog::Catalog;
use super::clauses::Clause;
use super::language::{Action, Marker};
use super::needs::Need;
use super::stance::Stance;

/// Takes the sends out of "draft a reply to X" and "write to X, but do not send it".
pub(super) fn withhold(
    needs: &mut Vec<Need>,
    clause: &Clause,
    next: Option<&Clause>,
    catalog: &Catalog<'_>,
) {
    let sends_it = |stance| {
        next.is_some_and(|next| {
            next.action == Some(Action::Send)
                && next.stance == stance
                && (stance == Stance::Forbidden || next.markers.contains(&Marker::Pronoun))
                && next.mentions.iter().all(|mention| mention.by_pronoun)
        })
    };
    let drafting = &catalog.language.drafting;
    let is_draft = clause
        .verb
        .as_ref()
        .is_some_and(|verb| drafting.contains(verb));
    let is_held = clause.action == Some(Action::Write) && sends_it(Stance::Forbidden);
    if is_held || (is_draft && !sends_it(Stance::Asked)) {
        let vocabulary = catalog.context.vocabulary;
        needs.retain(|need| {
            need.verb == Verb::Read
                || vocabulary.class(&need.verb, &need.resource) != Class::Outward
        });
    }
}
