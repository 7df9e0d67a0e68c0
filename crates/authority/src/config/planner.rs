//! The `planner` entry.

use std::fmt;

use bailiwick_core::Lifetime;
use bailiwick_planner::Mistake;
use bailiwick_planner::model::Api;
use serde::Deserialize;
use url::Url;

use super::credential::{Carrier, WrittenCredential};
use super::{Credential, Loader};
use crate::SourceError;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct WrittenPlanner {
    api: Api,
    url: String,
    model: String,
    credential: Option<WrittenCredential>,
    timeout: Option<Lifetime>,
}

/// The model that plans intents.
#[derive(Debug)]
pub struct PlannerConfig {
    pub api: Api,
    /// Where the request is posted.
    pub url: Url,
    pub model: String,
    pub credential: Option<Credential>,
    pub timeout: Lifetime,
}

impl Loader<'_> {
    pub(super) fn planner(
        &mut self,
        written: WrittenPlanner,
    ) -> Result<PlannerConfig, SourceError> {
        let source = self.source;
        let wrong = |why: &str| source.mistake(Mistake::new("planner:", format!("planner: {why}")));
        let mut url = super::http_url(&written.url).map_err(wrong)?;
        url.set_path(&written.api.path(url.path()));
        let credential = written
            .credential
            .map(|credential| self.credential(credential, Carrier::Header));
        let credential = credential.transpose().map_err(wrong)?;
        Ok(PlannerConfig {
            credential: match written.api {
                Api::Anthropic => credential.map(|credential| credential.or_in("x-api-key")),
                Api::OpenAi => credential,
            },
            api: written.api,
            url,
            model: written.model,
            timeout: written.timeout.unwrap_or(Lifetime::minutes(1)),
        })
    }
}

impl PlannerConfig {
    /// What accepting this entry agrees to.
    pub(crate) fn summary(&self) -> String {
        match &self.credential {
            Some(credential) => format!("sends each intent to {self}, with {credential}"),
            None => format!("sends each intent to {self}"),
        }
    }
}

impl fmt::Display for PlannerConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let origin = self.url.origin().ascii_serialization();
        write!(f, "{} at {origin}", self.model)
    }
}
