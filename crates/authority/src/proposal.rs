//! From a task to a plan that the policy allows, ready to be approved.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use bailiwick_core::{Cut, Grant, Origin, Plan};
use bailiwick_planner::DEFAULT_TTL;
use bailiwick_planner::intent::{PlanError, Setting};

use crate::bundles::{canonical, holds};
use crate::written::{TaskFile, Written};
use crate::{Config, Error, Found};

/// What the user asked for.
#[derive(Clone, Debug)]
pub enum Task {
    Intent(String),
    /// An intent, with a model's answer to it.
    Drafted(String, crate::Draft),
    /// An intent that gets all that the ceiling allows.
    Broad(String),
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
    /// It holds what the ceiling allows, and not what the task needs.
    pub broad: bool,
    /// Present if a model planned it.
    pub(crate) draft: Option<crate::Draft>,
    pub workflow: Option<String>,
    /// The values of a workflow's or plan's parameters.
    pub params: BTreeMap<String, String>,
    pub(crate) parent: Option<crate::delegation::Parent>,
    pub(crate) written: Written,
    origin: Origin,
    /// What the policy left of each bundle's grants.
    bundled: Vec<(String, Grant)>,
}

impl Proposal {
    /// A plan of Bailiwick's own, already cut to the policy.
    pub(crate) fn bare(plan: Plan) -> Proposal {
        Proposal {
            broad: false,
            draft: None,
            plan,
            cuts: Vec::new(),
            workflow: None,
            params: BTreeMap::new(),
            parent: None,
            written: Written::default(),
            origin: Origin::Plan,
            bundled: Vec::new(),
        }
    }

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
        self.propose_with(task, bundles, &Found::default())
    }

    /// Like [`Config::propose`], with the values that the task's lookups gave.
    pub fn propose_with(
        &self,
        task: &Task,
        bundles: &[String],
        found: &Found,
    ) -> Result<Proposal, Error> {
        let (mut written, mut params) = Default::default();
        let mut resolve = |file: TaskFile<'_>| {
            let plan;
            (plan, params, written) = file.resolve(self, found, bundles)?;
            Ok::<_, Error>(plan)
        };
        let (mut asked, origin, workflow) = match task {
            Task::Intent(words) | Task::Drafted(words, _) | Task::Broad(words) => {
                let servers: Vec<_> = self.servers.values().map(|entry| &entry.server).collect();
                let setting = Setting {
                    servers: &servers,
                    policy: &self.policy,
                    context: self.context(),
                };
                let grants = match self.plan_intent(task, words, &setting) {
                    Err(Error::Plan(PlanError::NothingNamed)) if !bundles.is_empty() => Vec::new(),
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
                resolve(self.workflow_file(name, values)?)?,
                Origin::Workflow,
                Some(name.clone()),
            ),
            Task::PlanFile { path, values } => {
                (resolve(TaskFile::read(path, values)?)?, Origin::Plan, None)
            }
        };
        let bundled = self.expand_bundles(&mut asked, bundles)?;
        crate::agent_host::allow_saving(&mut asked, &self.policy);
        let (plan, cuts) = self.policy.cut(&asked);
        Ok(Proposal {
            parent: None,
            broad: matches!(task, Task::Broad(_)),
            draft: match task {
                Task::Drafted(_, draft) => Some(draft.clone()),
                _ => None,
            },
            written,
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
            let grants = self.skill_grants(name).unwrap_or_else(|| {
                let grants = self.bundles.expand(name, &self.context());
                grants.map_err(|mistake| Error::Bundle(mistake.message))
            })?;
            let (left, _) = self.policy.cut_grants(&grants);
            // A printed plan lists them already.
            plan.grants.retain(|grant| !left.contains(grant));
            plan.grants.extend(grants);
            // One that is cut whole gives no cache or settings either.
            plan.bundles
                .extend((!left.is_empty()).then(|| name.to_owned()));
            // An outsider may have written a skill, so its grants get none of a bundle's credit.
            let left = left.into_iter().filter(|_| !self.skills.contains_key(name));
            bundled.extend(left.map(|grant| (name.to_owned(), grant)));
        }
        Ok(bundled)
    }

    /// Whether `auto` covers the proposal. It counts only once the configuration is accepted.
    pub(crate) fn is_automatic(&self, proposal: &Proposal) -> bool {
        if proposal.broad || !self.invented(proposal).is_empty() {
            return false;
        }
        let Proposal {
            plan,
            cuts,
            workflow,
            ..
        } = proposal;
        let is_pinned = workflow
            .as_ref()
            .filter(|_| proposal.written.digest.is_some())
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
        cuts.is_empty() && !proposal.written.is_overridden && (is_pinned || is_inside())
    }
}
