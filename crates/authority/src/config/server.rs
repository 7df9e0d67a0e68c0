//! One entry under `servers`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use bailiwick_core::text::{quoted, suggestion};
use bailiwick_core::{
    Digest, Files, Grant, Lifetime, Profile, RelativePaths, Resource, Server, Template, Verb,
};
use bailiwick_planner::{Mistake, resolve_grant};
use serde::{Deserialize, Serialize};

use super::credential::{Carrier, OAuth, WrittenCredential};
use super::{Credential, Loader};
use crate::lock::TextPin;
use crate::{Disk, Source, SourceError};

/// The profiles that a configuration can name without a path.
pub const BUNDLED_PROFILES: [(&str, &str); 9] = [
    ("filesystem", include_str!("../../profiles/filesystem.yaml")),
    ("git", include_str!("../../profiles/git.yaml")),
    ("memory", include_str!("../../profiles/memory.yaml")),
    ("fetch", include_str!("../../profiles/fetch.yaml")),
    ("github", include_str!("../../profiles/github.yaml")),
    ("playwright", include_str!("../../profiles/playwright.yaml")),
    ("time", include_str!("../../profiles/time.yaml")),
    ("dbhub", include_str!("../../profiles/dbhub.yaml")),
    ("sqlite", include_str!("../../profiles/sqlite.yaml")),
];

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct WrittenServer {
    command: Option<Vec<String>>,
    url: Option<String>,
    profile: Option<String>,
    credential: Option<WrittenCredential>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    #[serde(default)]
    vars: BTreeMap<String, String>,
    timeout: Option<Lifetime>,
    #[serde(default)]
    shared: bool,
    #[serde(default)]
    needs: Vec<Grant<Template>>,
    sandbox: Option<bool>,
    /// Left out of an entry's digest unless it is set.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    local: bool,
}

/// An MCP server behind the gateway.
#[derive(Debug)]
pub struct ServerConfig {
    /// Its name and profile.
    pub server: Server,
    pub transport: Transport,
    pub credential: Option<Credential>,
    pub oauth: Option<OAuth>,
    pub timeout: Lifetime,
    /// One process or session serves all runs.
    pub shared: bool,
    /// Whether its program is confined.
    pub sandbox: bool,
    /// What its program may reach whatever the run holds.
    pub needs: Vec<Grant>,
    /// The digest of its entry and its profile.
    pub digest: Digest,
    /// Its profile's path and text, unless that is bundled.
    pub profile_file: Option<(PathBuf, TextPin)>,
}

#[derive(Debug)]
pub enum Transport {
    Stdio {
        command: Vec<String>,
        env: BTreeMap<String, String>,
    },
    Http(url::Url),
    /// The agent's own code runs the tools, and asks first.
    Local,
}

impl ServerConfig {
    pub fn is_local(&self) -> bool {
        matches!(self.transport, Transport::Local)
    }
}

impl WrittenServer {
    /// Refuses what the gateway could only honour if it made the calls itself.
    fn check_local(&self, profile: &Profile) -> Result<(), String> {
        let is_reached = self.command.is_some() || self.url.is_some() || self.credential.is_some();
        let is_started =
            !self.env.is_empty() || !self.needs.is_empty() || self.sandbox.is_some() || self.shared;
        if self.profile.is_none() || is_reached || is_started {
            return Err("`local` needs a `profile`, and takes only `vars` and `timeout`".into());
        }
        let relayed = profile.tools.iter().find(|(_, tool)| {
            let probes = tool.version.is_some() || tool.read_back.is_some();
            let edits = tool.filter.is_some() || tool.idempotency_key.is_some();
            probes || edits || tool.created.is_some()
        });
        relayed.map_or(Ok(()), |(name, _)| {
            Err(format!(
                "the local tool {} cannot have `filter`, `version`, `idempotency_key`, `created` \
                 or `read_back`, since the gateway neither calls it nor sees its result",
                quoted(name)
            ))
        })
    }
}

impl Loader<'_> {
    pub(super) fn server(
        &mut self,
        name: &str,
        written: WrittenServer,
    ) -> Result<ServerConfig, SourceError> {
        let source = self.source;
        let wrong = |why: &str| {
            source.mistake(Mistake::new(
                format!("{name}:"),
                format!("server {}: {why}", quoted(name)),
            ))
        };
        if !is_server_name(name) {
            return Err(wrong(
                "a name is up to 32 letters, digits, `-` and single inner `_`, and not `bailiwick`",
            ));
        }
        let (profile, text) = self.profile(written.profile.as_deref())?;
        if written.local {
            written.check_local(&profile).map_err(|why| wrong(&why))?;
        }
        let profile_digest = Digest::of(&text);
        let path = written
            .profile
            .as_ref()
            .filter(|it| it.contains(['/', '.']));
        let profile_file = path.map(|path| (self.path(path), TextPin::of(&text)));
        let entry = serde_json::to_vec(&written).map_err(|error| wrong(&error.to_string()))?;
        let digest = Digest::of_joined([&profile_digest.0, entry.as_slice()]);
        let needs = self.needs(profile.needs.iter().chain(&written.needs))?;
        let sandbox = written.sandbox.unwrap_or(true);
        if written.url.is_some() && (written.sandbox.is_some() || !written.needs.is_empty()) {
            return Err(wrong("`needs` and `sandbox` apply only to a `command`"));
        }
        if written.shared
            && sandbox
            && needs
                .iter()
                .flat_map(|need| &need.resources)
                .any(Resource::is_url)
        {
            return Err(wrong(
                "a shared server has no run to record its requests in, so it gets no network",
            ));
        }
        let carrier = match written.url {
            Some(_) => Carrier::Header,
            None => Carrier::Variable,
        };
        let given = written.credential.as_ref();
        let oauth = given.and_then(|given| given.login(written.url.as_deref()));
        let credential = written
            .credential
            .filter(|_| oauth.is_none())
            .map(|given| self.credential(given, carrier));
        let credential = credential.transpose().map_err(wrong)?;
        let transport = match (written.command, written.url) {
            _ if written.local => Transport::Local,
            (Some(command), None) if !command.is_empty() => {
                let command: Vec<String> =
                    command.iter().map(|word| self.expand_home(word)).collect();
                self.protect_program(&command, &needs);
                Transport::Stdio {
                    command,
                    env: written.env,
                }
            }
            (None, Some(_)) if !written.env.is_empty() => {
                return Err(wrong("`env` needs a `command`"));
            }
            (None, Some(url)) => Transport::Http(super::http_url(&url).map_err(wrong)?),
            _ => {
                return Err(wrong(
                    "give either `command: [program, arguments…]` or `url`",
                ));
            }
        };
        let vars = variables(&profile, written.vars).map_err(|why| wrong(&why))?;
        let (directory, home) = match &transport {
            Transport::Http(_) => (None, None),
            Transport::Local => (
                self.start_of_relative_paths(&profile, &[]),
                self.home.clone(),
            ),
            Transport::Stdio { command, env } => (
                self.start_of_relative_paths(&profile, command),
                env.get("HOME").or(self.home.as_ref()).cloned(),
            ),
        };
        Ok(ServerConfig {
            server: Server {
                name: name.to_owned(),
                profile,
                vars,
                directory,
                home,
            },
            transport,
            credential,
            oauth,
            timeout: written.timeout.unwrap_or(Lifetime::minutes(5)),
            shared: written.shared,
            sandbox,
            needs,
            digest,
            profile_file,
        })
    }

    fn needs<'w>(
        &self,
        written: impl Iterator<Item = &'w Grant<Template>>,
    ) -> Result<Vec<Grant>, SourceError> {
        let resolve = |need: &Grant<Template>| {
            let is_plain = need
                .resources
                .iter()
                .all(|resource| matches!(resource.kind(), "file" | "url"));
            match is_plain && !need.limits.restricts() {
                true => resolve_grant(need, &BTreeMap::new(), &self.context()),
                false => Err(Mistake::new(
                    "needs",
                    "`needs` holds grants on files and URLs, with no limits",
                )),
            }
        };
        written
            .map(resolve)
            .collect::<Result<_, _>>()
            .map_err(|mistake| self.source.mistake(mistake))
    }

    fn profile(&mut self, name: Option<&str>) -> Result<(Profile, String), SourceError> {
        let Some(name) = name else {
            return Ok((Profile::default(), String::new()));
        };
        let source = match BUNDLED_PROFILES
            .iter()
            .find(|(bundled, _)| *bundled == name)
        {
            Some((_, text)) => Source::new(format!("the bundled profile {name}"), text),
            None if name.contains(['/', '.']) => {
                let path = self.path(name);
                if !path.is_file() {
                    let why = format!("there is no profile at {}", quoted(name));
                    return Err(self.source.mistake(Mistake::new(name, why)));
                }
                self.protected.push(path.clone());
                Source::read(&path)?
            }
            None => {
                let advice = suggestion(name, BUNDLED_PROFILES.map(|(bundled, _)| bundled));
                let why = format!(
                    "no bundled profile is called {}; {advice} (a path starts with ./)",
                    quoted(name)
                );
                return Err(self
                    .source
                    .mistake(Mistake::new(format!("profile: {name}"), why)));
            }
        };
        let profile: Profile = source.parse()?;
        let registered = profile.register(&mut self.vocabulary);
        registered.map_err(|error| source.mistake(Mistake::new(error.near, error.message)))?;
        Ok((profile, source.text().to_owned()))
    }

    fn start_of_relative_paths(&self, profile: &Profile, command: &[String]) -> Option<String> {
        match profile.relative_paths {
            RelativePaths::Refused => None,
            RelativePaths::WorkingDirectory => Some(self.directory.clone()),
            RelativePaths::FirstDirectory => {
                let first = command
                    .iter()
                    .skip(1)
                    .map(|word| self.path(word))
                    .find(|path| path.is_dir())?;
                Disk.resolve(first.to_str()?).ok()
            }
        }
    }

    /// The program, any script that it is given, and the packages that it loads.
    pub(super) fn protect_program(&mut self, command: &[String], needs: &[Grant]) {
        let is_data = |path: &Path| {
            let file = super::resolved(path)
                .ok()
                .and_then(|path| Resource::path(&path).ok());
            let mut written = needs
                .iter()
                .filter(|need| need.verb == Verb::Write)
                .flat_map(|need| &need.resources);
            file.is_some_and(|file| written.any(|pattern| pattern.contains(&file)))
        };
        let program = command
            .first()
            .and_then(|program| find_program(program, Path::new(&self.directory)));
        let scripts = command
            .iter()
            .skip(1)
            .map(|word| self.path(word))
            .filter(|path| path.is_file() && !is_data(path));
        for file in program.into_iter().chain(scripts).collect::<Vec<_>>() {
            let installs = |folder: &&Path| {
                folder.ends_with("node_modules") || folder.join("pyvenv.cfg").exists()
            };
            self.protected
                .extend(file.ancestors().skip(1).find(installs).map(Path::to_owned));
            self.protected.push(file);
        }
    }
}

/// Where a program is found, as a shell in `directory` would.
pub fn find_program(program: &str, directory: &Path) -> Option<PathBuf> {
    if program.contains('/') {
        return Some(directory.join(program));
    }
    let search = std::env::var_os("PATH")?;
    std::env::split_paths(&search)
        .map(|folder| directory.join(folder).join(program))
        .find(|path| path.is_file())
}

/// Without `__` or a final `_`, `SERVER__TOOL` splits in only one way.
pub fn is_server_name(name: &str) -> bool {
    let is_piece = |piece: &str| {
        !piece.is_empty()
            && piece
                .bytes()
                .all(|b| b.is_ascii_alphanumeric() || b == b'-')
    };
    name.len() <= 32 && name.split('_').all(is_piece) && name != "bailiwick"
}

fn variables(
    profile: &Profile,
    mut given: BTreeMap<String, String>,
) -> Result<BTreeMap<String, String>, String> {
    let mut vars = BTreeMap::new();
    for (name, default) in &profile.vars {
        let value = given.remove(name).or_else(|| default.clone());
        vars.insert(
            name.clone(),
            value.ok_or_else(|| format!("its profile needs `vars: {{{name}: …}}`"))?,
        );
    }
    match given.keys().next() {
        Some(unknown) => {
            let advice = suggestion(unknown, profile.vars.keys().map(String::as_str));
            Err(format!(
                "its profile has no variable {}; {advice}",
                quoted(unknown)
            ))
        }
        None => Ok(vars),
    }
}
