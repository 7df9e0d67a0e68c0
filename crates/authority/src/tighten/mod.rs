//! Proposing a narrower workflow from what its runs used.

mod diff;
mod edit;
mod learn;
mod past;
mod proof;

use std::io::Write;
use std::path::Path;

use bailiwick_core::{Lifetime, Template};
use bailiwick_planner::WrittenPlan;
use serde::Serialize;

use self::learn::Lesson;
use self::past::PastRun;
use crate::measures::start_of;
use crate::{Authority, Changed, Error, Source};

/// With fewer runs that did anything, an unused grant says little.
const RUNS_NEEDED: usize = 5;

#[derive(Debug, Serialize)]
pub struct Tightening {
    pub workflow: String,
    /// The runs that it learned from.
    pub runs: usize,
    pub runs_needed: usize,
    /// A unified diff. Empty if nothing can be narrowed.
    pub diff: String,
    /// What stays although it looks wide or unused, and why.
    pub kept: Vec<Kept>,
    /// How many recorded calls the proposal would have refused, and the first of them.
    pub refused_count: usize,
    pub refused: Vec<Changed>,
    #[serde(skip)]
    before: String,
    #[serde(skip)]
    after: String,
}

#[derive(Debug, Serialize)]
pub struct Kept {
    pub grant: String,
    pub why: &'static str,
}

/// A version of the workflow's file.
struct Version {
    text: String,
    plan: WrittenPlan,
}

impl Authority {
    /// Learns from the runs of the last `period`, and tries the result on all of them.
    pub fn tighten(&self, name: &str, period: Option<Lifetime>) -> Result<Tightening, Error> {
        let source = self.config.workflow(name)?;
        let (text, plan): (_, WrittenPlan) = (source.text().to_owned(), source.parse()?);
        let (past, since) = (self.past_runs(name, &plan)?, start_of(period));
        let is_telling = |run: &&PastRun| run.started >= since && !run.used.is_empty();
        let learned: Vec<&PastRun> = past.iter().filter(is_telling).collect();
        let mut version = Version {
            text,
            plan: plan.clone(),
        };
        let mut kept = Vec::new();
        let grants = plan.grants().iter().enumerate();
        // From the end, so that a removal moves nothing that is still to come.
        for (g, grant) in grants.rev().filter(|_| learned.len() >= RUNS_NEEDED) {
            for (r, template) in grant.resources.iter().enumerate().rev() {
                let why = match learn::lesson(&self.config, &plan, grant, template, &learned, &past)
                {
                    Lesson::Needed => None,
                    Lesson::Keep(why) => Some(why),
                    Lesson::Replace(choices) => {
                        self.adopt(&mut version, (g, r), &choices, &past).err()
                    }
                };
                let grant = grant.on(vec![template]).to_string();
                kept.extend(why.map(|why| Kept { grant, why }));
            }
        }
        kept.reverse();
        let diff = diff::unified(
            &format!("workflows/{name}.yaml"),
            source.text(),
            &version.text,
        );
        let (refused_count, refused) = match diff.is_empty() {
            true => Default::default(),
            false => self.newly_refused(&past, &plan, &version.plan)?,
        };
        Ok(Tightening {
            workflow: name.to_owned(),
            runs: learned.len(),
            runs_needed: RUNS_NEEDED,
            diff,
            kept,
            refused_count,
            refused,
            before: source.text().to_owned(),
            after: version.text,
        })
    }

    /// Puts the first choice that provably widens nothing in the place of one resource.
    fn adopt(
        &self,
        version: &mut Version,
        place: (usize, usize),
        choices: &[Vec<Template>],
        past: &[PastRun],
    ) -> Result<(), &'static str> {
        let mut why = "what it was used for varies from run to run";
        for choice in choices {
            let Some(next) = edit::replaced(version, place, choice) else {
                why = "its lines are in a form that cannot be edited in place";
                continue;
            };
            if proof::is_within(
                &self.config.context(),
                (&version.plan, &next.plan),
                place,
                choice,
                past,
            ) {
                *version = next;
                return Ok(());
            }
            why = "changing it cannot be proved to widen nothing";
        }
        Err(why)
    }

    /// Replaces the workflow's file, unless it has changed since the proposal was made.
    pub fn write_tightened(&self, tightening: &Tightening) -> Result<(), Error> {
        let path = self.config.workflow_path(&tightening.workflow);
        if Source::read(Path::new(&path))?.text() != tightening.before {
            return Err(Error::NotSaved(format!("{path} has just changed")));
        }
        let write = || {
            let file = Path::new(&path).canonicalize()?;
            let mut draft = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(&file))?;
            draft.write_all(tightening.after.as_bytes())?;
            draft
                .as_file()
                .set_permissions(file.metadata()?.permissions())?;
            draft.persist(&file)?;
            Ok(())
        };
        write().map_err(|cause: std::io::Error| Error::NotSaved(format!("{path}: {cause}")))
    }
}
