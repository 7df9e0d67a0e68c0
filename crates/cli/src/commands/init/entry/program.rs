//! An entry that starts a program.

use bailiwick_gateway::inherited_environment;
use serde_json::Value;

use super::Entry;
use crate::commands::init::packages;
use crate::commands::init::places::{Places, is_variable_name, referenced_variable};
use crate::commands::init::secrets::{command_holds_secret, is_secret_setting};
use crate::commands::init::server::Server;

impl Entry {
    pub(super) fn read_command(
        &self,
        program: &str,
        server: &mut Server,
        places: &Places,
    ) -> Result<(), String> {
        let folder = |cwd| places.locate(&places.expand(cwd)?).canonicalize().ok();
        if self
            .cwd
            .as_deref()
            .is_some_and(|cwd| folder(cwd).as_ref() != Some(&places.workspace))
        {
            return Err("it sets `cwd`, and servers start in the configuration's folder".into());
        }
        let mut command: Vec<String> = Vec::new();
        for word in [program.to_owned()]
            .into_iter()
            .chain(self.args.iter().map(text))
        {
            // Given `-e NAME` alone, a container takes the value from its launcher's environment.
            let sets_variable = matches!(packages::file_name(program), "docker" | "podman")
                && command
                    .last()
                    .is_some_and(|flag| flag == "-e" || flag == "--env");
            match word.split_once('=').filter(|_| sets_variable) {
                Some((name, value)) if setting(name, value, places).is_none() => {
                    require_variable(server, name, value)?;
                    command.push(name.to_owned());
                }
                _ => command.push(
                    places
                        .expand(&word)
                        .ok_or("its command takes a variable, which is not expanded here")?,
                ),
            }
        }
        if command_holds_secret(&command) {
            return Err(
                "its arguments seem to hold a secret, and a program gets one only in a variable"
                    .into(),
            );
        }
        server.connection.command = command
            .into_iter()
            .map(|word| places.anchor(word))
            .collect();
        Ok(())
    }

    pub(super) fn read_environment(
        &self,
        server: &mut Server,
        places: &Places,
    ) -> Result<(), String> {
        let inherited = inherited_environment(&[]);
        let written = self
            .env
            .iter()
            .filter(|(_, value)| !value.is_null())
            .map(|(name, value)| (name, text(value)));
        for (name, value) in written.chain(
            self.env_vars
                .iter()
                .map(|name| (name, format!("${{{name}}}"))),
        ) {
            if referenced_variable(&value) == Some(name)
                && inherited.iter().any(|(known, _)| known == name.as_str())
            {
                continue;
            }
            match setting(name, &value, places) {
                Some(value) => drop(server.connection.env.insert(name.clone(), value)),
                None => require_variable(server, name, &value)?,
            }
        }
        Ok(())
    }
}

/// The value to write into the configuration, unless it has to be a credential.
fn setting(name: &str, value: &str, places: &Places) -> Option<String> {
    let expanded = places.expand(value)?;
    // `${API_KEY:-}` has an empty default, but is a secret all the same.
    let is_secret = is_secret_setting(
        name,
        if expanded.is_empty() {
            value
        } else {
            &expanded
        },
    );
    (!is_secret).then_some(expanded)
}

fn require_variable(server: &mut Server, name: &str, value: &str) -> Result<(), String> {
    if !is_variable_name(name) {
        return Err("one of its variables has no valid name".into());
    }
    match referenced_variable(value).filter(|source| *source != name) {
        Some(source) => server.require(name, None, &format!("the value of {source}")),
        None => server.require(name, None, "the value that its host gives it"),
    }
}

/// Hosts take a number or a boolean where they mean a string.
fn text(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}
