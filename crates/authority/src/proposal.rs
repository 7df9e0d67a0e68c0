//! From a task to a plan that the policy allows, ready to be approved.

use std::collections::BTreeMap;
use std::path::PathBuf;

use bailiwick_core::{Cut, Grant, Origin, Plan};
use bailiwick_planner::intent::{self, Setting};
use bailiwick_planner::{DEFAULT_TTL, WrittenPlan};

use crate::{Config, Error, Source};

/// What the user asked for.
#[derive(Clone, Debug)]
pub enum Task {
    Intent(String),
    Workflow {
        name: String,
        values: BTreeMap<String, String>,
    },
    PlanFile {
        path: PathBuf,
        values: BTreeMap<String, String>,
    },
}

/// A plan that has been cut to the policy. Only [`Config::propose`] makes one.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Proposal {
    pub plan: Plan,
    pub cuts: Vec<Cut>,
    pub origin: Origin,
    pub workflow: Option<String>,
}

impl Config {
    pub fn propose(&self, task: &Task) -> Result<Proposal, Error> {
        let written = |source: Source, values| {
            let plan = source
                .parse::<WrittenPlan>()?
                .resolve(values, &self.context());
            plan.map_err(|mistake| source.mistake(mistake))
        };
        let (asked, origin, workflow) = match task {
            Task::Intent(words) => {
                let servers: Vec<_> = self.servers.values().map(|entry| &entry.server).collect();
                let setting = Setting {
                    servers: &servers,
                    policy: &self.policy,
                    context: self.context(),
                };
                let (grants, ttl) = (
                    intent::plan(words, &setting)?,
                    DEFAULT_TTL.min(self.policy.max_ttl),
                );
                (
                    Plan {
                        intent: words.clone(),
                        ttl,
                        grants,
                    },
                    Origin::Intent,
                    None,
                )
            }
            Task::Workflow { name, values } => (
                written(self.workflow(name)?, values)?,
                Origin::Workflow,
                Some(name.clone()),
            ),
            Task::PlanFile { path, values } => {
                (written(Source::read(path)?, values)?, Origin::Plan, None)
            }
        };
        if asked.grants.iter().any(|grant| grant.limits.confirm) {
            return Err(Error::Unsupported("confirm"));
        }
        let (plan, cuts) = self.policy.cut(&asked);
        Ok(Proposal {
            plan,
            cuts,
            origin,
            workflow,
        })
    }

    /// Whether `auto` covers the proposal. It counts only once the configuration is accepted.
    pub(crate) fn is_automatic(&self, proposal: &Proposal) -> bool {
        let Proposal {
            plan,
            cuts,
            workflow,
            ..
        } = proposal;
        let is_pinned = workflow
            .as_ref()
            .is_some_and(|name| self.auto.workflows.contains_key(name));
        let is_loose = |grant: &Grant| {
            let is_open = |resource| self.policy.vocabulary.is_open(&grant.verb, resource);
            !grant.limits.confirm && grant.resources.iter().any(is_open)
        };
        let is_inside = || {
            self.auto.rules.grants().next().is_some()
                && plan.ttl <= self.auto.ttl
                && !plan.grants.iter().any(is_loose)
                && self.auto.rules.contains(&plan.grants)
        };
        cuts.is_empty() && (is_pinned || is_inside())
    }
}
