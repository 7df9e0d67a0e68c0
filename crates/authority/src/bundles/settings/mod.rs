//! The user's own settings for each tool, as far as they may enter a sandbox.
//!
//! A project's settings are never read here: an agent can write them.

mod cargo;
mod git;
mod npm;
mod pip;

use std::ffi::OsString;
use std::path::PathBuf;

use bailiwick_core::{Grant, Resource, Verb};
use serde::Deserialize;
use url::Url;

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Tool {
    Pip,
    Npm,
    Cargo,
    Git,
}

/// Nothing in it is a credential.
#[derive(Default)]
pub(crate) struct Settings {
    registries: Vec<String>,
    pub(super) variables: Vec<(String, String)>,
    pub(super) file: Option<(Place, String)>,
    /// Variables that say what the file does, but would override a project's settings.
    in_place_of_file: Vec<(String, String)>,
}

/// Where a tool looks for its settings inside the sandbox.
pub(super) enum Place {
    Home(&'static str),
    Cache(&'static str),
}

impl Tool {
    pub(crate) fn settings(self) -> Settings {
        match self {
            Tool::Pip => pip::settings(),
            Tool::Npm => npm::settings(),
            Tool::Cargo => cargo::settings(),
            Tool::Git => git::settings(),
        }
    }
}

impl Settings {
    /// GETs from the registries, if any are known.
    pub(super) fn downloads(&self) -> Option<Grant> {
        let patterns = self
            .registries
            .iter()
            .filter_map(|url| registry_pattern(url));
        let mut patterns: Vec<Resource> = patterns.collect();
        patterns.sort();
        patterns.dedup();
        (!patterns.is_empty()).then(|| Grant::new(Verb::Read, patterns))
    }

    pub(crate) fn into_variables(self) -> Vec<(OsString, OsString)> {
        let all = self.in_place_of_file.into_iter().chain(self.variables);
        all.map(|(name, value)| (name.into(), value.into()))
            .collect()
    }

    /// Notes a registry, and gives its address without credentials.
    fn registry(&mut self, written: &str) -> Option<String> {
        let url = without_credentials(written)?.to_string();
        self.registries.push(url.clone());
        Some(url)
    }
}

/// All that a registry at this address serves. Packages lie beside an index, not below it.
pub fn registry_pattern(address: &str) -> Option<Resource> {
    let url = without_credentials(address).filter(|url| !url.as_str().contains(['*', '{']))?;
    let path = url.path().trim_end_matches('/');
    let mut indexes = ["/simple", "/+simple", "/index"].iter();
    let path = indexes
        .find_map(|index| path.strip_suffix(index))
        .unwrap_or(path);
    let origin = url.origin().ascii_serialization();
    format!("{origin}{path}/**").parse().ok()
}

fn without_credentials(written: &str) -> Option<Url> {
    let mut url = Url::parse(written.trim()).ok()?;
    url.set_username("").ok()?;
    url.set_password(None).ok()?;
    url.set_query(None);
    url.set_fragment(None);
    matches!(url.scheme(), "http" | "https").then_some(url)
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// The path in `name`, or else `usual` in the user's home.
fn located(name: &str, usual: &str) -> Option<PathBuf> {
    let given = variable(name).map(PathBuf::from);
    let given = given.filter(|path| path.is_absolute());
    given.or_else(|| in_home(usual))
}

fn in_home(path: &str) -> Option<PathBuf> {
    Some(std::env::home_dir()?.join(path))
}

fn in_config_home(path: &str) -> Option<PathBuf> {
    Some(located("XDG_CONFIG_HOME", ".config")?.join(path))
}

/// A file's text. One that is missing or unreadable sets nothing.
fn text_of(path: Option<PathBuf>) -> String {
    let text = path.and_then(|path| std::fs::read_to_string(path).ok());
    text.unwrap_or_default()
}

fn unquoted(value: &str) -> &str {
    value.trim().trim_matches(['"', '\''])
}
