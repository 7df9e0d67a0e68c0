//! What history says about one resource of one grant.

use std::collections::{BTreeMap, BTreeSet};

use bailiwick_core::{Grant, Resource, Template};
use bailiwick_planner::WrittenPlan;

use super::past::PastRun;
use crate::Config;

/// A longer list is harder to review than the wildcard that it replaces.
const MAX_LISTED: usize = 8;
/// What a single run used is left out, if no more than one run in this many used such a thing.
const ONE_OFFS_IN: usize = 5;

pub(super) enum Lesson {
    /// It is one resource, and it was used.
    Needed,
    Keep(&'static str),
    /// What could take its place, narrowest first. An empty choice removes it.
    Replace(Vec<Vec<Template>>),
}

pub(super) fn lesson(
    config: &Config,
    plan: &WrittenPlan,
    grant: &Grant<Template>,
    template: &Template,
    runs: &[&PastRun],
    past: &[PastRun],
) -> Lesson {
    let (context, mut is_literal) = (config.context(), true);
    let resolve = |run: &PastRun| {
        template.resolve(&|name| run.params.get(name).map(String::as_str), &context)
    };
    // A run that made no call at all may have done all its work that way.
    if past
        .iter()
        .any(|run| resolve(run).is_ok_and(|it| run.reached_directly(&grant.verb, &it)))
    {
        return Lesson::Keep("it is unobserved: the agent reaches it through the kernel");
    }
    let mut uses: Vec<(&PastRun, Vec<&Resource>)> = Vec::new();
    for run in runs {
        let Ok(pattern) = resolve(run) else {
            return Lesson::Keep("it cannot be resolved for a past run");
        };
        is_literal &= pattern.is_literal();
        let under = run
            .used
            .iter()
            .filter(|(verb, used)| grant.verb.covers(verb) && pattern.overlaps(used));
        let within = |used| {
            if pattern.contains(used) {
                Some(used)
            } else {
                None
            }
        };
        match under
            .map(|(_, used)| within(used))
            .collect::<Option<Vec<_>>>()
        {
            Some(used) => uses.push((run, used)),
            // A wider search ran into it, so its limits had a say.
            None => return Lesson::Needed,
        }
    }
    if uses.iter().all(|(_, used)| used.is_empty()) {
        return Lesson::Replace(vec![Vec::new()]);
    }
    if is_literal || grant.limits.own {
        return Lesson::Needed;
    }
    // Beside a limited grant, a parameter could name a resource more narrowly and escape the limit.
    let is_rival = |other: &Grant<Template>| {
        other != grant
            && other.limits.restricts()
            && (other.verb.covers(&grant.verb) || grant.verb.covers(&other.verb))
            && other
                .resources
                .iter()
                .any(|it| it.kind() == template.kind())
    };
    let has_rival = plan.grants().iter().any(is_rival);
    let spelled = |may_name: &dyn Fn(&str) -> bool| -> Vec<BTreeSet<String>> {
        let of_run = |(run, used): &(&PastRun, Vec<&Resource>)| {
            let texts = used
                .iter()
                .map(|it| it.shortened(&config.directory, context.home));
            texts
                .map(|text| with_parameters(&text, &run.params, may_name))
                .collect()
        };
        uses.iter().map(of_run).collect()
    };
    let with_any = spelled(&|_| !has_rival);
    let with_its_own = spelled(&|name| template.placeholders().any(|it| it == name));
    let choices = [
        settled(&with_any),
        settled(&with_its_own),
        common_folder(&with_any),
        common_folder(&with_its_own),
    ];
    let parsed = |texts: Vec<String>| {
        texts
            .iter()
            .map(|it| it.parse().ok())
            .collect::<Option<Vec<Template>>>()
    };
    let choices: Vec<_> = choices.into_iter().flatten().filter_map(parsed).collect();
    match choices.iter().position(|choice| choice.contains(template)) {
        Some(0) if settled(&with_any).is_some() => Lesson::Needed,
        same => Lesson::Replace(
            choices
                .into_iter()
                .take(same.unwrap_or(usize::MAX))
                .collect(),
        ),
    }
}

/// Writes each segment that is a parameter's value, alone or before an extension, as that parameter.
fn with_parameters(
    text: &str,
    params: &BTreeMap<String, String>,
    may_name: &dyn Fn(&str) -> bool,
) -> String {
    let Some((kind, id)) = text.split_once(':') else {
        return text.to_owned();
    };
    let named = |segment: &str| {
        params
            .iter()
            .filter(|(name, _)| may_name(name))
            .find_map(|(name, value)| {
                let rest = segment.strip_prefix(value.as_str())?;
                (rest.is_empty() || rest.starts_with(['.', '@']))
                    .then(|| format!("{{{name}}}{rest}"))
            })
    };
    let segments = id
        .split('/')
        .map(|it| named(it).unwrap_or_else(|| it.to_owned()));
    format!("{kind}:{}", segments.collect::<Vec<_>>().join("/"))
}

/// The resources that recur, if they are few and nearly every run kept to them.
fn settled(runs: &[BTreeSet<String>]) -> Option<Vec<String>> {
    let mut seen = BTreeMap::<&String, usize>::new();
    for text in runs.iter().flatten() {
        *seen.entry(text).or_default() += 1;
    }
    let users = runs.iter().filter(|run| !run.is_empty()).count();
    seen.retain(|_, runs| *runs > 1);
    let strays = runs
        .iter()
        .filter(|run| run.iter().any(|it| !seen.contains_key(it)))
        .count();
    (seen.len() <= MAX_LISTED && strays * ONE_OFFS_IN <= users)
        .then(|| seen.into_keys().cloned().collect())
}

/// The deepest folder, or part of a site, that holds all that was used.
fn common_folder(runs: &[BTreeSet<String>]) -> Option<Vec<String>> {
    let all = || runs.iter().flatten();
    let first = all().next()?;
    let folders = first
        .rmatch_indices('/')
        .filter_map(|(end, _)| first.get(..=end));
    let mut plain = folders.filter(|folder| !folder.contains('*'));
    let folder = plain.find(|folder| all().all(|it| it.starts_with(folder)))?;
    Some(vec![format!("{folder}**")])
}
