//! Whom or what a clause names for one effect, where only that effect makes the words a value.

use bailiwick_core::{Resource, Verb};

use super::catalog::{Catalog, Offer};
use super::clauses::{Clause, Said};
use super::language::{Action, Marker};
use super::lexicon::words_of;
use super::quotations::{is_exact, labelled};
use super::stance::Stance;
use super::values::Value;

pub(super) fn named(offer: &Offer<'_>, clause: &Clause, catalog: &Catalog<'_>) -> Vec<Resource> {
    let kind = offer.rule.resource.kind();
    let mut arguments = offer.arguments();
    let (Some(argument), None) = (arguments.next(), arguments.next()) else {
        return Vec::new();
    };
    // A name is not an id, so it cannot fill `user_id`.
    let takes_names = words_of(argument)
        .last()
        .is_some_and(|word| word != "id" && word != "ids");
    let values = match kind {
        "mail" => guests(clause),
        _ if let Some(id) = stated(offer, clause) => vec![id],
        _ if takes_names && catalog.language.people.iter().any(|k| k == kind) => {
            people(clause, offer.rule.verb == Verb::Send)
        }
        _ if takes_names && offer.rule.verb != Verb::Send => titles(argument, clause, catalog),
        _ => Vec::new(),
    };
    let resources = values.iter().map(|value| match value.contains('{') {
        true => offer
            .fill_blanks(value, &catalog.context)
            .filter(|_| offer.creates() && !offer.rule.is_optional()),
        false => offer.fill(&[value], &catalog.context).ok(),
    });
    resources.flatten().collect()
}

/// Whether the clause has someone take part, as in "a meeting with the team".
pub(super) fn is_implied(clause: &Clause) -> bool {
    let follows_with = |pair: &[Said; 2]| {
        let [before, word] = pair;
        let is_person = word.is_plain && word.text.starts_with(char::is_uppercase);
        word.link.preposition == Some(Marker::With)
            && !before.is_plain
            && is_person
            && !word.is_quoted
    };
    clause.action == Some(Action::Send) || clause.words.array_windows().any(follows_with)
}

/// The name in `create a short memo "Leak"`, where words part it from the verb.
pub(super) fn stated<'c>(offer: &Offer<'_>, clause: &'c Clause) -> Option<&'c str> {
    let kind = offer.rule.resource.kind();
    let first = clause
        .mentions
        .first()
        .filter(|_| clause.action == Some(Action::Write))?;
    let is_object = first.stance == Stance::Asked && first.link.preposition.is_none();
    match &first.value {
        Value::Id { kind: its, id } if its == kind && is_object && offer.creates() => Some(id),
        _ => None,
    }
}

/// The mailboxes in "create a meeting with A and B".
fn guests(clause: &Clause) -> Vec<&str> {
    let asked = clause
        .mentions
        .iter()
        .filter(|m| m.stance == Stance::Asked && !m.link.loose);
    let joined = asked.filter(|m| {
        m.link.preposition == Some(Marker::With) && clause.action == Some(Action::Write)
    });
    joined
        .filter_map(|mention| match &mention.value {
            Value::Mailbox(address) => Some(address.as_str()),
            _ => None,
        })
        .collect()
}

/// Capitalised names right after the verb or after "to". "Bob's manager" and "Bob Ray" are in doubt.
fn people(clause: &Clause, is_sent: bool) -> Vec<&str> {
    let is_name = |word: &Said| {
        word.is_plain
            && word.text.starts_with(char::is_uppercase)
            && word.text.chars().all(char::is_alphabetic)
    };
    let touches = |a: &Said, b: &Said| {
        is_name(a) && is_name(b) && clause.text.contains(&format!("{} {}", a.text, b.text))
    };
    let mut names = Vec::new();
    let mut in_list = false;
    for (at, word) in clause.words.iter().enumerate() {
        let before = at.checked_sub(1).and_then(|at| clause.words.get(at));
        let in_role = match word.link.preposition {
            None => !word.is_quoted,
            Some(Marker::To) => is_sent && !word.link.nested,
            _ => false,
        };
        in_list = is_name(word)
            && in_role
            && word.stance == Stance::Asked
            && (in_list || !word.link.loose);
        let is_part = before.is_some_and(|before| touches(before, word))
            || clause
                .words
                .get(at + 1)
                .is_some_and(|after| touches(word, after));
        if in_list && !is_part {
            names.push(word.text.as_str());
        }
    }
    names
}

/// A quotation that is the verb's own object, as in `book "Hotel Adler"`.
fn titles<'c>(argument: &str, clause: &'c Clause, catalog: &Catalog<'_>) -> Vec<&'c str> {
    if let Some(title) =
        labelled(argument, clause, catalog).filter(|title| is_exact(title) || title.contains('{'))
    {
        return vec![title];
    }
    let is_object = |word: &&Said| {
        word.is_quoted
            && !word.text.contains('{')
            && word.stance == Stance::Asked
            && word.link == Default::default()
    };
    // What is sent, added or paid for is not where it goes.
    let acts_on_it = !matches!(
        clause.action,
        Some(Action::Send | Action::Append | Action::Pay)
    );
    let objects = clause
        .words
        .iter()
        .filter(is_object)
        .filter(|_| acts_on_it && clause.mentions.is_empty());
    objects.map(|word| word.text.as_str()).collect()
}
