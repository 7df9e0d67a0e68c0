//! What a person sees before approving a plan.

use bailiwick_core::{Ceiling, Class, Grant, Prohibition, Resource};
use bailiwick_planner::intent;
use serde::{Deserialize, Serialize};

use crate::{Config, Launch, Proposal, Transport};

/// A proposal in the terms that its approver needs. The text in it is not yet escaped.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Review {
    pub intent: String,
    pub workflow: Option<String>,
    pub command: Vec<String>,
    pub can: Vec<Line>,
    pub must_ask: Vec<Line>,
    pub cut: Vec<CutLine>,
    pub lifetime: String,
    /// The policy's `never` entries that bite into these grants.
    pub never: Vec<String>,
    pub advisory: bool,
    /// Present if approving also accepts a new or changed configuration.
    pub configuration: Option<NewConfiguration>,
}

/// One verb on one resource.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Line {
    pub verb: String,
    pub resource: String,
    pub limits: Vec<String>,
    pub enforced_by: String,
    /// It can reach parties that the plan does not fix.
    pub open: bool,
    /// The intent never named it.
    pub unnamed: bool,
    pub from: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CutLine {
    pub what: Option<String>,
    pub why: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NewConfiguration {
    pub path: String,
    /// Each server, with what it starts or contacts.
    pub servers: Vec<(String, String)>,
    /// What it will approve without asking.
    pub auto: Vec<String>,
}

impl Config {
    pub(crate) fn review(&self, proposal: &Proposal, launch: &Launch, is_accepted: bool) -> Review {
        let plan = &proposal.plan;
        let (mut can, mut must_ask) = (Vec::new(), Vec::new());
        for grant in &plan.grants {
            for resource in &grant.resources {
                let (line, asks) = self.line(&plan.intent, grant, resource);
                if asks { &mut must_ask } else { &mut can }.push(line);
            }
        }
        let cut = proposal.cuts.iter().map(|cut| CutLine {
            what: cut.grant.as_ref().map(|grant| self.shorten_grant(grant)),
            why: cut.why.clone(),
        });
        let never = self.policy.prohibitions().filter_map(|(pattern, why)| {
            let Prohibition::Never(verb) = why else {
                return None;
            };
            let bites = |grant: &Grant| {
                why.applies_to(&grant.verb, Class::Outward)
                    && grant.resources.iter().any(|r| r.overlaps(pattern))
            };
            plan.grants
                .iter()
                .any(bites)
                .then(|| format!("{verb} {}", self.shorten(pattern)))
        });
        Review {
            intent: plan.intent.clone(),
            workflow: proposal.workflow.clone(),
            command: launch.command.clone(),
            can,
            must_ask,
            cut: cut.collect(),
            lifetime: plan.ttl.to_string(),
            never: never.collect(),
            advisory: launch.advisory,
            configuration: (!is_accepted).then(|| self.summary()),
        }
    }

    /// The line, and whether each use needs a person.
    fn line(&self, intent: &str, grant: &Grant, resource: &Resource) -> (Line, bool) {
        let (mut limits, mut asks) = (grant.limits.phrases(), grant.limits.confirm);
        if grant.resources.len() > 1
            && (grant.limits.max_calls.is_some() || !grant.limits.budget.is_empty())
        {
            limits.push(format!("counted over {} resources", grant.resources.len()));
        }
        if let Ceiling::Only(ceiling) = &self.policy.ceiling {
            for above in ceiling.limits_on(&grant.on(vec![resource.clone()])) {
                let above = bailiwick_core::Limits {
                    links: false,
                    ..above.clone()
                };
                let new: Vec<_> = above
                    .phrases()
                    .into_iter()
                    .filter(|p| !limits.contains(p))
                    .collect();
                limits.extend(new.iter().map(|phrase| format!("{phrase} (ceiling)")));
                asks |= above.confirm;
            }
        }
        let observes = self.policy.vocabulary.class(&grant.verb, resource) == Class::Observe;
        let is_names_only = observes && grant.verb == bailiwick_core::Verb::List;
        let line = Line {
            verb: grant.verb.to_string(),
            resource: self.shorten(resource),
            limits,
            enforced_by: "gateway".to_owned(),
            open: self.policy.vocabulary.is_open(&grant.verb, resource),
            unnamed: !is_names_only && !intent::names(intent, resource, &self.context()),
            from: grant.from.clone(),
        };
        (line, asks)
    }

    fn summary(&self) -> NewConfiguration {
        let servers = self.servers.iter().map(|(name, entry)| {
            let mut what = match &entry.transport {
                Transport::Http(url) => format!(
                    "contacts {}{}",
                    url.origin().ascii_serialization(),
                    url.path()
                ),
                Transport::Stdio { command, env } => {
                    // Values may be secrets, but a name such as LD_PRELOAD is worth seeing.
                    let names: String = env.keys().map(|name| format!("{name}=… ")).collect();
                    format!("starts {names}{}", command.join(" "))
                }
            };
            what.extend(
                entry
                    .credential
                    .iter()
                    .map(|credential| format!(", with ${}", credential.env)),
            );
            (name.clone(), what)
        });
        let grants = self
            .auto
            .rules
            .grants()
            .map(|grant| self.shorten_grant(grant));
        let workflows = self
            .auto
            .workflows
            .keys()
            .map(|name| format!("workflow {name}"));
        NewConfiguration {
            path: self.path.clone(),
            servers: servers.collect(),
            auto: grants.chain(workflows).collect(),
        }
    }

    fn shorten(&self, resource: &Resource) -> String {
        resource.shortened(&self.directory, self.home.as_deref())
    }

    fn shorten_grant(&self, grant: &Grant) -> String {
        grant
            .on(grant
                .resources
                .iter()
                .map(|resource| self.shorten(resource))
                .collect())
            .to_string()
    }
}
