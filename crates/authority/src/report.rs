//! What a run was granted, against what it used and what it was refused.

use std::collections::BTreeSet;
use std::path::Path;

use bailiwick_core::Resource;
use bailiwick_store::{Decision, Run};
use serde::{Deserialize, Serialize};

use crate::measures::Census;
use crate::{Debt, Error, Home, now};

#[derive(Debug, Serialize)]
pub struct Report {
    pub run: String,
    pub intent: String,
    pub workflow: Option<String>,
    pub user: String,
    pub approver: String,
    pub advisory: bool,
    pub broad: bool,
    pub parent: Option<String>,
    pub children: Vec<String>,
    /// What the agent that made this child said it is for. Nothing vouches for it.
    pub claim: Option<String>,
    /// Where the run's relative paths started.
    pub directory: String,
    pub started: u64,
    /// `running`, `expired`, or why it ended.
    pub state: String,
    pub allowed: u64,
    pub denied: u64,
    /// Allowed calls that the backend failed, or whose outcome is not known.
    pub unsuccessful: u64,
    /// How often the run was widened.
    pub expansions: u64,
    /// How many requests it put before a person.
    pub prompts: u64,
    pub debt: Debt,
    pub grants: Vec<GrantUse>,
    pub denials: Vec<DenialGroup>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GrantUse {
    pub id: u32,
    pub grant: String,
    pub origin: bailiwick_core::Origin,
    pub calls: u64,
    pub used: BTreeSet<String>,
    /// More resources were used than `used` lists.
    pub truncated: bool,
    /// The grant's resources that no use fell under.
    pub unused: Vec<Resource>,
    /// The agent could also use it through the kernel, which the gateway does not see.
    pub unobserved: bool,
    /// The grant's resources whose every use the gateway sees.
    pub observed: Vec<Resource>,
    /// It covers only what the run created.
    pub own: bool,
    pub debt: Debt,
}

/// The refusals that had one tool and one reason.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DenialGroup {
    pub tool: String,
    pub control: String,
    pub cause: String,
    pub reason: String,
    pub needs: Option<serde_json::Value>,
    pub count: u64,
}

impl Home {
    pub fn report(&self, run: &Run) -> Result<Report, Error> {
        let manifest = self.manifest(run)?;
        let (seq, kept) = (run.head.seq, self.store.summary(&run.id)?);
        let tally = self.tally(&run.id, seq, kept.as_ref(), &Census::default())?;
        if kept.is_none_or(|kept| kept.seq != seq) {
            self.keep(&[tally.summary(&run.id, seq)?]);
        }
        Ok(Report {
            run: run.id.clone(),
            intent: manifest.intent.clone(),
            workflow: manifest.workflow.clone(),
            user: manifest.user.clone(),
            approver: manifest.approver.clone(),
            advisory: manifest.advisory,
            broad: manifest.broad,
            parent: run.family.parent.clone(),
            children: run.family.children.clone(),
            claim: manifest.claim().map(str::to_owned),
            directory: Path::new(&run.config)
                .parent()
                .unwrap_or(Path::new("/"))
                .display()
                .to_string(),
            started: run.started,
            state: state_of(run),
            allowed: tally.allowed,
            denied: tally.causes.values().sum(),
            unsuccessful: tally.unsuccessful,
            expansions: tally.expansions,
            prompts: tally.prompts,
            debt: tally.debt(),
            denials: tally.denials().cloned().collect(),
            grants: tally.grants.into_values().collect(),
        })
    }
}

fn state_of(run: &Run) -> String {
    match &run.ended {
        Some(ending) => ending.reason.clone(),
        None if now() < run.expires => "running".to_owned(),
        None => "expired".to_owned(),
    }
}

/// What was called, under the name that the agent knows.
pub fn subject(decision: &Decision<'_>) -> String {
    match (&decision.server, &decision.tool) {
        (Some(server), Some(tool)) => format!("{server}__{tool}"),
        (None, Some(tool)) => tool.to_string(),
        (_, None) => decision.method.to_string(),
    }
}
