//! Explaining one recorded decision.

use std::ops::ControlFlow;

use bailiwick_core::Held;
use bailiwick_store::{Decision, Event, Run, Status, Verdict};
use serde::Serialize;

use crate::report::subject;
use crate::{Error, Home};

/// A decision, with what stood behind it and what came of it.
#[derive(Debug, Serialize)]
pub struct Explanation {
    pub run: String,
    pub intent: String,
    pub approver: String,
    /// The record's number in the run's chain.
    pub record: u64,
    pub time: u64,
    pub called: String,
    #[serde(flatten)]
    pub decision: Decision<'static>,
    /// The grants that governed an allowed call, or that share a verb with a refused one.
    pub grants: Vec<Held>,
    pub outcome: Option<Status>,
}

/// Which decision to explain.
#[derive(Clone, Copy, Debug)]
pub enum Which<'a> {
    LatestDenial,
    Record(u64),
    /// The latest whose tool or resources hold this text.
    Mentioning(&'a str),
}

impl Home {
    pub fn why(&self, run: &Run, which: Which<'_>) -> Result<Option<Explanation>, Error> {
        let wanted = |seq, decision: &Decision<'_>| match which {
            Which::LatestDenial => matches!(decision.verdict, Verdict::Deny | Verdict::Pending),
            Which::Record(number) => seq == number,
            Which::Mentioning(text) => {
                let text = text.trim_start_matches("./");
                subject(decision).contains(text)
                    || decision.effects.iter().any(|e| e.resource.contains(text))
            }
        };
        // Outcomes follow their decisions, so walking backward meets each one first.
        let mut outcomes = std::collections::HashMap::new();
        let mut found = None;
        self.store
            .each_record_newest_first(&run.id, |seq, record| {
                match record.event {
                    Event::Outcome(outcome) => {
                        outcomes.entry(outcome.decision).or_insert(outcome.status);
                    }
                    Event::Decision(decision) => {
                        let outcome = outcomes.remove(&seq);
                        found =
                            wanted(seq, &decision).then_some((seq, record.time, decision, outcome));
                    }
                    _ => {}
                }
                if found.is_some() {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                }
            })?;
        let Some((record, time, decision, outcome)) = found else {
            return Ok(None);
        };
        let manifest = self.manifest(run)?;
        let bears = |held: &&Held| {
            decision
                .effects
                .iter()
                .any(|effect| match decision.verdict {
                    Verdict::Allow => effect.grants.contains(&held.id),
                    Verdict::Deny | Verdict::Pending | Verdict::Replay => effect
                        .verb
                        .parse()
                        .is_ok_and(|verb| held.grant.verb.covers(&verb)),
                })
        };
        Ok(Some(Explanation {
            run: run.id.clone(),
            intent: manifest.intent.clone(),
            approver: manifest.approver.clone(),
            record,
            time,
            called: subject(&decision),
            grants: manifest.grants.iter().filter(bears).cloned().collect(),
            decision,
            outcome,
        }))
    }
}
