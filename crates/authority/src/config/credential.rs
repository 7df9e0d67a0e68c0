//! Where the gateway gets a backend's secret.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;
use std::{fmt, fs, thread};

use bailiwick_core::text::quoted;
use serde::{Deserialize, Serialize};

use super::Loader;

const LONGEST_SECRET: u64 = 64 << 10;
/// Long enough for a person to unlock a password manager.
const COMMAND_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct WrittenCredential {
    env: Option<String>,
    file: Option<String>,
    command: Option<Vec<String>>,
    header: Option<String>,
    variable: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    oauth: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    client_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    scopes: Option<Vec<String>>,
}

/// A server whose tokens come from `bailiwick login`.
#[derive(Clone, Debug)]
pub struct OAuth {
    pub server: url::Url,
    /// Without one, a client is registered at each login.
    pub client_id: Option<String>,
    /// Without them, those that the server asks for.
    pub scopes: Option<Vec<String>>,
}

impl WrittenCredential {
    /// `None` unless it is a login to the server at `url`, and nothing else.
    pub(super) fn login(&self, url: Option<&str>) -> Option<OAuth> {
        let others = [&self.env, &self.file, &self.header, &self.variable];
        let is_alone = self.command.is_none() && others.iter().all(|other| other.is_none());
        (self.oauth && is_alone).then_some(OAuth {
            server: url?.parse().ok()?,
            client_id: self.client_id.clone(),
            scopes: self.scopes.clone(),
        })
    }
}

/// How a backend takes its secret.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Carrier {
    Header,
    Variable,
}

/// A secret that the gateway holds and the agent never sees.
#[derive(Clone, Debug)]
pub struct Credential {
    source: SecretSource,
    /// The header or variable that carries it as it is. Otherwise it is a bearer token.
    carried_in: Option<String>,
}

#[derive(Clone, Debug)]
enum SecretSource {
    Environment(String),
    File(PathBuf),
    Command {
        words: Vec<String>,
        directory: PathBuf,
    },
}

/// A credential's value. It has no `Display`, and its `Debug` shows nothing.
#[derive(Clone)]
pub struct Secret(String);

#[derive(Debug, thiserror::Error)]
#[error("its credential, {0}, cannot be fetched: {1}")]
pub struct MissingCredential(String, io::Error);

impl Loader<'_> {
    /// Checks a credential, and puts its file or program out of every run's reach.
    pub(super) fn credential(
        &mut self,
        written: WrittenCredential,
        carrier: Carrier,
    ) -> Result<Credential, &'static str> {
        if written.oauth || written.client_id.is_some() || written.scopes.is_some() {
            return Err(
                "`oauth: true` is for a server with a `url`, and takes only `client_id` and `scopes`",
            );
        }
        let carried_in = match (carrier, written.header, written.variable) {
            (Carrier::Header, Some(name), None) if !is_header_name(&name) => {
                return Err("the credential's `header` is not a header's name");
            }
            (Carrier::Header, header, None) => header,
            (Carrier::Header, ..) => return Err("a URL gets its credential in a `header`"),
            (Carrier::Variable, None, name) if name.is_some() || written.env.is_some() => {
                name.or_else(|| written.env.clone())
            }
            (Carrier::Variable, ..) => {
                return Err("a program gets its credential as what `env` or `variable` names");
            }
        };
        let source = match (written.env, written.file, written.command) {
            (Some(name), None, None) => SecretSource::Environment(name),
            (None, Some(file), None) => {
                self.secret_files.push(self.path(&file));
                SecretSource::File(self.path(&file))
            }
            (None, None, Some(words)) if !words.is_empty() => {
                let words: Vec<String> = words.iter().map(|word| self.expand_home(word)).collect();
                self.protect_program(&words, &[]);
                let directory = self.directory.clone().into();
                SecretSource::Command { words, directory }
            }
            _ => return Err("a credential comes from one of `env`, `file` and `command: […]`"),
        };
        Ok(Credential { source, carried_in })
    }
}

impl From<crate::ModelKey> for Credential {
    fn from(key: crate::ModelKey) -> Credential {
        Credential {
            source: SecretSource::Environment(key.variable.to_owned()),
            carried_in: key.header.map(str::to_owned),
        }
    }
}

impl Credential {
    /// The same, carried in `header` unless the operator named another.
    pub(super) fn or_in(mut self, header: &str) -> Credential {
        self.carried_in.get_or_insert_with(|| header.to_owned());
        self
    }

    /// Blocks for as long as the source takes. A command is run afresh each time.
    pub fn fetch(&self) -> Result<Secret, MissingCredential> {
        let text = match &self.source {
            SecretSource::Environment(name) => std::env::var(name)
                .map_err(|_| io::Error::other("the variable is not set for the gateway")),
            SecretSource::File(path) => fs::File::open(path).and_then(read_secret),
            SecretSource::Command { words, directory } => output_of(words, directory),
        };
        let secret = text.and_then(|text| match text.trim() {
            "" => Err(io::Error::other("it is empty")),
            value => Ok(Secret(value.to_owned())),
        });
        secret.map_err(|cause| MissingCredential(self.to_string(), cause))
    }

    /// Whether fetching it runs a program, and so should wait until it is needed.
    pub fn runs_a_command(&self) -> bool {
        matches!(self.source, SecretSource::Command { .. })
    }

    /// The variable of the gateway's own environment that holds it.
    pub fn source_variable(&self) -> Option<&str> {
        match &self.source {
            SecretSource::Environment(name) => Some(name),
            SecretSource::File(_) | SecretSource::Command { .. } => None,
        }
    }

    /// What `disable` knows it by: the variable or the file that holds it.
    pub(crate) fn name(&self) -> Option<String> {
        match &self.source {
            SecretSource::Environment(name) => Some(name.clone()),
            SecretSource::File(path) => Some(path.display().to_string()),
            SecretSource::Command { .. } => None,
        }
    }

    /// The variable that carries it to a program.
    pub fn variable(&self) -> &str {
        self.carried_in.as_deref().unwrap_or_default()
    }

    /// The name and value of the header that carries `secret`.
    pub fn header(&self, secret: &Secret) -> (&str, String) {
        match &self.carried_in {
            Some(name) => (name, secret.0.clone()),
            None => ("authorization", format!("Bearer {}", secret.0)),
        }
    }
}

/// Where it comes from.
impl fmt::Display for Credential {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.source {
            SecretSource::Environment(name) => write!(f, "${name}"),
            SecretSource::File(path) => write!(f, "the file {}", path.display()),
            SecretSource::Command { words, .. } => {
                write!(f, "the output of {}", quoted(&words.join(" ")))
            }
        }
    }
}

impl Secret {
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret")
    }
}

fn is_header_name(name: &str) -> bool {
    let is_fit = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    !name.is_empty() && name.bytes().all(is_fit)
}

fn read_secret(source: impl Read) -> io::Result<String> {
    let text = io::read_to_string(source.take(LONGEST_SECRET + 1))?;
    match text.len() as u64 > LONGEST_SECRET {
        true => Err(io::Error::other("it is too long")),
        false => Ok(text),
    }
}

/// What the command prints on stderr is dropped, since it may hold the secret.
fn output_of(words: &[String], directory: &Path) -> io::Result<String> {
    let (program, arguments) = words.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let mut child = Command::new(super::find_program(program, directory).unwrap_or(program.into()))
        .args(arguments)
        .current_dir(directory)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    let stdout = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
    let (finished, output) = mpsc::channel();
    thread::spawn(move || finished.send(read_secret(stdout)));
    let output = output.recv_timeout(COMMAND_TIMEOUT);
    let output = output.unwrap_or_else(|_| Err(io::ErrorKind::TimedOut.into()));
    if output.is_err() {
        child.kill()?;
    }
    let (status, output) = (child.wait()?, output?);
    match status.success() {
        true => Ok(output),
        false => Err(io::Error::other(format!("it ended with {status}"))),
    }
}
