//! Approving a workflow once, for every run that starts from it unchanged.

use std::path::Path;

use bailiwick_core::Digest;
use bailiwick_planner::WrittenPlan;
use bailiwick_store::ApprovedWorkflow;
use serde::Serialize;

use crate::config::{link_targets, workflow_names};
use crate::{Authority, Config, Error, NewConfiguration, Proposal, Source, now};

/// Whether a workflow starts without a review.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "standing", rename_all = "snake_case")]
pub enum WorkflowStanding {
    /// An accepted configuration names it under `auto`.
    Auto,
    Approved {
        by: String,
        time: u64,
    },
    /// It, its configuration or a link in its paths has changed since it was approved.
    Changed {
        by: String,
        time: u64,
    },
    Unapproved,
    Broken {
        problem: String,
    },
}

/// One version of a workflow, as its approver sees it.
#[derive(Debug, Serialize)]
pub struct WorkflowReview {
    pub name: String,
    pub text: String,
    /// Where its paths lead, for those that pass through a link.
    pub links: Vec<String>,
    /// Present if approving also accepts a new or changed configuration.
    pub configuration: Option<NewConfiguration>,
    pub digest: Digest,
}

impl Config {
    pub(crate) fn workflow_path(&self, name: &str) -> String {
        let path = Path::new(&self.directory).join(format!("workflows/{name}.yaml"));
        path.display().to_string()
    }

    /// What an approval binds. An agent may have planted a link, so their targets count too.
    pub(crate) fn workflow_digest(&self, source: &Source, plan: &WrittenPlan) -> Digest {
        let links = link_targets(plan.resources(), &self.context());
        let texts = [source.text()]
            .into_iter()
            .chain(links.iter().map(|it| &**it));
        let parts: Vec<Digest> = texts.map(Digest::of).chain([self.policy.digest]).collect();
        Digest::of_joined(parts.iter().map(|part| part.0.as_slice()))
    }
}

impl Authority {
    pub fn review_workflow(&self, name: &str) -> Result<WorkflowReview, Error> {
        let source = self.config.workflow(name)?;
        let plan: WrittenPlan = source.parse()?;
        let find = |(param, name)| self.config.find_lookup(&plan, param, name).map(drop);
        plan.check(&self.config.context())
            .and_then(|()| plan.lookups().try_for_each(find))
            .map_err(|mistake| source.mistake(mistake))?;
        Ok(WorkflowReview {
            name: name.to_owned(),
            text: source.text().to_owned(),
            links: link_targets(plan.resources(), &self.config.context()),
            configuration: self.unaccepted()?,
            digest: self.config.workflow_digest(&source, &plan),
        })
    }

    /// Approves the workflow as it now is, and accepts the configuration.
    pub fn approve_workflow(&self, name: &str) -> Result<(), Error> {
        self.approve_reviewed(&self.review_workflow(name)?)
    }

    /// Approves the version that was shown, whatever has become of the file since.
    pub fn approve_reviewed(&self, review: &WorkflowReview) -> Result<(), Error> {
        self.accept()?;
        self.pin_workflow(&review.name, &review.text)?;
        let approval = ApprovedWorkflow {
            digest: review.digest,
            by: self.home.user.clone(),
            time: now(),
        };
        let path = self.config.workflow_path(&review.name);
        Ok(self.home.store.set_workflow(&path, Some(&approval))?)
    }

    /// Reports whether there was an approval to withdraw.
    pub fn withdraw_workflow(&self, name: &str) -> Result<bool, Error> {
        let had_one = self.approval_of(name)?.is_some();
        if !had_one {
            // A misspelt name must not pass for a withdrawal.
            self.config.workflow(name)?;
        }
        let path = self.config.workflow_path(name);
        self.home.store.set_workflow(&path, None)?;
        Ok(had_one)
    }

    pub fn workflow_standing(&self, name: &str) -> Result<WorkflowStanding, Error> {
        let review = match self.review_workflow(name) {
            Err(Error::Source(error)) => {
                let problem = error.into_message();
                return Ok(WorkflowStanding::Broken { problem });
            }
            review => review?,
        };
        let is_accepted = review.configuration.is_none();
        Ok(match self.approval_of(name)? {
            _ if is_accepted && self.config.auto.workflows.contains_key(name) => {
                WorkflowStanding::Auto
            }
            Some(ApprovedWorkflow { digest, by, time }) => {
                match is_accepted && digest == review.digest {
                    true => WorkflowStanding::Approved { by, time },
                    false => WorkflowStanding::Changed { by, time },
                }
            }
            None => WorkflowStanding::Unapproved,
        })
    }

    pub fn workflow_names(&self) -> Vec<String> {
        workflow_names(&self.config.directory)
    }

    /// Who approved the workflow that this proposal is, whole and unchanged.
    pub(crate) fn workflow_approver(&self, proposal: &Proposal) -> Result<Option<String>, Error> {
        let (Some(name), Some(digest)) = (&proposal.workflow, proposal.written.digest) else {
            return Ok(None);
        };
        Ok(self
            .approval_of(name)?
            .filter(|approval| approval.digest == digest && proposal.cuts.is_empty())
            .map(|approval| format!("{} (workflow {})", approval.by, digest.short())))
    }

    fn approval_of(&self, name: &str) -> Result<Option<ApprovedWorkflow>, Error> {
        Ok(self.home.store.workflow(&self.config.workflow_path(name))?)
    }
}
