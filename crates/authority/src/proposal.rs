//! From a task to a plan that the policy allows, ready to be approved.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use bailiwick_core::{Cut, Grant, Origin, Plan};
use bailiwick_planner::intent::{self, PlanError, Setting};
use bailiwick_planner::{DEFAULT_TTL, WrittenPlan};

use crate::bundles::{canonical, holds};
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
    pub workflow: Option<String>,
    /// The values of a workflow's or plan's parameters.
    pub params: BTreeMap<String, String>,
    pub(crate) parent: Option<crate::delegation::Parent>,
    origin: Origin,
    /// What the policy left of each bundle's grants.
    bundled: Vec<(String, Grant)>,
}

impl Proposal {
    /// Judged by content, so that no plan can pass a grant off as a bundle's.
    pub fn origin_of(&self, grant: &Grant) -> Origin {
        let is_source = |(_, bundled): &&(String, Grant)| {
            grant
                .resources
                .iter()
                .all(|resource| holds(bundled, grant, resource))
        };
        match self.bundled.iter().find(is_source) {
            Some((name, _)) => Origin::Bundle(name.clone()),
            None => self.origin.clone(),
        }
    }
}

impl Config {
    /// Plans `task`, with `bundles` besides those that it names itself.
    pub fn propose(&self, task: &Task, bundles: &[String]) -> Result<Proposal, Error> {
        let written = |source: Source, values| {
            let plan = source
                .parse::<WrittenPlan>()?
                .resolve(values, &self.context());
            plan.map_err(|mistake| source.mistake(mistake))
        };
        let (mut asked, origin, workflow) = match task {
            Task::Intent(words) => {
                let servers: Vec<_> = self.servers.values().map(|entry| &entry.server).collect();
                let setting = Setting {
                    servers: &servers,
                    policy: &self.policy,
                    context: self.context(),
                };
                let grants = match intent::plan(words, &setting) {
                    Err(PlanError::NothingNamed) if !bundles.is_empty() => Vec::new(),
                    planned => planned?,
                };
                let ttl = DEFAULT_TTL.min(self.policy.max_ttl);
                (
                    Plan {
                        intent: words.clone(),
                        ttl,
                        bundles: Vec::new(),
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
        let bundled = self.expand_bundles(&mut asked, bundles)?;
        let (plan, cuts) = self.policy.cut(&asked);
        let params = match task {
            Task::Intent(_) => BTreeMap::new(),
            Task::Workflow { values, .. } | Task::PlanFile { values, .. } => values.clone(),
        };
        Ok(Proposal {
            parent: None,
            params,
            plan,
            cuts,
            origin,
            workflow,
            bundled,
        })
    }

    /// Adds the bundles' grants to `plan`, and gives what the policy leaves of them.
    fn expand_bundles(
        &self,
        plan: &mut Plan,
        more: &[String],
    ) -> Result<Vec<(String, Grant)>, Error> {
        let written = std::mem::take(&mut plan.bundles);
        let mut seen = BTreeSet::new();
        let names = written.iter().chain(more).map(|name| canonical(name));
        let mut bundled = Vec::new();
        for name in names.filter(|name| seen.insert(*name)) {
            let grants = self.bundles.expand(name, &self.context());
            let grants = grants.map_err(|mistake| Error::Bundle(mistake.message))?;
            let (left, _) = self.policy.cut_grants(&grants);
            // A printed plan lists them already.
            plan.grants.retain(|grant| !left.contains(grant));
            plan.grants.extend(grants);
            // One that is cut whole gives no cache or settings either.
            plan.bundles
                .extend((!left.is_empty()).then(|| name.to_owned()));
            bundled.extend(left.into_iter().map(|grant| (name.to_owned(), grant)));
        }
        Ok(bundled)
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
