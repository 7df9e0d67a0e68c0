//! The measures of each workflow, over time.

use std::collections::BTreeMap;

use bailiwick_core::Lifetime;
use bailiwick_store::{Listed, Summary};
use serde::{Deserialize, Serialize};

use super::{Census, Debt, Flag, LONG_RUN, Tally, at_once, flags, threads};
use crate::{DenialGroup, Error, Home, now};

/// A longer history is given with several runs to a point.
const MAX_POINTS: usize = 60;
const EXAMPLES_PER_CAUSE: usize = 5;

#[derive(Debug, Serialize)]
pub struct Measures {
    pub workflows: Vec<WorkflowMeasures>,
    /// What shows only across workflows.
    pub flags: Vec<Flag>,
}

#[derive(Debug, Serialize)]
pub struct WorkflowMeasures {
    /// Absent for the runs that came from no workflow.
    pub workflow: Option<String>,
    pub config: String,
    pub total: Point,
    pub points: Vec<Point>,
    /// The commonest first.
    pub causes: Vec<Cause>,
    pub flags: Vec<Flag>,
}

/// The sums over some consecutive runs.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Point {
    /// When the first of them started.
    pub started: u64,
    pub runs: u64,
    #[serde(flatten)]
    pub debt: Debt,
    pub allowed: u64,
    pub denied: u64,
    pub expansions: u64,
    /// How many of the runs were widened at all.
    pub expanded: u64,
}

#[derive(Debug, Default, Serialize)]
pub struct Cause {
    pub cause: String,
    pub count: u64,
    /// From the latest runs, each with another reason.
    pub examples: Vec<Example>,
}

#[derive(Debug, Serialize)]
pub struct Example {
    pub run: String,
    pub intent: String,
    #[serde(flatten)]
    pub denial: DenialGroup,
}

/// What a history needs of one run.
#[derive(Serialize, Deserialize)]
pub(super) struct Brief {
    debt: Debt,
    allowed: u64,
    expansions: u64,
    causes: Vec<(String, u64, Vec<DenialGroup>)>,
}

impl Home {
    /// The measures of the workflows with this name, or of all, over the last `period` or ever.
    pub fn measures(
        &self,
        workflow: Option<&str>,
        period: Option<Lifetime>,
    ) -> Result<Measures, Error> {
        let runs = self.store.history(workflow, start_of(period))?;
        let census = Census::default();
        let shares = runs.chunks(runs.len().div_ceil(threads()).max(1));
        let briefs = at_once(shares, |share| {
            let briefs = share.iter().map(|run| self.brief(run, &census));
            briefs.collect::<Result<Vec<_>, _>>()
        })?;
        let (mut groups, mut fresh) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for (run, (brief, summary)) in runs.iter().zip(briefs.into_iter().flatten()) {
            fresh.extend(summary);
            let key = (run.workflow.is_none(), &run.workflow, &run.config);
            groups.entry(key).or_default().push((run, brief));
        }
        self.keep(&fresh);
        let measured = |((_, name, config), runs): ((_, &Option<String>, &String), Vec<_>)| {
            WorkflowMeasures::of(name.clone(), config.clone(), runs)
        };
        let workflows: Vec<_> = groups.into_iter().map(measured).collect();
        let flags = if workflow.is_none() {
            flags::across(&workflows)
        } else {
            Vec::new()
        };
        Ok(Measures { workflows, flags })
    }

    /// A run's brief, and its summary if that had to be made.
    fn brief(&self, run: &Listed, census: &Census) -> Result<(Brief, Option<Summary>), Error> {
        if let Some(brief) = run
            .brief
            .as_deref()
            .and_then(|it| serde_json::from_str(it).ok())
        {
            return Ok((brief, None));
        }
        let kept = (run.seq >= LONG_RUN)
            .then(|| self.store.summary(&run.id))
            .transpose()?;
        let tally = self.tally(&run.id, run.seq, kept.flatten().as_ref(), census)?;
        Ok((Brief::of(&tally), Some(tally.summary(&run.id, run.seq)?)))
    }
}

/// When the last `period` began.
pub(crate) fn start_of(period: Option<Lifetime>) -> u64 {
    period.map_or(0, |period| now().saturating_sub(period.millis()))
}

impl Brief {
    pub(super) fn of(tally: &Tally) -> Brief {
        let cause = |(cause, count): (&String, &u64)| {
            let examples = tally.denials().filter(|it| it.cause == *cause);
            (
                cause.clone(),
                *count,
                examples.take(EXAMPLES_PER_CAUSE).cloned().collect(),
            )
        };
        Brief {
            debt: tally.debt(),
            allowed: tally.allowed,
            expansions: tally.expansions,
            causes: tally.causes.iter().map(cause).collect(),
        }
    }
}

impl WorkflowMeasures {
    fn of(workflow: Option<String>, config: String, runs: Vec<(&Listed, Brief)>) -> Self {
        let each: Vec<Point> = runs
            .iter()
            .map(|(run, brief)| Point::of(run, brief))
            .collect();
        let total = Point::sum(&each);
        let points = each.chunks(each.len().div_ceil(MAX_POINTS).max(1));
        WorkflowMeasures {
            // Unrelated tasks have no trend, and no file to change.
            flags: workflow
                .as_ref()
                .map(|_| flags::of_workflow(&each, &total))
                .unwrap_or_default(),
            points: points.map(Point::sum).collect(),
            causes: causes(runs),
            workflow,
            config,
            total,
        }
    }
}

impl Point {
    fn of(run: &Listed, brief: &Brief) -> Point {
        Point {
            started: run.started,
            runs: 1,
            debt: brief.debt,
            allowed: brief.allowed,
            denied: brief.causes.iter().map(|(_, count, _)| count).sum(),
            expansions: brief.expansions,
            expanded: u64::from(brief.expansions > 0),
        }
    }

    fn sum(points: &[Point]) -> Point {
        let sum = points.iter().copied().reduce(|mut sum, point| {
            sum.runs += point.runs;
            sum.debt += point.debt;
            sum.allowed += point.allowed;
            sum.denied += point.denied;
            sum.expansions += point.expansions;
            sum.expanded += point.expanded;
            sum
        });
        sum.unwrap_or_default()
    }
}

fn causes(runs: Vec<(&Listed, Brief)>) -> Vec<Cause> {
    let mut causes = BTreeMap::<String, Cause>::new();
    for (run, brief) in runs.into_iter().rev() {
        for (name, count, denials) in brief.causes {
            let cause = causes.entry(name.clone()).or_default();
            (cause.cause, cause.count) = (name, cause.count + count);
            for denial in denials {
                let is_new = cause
                    .examples
                    .iter()
                    .all(|it| it.denial.reason != denial.reason);
                if is_new && cause.examples.len() < EXAMPLES_PER_CAUSE {
                    let (run, intent) = (run.id.clone(), run.intent.clone());
                    cause.examples.push(Example {
                        run,
                        intent,
                        denial,
                    });
                }
            }
        }
    }
    let mut causes: Vec<Cause> = causes.into_values().collect();
    causes.sort_by_key(|cause| std::cmp::Reverse(cause.count));
    causes
}
