//! A server as the new configuration will have it.

use std::collections::BTreeMap;

use serde::Serialize;

#[derive(Default, Serialize)]
pub(super) struct Server {
    pub(super) name: String,
    /// The hosts' files that list it. Empty for one that `init` adds.
    pub(super) imported_from: Vec<String>,
    #[serde(flatten)]
    pub(super) connection: Connection,
    pub(super) profile: Option<&'static str>,
    /// The folders outside the project that a filesystem server serves.
    pub(super) other_directories: Vec<String>,
    pub(super) notes: Vec<String>,
}

/// Two entries with the same connection are one server.
#[derive(Default, PartialEq, Serialize)]
pub(super) struct Connection {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) command: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) url: Option<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) env: BTreeMap<String, String>,
    pub(super) credential: Option<Credential>,
}

#[derive(PartialEq, Serialize)]
pub(super) struct Credential {
    pub(super) env: String,
    pub(super) header: Option<String>,
}

impl Server {
    /// Gives the server its one credential. `value` describes what the user must put in `env`.
    pub(super) fn require(
        &mut self,
        env: &str,
        header: Option<&str>,
        value: &str,
    ) -> Result<(), String> {
        let credential = Credential {
            env: env.to_owned(),
            header: header.map(str::to_owned),
        };
        match &self.connection.credential {
            Some(held) if *held == credential => {}
            Some(held) => {
                let (first, second) = (held.label(), credential.label());
                return Err(format!(
                    "it needs both {first} and {second}, and a server takes one credential"
                ));
            }
            None => {
                self.notes.push(format!("set {env} to {value}"));
                self.connection.credential = Some(credential);
            }
        }
        Ok(())
    }
}

impl Credential {
    fn label(&self) -> &str {
        self.header.as_ref().unwrap_or(&self.env)
    }
}

/// The nearest name that a configuration accepts.
pub(super) fn valid_name(name: &str) -> String {
    if bailiwick_authority::is_server_name(name) {
        return name.to_owned();
    }
    let words: Vec<&str> = name
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    let name = stem(&words.join("-"));
    if bailiwick_authority::is_server_name(&name) {
        name
    } else {
        "server".to_owned()
    }
}

/// Short enough to take a number.
pub(super) fn stem(name: &str) -> String {
    name.chars()
        .take(26)
        .collect::<String>()
        .trim_end_matches(['-', '_'])
        .to_owned()
}
