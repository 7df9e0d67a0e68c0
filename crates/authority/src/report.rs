//! What a run was granted, against what it used and what it was refused.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;
use std::path::Path;

use bailiwick_core::{Held, Resource, Rules};
use bailiwick_store::{Decision, Event, Run, Status, Verdict};
use serde::Serialize;

use crate::{Error, Home, now};

/// The most resources listed for one grant, and the most kinds of denial.
const LISTED: usize = 1000;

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
    pub grants: Vec<GrantUse>,
    pub denials: Vec<DenialGroup>,
}

#[derive(Debug, Serialize)]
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
}

/// The refusals that had one tool and one reason.
#[derive(Debug, Serialize)]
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
        let direct = Rules::new(manifest.direct.clone());
        // An expansion can take a grant's place, so every manifest is looked at.
        let (mut grants, mut expansions) = (BTreeMap::new(), std::collections::BTreeSet::new());
        for stored in self.store.manifests(&run.id)? {
            let earlier =
                bailiwick_core::Manifest::verify(&stored.envelope, &self.signing.public())?;
            expansions.extend(earlier.expansions().map(|held| held.id).max());
            for held in &earlier.grants {
                grants
                    .entry(held.id)
                    .or_insert_with(|| GrantUse::of(held, &direct));
            }
        }
        let mut denials = BTreeMap::new();
        let (mut allowed, mut denied, mut unsuccessful, mut prompts) = (0, 0, 0, 0);
        self.store.each_record(&run.id, |seq, record| {
            match record.event {
                Event::Decision(decision) if decision.method == "probe" => {}
                Event::Approval {
                    state: bailiwick_store::ApprovalState::Pending,
                    ..
                } => prompts += 1,
                Event::Decision(decision) if decision.verdict == Verdict::Allow => {
                    allowed += 1;
                    count_uses(&decision, &mut grants);
                }
                Event::Decision(decision) if decision.verdict == Verdict::Deny => {
                    denied += 1;
                    let key = (
                        subject(&decision),
                        decision.reason.as_deref().unwrap_or_default().to_owned(),
                    );
                    if denials.len() < LISTED || denials.contains_key(&key) {
                        denials
                            .entry(key)
                            .or_insert_with(|| (seq, DenialGroup::of(&decision)))
                            .1
                            .count += 1;
                    }
                }
                // A late result follows a cancellation, which has been counted.
                Event::Outcome(outcome)
                    if !matches!(outcome.status, Status::Succeeded | Status::Late) =>
                {
                    unsuccessful += 1
                }
                _ => {}
            }
            ControlFlow::Continue(())
        })?;
        let mut denials: Vec<(u64, DenialGroup)> = denials.into_values().collect();
        denials.sort_by_key(|(first, _)| *first);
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
            allowed,
            denied,
            unsuccessful,
            expansions: expansions.len() as u64,
            prompts,
            grants: grants.into_values().collect(),
            denials: denials.into_iter().map(|(_, group)| group).collect(),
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
pub(crate) fn subject(decision: &Decision<'_>) -> String {
    match (&decision.server, &decision.tool) {
        (Some(server), Some(tool)) => format!("{server}__{tool}"),
        (None, Some(tool)) => tool.to_string(),
        (_, None) => decision.method.to_string(),
    }
}

fn count_uses(decision: &Decision<'_>, grants: &mut BTreeMap<u32, GrantUse>) {
    let mut counted = Vec::new();
    for effect in &decision.effects {
        for id in effect.grants.iter() {
            let Some(grant) = grants.get_mut(id) else {
                continue;
            };
            if !counted.contains(id) {
                counted.push(*id);
                grant.calls += 1;
            }
            grant.add(&effect.resource);
        }
    }
}

impl GrantUse {
    fn add(&mut self, resource: &str) {
        if self.used.contains(resource) {
            return;
        }
        if !self.unused.is_empty()
            && let Ok(used) = resource.parse::<Resource>()
        {
            self.unused.retain(|pattern| !pattern.overlaps(&used));
        }
        self.truncated |= self.used.len() == LISTED;
        if !self.truncated {
            self.used.insert(resource.to_owned());
        }
    }
}

impl GrantUse {
    fn of(
        Held {
            id, grant, origin, ..
        }: &Held,
        direct: &Rules,
    ) -> GrantUse {
        let unused: Vec<_> = grant
            .resources
            .iter()
            .filter(|resource| !direct.covers(&grant.verb, resource))
            .cloned()
            .collect();
        GrantUse {
            id: *id,
            grant: grant.to_string(),
            origin: origin.clone(),
            calls: 0,
            used: BTreeSet::new(),
            truncated: false,
            unobserved: unused.len() < grant.resources.len(),
            unused,
        }
    }
}

impl DenialGroup {
    fn of(decision: &Decision<'_>) -> DenialGroup {
        let text = |field: &Option<std::borrow::Cow<'_, str>>| {
            field.as_deref().unwrap_or_default().to_owned()
        };
        DenialGroup {
            tool: subject(decision),
            control: text(&decision.control),
            cause: text(&decision.cause),
            reason: text(&decision.reason),
            needs: decision
                .needs
                .as_deref()
                .and_then(|needs| serde_json::from_str(needs).ok()),
            count: 0,
        }
    }
}
