//! Whether one list of grants stays within another, and cutting a plan so that it does.

use std::collections::BTreeMap;

use crate::policy::git_settings;
use crate::rules::{Entry, Rule};
use crate::{Amount, Grant, Limits, Resource, Rules, Verb};

impl Rules {
    /// Whether these rules allow every sequence of calls that `inner` allows.
    ///
    /// It may miss a true case, but never errs to yes.
    pub fn contains(&self, inner: &[Grant]) -> bool {
        let mut drawing_on = BTreeMap::<&str, (&Rule, Vec<&Limits>)>::new();
        for grant in inner {
            if !grant
                .resources
                .iter()
                .all(|resource| self.reaches(&grant.verb, resource))
            {
                return false;
            }
            for rule in self.bearing_on(grant) {
                drawing_on
                    .entry(&rule.name)
                    .or_insert((rule, Vec::new()))
                    .1
                    .push(&grant.limits);
            }
        }
        drawing_on
            .values()
            .all(|(outer, inner)| together_within(inner, &outer.grant.limits))
    }

    /// A grant that names git's hooks allows more than the wider pattern around it does.
    pub(crate) fn reaches(&self, verb: &Verb, resource: &Resource) -> bool {
        let whole = self.narrowest(verb, resource);
        let mut named = git_settings()
            .iter()
            .filter(|setting| setting.contains(resource));
        !whole.is_empty()
            && !self.bars_address(verb, resource)
            && (matches!(verb, Verb::Read | Verb::List | Verb::Exec)
                || named.all(|setting| whole.iter().any(|entry| setting.contains(entry.pattern))))
    }

    /// A grant that names an internal address allows more than a wildcard around it does.
    fn bars_address(&self, verb: &Verb, resource: &Resource) -> bool {
        resource.names_internal_address()
            && !self
                .narrowest(verb, resource)
                .iter()
                .all(Entry::opens_internal)
    }

    /// The limits that these rules put on some use of `grant`.
    pub fn limits_on(&self, grant: &Grant) -> impl Iterator<Item = &Limits> {
        self.bearing_on(grant)
            .into_iter()
            .map(|rule| &rule.grant.limits)
    }

    /// The part of `grant` that lies within these rules, with a sentence for each thing cut.
    pub(crate) fn cut(&self, grant: &Grant) -> (Grant, Vec<Cut>) {
        let mut cuts = Vec::new();
        let mut kept = grant.on(Vec::new());
        for resource in &grant.resources {
            if self.bars_address(&grant.verb, resource) {
                let why = "the ceiling neither names this address nor allows `private`";
                cuts.push(Cut::new(grant.on(vec![resource.clone()]), why));
                continue;
            }
            if self.covers(&grant.verb, resource) {
                kept.resources.push(resource.clone());
                continue;
            }
            let allowed = self.grants().filter(|outer| outer.verb.covers(&grant.verb));
            let patterns = allowed.flat_map(|outer| &outer.resources);
            let mut left: Vec<_> = patterns
                .filter_map(|outer| resource.intersection(outer))
                // Narrowing a wildcard to an internal address would open that address.
                .filter(|left| {
                    grant.limits.private
                        || resource.names_internal_address()
                        || !left.names_internal_address()
                })
                .collect();
            left.sort();
            left.dedup();
            let why = if left.is_empty() {
                "outside the ceiling"
            } else {
                "narrowed to the ceiling"
            };
            cuts.push(Cut::new(grant.on(vec![resource.clone()]), why));
            kept.resources.append(&mut left);
        }
        // A rule over only part of the grant limits that part when a call is decided.
        let whole = |rule: &&Rule| {
            let holds = |r: &Resource| rule.grant.resources.iter().any(|outer| outer.contains(r));
            rule.grant.verb.covers(&kept.verb) && kept.resources.iter().all(holds)
        };
        let ceilings: Vec<_> = self.bearing_on(&kept).into_iter().filter(whole).collect();
        for outer in ceilings {
            let lowered = lower_to(&mut kept.limits, &outer.grant.limits);
            cuts.extend(lowered.into_iter().map(|why| Cut::new(grant.clone(), why)));
        }
        (kept, cuts)
    }

    /// Each rule that governs some effect that `grant` matches.
    fn bearing_on(&self, grant: &Grant) -> Vec<&Rule> {
        let verbs = [
            Some(&grant.verb),
            (grant.verb == Verb::Read).then_some(&Verb::List),
        ];
        let mut rules = Vec::new();
        for (verb, resource) in verbs
            .iter()
            .flatten()
            .flat_map(|v| grant.resources.iter().map(move |r| (v, r)))
        {
            let whole = self.narrowest(verb, resource);
            let partial: Vec<Entry<'_>> = match resource.is_literal() {
                true => Vec::new(),
                false => self.partial(verb, resource, &whole).collect(),
            };
            rules.extend(whole.iter().chain(&partial).map(|entry| entry.rule));
        }
        rules.sort_by_key(|rule| &rule.name);
        rules.dedup_by_key(|rule| &rule.name);
        rules
    }
}

/// Something that a plan asked for and did not get.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Cut {
    /// The grant as it was asked for, unless the cut is to the plan as a whole.
    pub grant: Option<Grant>,
    pub why: String,
}

impl Cut {
    pub(crate) fn new(grant: Grant, why: impl Into<String>) -> Cut {
        Cut {
            grant: Some(grant),
            why: why.into(),
        }
    }
}

/// Counters are summed, because two grants of five calls allow ten.
fn together_within(inner: &[&Limits], outer: &Limits) -> bool {
    let total_within = |limit: Amount, share: &dyn Fn(&Limits) -> Option<Amount>| {
        let total = inner.iter().try_fold(Amount::ZERO, |sum, one| {
            sum.checked_add(share(one)?.max(Amount::ZERO))
        });
        total.is_some_and(|total| total <= limit)
    };
    let each_within = inner.iter().all(|one| {
        let bounded = |(name, bound)| one.bounds.get(name).is_some_and(|mine| mine.implies(bound));
        (one.confirm || !outer.confirm)
            && (one.own || !outer.own)
            && (outer.links || !one.links)
            && (outer.secrets || !one.secrets)
            && (outer.private || !one.private)
            && outer.bounds.iter().all(bounded)
    });
    each_within
        && outer
            .max_calls
            .is_none_or(|most| total_within(most.into(), &|one| Some(one.max_calls?.into())))
        && outer
            .budget
            .iter()
            .all(|(name, most)| total_within(*most, &|one| one.budget.get(name).copied()))
}

/// Lowers each number that passes the ceiling's, and says which.
fn lower_to(limits: &mut Limits, ceiling: &Limits) -> Vec<String> {
    fn lower<T: Ord + Copy + ToString>(
        what: &str,
        asked: Option<&mut T>,
        most: Option<T>,
    ) -> Option<String> {
        let (asked, most) = asked.zip(most).filter(|(asked, most)| **asked > *most)?;
        *asked = most;
        Some(format!(
            "{what} lowered to the ceiling's {}",
            most.to_string()
        ))
    }
    let mut lowered = Vec::from_iter(lower(
        "max_calls",
        limits.max_calls.as_mut(),
        ceiling.max_calls,
    ));
    for (name, most) in &ceiling.budget {
        lowered.extend(lower(
            &format!("the budget of {name}"),
            limits.budget.get_mut(name),
            Some(*most),
        ));
    }
    for (name, bound) in &ceiling.bounds {
        let asked = limits
            .bounds
            .get_mut(name)
            .and_then(|asked| asked.max.as_mut());
        lowered.extend(lower(&format!("the maximum of {name}"), asked, bound.max));
    }
    if limits.links && !ceiling.links {
        limits.links = false;
        lowered.push("the ceiling does not allow `links`".to_owned());
    }
    if limits.secrets && !ceiling.secrets {
        limits.secrets = false;
        lowered.push("the ceiling does not allow `secrets`".to_owned());
    }
    if limits.private && !ceiling.private {
        limits.private = false;
        lowered.push("the ceiling does not allow `private`".to_owned());
    }
    lowered
}
