//! One entry under `hosts`.

use std::collections::BTreeMap;

use bailiwick_core::text::quoted;
use bailiwick_core::{Grant, Limits, Resource, Verb};
use bailiwick_planner::Mistake;
use serde::Deserialize;

use super::credential::{Carrier, WrittenCredential};
use super::{Credential, Loader};
use crate::{AgentHost, SourceError};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct WrittenHost {
    url: String,
    role: Option<Role>,
    credential: Option<WrittenCredential>,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Role {
    Model,
}

/// A web host that the operator has something to say about.
#[derive(Debug)]
pub struct HostConfig {
    /// Its URL and everything below it.
    pub resource: Resource,
    /// It serves the agent's model.
    pub is_model: bool,
    /// Added to each request within `resource`.
    pub credential: Option<Credential>,
}

impl Loader<'_> {
    /// The model host that the operator's environment gives an agent host.
    pub(super) fn usual_model(&mut self, agent: AgentHost) -> Result<HostConfig, SourceError> {
        let key = agent.key();
        let written = WrittenHost {
            url: agent.usual_url(),
            role: Some(Role::Model),
            credential: None,
        };
        let mut host = self.host(agent.name(), written)?;
        host.credential = key.is_set().then(|| key.into());
        Ok(host)
    }

    pub(super) fn host(
        &mut self,
        name: &str,
        written: WrittenHost,
    ) -> Result<HostConfig, SourceError> {
        let source = self.source;
        let wrong = |why: &str| {
            let why = format!("host {}: {why}", quoted(name));
            source.mistake(Mistake::new(format!("{name}:"), why))
        };
        let url = super::http_url(&written.url).map_err(wrong)?;
        let resource = Resource::url_tree(url.as_str());
        let credential = written
            .credential
            .map(|credential| self.credential(credential, Carrier::Header));
        Ok(HostConfig {
            resource: resource.map_err(|why| wrong(&format!("`url`: {why}")))?,
            is_model: written.role == Some(Role::Model),
            credential: credential.transpose().map_err(wrong)?,
        })
    }
}

impl HostConfig {
    /// What accepting this entry agrees to.
    pub(crate) fn summary(&self) -> String {
        let role = if self.is_model { "the model " } else { "" };
        match &self.credential {
            Some(credential) => format!("is {role}at {}, with {credential}", self.resource),
            None => format!("is {role}at {}", self.resource),
        }
    }
}

/// What every confined agent holds, since it cannot work without its model.
pub(crate) fn model_grants(hosts: &BTreeMap<String, HostConfig>) -> Vec<Grant> {
    let models = hosts.values().filter(|host| host.is_model);
    let on = |host: &HostConfig| {
        [Verb::Read, Verb::Send].map(|verb| Grant {
            limits: Limits {
                private: true,
                ..Limits::default()
            },
            ..Grant::new(verb, [host.resource.clone()])
        })
    };
    models.flat_map(on).collect()
}
