//! Stopping a server, tool, host or credential for every run, and the names that those go by.

use std::path::Path;

use bailiwick_core::text::{quoted, suggestion};
use bailiwick_core::{Addition, Call, Operation, Resource};
use bailiwick_store::{Approval, ApprovalState, Disabled, Switch};

use crate::{Config, Credential, Error, Home, Transport, now, tool_names};

const LONGEST_NAME: usize = 4096;

impl Home {
    /// Stops a name, and voids the requests that wait for it. Returns false if it was disabled.
    pub fn disable(&self, name: &str, by: &str) -> Result<bool, Error> {
        let is_new = self.switch(name, false, by)?;
        // Reading a request voids it. That is done now, so that `enable` revives none.
        for run in self.store.live_runs(now(), u32::MAX as usize)? {
            let approvals = self.store.approvals_of(&run.id, now())?;
            for approval in approvals.iter().filter(|approval| approval.is_open()) {
                if let Err(error) = self.entry(&approval.id) {
                    self.close(approval, ApprovalState::Voided, &error.to_string())?;
                }
            }
        }
        Ok(is_new)
    }

    /// Returns false if the name was not disabled.
    pub fn enable(&self, name: &str, by: &str) -> Result<bool, Error> {
        self.switch(name, true, by)
    }

    /// What is disabled, by name.
    pub fn disabled(&self) -> Result<Vec<Disabled>, Error> {
        Ok(self.store.disabled()?)
    }

    fn switch(&self, name: &str, is_on: bool, by: &str) -> Result<bool, Error> {
        if !(1..=LONGEST_NAME).contains(&name.len()) {
            return Err(Error::BadName);
        }
        Ok(self.store.switch(Switch {
            name,
            is_on,
            by,
            time: now(),
        })?)
    }

    pub(crate) fn void_if_disabled(
        &self,
        approval: Approval,
        relies_on: &[String],
    ) -> Result<Approval, Error> {
        if approval.is_open()
            && let Some(Disabled { name, by, .. }) = first_disabled(&self.disabled()?, relies_on)
        {
            let reason = format!("{} was disabled by {by}", quoted(name));
            return self.close(&approval, ApprovalState::Voided, &reason);
        }
        Ok(approval)
    }
}

/// The first of `disabled` that is among `names`.
pub fn first_disabled<'d>(disabled: &'d [Disabled], names: &[String]) -> Option<&'d Disabled> {
    disabled.iter().find(|off| names.contains(&off.name))
}

impl Config {
    /// What to disable when an operator writes `name`. A file's path is made absolute.
    pub fn switch_name(&self, name: &str) -> Result<String, Error> {
        let mut known: Vec<String> = self.hosts.keys().cloned().collect();
        known.extend(self.credentials().filter_map(Credential::name));
        for (server, entry) in &self.servers {
            known.extend(self.server_names(server));
            known.extend(
                entry
                    .server
                    .profile
                    .tools
                    .keys()
                    .flat_map(|tool| names_of_tool(server, tool)),
            );
        }
        // Only the server itself knows the tools that no profile lists.
        let is_unlisted_tool = tool_names::split(name).is_some_and(|(server, tool)| {
            !tool.is_empty()
                && self
                    .servers
                    .get(server)
                    .is_some_and(|entry| entry.server.profile.tools.is_empty())
        });
        if is_unlisted_tool || known.iter().any(|known| known == name) {
            return Ok(name.to_owned());
        }
        known.sort();
        known.dedup();
        let real = |path: &str| Path::new(&self.directory).join(path).canonicalize().ok();
        let is_same_file = |known: &&String| {
            known.starts_with('/') && real(known).is_some_and(|file| Some(file) == real(name))
        };
        known
            .iter()
            .find(is_same_file)
            .cloned()
            .ok_or_else(|| Error::UnknownName {
                name: quoted(name),
                advice: suggestion(name, known.iter().map(String::as_str)),
            })
    }

    /// The names that stop a whole server: its own and its credential's.
    pub fn server_names(&self, server: &str) -> Vec<String> {
        let mut names = vec![server.to_owned()];
        if let Some(entry) = self.servers.get(server)
            && let Some(credential) = &entry.credential
        {
            names.extend(credential.name());
            if matches!(entry.transport, Transport::Stdio { .. }) {
                names.push(credential.variable().to_owned());
            }
        }
        names
    }

    /// The names that stop one tool.
    pub fn tool_names(&self, server: &str, tool: &str) -> Vec<String> {
        [
            self.server_names(server),
            names_of_tool(server, tool).into(),
        ]
        .concat()
    }

    /// The names that stop a request through the proxy: its hosts', and its credential's.
    pub fn url_names(&self, url: &Resource) -> Vec<String> {
        let credential = self
            .credential_for(url)
            .and_then(|(_, credential)| credential.name());
        self.hosts_of(url).chain(credential).collect()
    }

    /// The names that stop a call. `server` is the one called, or the one that makes a request.
    pub fn call_names(&self, server: Option<&str>, call: &Call<'_>) -> Vec<String> {
        let mut names = match call.operation() {
            Operation::Tool { server, name, .. } => self.tool_names(server, name),
            _ => server
                .map(|server| self.server_names(server))
                .unwrap_or_default(),
        };
        for effect in call.effects() {
            match call.operation() {
                Operation::Http { .. } => names.extend(self.url_names(&effect.resource)),
                _ => names.extend(self.hosts_of(&effect.resource)),
            }
        }
        names
    }

    /// The names that would make some part of an expansion useless.
    pub(crate) fn addition_names(&self, additions: &[Addition]) -> Vec<String> {
        let names = |resource: &Resource| {
            let written = resource.to_string();
            match written
                .strip_prefix("tool:")
                .and_then(|id| id.split_once('/'))
            {
                Some((server, tool)) => self.tool_names(server, tool),
                None => self.url_names(resource),
            }
        };
        additions
            .iter()
            .flat_map(|addition| &addition.grant.resources)
            .flat_map(names)
            .collect()
    }

    /// The narrowest host entry that holds `url` and has a credential.
    pub fn credential_for(&self, url: &Resource) -> Option<(&str, &Credential)> {
        let holding = self
            .hosts
            .iter()
            .filter(|(_, host)| host.resource.contains(url));
        let (name, _, credential) = holding
            .filter_map(|(name, host)| Some((name, &host.resource, host.credential.as_ref()?)))
            .reduce(|best, next| if best.1.contains(next.1) { next } else { best })?;
        Some((name, credential))
    }

    fn hosts_of(&self, url: &Resource) -> impl Iterator<Item = String> {
        let holding = self
            .hosts
            .iter()
            .filter(|(_, host)| host.resource.contains(url));
        holding.map(|(name, _)| name.clone())
    }
}

/// As the record writes it, and as an agent sees it.
fn names_of_tool(server: &str, tool: &str) -> [String; 2] {
    [
        format!("{server}__{tool}"),
        tool_names::exposed(server, tool),
    ]
}
