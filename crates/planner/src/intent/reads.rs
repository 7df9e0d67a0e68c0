//! The reads that an agent will want around its task, on the servers that the task touches.

use std::collections::{BTreeMap, BTreeSet};

use bailiwick_core::{Grant, Policy, Resource, Verb};

use super::catalog::{Catalog, Offer};
use super::clauses::{Clause, Mention, Said};
use super::language::{Action, Marker};
use super::lexicon::{Senses, nouns};
use super::needs::Need;
use super::roles::{self, Role};
use super::stance::Stance;
use super::values::Value;

/// They lie inside the ceiling, so that the review shows no cut of what nobody asked for.
pub(super) fn around(
    wanted: &[Need],
    clauses: &[Clause],
    catalog: &Catalog<'_>,
    policy: &Policy,
) -> Vec<Need> {
    let causes = touched(wanted, clauses, catalog);
    let banned = Senses::said(clauses.iter().flat_map(unreadable), catalog.language);
    let pinned = pinned(clauses, catalog);
    let offers = || {
        catalog
            .offers
            .iter()
            .filter(|offer| offer.observes() && !is_named_only(offer))
    };
    let is_banned = |offer: &&Offer<'_>| banned.count(&nouns(offer, catalog.language)) > 0;
    let banned: BTreeSet<&str> = offers()
        .filter(is_banned)
        .map(|o| o.rule.resource.kind())
        .collect();
    let mut seen = BTreeSet::new();
    let mut needs = Vec::new();
    for offer in offers() {
        let (verb, kind) = (&offer.rule.verb, offer.rule.resource.kind());
        let Some(from) = causes.get(offer.server.name.as_str()) else {
            continue;
        };
        if banned.contains(kind)
            || !seen.insert((&offer.server.name, verb, offer.rule.resource.to_string()))
        {
            continue;
        }
        let widest = offer.widest(&catalog.context);
        let widest = widest.filter(|all| all.is_literal() || !pinned.contains(kind));
        let (within, _) = policy.cut_grants(&[Grant::new(verb.clone(), widest)]);
        let resources = within.into_iter().flat_map(|grant| grant.resources);
        let open = resources.filter(|resource| !is_confidential(resource, policy));
        needs
            .extend(open.map(|resource| Need::new(verb.clone(), resource, from, &catalog.context)));
    }
    needs
}

/// Files and URLs are read only where the intent names them.
fn is_named_only(offer: &Offer<'_>) -> bool {
    matches!(offer.rule.resource.kind(), "file" | "url")
}

fn is_confidential(resource: &Resource, policy: &Policy) -> bool {
    let mut classified = policy
        .labels
        .classes
        .values()
        .flat_map(|class| &class.resources);
    classified.any(|secret| secret.overlaps(resource))
}

/// The words that a clause rules out of reading. "Do not send mail" leaves mail readable.
fn unreadable(clause: &Clause) -> impl Iterator<Item = &Said> {
    let bans_an_act = clause.stance == Stance::Forbidden
        && matches!(
            clause.action,
            Some(
                Action::Send
                    | Action::Pay
                    | Action::Delete
                    | Action::Edit
                    | Action::Write
                    | Action::Append
            )
        );
    // "Rooms that are not booked" describes, and bans nothing.
    let describes = clause
        .markers
        .array_windows()
        .any(|pair| *pair == [Marker::Statement, Marker::Exception]);
    let bans_an_act =
        bans_an_act || (describes && clause.stance == Stance::Asked && clause.verb.is_some());
    let is_disclaimed = clause.markers.contains(&Marker::Disclaimer);
    clause
        .words
        .iter()
        .filter(move |word| (word.stance.excludes() || is_disclaimed) && !bans_an_act)
}

/// The kinds of which the intent speaks only by id. "Ticket 7" is no reason to read ticket 8.
fn pinned<'c>(clauses: &'c [Clause], catalog: &Catalog<'_>) -> BTreeSet<&'c str> {
    let said = Senses::said(clauses.iter().flat_map(|c| &c.words), catalog.language);
    let ids = clauses.iter().flat_map(|clause| {
        let named = clause
            .mentions
            .iter()
            .filter(|m| matches!(&m.value, Value::Id { id, .. } if !is_title(id)));
        named
            .filter(move |m| {
                !(matches!(clause.action, Some(Action::Pay))
                    && roles::of(m, clause) == Role::Target)
            })
            .map(|m| m.value.kind())
    });
    ids.filter(|kind| !said.has(kind)).collect()
}

/// A thing that is named by its title has yet to be searched for.
fn is_title(id: &str) -> bool {
    id.contains([' ', '.']) || id.chars().all(|c| c.is_alphabetic() || c == '-')
}

/// Each server that the task touches, with the words that show it.
fn touched<'c>(
    wanted: &'c [Need],
    clauses: &'c [Clause],
    catalog: &'c Catalog<'_>,
) -> BTreeMap<&'c str, &'c str> {
    let language = catalog.language;
    let spoken = |clause: &'c Clause| {
        let words = clause.words.iter().filter(|word| !word.stance.excludes());
        (Senses::said(words, language), clause.text.as_str())
    };
    let spoken: Vec<(Senses, &str)> = clauses.iter().map(spoken).collect();
    let mut causes = BTreeMap::new();
    for offer in catalog
        .offers
        .iter()
        .filter(|o| o.rule.resource.kind() != "file")
    {
        let (server, kind) = (offer.server.name.as_str(), offer.rule.resource.kind());
        if causes.contains_key(server) {
            continue;
        }
        let uses = |need: &&Need| {
            need.verb.covers(&offer.rule.verb)
                && (need.resource.kind() == kind || (need.resource.is_url() && kind == "url"))
        };
        let nouns = nouns(offer, language);
        let by_word = || {
            spoken
                .iter()
                .find(|(said, _)| said.count(&nouns) > 0)
                .map(|(_, text)| *text)
        };
        let cause = wanted.iter().find(uses).map(|need| need.from.as_str());
        let by_id = || {
            let is_its = |m: &Mention| {
                !m.stance.excludes()
                    && matches!(&m.value, Value::Id { kind: its, .. } if its == kind)
            };
            clauses
                .iter()
                .find(|clause| clause.mentions.iter().any(is_its))
                .map(|clause| clause.text.as_str())
        };
        causes.extend(
            cause
                .or_else(by_id)
                .or_else(by_word)
                .map(|cause| (server, cause)),
        );
    }
    // A question that names nothing may be answered from any server.
    let inquires = |clause: &&Clause| match clause.action {
        Some(Action::Read | Action::List | Action::Derive) => clause.stance == Stance::Asked,
        _ => clause.verb.is_none() && clause.markers.contains(&Marker::Report),
    };
    let names_a_value = clauses
        .iter()
        .flat_map(|c| &c.mentions)
        .any(|m| m.value.path().is_none_or(|path| !path.is_guess()));
    if causes.is_empty()
        && !names_a_value
        && let Some(question) = clauses.iter().find(inquires)
    {
        let servers = catalog
            .offers
            .iter()
            .filter(|offer| offer.rule.verb != Verb::List);
        causes.extend(servers.map(|offer| (offer.server.name.as_str(), question.text.as_str())));
    }
    causes
}
