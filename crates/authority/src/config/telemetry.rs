//! `telemetry`: where spans are sent.

use bailiwick_planner::Mistake;
use serde::Deserialize;
use url::Url;

use super::credential::{Carrier, WrittenCredential};
use super::{Credential, Loader};
use crate::SourceError;

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct WrittenTelemetry {
    otlp: Option<WrittenCollector>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenCollector {
    url: String,
    credential: Option<WrittenCredential>,
}

/// An OTLP/HTTP endpoint for traces.
#[derive(Clone, Debug)]
pub struct Collector {
    pub url: Url,
    pub credential: Option<Credential>,
}

impl Loader<'_> {
    pub(super) fn collector(
        &mut self,
        written: WrittenTelemetry,
    ) -> Result<Option<Collector>, SourceError> {
        let Some(written) = written.otlp else {
            return Ok(None);
        };
        let source = self.source;
        let wrong = |why: &str| source.mistake(Mistake::new("otlp", format!("telemetry: {why}")));
        // Only a credential needs TLS: a collector inside a cluster seldom has either.
        let read = match written.credential {
            Some(_) => super::notify::private_url,
            None => super::http_url,
        };
        let mut url = read(&written.url).map_err(wrong)?;
        if url.path() == "/" {
            url.set_path("/v1/traces");
        }
        let credential = written
            .credential
            .map(|credential| self.credential(credential, Carrier::Header));
        let credential = credential.transpose().map_err(wrong)?;
        Ok(Some(Collector { url, credential }))
    }
}

impl Collector {
    /// What accepting this entry agrees to.
    pub(crate) fn summary(&self) -> String {
        let origin = self.url.origin().ascii_serialization();
        let with = self.credential.iter().map(|it| format!(", with {it}"));
        format!("sends traces to {origin}{}", String::from_iter(with))
    }
}
