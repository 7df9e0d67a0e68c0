//! What would be pinned now, as far as files can tell.

use bailiwick_core::{Lifetime, Plan};

use super::{Pins, ServerPin, TextPin};
use crate::{Authority, Config, Error, ServerConfig, Started, Transport};

impl ServerConfig {
    /// Where it comes from. A URL's query is left out, since it may hold a secret.
    pub(super) fn source(&self) -> String {
        match &self.transport {
            Transport::Local => "local".to_owned(),
            Transport::Stdio { command, .. } => command.join(" "),
            Transport::Http(url) => format!("{}{}", url.origin().ascii_serialization(), url.path()),
        }
    }
}

impl Config {
    /// The servers whose profile is pinned in another version.
    pub fn unpinned_profiles(&self, pins: &Pins) -> Vec<String> {
        let changed = self.profile_pins().among(pins).unlike(pins);
        changed.profiles.into_keys().collect()
    }

    /// A bundled profile is part of this program, and has no pin.
    pub(crate) fn profile_pins(&self) -> Pins {
        let pin = |(name, entry): (&String, &ServerConfig)| {
            Some((name.clone(), entry.profile_file.as_ref()?.1.clone()))
        };
        Pins {
            profiles: self.servers.iter().filter_map(pin).collect(),
            ..Pins::default()
        }
    }
}

impl Authority {
    /// Starts the run in which servers are listed for pinning. It holds nothing.
    pub fn start_survey(&self) -> Result<Started, Error> {
        let plan = Plan {
            intent: "Read the servers' tools, to pin them".to_owned(),
            ttl: Lifetime::minutes(15),
            bundles: Vec::new(),
            grants: Vec::new(),
        };
        self.start_agentless(plan, "policy (pin)")
    }

    /// It starts nothing, so each server's lists are still those that are pinned.
    pub fn present_pins(&self) -> Result<Pins, Error> {
        let (mut pins, mut known) = (self.config.profile_pins(), self.lock()?.newest());
        for (name, entry) in &self.config.servers {
            let pin = ServerPin {
                source: entry.source(),
                program: self.program_of(entry)?,
                ..known.servers.remove(name).unwrap_or_default()
            };
            pins.servers.insert(name.clone(), pin);
        }
        for name in self.workflow_names() {
            let text = TextPin::of(self.config.workflow(&name)?.text());
            pins.workflows.insert(name, text);
        }
        pins.skills = self.config.skill_pins()?;
        Ok(pins)
    }
}
