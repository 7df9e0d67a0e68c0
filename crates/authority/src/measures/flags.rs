//! When a measure deserves a look. `docs/measures.md` states each threshold.

use serde::Serialize;

use super::{Debt, Point, WorkflowMeasures};

const RUNS_FOR_A_TREND: usize = 6;
const WIDER_BY: f64 = 1.25;
const MORE_UNUSED: f64 = 1.0;
const MORE_OPEN_ENDED: f64 = 0.5;
const RUNS_FOR_SILENCE: u64 = 10;
const RUNS_FOR_A_RATE: u64 = 5;
const HIGH_RATE_PERCENT: u64 = 20;
const VARIED_WORKFLOWS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Flag {
    WideningGap,
    SilentDenials,
    FrequentExpansions,
    NoExpansions,
}

impl Flag {
    pub fn advice(&self) -> &'static str {
        match self {
            Flag::WideningGap => {
                "The gap between granted and used is widening. The tighten command proposes a narrower workflow."
            }
            Flag::SilentDenials => {
                "Nothing was ever denied. The grants may be too wide to bind, or the agent may be going around the gateway."
            }
            Flag::FrequentExpansions => {
                "Runs often have to be widened. The workflow leaves out something that its task needs."
            }
            Flag::NoExpansions => {
                "No run of any workflow was ever widened. Plans that always suffice are probably too wide."
            }
        }
    }
}

/// The flags of one workflow, from its runs in order and their total.
pub(super) fn of_workflow(runs: &[Point], total: &Point) -> Vec<Flag> {
    let is_silent = total.runs >= RUNS_FOR_SILENCE && total.denied == 0;
    let is_frequent =
        total.runs >= RUNS_FOR_A_RATE && total.expanded * 100 > total.runs * HIGH_RATE_PERCENT;
    let flags = [
        is_widening(runs).then_some(Flag::WideningGap),
        is_silent.then_some(Flag::SilentDenials),
        is_frequent.then_some(Flag::FrequentExpansions),
    ];
    flags.into_iter().flatten().collect()
}

pub(super) fn across(all: &[WorkflowMeasures]) -> Vec<Flag> {
    let totals = || {
        all.iter()
            .filter(|it| it.workflow.is_some())
            .map(|it| &it.total)
    };
    let is_varied = totals().count() >= VARIED_WORKFLOWS
        && totals().map(|it| it.runs).sum::<u64>() >= RUNS_FOR_SILENCE;
    let is_flagged = is_varied && totals().all(|it| it.expansions == 0);
    is_flagged
        .then_some(Flag::NoExpansions)
        .into_iter()
        .collect()
}

fn is_widening(runs: &[Point]) -> bool {
    let (earlier, later) = runs.split_at(runs.len() / 2);
    let means = |figure: fn(&Debt) -> u64| {
        [earlier, later].map(|half| {
            half.iter().map(|it| figure(&it.debt)).sum::<u64>() as f64 / half.len() as f64
        })
    };
    let [unused_before, unused] = means(Debt::unused);
    let [open_before, open] = means(|debt| debt.open_ended);
    let has_grown = unused > unused_before * WIDER_BY && unused - unused_before >= MORE_UNUSED;
    runs.len() >= RUNS_FOR_A_TREND && (has_grown || open - open_before >= MORE_OPEN_ENDED)
}
