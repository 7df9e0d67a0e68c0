//! What a person sees before approving a plan.

use std::path::Path;

use bailiwick_core::{Ceiling, Class, Grant, Origin, Prohibition, Resource, Verb};
use bailiwick_planner::intent;
use serde::{Deserialize, Serialize};

use crate::reach::start_up_needs;
use crate::{Config, Launch, Proposal, Transport};

/// A proposal in the terms that its approver needs. The text in it is not yet escaped.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Review {
    /// For a child: its parent, and what it hands back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
    pub intent: String,
    pub workflow: Option<String>,
    /// Each parameter with its value, and the lookup that gave it or that `--set` passed over.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub params: Vec<String>,
    pub command: Vec<String>,
    pub can: Vec<Line>,
    pub must_ask: Vec<Line>,
    pub cut: Vec<CutLine>,
    pub lifetime: String,
    /// The policy's `never` entries that bite into these grants.
    pub never: Vec<String>,
    /// What a confined agent can read merely in order to start, besides the system's folders.
    pub starts_with: Vec<String>,
    /// The hosts that serve the agent's model, and so receive all that the run reads.
    pub models: Vec<String>,
    /// Where the keys come from that the proxy adds for them.
    pub model_keys: Vec<String>,
    pub advisory: bool,
    /// It holds all that the ceiling allows.
    #[serde(default)]
    pub broad: bool,
    /// Present if a model planned it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub draft: Option<crate::Draft>,
    /// The values that the model chose, and the intent never named.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub invented: Vec<String>,
    /// Present if approving also accepts a new or changed configuration.
    pub configuration: Option<NewConfiguration>,
    /// The servers whose tools their first use will pin.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unpinned: Vec<String>,
}

/// The verbs that one resource is granted on the same terms.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Line {
    pub verb: String,
    pub resource: String,
    pub limits: Vec<String>,
    pub enforced_by: String,
    /// Why a confined agent can use this file grant only through the gateway's tools.
    pub gateway_only: Option<String>,
    /// It can reach parties that the plan does not fix.
    pub open: bool,
    /// The intent never named it.
    pub unnamed: bool,
    pub from: Option<String>,
    pub bundle: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CutLine {
    pub what: Option<String>,
    pub why: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NewConfiguration {
    pub path: String,
    /// Each server and host, with what it starts or contacts.
    pub servers: Vec<(String, String)>,
    /// What it will approve without asking.
    pub auto: Vec<String>,
    /// What a lock file that was changed elsewhere would pin.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pins: Vec<crate::lock::Difference>,
}

impl Config {
    pub(crate) fn review(&self, proposal: &Proposal, launch: &Launch) -> Review {
        let plan = &proposal.plan;
        let direct = bailiwick_core::Rules::new(self.direct(&plan.grants));
        let (mut can, mut must_ask) = (Vec::new(), Vec::new());
        for grant in &plan.grants {
            for resource in &grant.resources {
                let (mut line, asks) = self.line(&plan.intent, grant, resource);
                if !launch.advisory && resource.kind() == "file" {
                    match self.kernel_holds(grant, resource, &plan.grants) {
                        Err(why)
                            if grant.limits.restricts()
                                || !direct.covers(&grant.verb, resource) =>
                        {
                            line.gateway_only = Some(why.to_owned())
                        }
                        _ => line.enforced_by = "kernel, gateway".to_owned(),
                    }
                }
                if let Origin::Bundle(name) = proposal.origin_of(grant) {
                    self.credit_bundle(&mut line, grant, resource, &name);
                }
                add(if asks { &mut must_ask } else { &mut can }, line);
            }
        }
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
        let needed = (!launch.advisory)
            .then(|| start_up_needs(&launch.command))
            .into_iter()
            .flatten();
        let starts_with =
            needed.filter_map(|path| Some(self.shorten(&Resource::path(path.to_str()?).ok()?)));
        let models = self
            .hosts
            .values()
            .filter(|host| host.is_model && !launch.advisory);
        Review {
            parent: None,
            intent: plan.intent.clone(),
            workflow: proposal.workflow.clone(),
            params: proposal.written.params.clone(),
            command: launch.command.clone(),
            can,
            must_ask,
            cut: self.cut_lines(&proposal.cuts),
            lifetime: plan.ttl.to_string(),
            never: never.collect(),
            starts_with: starts_with.collect(),
            models: (models.clone())
                .filter_map(|host| host.resource.host())
                .collect(),
            model_keys: models
                .filter_map(|host| Some(host.credential.as_ref()?.to_string()))
                .collect(),
            advisory: launch.advisory,
            broad: proposal.broad,
            draft: proposal.draft.clone(),
            invented: self.invented(proposal),
            configuration: None,
            unpinned: Vec::new(),
        }
    }

    pub(crate) fn cut_lines(&self, cuts: &[bailiwick_core::Cut]) -> Vec<CutLine> {
        let line = |cut: &bailiwick_core::Cut| CutLine {
            what: cut.grant.as_ref().map(|grant| self.shorten_grant(grant)),
            why: cut.why.clone(),
        };
        cuts.iter().map(line).collect()
    }

    /// The lines of grants that the gateway alone will hold.
    pub(crate) fn plain_lines(&self, intent: &str, grants: &[Grant]) -> Vec<Line> {
        let mut lines = Vec::new();
        for grant in grants {
            for resource in &grant.resources {
                let (mut line, asks) = self.line(intent, grant, resource);
                line.limits
                    .extend(asks.then(|| "each use needs approval".to_owned()));
                add(&mut lines, line);
            }
        }
        lines
    }

    /// A grant with its limits, in one phrase.
    pub(crate) fn describe(&self, grant: &Grant) -> String {
        let confirm = grant
            .limits
            .confirm
            .then(|| "each use needs approval".to_owned());
        let limits: Vec<String> = grant.limits.phrases().into_iter().chain(confirm).collect();
        format!("{} ({})", self.shorten_grant(grant), limits.join("; "))
    }

    /// A toolchain's many folders are not worth a line each.
    fn credit_bundle(&self, line: &mut Line, grant: &Grant, resource: &Resource, bundle: &str) {
        let is_elsewhere = resource
            .root_path()
            .is_some_and(|path| !Path::new(&path).starts_with(&self.directory));
        if grant.verb == Verb::Read
            && is_elsewhere
            && !self.bundles.is_extended_by(bundle, resource)
        {
            line.resource = format!("the installed {bundle} toolchain");
        }
        line.unnamed = false;
        line.bundle = Some(bundle.to_owned());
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
                    secrets: false,
                    private: false,
                    direct: false,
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
        let is_names_only = observes && grant.verb == Verb::List;
        let line = Line {
            verb: grant.verb.to_string(),
            resource: self.shorten(resource),
            limits,
            enforced_by: "gateway".to_owned(),
            gateway_only: None,
            open: self.policy.vocabulary.is_open(&grant.verb, resource),
            unnamed: !is_names_only && !intent::names(intent, resource, &self.context()),
            from: grant.from.clone(),
            bundle: None,
        };
        (line, asks)
    }

    /// What accepting the configuration agrees to.
    pub fn summary(&self) -> NewConfiguration {
        let servers = self.servers.iter().map(|(name, entry)| {
            let mut what = match &entry.transport {
                Transport::Local => "describes tools that the agent runs itself".to_owned(),
                Transport::Http(url) => format!(
                    "contacts {}{}",
                    url.origin().ascii_serialization(),
                    url.path()
                ),
                Transport::Stdio { command, env } => {
                    // Values may be secrets, but a name such as LD_PRELOAD is worth seeing.
                    let names: String = env.keys().map(|name| format!("{name}=… ")).collect();
                    let unconfined = if entry.sandbox { "" } else { ", unconfined" };
                    let needs = entry
                        .needs
                        .iter()
                        .map(|need| format!(", may {}", self.shorten_grant(need)));
                    format!(
                        "starts {names}{}{unconfined}{}",
                        command.join(" "),
                        String::from_iter(needs)
                    )
                }
            };
            what.extend(
                entry
                    .credential
                    .iter()
                    .map(|credential| format!(", with {credential}")),
            );
            (name.clone(), what)
        });
        let hosts = self
            .hosts
            .iter()
            .map(|(name, host)| (name.clone(), host.summary()));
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
        let webhook = self.notify.webhook.iter();
        let webhook = webhook.map(|webhook| ("webhook".to_owned(), webhook.to_string()));
        let planner = self.planner.iter();
        let others = webhook.chain(planner.map(|it| ("planner".to_owned(), it.summary())));
        let collector = self.collector.iter();
        let others = others.chain(collector.map(|it| ("telemetry".to_owned(), it.summary())));
        NewConfiguration {
            path: self.path.clone(),
            pins: Vec::new(),
            servers: servers.chain(hosts).chain(others).collect(),
            auto: grants
                .chain(workflows)
                .chain(
                    self.auto_expand
                        .grants()
                        .map(|grant| format!("widening a run to {}", self.shorten_grant(grant))),
                )
                .collect(),
        }
    }

    pub(crate) fn shorten(&self, resource: &Resource) -> String {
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

/// Adds a line, or only its verb if a recent one says the same of the same resource.
fn add(lines: &mut Vec<Line>, line: Line) {
    const NEARBY: usize = 16;
    let is_twin = |held: &&mut Line| {
        held.resource == line.resource
            && **held
                == Line {
                    verb: held.verb.clone(),
                    from: held.from.clone(),
                    ..line.clone()
                }
    };
    match lines.iter_mut().rev().take(NEARBY).find(is_twin) {
        Some(held) if held.verb.split(", ").any(|verb| verb == line.verb) => {}
        Some(held) => held.verb = format!("{}, {}", held.verb, line.verb),
        None => lines.push(line),
    }
}
