//! Where the gateway gets a backend's secret.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A secret that the gateway holds and the agent never sees.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Credential {
    /// The gateway's environment variable that holds it.
    pub env: String,
    /// The header that carries it as it is. By default it goes as `Authorization: Bearer`.
    header: Option<String>,
}

/// A credential's value. It has no `Display`, and its `Debug` shows nothing.
#[derive(Clone)]
pub struct Secret(String);

#[derive(Debug, thiserror::Error)]
#[error("the environment variable {0} is not set for the gateway")]
pub struct MissingCredential(String);

impl Credential {
    pub fn fetch(&self) -> Result<Secret, MissingCredential> {
        let value = std::env::var(&self.env)
            .ok()
            .filter(|value| !value.trim().is_empty());
        value
            .map(|value| Secret(value.trim().to_owned()))
            .ok_or_else(|| MissingCredential(self.env.clone()))
    }

    /// The name and value of the header that carries `secret`.
    pub fn header(&self, secret: &Secret) -> (&str, String) {
        match &self.header {
            Some(name) => (name, secret.0.clone()),
            None => ("authorization", format!("Bearer {}", secret.0)),
        }
    }

    pub(super) fn suits_a_program(&self) -> bool {
        self.header.is_none()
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
