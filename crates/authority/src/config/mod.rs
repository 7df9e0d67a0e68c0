//! `bailiwick.yaml`, with the profiles and workflows that it names.

mod credential;
mod host;
mod labels;
mod notify;
mod planner;
mod policy;
mod server;
mod telemetry;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bailiwick_core::text::{quoted, suggestion};
use bailiwick_core::{Context, Digest, Files, Policy, Prohibition, Resource, Vocabulary};
use bailiwick_core::{Grant, Template};
use bailiwick_planner::Mistake;
use serde::Deserialize;

pub use credential::{Credential, MissingCredential, OAuth, Secret};
pub use host::HostConfig;
pub(crate) use host::model_grants;
pub use notify::{Notify, Webhook, WebhookTarget};
pub use planner::PlannerConfig;
pub(crate) use policy::{Auto, link_targets};
pub use server::{BUNDLED_PROFILES, ServerConfig, Transport, find_program, is_server_name};
pub use telemetry::Collector;

use crate::bundles::Bundles;
use crate::{AgentHost, Disk, Error, Source, SourceError};

/// The name that a configuration is found under.
pub const CONFIG_FILE: &str = "bailiwick.yaml";

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct WrittenConfig {
    servers: BTreeMap<String, server::WrittenServer>,
    hosts: BTreeMap<String, host::WrittenHost>,
    bundles: BTreeMap<String, Vec<Grant<Template>>>,
    skills: BTreeMap<String, String>,
    policy: policy::WrittenPolicy,
    notify: notify::WrittenNotify,
    telemetry: telemetry::WrittenTelemetry,
    planner: Option<planner::WrittenPlanner>,
    labels: labels::WrittenLabels,
}

/// A configuration, checked and compiled. Loading it starts nothing.
#[derive(Debug)]
pub struct Config {
    /// The file's absolute path, which identifies this configuration in the store.
    pub path: String,
    /// Where relative paths start.
    pub directory: String,
    /// What `~` stands for.
    pub home: Option<String>,
    pub servers: BTreeMap<String, ServerConfig>,
    pub hosts: BTreeMap<String, HostConfig>,
    pub policy: Arc<Policy>,
    pub notify: Notify,
    pub collector: Option<Collector>,
    pub planner: Option<PlannerConfig>,
    /// The digest of the lock file as it was at loading, which is what a review accepts.
    pub(crate) lock_file: Option<Digest>,
    pub(crate) auto: Auto,
    pub(crate) auto_expand: bailiwick_core::Rules,
    /// How long a request waits for a person, and then to be used.
    pub(crate) approval_ttl: bailiwick_core::Lifetime,
    pub(crate) bundles: Bundles,
    /// Each skill's folder.
    pub(crate) skills: BTreeMap<String, String>,
}

struct Loader<'a> {
    source: &'a Source,
    directory: String,
    home: Option<String>,
    vocabulary: Vocabulary,
    bundles: Bundles,
    /// Files and folders that decide what is enforced.
    protected: Vec<PathBuf>,
    /// Files that hold a credential.
    secret_files: Vec<PathBuf>,
}

impl Config {
    /// Loads the file at `path`. `state` is the directory that no grant may touch.
    pub fn load(path: &Path, state: &Path) -> Result<Config, Error> {
        Config::load_for(path, state, None)
    }

    /// Like [`Config::load`]. If the file names no model host, `agent` gets its usual one.
    pub fn load_for(path: &Path, state: &Path, agent: Option<AgentHost>) -> Result<Config, Error> {
        if !path.exists() {
            return Err(Error::NoConfig(path.to_owned()));
        }
        let source = Source::read(path)?;
        let written: WrittenConfig = source.parse()?;
        let absolute = std::path::absolute(path).map_err(|cause| Error::Path {
            path: path.to_owned(),
            cause,
        })?;
        let directory = resolved(absolute.parent().unwrap_or(&absolute))?;
        let path = Path::new(&directory).join(absolute.file_name().unwrap_or_default());
        let mut loader = Loader {
            source: &source,
            home: std::env::home_dir().and_then(|home| resolved(&home).ok()),
            vocabulary: Vocabulary::default(),
            bundles: Bundles::default(),
            protected: vec![
                path.clone(),
                path.with_file_name(crate::lock::LOCK_FILE),
                path.with_file_name("workflows"),
            ],
            secret_files: Vec::new(),
            directory,
        };
        let mut servers = BTreeMap::new();
        for (name, server) in written.servers {
            let server = loader.server(&name, server)?;
            servers.insert(name, server);
        }
        let mut hosts = BTreeMap::new();
        for (name, host) in written.hosts {
            let host = loader.host(&name, host)?;
            hosts.insert(name, host);
        }
        if let Some(agent) = agent.filter(|_| !hosts.values().any(|host| host.is_model)) {
            let host = loader.usual_model(agent)?;
            hosts.entry(agent.name().to_owned()).or_insert(host);
        }
        for (name, grants) in &written.bundles {
            let grants = loader.grants(grants)?;
            loader.bundles.extend(name, grants);
        }
        let mut skills = BTreeMap::new();
        for (name, folder) in &written.skills {
            if loader.bundles.expand(name, &loader.context()).is_ok() {
                let why = format!("{} is already the name of a bundle", quoted(name));
                return Err(source.mistake(Mistake::new(folder, why)).into());
            }
            loader.protected.push(loader.path(folder));
            skills.insert(name.clone(), resolved(&loader.path(folder))?);
        }
        let (ceiling, auto) = (
            loader.ceiling(&written.policy, model_grants(&hosts))?,
            loader.auto(&written.policy)?,
        );
        let auto_expand = loader.auto_expand(&written.policy)?;
        let notify = loader.notify(written.notify)?;
        let collector = loader.collector(written.telemetry)?;
        let planner = written.planner.map(|it| loader.planner(it)).transpose()?;
        let mut forbidden = loader.never(&written.policy)?;
        forbidden.push((Resource::tree(&resolved(state)?)?, Prohibition::State));
        for path in &loader.secret_files {
            forbidden.push((Resource::tree(&resolved(path)?)?, Prohibition::State));
        }
        for path in &loader.protected {
            forbidden.push((Resource::tree(&resolved(path)?)?, Prohibition::Protected));
        }
        let texts = [&source]
            .into_iter()
            .chain(auto.workflows.values())
            .map(|source| Digest::of(source.text()));
        let parts: Vec<Digest> = texts
            .chain(servers.values().map(|server| server.digest))
            .chain(
                loader
                    .link_targets(&written.policy, &auto, written.labels.trusted())
                    .iter()
                    .map(Digest::of),
            )
            .collect();
        let digest = Digest::of_joined(parts.iter().map(|part| part.0.as_slice()));
        let labels = loader.labels(written.labels, &hosts)?;
        let Loader {
            directory,
            home,
            vocabulary,
            bundles,
            ..
        } = loader;
        let mut policy = Policy::new(
            digest,
            vocabulary,
            ceiling,
            written.policy.max_ttl,
            forbidden,
        )?;
        policy.labels = labels;
        let policy = Arc::new(policy);
        let lock = std::fs::read(path.with_file_name(crate::lock::LOCK_FILE));
        Ok(Config {
            lock_file: lock.ok().map(Digest::of),
            path: path.display().to_string(),
            directory,
            home,
            servers,
            hosts,
            policy,
            notify,
            collector,
            planner,
            auto,
            auto_expand,
            approval_ttl: written.policy.approval_ttl,
            skills,
            bundles,
        })
    }

    /// The credentials of every server and host, the planner's and the collector's.
    pub fn credentials(&self) -> impl Iterator<Item = &Credential> {
        let servers = self.servers.values().map(|server| &server.credential);
        let hosts = self.hosts.values().map(|host| &host.credential);
        let planner = self.planner.iter().map(|planner| &planner.credential);
        let collector = self.collector.iter().map(|it| &it.credential);
        servers
            .chain(hosts)
            .chain(planner)
            .chain(collector)
            .flatten()
    }

    /// What the resources of a plan are read against.
    pub fn context(&self) -> Context<'_> {
        context(
            &self.directory,
            self.home.as_deref(),
            &self.policy.vocabulary,
        )
    }

    pub(crate) fn workflow(&self, name: &str) -> Result<Source, SourceError> {
        self.auto
            .workflows
            .get(name)
            .cloned()
            .map_or_else(|| read_workflow(&self.directory, name), Ok)
    }
}

impl Loader<'_> {
    fn context(&self) -> Context<'_> {
        context(&self.directory, self.home.as_deref(), &self.vocabulary)
    }

    fn path(&self, written: &str) -> PathBuf {
        Path::new(&self.directory).join(self.expand_home(written))
    }

    fn expand_home(&self, written: &str) -> String {
        match (written.strip_prefix('~'), &self.home) {
            (Some(rest), Some(home)) if rest.is_empty() || rest.starts_with('/') => {
                format!("{home}{rest}")
            }
            _ => written.to_owned(),
        }
    }
}

fn context<'a>(
    directory: &'a str,
    home: Option<&'a str>,
    vocabulary: &'a Vocabulary,
) -> Context<'a> {
    Context {
        directory: Some(directory),
        home,
        files: Some(&Disk),
        vocabulary,
    }
}

fn resolved(path: &Path) -> Result<String, Error> {
    let text = path
        .to_str()
        .ok_or_else(|| std::io::Error::other("its name is not UTF-8"));
    text.and_then(|text| Disk.resolve(text))
        .map_err(|cause| Error::Path {
            path: path.to_owned(),
            cause,
        })
}

fn http_url(text: &str) -> Result<url::Url, &'static str> {
    match url::Url::parse(text) {
        Ok(url) if !url.username().is_empty() || url.password().is_some() => {
            Err("put the secret under `credential`, not in the URL")
        }
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        _ => Err("`url` must be a whole address that starts with https:// or http://"),
    }
}

pub(crate) fn workflow_names(directory: &str) -> Vec<String> {
    let files = std::fs::read_dir(Path::new(directory).join("workflows"));
    let mut names: Vec<String> = (files.into_iter().flatten().flatten())
        .filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".yaml")?.to_owned()))
        .collect();
    names.sort();
    names
}

fn read_workflow(directory: &str, name: &str) -> Result<Source, SourceError> {
    let folder = Path::new(directory).join("workflows");
    let path = folder.join(format!("{name}.yaml"));
    if !name.contains('/') && path.is_file() {
        return Source::read(&path);
    }
    let names = workflow_names(directory);
    let advice = suggestion(name, names.iter().map(String::as_str));
    Err(Source::new(folder, "").mistake(Mistake::new(
        "",
        format!("there is no workflow {}; {advice}", quoted(name)),
    )))
}
