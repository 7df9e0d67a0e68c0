//! The agent hosts that `run` recognises, and where each finds its model.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use bailiwick_core::{Grant, Plan, Policy, Prohibition, Resource, Verb};

use crate::Config;

/// A program that runs a model in a loop, and that Bailiwick knows how to set up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AgentHost {
    ClaudeCode,
    Codex,
}

/// A variable in which a host takes its model's key.
#[derive(Clone, Copy, Debug)]
pub struct ModelKey {
    pub variable: &'static str,
    /// The header that carries it as it is. Otherwise it is a bearer token.
    pub(crate) header: Option<&'static str>,
}

impl AgentHost {
    /// The host that a command starts, by its program's name.
    pub fn of(command: &[OsString]) -> Option<AgentHost> {
        match Path::new(command.first()?)
            .file_name()
            .and_then(OsStr::to_str)?
        {
            "claude" => Some(AgentHost::ClaudeCode),
            "codex" => Some(AgentHost::Codex),
            _ => None,
        }
    }

    /// The name of its bundle.
    pub fn name(self) -> &'static str {
        match self {
            AgentHost::ClaudeCode => "claude-code",
            AgentHost::Codex => "codex",
        }
    }

    /// The first of its key variables that the operator has set, or else the usual one.
    pub fn key(self) -> ModelKey {
        let bearer = |variable| ModelKey {
            variable,
            header: None,
        };
        if self == AgentHost::Codex {
            return bearer("OPENAI_API_KEY");
        }
        let usual = ModelKey {
            variable: "ANTHROPIC_API_KEY",
            header: Some("x-api-key"),
        };
        let all = [
            usual,
            bearer("ANTHROPIC_AUTH_TOKEN"),
            bearer("CLAUDE_CODE_OAUTH_TOKEN"),
        ];
        all.into_iter().find(ModelKey::is_set).unwrap_or(usual)
    }

    /// The address that the operator's environment gives, or else the vendor's.
    pub(crate) fn usual_url(self) -> String {
        let (variable, vendor) = match self {
            AgentHost::ClaudeCode => ("ANTHROPIC_BASE_URL", "https://api.anthropic.com"),
            AgentHost::Codex => ("OPENAI_BASE_URL", "https://api.openai.com/v1"),
        };
        value_of(variable).unwrap_or_else(|| vendor.to_owned())
    }

    /// The usual address if a model host covers it, and otherwise the first model host's.
    pub fn model_url(self, config: &Config) -> String {
        let usual = self.usual_url();
        let models = || config.hosts.values().filter(|host| host.is_model);
        let is_covered = Resource::url_tree(&usual)
            .is_ok_and(|tree| models().any(|host| host.resource.contains(&tree)));
        match models().next() {
            Some(host) if !is_covered => {
                let tree = host.resource.to_string();
                tree.trim_end_matches("/**").to_owned()
            }
            _ => usual,
        }
    }
}

impl ModelKey {
    pub(crate) fn is_set(&self) -> bool {
        value_of(self.variable).is_some()
    }
}

/// Claude Code saves a file by renaming a new one over it, which takes `delete`.
///
/// These go among the plan's own grants, so that the review lists them and the policy cuts them.
pub(crate) fn allow_saving(plan: &mut Plan, policy: &Policy) {
    if !(plan.bundles.iter()).any(|name| name == AgentHost::ClaudeCode.name()) {
        return;
    }
    // What the plan says about limits or deletion stands.
    let is_settled = |folder: &Resource| {
        plan.grants.iter().any(|grant| {
            let mut patterns = grant.resources.iter();
            match grant.limits.restricts() {
                true => patterns.any(|pattern| pattern.overlaps(folder)),
                false => grant.verb == Verb::Delete && patterns.any(|it| it.contains(folder)),
            }
        })
    };
    // Deleting is a way to change what must never be written.
    let is_guarded = |folder: &Resource| {
        policy.prohibitions().any(|(pattern, why)| {
            matches!(why, Prohibition::Never(Verb::Write)) && pattern.overlaps(folder)
        })
    };
    let is_folder = |pattern: &Resource| {
        (pattern.root_path()).is_some_and(|root| Resource::tree(&root).as_ref() == Ok(pattern))
    };
    let writes = plan.grants.iter().filter(|it| it.verb == Verb::Write);
    let folders: Vec<Resource> = (writes.flat_map(|grant| &grant.resources))
        .filter(|pattern| is_folder(pattern) && !is_settled(pattern) && !is_guarded(pattern))
        .cloned()
        .collect();
    plan.grants
        .extend((!folders.is_empty()).then(|| Grant::new(Verb::Delete, folders)));
}

fn value_of(variable: &str) -> Option<String> {
    std::env::var(variable).ok().filter(|it| !it.is_empty())
}
