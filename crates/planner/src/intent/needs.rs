//! The effects that each role needs.

use std::collections::BTreeSet;

use bailiwick_core::{Class, Context, Limits, Resource, Verb};

use super::catalog::Catalog;
use super::clauses::{Clause, Mention};
use super::language::{Action, Marker};
use super::paths::{Path, missing_folders};
use super::roles::{self, Role};
use super::stance::Stance;
use super::values::Value;
use super::{PlanError, payments};

/// One verb on one resource, and the words that ask for it.
#[derive(Clone, Debug)]
pub(super) struct Need {
    pub(super) verb: Verb,
    pub(super) resource: Resource,
    pub(super) limits: Limits,
    pub(super) from: String,
}

impl Need {
    /// What reaches another party is needed once.
    pub(super) fn new(verb: Verb, resource: Resource, from: &str, context: &Context<'_>) -> Need {
        let is_sent =
            verb != Verb::Read && context.vocabulary.class(&verb, &resource) == Class::Outward;
        let limits = Limits {
            max_calls: is_sent.then_some(1),
            ..Limits::default()
        };
        Need {
            verb,
            resource,
            limits,
            from: from.to_owned(),
        }
    }
}

pub(super) fn of(clause: &Clause, catalog: &Catalog<'_>) -> Result<Vec<Need>, PlanError> {
    let context = &catalog.context;
    let role = |mention| roles::of(mention, clause);
    let mentions = || clause.mentions.iter().filter(|m| !m.stance.excludes());
    let targets = mentions().filter(|m| role(m) == Role::Target).count();
    let mut shares = (0..targets).map(|position| payments::share(clause, position, targets));
    let mut needs = Vec::new();
    for mention in mentions() {
        let (value, role) = (&mention.value, role(mention));
        if let Value::Path(path) = value {
            for (verb, resource) in on_path(path, role, clause, context)? {
                needs.push(Need::new(verb, resource, &clause.text, context));
            }
            continue;
        }
        let (mut verbs, mut amount) = (BTreeSet::new(), None);
        if role == Role::Target {
            (verbs, amount) = (acts(mention, clause, catalog), shares.next().flatten());
        }
        if is_read(mention, &verbs, catalog) {
            for resource in value.resources(|verb| Verb::Read.covers(verb), catalog)? {
                needs.push(Need::new(Verb::Read, resource, &clause.text, context));
            }
        }
        for verb in verbs {
            let bounded = payments::limits(&verb, value.kind(), amount, catalog);
            let resources = value.resources(|offered| *offered == verb, catalog)?;
            for resource in BTreeSet::from_iter(resources) {
                let mut need = Need::new(verb.clone(), resource, &clause.text, context);
                need.limits.bounds = bounded.bounds.clone();
                need.limits.budget = bounded.budget.clone();
                need.limits.confirm = bounded.confirm;
                needs.push(need);
            }
        }
    }
    Ok(needs)
}

fn is_read(mention: &Mention, acts: &BTreeSet<Verb>, catalog: &Catalog<'_>) -> bool {
    match mention.value {
        // Even a read reaches the host, so a URL that is only talked about gets none.
        Value::Url(_) => acts.is_empty() && mention.stance != Stance::Reported,
        Value::Mailbox(_) => {
            acts.is_empty()
                && catalog
                    .on("mail")
                    .any(|offer| offer.rule.verb == Verb::Read)
        }
        Value::Id { .. } | Value::Path(_) => true,
    }
}

/// The changes and sends that a clause asks for on its target. The profiles' own words come first.
pub(super) fn acts(mention: &Mention, clause: &Clause, catalog: &Catalog<'_>) -> BTreeSet<Verb> {
    use Action::{Append, Copy, Delete, Edit, Pay, Send, Write};
    let kind = mention.value.kind();
    // These verbs may leave the meaning to their object: "add a comment", "send a refund".
    let nouns = matches!(clause.action, Some(Write | Append | Send)).then_some(&clause.nouns);
    let words = nouns.into_iter().flatten().chain(&clause.verb);
    let mut called = words.map(|word| catalog.called(word, kind));
    let is_goal = mention.link.preposition == Some(Marker::To);
    let is_object = mention.link.preposition.is_none();
    let has_money = clause.figures.iter().any(|figure| figure.is_money);
    match (&mention.value, clause.action) {
        // "Delete the note on ticket 7" does not delete the ticket.
        (_, Some(Delete)) if !is_object => BTreeSet::new(),
        _ if let Some(verbs) = called.find(|verbs| !verbs.is_empty()) => verbs,
        (Value::Mailbox(_) | Value::Url(_), Some(Send)) => [Verb::Send].into(),
        (Value::Mailbox(_) | Value::Url(_), Some(Write | Copy)) if is_goal => [Verb::Send].into(),
        (Value::Url(_), Some(Delete)) => [Verb::Delete].into(),
        (_, Some(Send)) if has_money => catalog.meaning(Pay, kind),
        (Value::Id { .. }, Some(Write | Append | Edit)) => catalog.called("write", kind),
        (_, Some(action @ (Delete | Send | Pay))) => catalog.meaning(action, kind),
        _ => BTreeSet::new(),
    }
}

fn on_path(
    path: &Path,
    role: Role,
    clause: &Clause,
    context: &Context<'_>,
) -> Result<Vec<(Verb, Resource)>, PlanError> {
    let verbs: &[Verb] = match role {
        Role::Written | Role::Destination => &[Verb::Write],
        Role::Edited if clause.action == Some(Action::Append) => &[Verb::Read, Verb::Write],
        _ if path.is_guess() => &[],
        Role::Consulted | Role::Target => &[Verb::Read],
        Role::Listed => &[Verb::List],
        Role::Edited => &[Verb::Read, Verb::Write],
        Role::Deleted => &[Verb::Delete],
        Role::Thinned => &[Verb::List, Verb::Delete],
        Role::MovedAway => &[Verb::Read, Verb::Delete],
    };
    let mut places = vec![path.clone()];
    if role == Role::Destination {
        places = arrivals(path, clause, context);
    } else if role == Role::Written && clause.markers.contains(&Marker::Folder) {
        for place in &mut places {
            place.is_folder |= !place.exists && !place.has_extension();
        }
    }
    let mut effects = Vec::new();
    for (verb, place) in verbs
        .iter()
        .flat_map(|v| places.iter().map(move |p| (v, p)))
    {
        let resource = place.resource(context)?;
        if *verb == Verb::Write {
            let folders = missing_folders(&resource, context)?;
            effects.extend(folders.into_iter().map(|folder| (Verb::Write, folder)));
        }
        effects.push((verb.clone(), resource));
    }
    Ok(effects)
}

/// Where the things that are moved or copied end up. The rest of a folder stays as it is.
fn arrivals(destination: &Path, clause: &Clause, context: &Context<'_>) -> Vec<Path> {
    let objects = clause
        .mentions
        .iter()
        .filter(|m| m.link == Default::default());
    let sources = objects
        .filter(|m| !m.stance.excludes())
        .filter_map(|m| m.value.path());
    let sources: Vec<&Path> = sources.collect();
    let is_several = sources.len() > 1
        || sources.iter().any(|source| source.is_pattern())
        || clause.markers.contains(&Marker::Contents);
    let is_container = destination.is_folder || (is_several && !destination.exists);
    let arrival = |source: &&Path| Path {
        is_folder: source.is_folder,
        ..match is_container {
            true => source.placed_in(destination, context),
            false => destination.clone(),
        }
    };
    match sources.is_empty() {
        true => vec![Path {
            is_folder: is_container,
            ..destination.clone()
        }],
        false => sources.iter().map(arrival).collect(),
    }
}
