//! Configuration, review, signing and reports: all that happens on the operator's authority.

#![forbid(unsafe_code)]

mod agent_host;
mod approvals;
mod audit;
mod authorize;
mod backup;
mod bundles;
mod config;
mod current;
mod delegation;
mod disable;
mod disk;
mod drafting;
mod error;
mod expectations;
mod home;
mod keys;
pub mod lock;
mod lookups;
mod measures;
mod proposal;
mod provenance;
mod reach;
mod report;
mod review;
mod revision;
mod runs;
mod skills;
mod source;
mod tighten;
mod token;
pub mod tool_names;
mod toolchain;
mod what_if;
mod why;
mod workflows;
mod written;

use std::time::{SystemTime, UNIX_EPOCH};

pub use agent_host::{AgentHost, ModelKey};
pub use approvals::{
    Action, Answer, Background, Binding, Entry, Expanded, Expansion, Outcome, Request, standing,
};
pub use authorize::{Authority, Consent, Launch, Started};
pub use bundles::{known_registries, registry_pattern};
pub use config::{BUNDLED_PROFILES, CONFIG_FILE, Config, Credential, MissingCredential, Secret};
pub use config::{Collector, HostConfig, ServerConfig, Transport, find_program, is_server_name};
pub use config::{Notify, OAuth, PlannerConfig, Webhook, WebhookTarget};
pub use delegation::{Collected, MAX_DEPTH, usage_of};
pub use disable::first_disabled;
pub use disk::Disk;
pub use drafting::Draft;
pub use error::Error;
pub use expectations::Checked;
pub use home::Home;
pub use lookups::Lookup;
pub use measures::{Cause, Debt, Example, Flag, Measures, Point, WorkflowMeasures};
pub use proposal::{Proposal, Task};
pub use provenance::{Provenance, Reason};
pub use reach::Footprint;
pub use report::{DenialGroup, GrantUse, Report, subject};
pub use review::{CutLine, Line, NewConfiguration, Review};
pub use revision::Part;
pub use source::{Source, SourceError};
pub use tighten::{Kept, Tightening};
pub use token::{Bearer, TokenError};
pub use toolchain::{is_launcher, launcher_environment};
pub use what_if::Changed;
pub use why::{Explanation, Which};
pub use workflows::{WorkflowReview, WorkflowStanding};
pub use written::Found;

/// The time in Unix milliseconds.
pub fn now() -> u64 {
    let elapsed = SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap_or_default();
    u64::try_from(elapsed.as_millis()).unwrap_or(u64::MAX)
}
