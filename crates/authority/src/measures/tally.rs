//! Counting one run's records, in parts that can be joined.

use std::collections::{BTreeMap, BTreeSet};

use bailiwick_core::{Held, Resource, Rules, Verified};
use bailiwick_store::{ApprovalState, Decision, Event, Gist, Status, Touch, Verdict};
use serde::{Deserialize, Serialize};

use super::Debt;
use crate::report::subject;
use crate::{DenialGroup, GrantUse};

/// The most resources listed for one grant, and the most kinds of denial.
const LISTED: usize = 1000;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Tally {
    pub(crate) allowed: u64,
    pub(crate) unsuccessful: u64,
    pub(crate) prompts: u64,
    pub(crate) expansions: u64,
    pub(crate) grants: BTreeMap<u32, GrantUse>,
    /// Every denial is counted here, even once `denials` is full.
    pub(crate) causes: BTreeMap<String, u64>,
    /// By tool and reason, each with its place in the order of first appearance.
    denials: BTreeMap<String, (usize, DenialGroup)>,
}

impl Tally {
    /// An expansion can take a grant's place, so every manifest is looked at.
    pub(super) fn blank(manifests: &[Verified]) -> Tally {
        let direct = Rules::new(
            manifests
                .last()
                .map(|it| it.direct.clone())
                .unwrap_or_default(),
        );
        let (mut grants, mut expansions) = (BTreeMap::new(), BTreeSet::new());
        for manifest in manifests {
            expansions.extend(manifest.expansions().map(|held| held.id).max());
            for held in &manifest.grants {
                grants
                    .entry(held.id)
                    .or_insert_with(|| GrantUse::of(held, &direct));
            }
        }
        Tally {
            grants,
            expansions: expansions.len() as u64,
            ..Tally::default()
        }
    }

    pub(super) fn count(&mut self, gist: Gist<'_>) {
        match gist {
            Gist::Nothing => {}
            Gist::Allowed(touches) => self.count_uses(&touches),
            Gist::Other(event) => match *event {
                Event::Approval {
                    state: ApprovalState::Pending,
                    ..
                } => self.prompts += 1,
                Event::Decision(decision) if decision.verdict == Verdict::Deny => {
                    let denial = DenialGroup::of(&decision);
                    *self.causes.entry(denial.cause.clone()).or_default() += 1;
                    self.add_denials(denial);
                }
                // A late result follows a cancellation, which has been counted.
                Event::Outcome(it) if !matches!(it.status, Status::Succeeded | Status::Late) => {
                    self.unsuccessful += 1;
                }
                _ => {}
            },
        }
    }

    /// Adds the records that came after these.
    pub(super) fn absorb(&mut self, later: Tally) {
        self.allowed += later.allowed;
        self.unsuccessful += later.unsuccessful;
        self.prompts += later.prompts;
        self.expansions = later.expansions;
        for denial in later.denials() {
            self.add_denials(denial.clone());
        }
        for (cause, count) in later.causes {
            *self.causes.entry(cause).or_default() += count;
        }
        for (id, mut grant) in later.grants {
            if let Some(earlier) = self.grants.remove(&id) {
                grant.calls += earlier.calls;
                grant.truncated |= earlier.truncated;
                grant.unused.retain(|it| earlier.unused.contains(it));
                earlier.used.iter().for_each(|it| grant.add(it));
            }
            self.grants.insert(id, grant);
        }
    }

    pub(crate) fn denials(&self) -> impl Iterator<Item = &DenialGroup> {
        let mut denials: Vec<_> = self.denials.values().collect();
        denials.sort_by_key(|(place, _)| place);
        denials.into_iter().map(|(_, group)| group)
    }

    pub(crate) fn debt(&self) -> Debt {
        let mut total = Debt::default();
        self.grants.values().for_each(|grant| total += grant.debt);
        total
    }

    fn add_denials(&mut self, group: DenialGroup) {
        let (key, place) = (
            format!("{}\n{}", group.tool, group.reason),
            self.denials.len(),
        );
        match self.denials.get_mut(&key) {
            Some((_, known)) => known.count += group.count,
            None if place < LISTED => drop(self.denials.insert(key, (place, group))),
            None => {}
        }
    }

    fn count_uses(&mut self, touches: &[Touch<'_>]) {
        self.allowed += 1;
        for (place, touch) in touches.iter().enumerate() {
            for (nth, id) in touch.grants.iter().enumerate() {
                let Some(grant) = self.grants.get_mut(id) else {
                    continue;
                };
                let before = touches.iter().take(place).flat_map(|it| &it.grants);
                let is_counted = before
                    .chain(touch.grants.iter().take(nth))
                    .any(|it| it == id);
                grant.calls += u64::from(!is_counted);
                grant.add(&touch.resource);
            }
        }
    }
}

impl GrantUse {
    fn of(held: &Held, direct: &Rules) -> GrantUse {
        let Held {
            id, grant, origin, ..
        } = held;
        let is_observed = |resource: &&Resource| !direct.covers(&grant.verb, resource);
        let observed: Vec<_> = grant
            .resources
            .iter()
            .filter(is_observed)
            .cloned()
            .collect();
        let unobserved = (grant.resources.len() - observed.len()) as u64;
        GrantUse {
            id: *id,
            grant: grant.to_string(),
            origin: origin.clone(),
            calls: 0,
            used: BTreeSet::new(),
            truncated: false,
            unobserved: unobserved > 0,
            unused: observed.clone(),
            observed,
            own: grant.limits.own,
            debt: Debt {
                unobserved,
                ..Debt::default()
            },
        }
    }

    fn add(&mut self, resource: &str) {
        if (self.truncated && self.unused.is_empty()) || self.used.contains(resource) {
            return;
        }
        if !self.unused.is_empty()
            && let Ok(used) = resource.parse::<Resource>()
        {
            self.unused.retain(|pattern| !pattern.overlaps(&used));
        }
        match self.used.len() < LISTED {
            true => drop(self.used.insert(resource.to_owned())),
            false => self.truncated = true,
        }
    }
}

impl DenialGroup {
    fn of(decision: &Decision<'_>) -> DenialGroup {
        let text = |field: Option<&str>| field.unwrap_or_default().to_owned();
        let needs = decision.needs.as_deref();
        DenialGroup {
            tool: subject(decision),
            control: text(decision.control.as_deref()),
            cause: text(decision.cause.as_deref()),
            reason: text(decision.reason.as_deref()),
            needs: needs.and_then(|needs| serde_json::from_str(needs).ok()),
            count: 1,
        }
    }
}
