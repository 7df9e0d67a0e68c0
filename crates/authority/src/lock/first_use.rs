//! Pinning what has no pin yet, and checking what has.

use bailiwick_core::Manifest;
use bailiwick_core::text::quoted;

use super::{Definitions, Pins, ServerPin, TextPin};
use crate::{Authority, Error, ServerConfig};

/// The end of every refusal for drift.
pub const PIN_ADVICE: &str = "An operator must review the change with `bailiwick pin`";

/// The lists of a server whose items are pinned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Listed {
    Tools,
    Prompts,
}

impl ServerPin {
    pub fn listed(&self, which: Listed) -> Option<&Definitions> {
        match which {
            Listed::Tools => self.tools.as_ref(),
            Listed::Prompts => self.prompts.as_ref(),
        }
    }
}

impl Authority {
    /// Pins those of `pins` that have no pin yet. One that is only staged is not a first use.
    pub fn pin_first(&self, pins: Pins) -> Result<(), Error> {
        self.change_lock(|state| {
            let new = pins.outside(&state.lock.newest());
            state.lock.pinned.overlay(new);
            Ok(())
        })
    }

    /// Pins a server's first listing.
    pub fn pin_listing(
        &self,
        entry: &ServerConfig,
        which: Listed,
        listing: Definitions,
        version: Option<String>,
    ) -> Result<(), Error> {
        self.fill_server_pin(entry, |pin| {
            pin.version = pin.version.take().or(version);
            match which {
                Listed::Tools => pin.tools.get_or_insert(listing),
                Listed::Prompts => pin.prompts.get_or_insert(listing),
            };
        })
    }

    /// Whether a server's program may be executed for this run. It reads files, so it blocks.
    pub fn check_program(&self, entry: &ServerConfig, run: &Manifest) -> Result<(), Error> {
        let (name, source) = (&entry.server.name, entry.source());
        let present = self.program_of(entry)?;
        // Another command line was accepted with the configuration. Its tools stay pinned.
        self.fill_server_pin(entry, |pin| {
            if pin.program.is_none() || pin.source != source {
                (pin.source, pin.program) = (source, present.clone());
            }
        })?;
        let lock = self.lock()?;
        let pinned = lock.pin(run, |pins| pins.servers.get(name));
        match pinned.is_some_and(|pin| pin.program == present && pin.source == entry.source()) {
            true => Ok(()),
            false => Err(drifted("the program of server", name)),
        }
    }

    /// Checks a run's workflow against its pin, or pins it.
    pub(crate) fn check_workflow(
        &self,
        run: &Manifest,
        text: Option<&TextPin>,
    ) -> Result<(), Error> {
        let (Some(name), Some(text)) = (&run.workflow, text) else {
            return Ok(());
        };
        self.pin_first(workflow(name, text.clone()))?;
        match self.lock()?.pin(run, |pins| pins.workflows.get(name)) == Some(text) {
            true => Ok(()),
            false => Err(drifted("workflow", name)),
        }
    }

    /// Approving a workflow shows its whole text, so that pins it too, unless it is being staged.
    pub(crate) fn pin_workflow(&self, name: &str, text: &str) -> Result<(), Error> {
        self.change_lock(|state| {
            let staged = state.lock.staged.clone().unwrap_or_default().pins;
            state.advance(workflow(name, TextPin::of(text)).unlike(&staged));
            Ok(())
        })
    }

    /// The servers whose tools their first use will pin.
    pub(crate) fn unpinned_servers(&self) -> Result<Vec<String>, Error> {
        let pins = self.lock()?.newest().servers;
        let is_new = |name: &&String| pins.get(*name).is_none_or(|pin| pin.tools.is_none());
        let listing = self.config.servers.iter().filter(|(_, it)| !it.is_local());
        let names = listing.map(|(name, _)| name);
        Ok(names.filter(is_new).cloned().collect())
    }

    fn fill_server_pin(
        &self,
        entry: &ServerConfig,
        fill: impl FnOnce(&mut ServerPin),
    ) -> Result<(), Error> {
        let name = &entry.server.name;
        self.change_lock(|state| {
            let mut stage = state.lock.staged.iter();
            if !stage.any(|stage| stage.pins.servers.contains_key(name)) {
                let pin = state.lock.pinned.servers.entry(name.clone());
                fill(pin.or_insert_with(|| ServerPin {
                    source: entry.source(),
                    ..ServerPin::default()
                }));
            }
            Ok(())
        })
    }
}

fn workflow(name: &str, text: TextPin) -> Pins {
    Pins {
        workflows: [(name.to_owned(), text)].into(),
        ..Pins::default()
    }
}

fn drifted(what: &str, name: &str) -> Error {
    Error::Pin(format!(
        "{what} {} is not the version that is pinned, so it was not used. {PIN_ADVICE}",
        quoted(name)
    ))
}
