//! Proving that a change to a workflow widens nothing.

use std::collections::BTreeSet;

use bailiwick_core::{Context, Rules, Template};
use bailiwick_planner::WrittenPlan;

use super::past::PastRun;

/// Whether `new`, which has `choice` in the place of one of `old`'s resources, is within `old`.
pub(super) fn is_within(
    context: &Context<'_>,
    (old, new): (&WrittenPlan, &WrittenPlan),
    (grant, resource): (usize, usize),
    choice: &[Template],
    past: &[PastRun],
) -> bool {
    let Some(changed) = old.grants().get(grant) else {
        return false;
    };
    let Some(replaced) = changed.resources.get(resource) else {
        return false;
    };
    // Which of two grants governs can depend on a value that no run has had yet.
    let could_fall_through = changed.limits.restricts()
        && old.grants().iter().enumerate().any(|(place, other)| {
            let may_meet = |it: &Template| {
                it.kind() == replaced.kind()
                    && it
                        .placeholders()
                        .chain(replaced.placeholders())
                        .next()
                        .is_some()
            };
            let shares_verb = other.verb.covers(&changed.verb) || changed.verb.covers(&other.verb);
            place != grant && shares_verb && other.resources.iter().any(may_meet)
        });
    let values: BTreeSet<_> = past.iter().map(|run| &run.params).collect();
    let holds_with = |values| match (old.resolve(values, context), new.resolve(values, context)) {
        (Ok(old), Ok(new)) => Rules::new(old.grants).contains(&new.grants),
        _ => false,
    };
    !could_fall_through
        && choice
            .iter()
            .all(|it| holds_for_any_value(context, old, replaced, it))
        && values.into_iter().all(holds_with)
}

/// A new parameter is read as a wildcard over all its values, and an old one as an unknown name.
fn holds_for_any_value(
    context: &Context<'_>,
    plan: &WrittenPlan,
    old: &Template,
    new: &Template,
) -> bool {
    let (mut outer, mut inner) = (old.to_string(), new.to_string());
    for (number, name) in old.placeholders().enumerate() {
        let (placeholder, unknown) = (format!("{{{name}}}"), format!("unknown-{number}-value"));
        (outer, inner) = (
            outer.replace(&placeholder, &unknown),
            inner.replace(&placeholder, &unknown),
        );
    }
    for name in new.placeholders() {
        let placeholder = format!("{{{name}}}");
        // Only a value that is the whole id can span segments.
        let is_whole = inner
            .split_once(':')
            .is_some_and(|(_, id)| id == placeholder);
        let spans = is_whole && !plan.is_bare(name);
        inner = inner.replace(&placeholder, if spans { "**" } else { "*" });
    }
    let resolved = |text: String| {
        text.parse::<Template>()
            .ok()?
            .resolve(&|_| None, context)
            .ok()
    };
    resolved(outer)
        .zip(resolved(inner))
        .is_some_and(|(outer, inner)| outer.contains(&inner))
}
