//! Folding needs into the fewest grants that say the same.

use bailiwick_core::{Grant, Limits};

use super::needs::Need;

pub(super) fn assemble(needs: Vec<Need>) -> Vec<Grant> {
    let mut grants: Vec<Grant> = Vec::new();
    for need in distinct(needs) {
        // The resources of one grant share its counters, so a limited need stands alone.
        let is_alike = |grant: &&mut Grant| {
            grant.verb == need.verb
                && grant.from.as_ref() == Some(&need.from)
                && !grant.limits.restricts()
                && !need.limits.restricts()
        };
        match grants.iter_mut().find(is_alike) {
            Some(grant) => grant.resources.push(need.resource),
            None => grants.push(Grant {
                verb: need.verb,
                resources: vec![need.resource],
                limits: need.limits,
                from: Some(need.from),
            }),
        }
    }
    grants
}

fn distinct(needs: Vec<Need>) -> Vec<Need> {
    let mut kept: Vec<Need> = Vec::new();
    for need in needs {
        let is_same = |held: &&mut Need| held.verb == need.verb && held.resource == need.resource;
        if let Some(held) = kept.iter_mut().find(is_same) {
            // All grants on one resource apply at once, so a second send must raise the first's limits.
            if held.limits.restricts() && held.from != need.from {
                add(&mut held.limits, &need.limits);
                held.from = format!("{}; {}", held.from, need.from);
            }
        } else if !kept.iter().any(|held| covers(held, &need)) {
            kept.retain(|held| !covers(&need, held));
            kept.push(need);
        }
    }
    kept
}

fn covers(wide: &Need, narrow: &Need) -> bool {
    !wide.limits.restricts()
        && !narrow.limits.restricts()
        && wide.verb.covers(&narrow.verb)
        && wide.resource.contains(&narrow.resource)
}

fn add(limits: &mut Limits, more: &Limits) {
    limits.confirm |= more.confirm;
    if let Some((calls, extra)) = limits.max_calls.as_mut().zip(more.max_calls) {
        *calls = calls.saturating_add(extra);
    }
    for (argument, total) in &mut limits.budget {
        let extra = more.budget.get(argument);
        *total = extra
            .and_then(|extra| total.checked_add(*extra))
            .unwrap_or(*total);
    }
    // One text cannot be both of two quotations.
    limits.bounds.retain(|argument, bound| {
        bound.equals.is_none() || more.bounds.get(argument) == Some(bound)
    });
    for (argument, bound) in &mut limits.bounds {
        bound.max = bound
            .max
            .max(more.bounds.get(argument).and_then(|other| other.max));
    }
}
