//! What tools need that the intent does not spell out: a repository's files, a server's roots.

use std::collections::BTreeSet;

use bailiwick_core::{Context, Policy, Resource, Verb};

use super::PlanError;
use super::catalog::{Catalog, Offer};
use super::clauses::Clause;
use super::needs::Need;
use super::paths::ancestors;
use super::stance::Stance;
use super::values::unusable;

/// The effects on files of the tools that the clause's verb is a word for.
pub(super) fn needs(
    clause: &Clause,
    all: &[Clause],
    catalog: &Catalog<'_>,
) -> Result<Vec<Need>, PlanError> {
    let context = &catalog.context;
    let Some(word) = clause
        .verb
        .as_ref()
        .filter(|_| clause.stance == Stance::Asked)
    else {
        return Ok(Vec::new());
    };
    let named = || catalog.offers.iter().filter(|offer| offer.has_word(word));
    let mut needs = Vec::new();
    let mut add = |offer: &Offer<'_>, values: &[&str]| {
        let resource = offer.fill(values, context).map_err(unusable(word))?;
        needs.push(Need::new(
            offer.rule.verb.clone(),
            resource,
            &clause.text,
            context,
        ));
        Ok(())
    };
    // Many tools may share a word such as "update", so other changes are chosen by their object.
    let is_fixed = |offer: &&Offer<'_>| {
        offer.arguments().next().is_none() && offer.rule.resource.kind() == "file"
    };
    for offer in named().filter(is_fixed) {
        add(offer, &[])?;
    }
    let on_files: Vec<&Offer<'_>> = named()
        .filter(|offer| offer.rule.resource.kind() == "file" && !offer.rule.is_optional())
        .filter(|offer| offer.arguments().count() == 1)
        .collect();
    // With a source and a destination, one path cannot stand for both.
    let arguments: BTreeSet<&str> = on_files.iter().flat_map(|o| o.arguments()).collect();
    if arguments.len() == 1
        && let Some(site) = site(&on_files, clause, all, context)
    {
        let shows_the_work = |offer: &&Offer<'_>| {
            Verb::Read.covers(&offer.rule.verb)
                && offer.arguments().eq(arguments.iter().copied())
                && on_files
                    .iter()
                    .any(|own| own.server.name == offer.server.name)
        };
        let observing = catalog.on("file").filter(shows_the_work);
        for offer in observing.chain(on_files.iter().copied()) {
            add(offer, &[&site])?;
        }
    }
    Ok(needs)
}

/// Where the tools are to work: at the path named or around it, or else in the project folder.
fn site(
    offers: &[&Offer<'_>],
    clause: &Clause,
    all: &[Clause],
    context: &Context<'_>,
) -> Option<String> {
    let project = context.directory.map(str::to_owned);
    let mut starts = named_paths(clause, context);
    if starts.is_empty() {
        starts.extend(project.clone());
        starts.extend(all.iter().flat_map(|other| named_paths(other, context)));
    }
    // A commit needs `.git`, so the site is the nearest folder that has what the effects lie in.
    let fits = |site: &&str| {
        offers.iter().all(|offer| {
            let path = offer
                .fill(&[site], context)
                .ok()
                .and_then(|r| r.root_path());
            let folder = path.as_deref().and_then(|path| ancestors(path).nth(1));
            folder
                .zip(context.files)
                .is_some_and(|(folder, files)| files.is_directory(folder))
        })
    };
    let in_project = |path: &str| ancestors(path).any(|above| Some(above) == project.as_deref());
    let fitting = starts.iter().find_map(|start| {
        let mut nearby = ancestors(start).take_while(|path| path == start || in_project(path));
        nearby.find(fits)
    });
    fitting
        .map(str::to_owned)
        .or_else(|| starts.first().cloned())
}

fn named_paths(clause: &Clause, context: &Context<'_>) -> Vec<String> {
    let asked = clause.mentions.iter().filter(|m| m.stance == Stance::Asked);
    let paths = asked.filter_map(|mention| mention.value.path());
    paths
        .filter(|path| !path.is_guess())
        .filter_map(|path| path.resource(context).ok()?.root_path())
        .collect()
}

/// The fixed listings by which an agent finds its way around the servers that it will use.
pub(super) fn orientation(wanted: &[Need], catalog: &Catalog<'_>, policy: &Policy) -> Vec<Need> {
    let context = &catalog.context;
    let listing = |offer: &Offer<'_>| {
        let resource = offer.fill(&[], context).ok().filter(Resource::is_literal)?;
        let uses_server = |need: &&Need| {
            let kind = if need.resource.is_url() {
                "url"
            } else {
                need.resource.kind()
            };
            catalog.on(kind).any(|used| {
                used.server.name == offer.server.name && need.verb.covers(&used.rule.verb)
            })
        };
        let cause = wanted.iter().find(uses_server)?;
        let is_allowed = policy.could_allow(&Verb::List, &resource);
        is_allowed.then(|| Need::new(Verb::List, resource, &cause.from, context))
    };
    let only_lists =
        |offer: &&Offer<'_>| offer.rule.verb == Verb::List && offer.tool.effects.len() == 1;
    catalog
        .offers
        .iter()
        .filter(only_lists)
        .filter_map(listing)
        .collect()
}
