//! When a model may be asked for a plan, and what is kept of its answer.

use bailiwick_core::{Digest, Grant};
use bailiwick_planner::intent::{self, PlanError, Setting};
use bailiwick_planner::{broad, model};
use bailiwick_store::{ApprovalKind, ApprovalState, Approvals};
use serde::{Deserialize, Serialize};

use crate::{Authority, Config, Credential, Error, PlannerConfig, Proposal, Review};
use crate::{Task, first_disabled, now};

/// A model's answer to an intent, not yet checked.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Draft {
    pub model: String,
    /// Stands for the intent and the version of the configuration.
    pub question: Digest,
    pub answer: String,
}

impl Authority {
    /// The request that asks `planner` about `intent`.
    ///
    /// An unaccepted configuration gets none, since it could name any address and any credential.
    pub fn planner_request(&self, planner: &PlannerConfig, intent: &str) -> Result<String, Error> {
        if !self.is_accepted()? {
            return Err(Error::PlannerNotAccepted);
        }
        let relies_on = Vec::from_iter(planner.credential.iter().filter_map(Credential::name));
        if let Some(off) = first_disabled(&self.home.disabled()?, &relies_on) {
            return Err(Error::PlannerDisabled(off.name.clone()));
        }
        let servers = self.config.servers.values();
        let servers: Vec<_> = servers.map(|entry| &entry.server).collect();
        Ok(planner.api.request(&planner.model, intent, &servers))
    }

    /// The draft of a plan that is still queued. Asked again, the model might give another plan,
    /// which the approval would not fit.
    pub fn queued_draft(&self, intent: &str) -> Result<Option<Draft>, Error> {
        let (question, now) = (self.config.question(intent), now());
        let approvals = self.home.store.approvals(Approvals::All, now)?;
        let live = approvals.iter().filter(|approval| {
            use ApprovalState::{Approved, Pending};
            approval.kind == ApprovalKind::Plan
                && approval.user == self.home.user
                && approval.expires > now
                && matches!(approval.state, Pending | Approved)
        });
        Ok(live
            .filter_map(|approval| serde_json::from_str::<Review>(&approval.body).ok()?.draft)
            .find(|draft| draft.question == question))
    }
}

impl Config {
    pub fn question(&self, intent: &str) -> Digest {
        let parts = [&self.path, &self.policy.digest.to_string(), intent];
        Digest::of(parts.join("\0"))
    }

    /// What the planner that `task` calls for makes of its intent.
    pub(crate) fn plan_intent(
        &self,
        task: &Task,
        words: &str,
        setting: &Setting<'_>,
    ) -> Result<Vec<Grant>, Error> {
        match task {
            Task::Broad(_) => {
                // The ceiling holds these for the agent's model, and the manifest adds them itself.
                let given = crate::config::model_grants(&self.hosts);
                let is_given =
                    |grant: &Grant| given.iter().any(|it| it.resources == grant.resources);
                let mut grants = broad::plan(setting)?;
                grants.retain(|grant| !is_given(grant));
                Ok(grants)
            }
            Task::Drafted(_, draft) => match model::grants(&draft.answer, words, &setting.context)?
            {
                grants if grants.is_empty() => Err(PlanError::NothingNamed.into()),
                grants => Ok(grants),
            },
            _ => Ok(intent::plan(words, setting)?),
        }
    }

    /// The values that a model put in the plan by itself.
    pub(crate) fn invented(&self, proposal: &Proposal) -> Vec<String> {
        if proposal.draft.is_none() {
            return Vec::new();
        }
        let mut values: Vec<_> = proposal
            .own_grants()
            .flat_map(|grant| model::unnamed_values(grant, &proposal.plan.intent, &self.context()))
            .collect();
        values.sort();
        values.dedup();
        values
    }
}
