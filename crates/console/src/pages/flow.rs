//! What a run's label came from, and where the run sent or tried to.

use std::collections::{BTreeMap, BTreeSet};

use bailiwick_authority::Home;
use bailiwick_store::{Effect, Event, Run, Status, Verdict};

use super::timeline::shorten;
use crate::exchange::Problem;

/// Only the latest records are searched, so that a long run costs no more.
const RECORDS_SEARCHED: u64 = 2000;
const DESTINATIONS_SHOWN: usize = 24;

pub(super) struct Flow {
    pub(super) chains: Vec<Chain>,
    /// Those that were not reached come first.
    pub(super) destinations: Vec<Destination>,
    /// There may be sources or destinations besides these.
    pub(super) is_partial: bool,
}

pub(super) struct Chain {
    /// From the first source to what this run read.
    pub(super) resources: Vec<String>,
    /// `untrusted`, and the names of classes.
    pub(super) labels: String,
}

pub(super) struct Destination {
    pub(super) resource: String,
    pub(super) verb: String,
    pub(super) fate: Fate,
    pub(super) count: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fate {
    Refused,
    Held,
    Reached,
}

impl Fate {
    pub(super) fn name(self) -> &'static str {
        match self {
            Fate::Refused => "refused",
            Fate::Held => "held",
            Fate::Reached => "reached",
        }
    }
}

impl Flow {
    pub(super) fn of(home: &Home, run: &Run) -> Result<Flow, Problem> {
        let end = run.head.seq + 1;
        let start = end.saturating_sub(RECORDS_SEARCHED);
        let (mut unsent, mut counts) = (BTreeSet::new(), BTreeMap::new());
        for (seq, record) in home.store.records(&run.id, start..end)?.into_iter().rev() {
            match record.event {
                Event::Outcome(outcome) if outcome.status == Status::NotSent => {
                    unsent.insert(outcome.decision);
                }
                Event::Decision(decision) if !unsent.contains(&seq) => {
                    let fate = match decision.verdict {
                        Verdict::Allow => Fate::Reached,
                        Verdict::Deny => Fate::Refused,
                        Verdict::Pending => Fate::Held,
                        Verdict::Replay => continue,
                    };
                    for effect in decision.effects.into_iter().filter(carries_data) {
                        let key = (fate, shorten(run, &effect.resource), effect.verb);
                        *counts.entry(key).or_default() += 1;
                    }
                }
                _ => {}
            }
        }
        let label = &run.label;
        let has_more = label.untrusted.more || label.classes.iter().any(|it| it.sources.more);
        let is_partial = has_more || start > 1 || counts.len() > DESTINATIONS_SHOWN;
        // Refusals may take only half, so that a flood of them cannot hide what was reached.
        let reached = counts.keys().filter(|key| key.0 == Fate::Reached).count();
        let stopped = DESTINATIONS_SHOWN - reached.min(DESTINATIONS_SHOWN / 2);
        let shown = (counts.into_iter().enumerate())
            .filter(|(place, ((fate, ..), _))| *place < stopped || *fate == Fate::Reached)
            .map(|(_, ((fate, resource, verb), count))| Destination {
                resource,
                verb: verb.into(),
                fate,
                count,
            });
        Ok(Flow {
            chains: chains(home, run)?,
            destinations: shown.take(DESTINATIONS_SHOWN).collect(),
            is_partial,
        })
    }
}

/// Reading a URL tells its host the URL.
fn carries_data(effect: &Effect<'_>) -> bool {
    let is_web = ["url:", "http:", "https:"].map(|kind| effect.resource.starts_with(kind));
    !matches!(&*effect.verb, "read" | "list") || is_web.contains(&true)
}

fn chains(home: &Home, run: &Run) -> Result<Vec<Chain>, Problem> {
    let mut labels = BTreeMap::<Vec<String>, Vec<String>>::new();
    for reason in home.provenance_of_run(run)?.reasons {
        let reads = reason.chain.iter().rev().map(|source| &source.resource);
        // The first source is not in a chain whose middle has been cleared.
        let resources = [&reason.first_source].into_iter().chain(reads);
        let mut resources = Vec::from_iter(resources.map(|it| shorten(run, it)));
        resources.dedup();
        let label = reason.class.unwrap_or_else(|| "untrusted".to_owned());
        labels.entry(resources).or_default().push(label);
    }
    let chains = labels.into_iter().map(|(resources, labels)| Chain {
        resources,
        labels: labels.join(", "),
    });
    Ok(chains.collect())
}
