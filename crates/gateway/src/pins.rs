//! The pins in force, as this gateway holds them, and what a server lists checked against them.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bailiwick_authority::lock::{CHANGE_MARK, Definition, Definitions, Listed, Lock};
use bailiwick_authority::lock::{PIN_ADVICE, Stamp};
use bailiwick_authority::{Authority, Error, ServerConfig};
use bailiwick_core::json::{Json, Object};
use bailiwick_core::text::quoted;
use bailiwick_core::{Control, Digest};
use bytes::Bytes;
use parking_lot::{Mutex, RwLock};

use crate::Gateway;
use crate::mediate::Subject;
use crate::refusal::Refusal;
use crate::run::Run;

const DRIFT: &str = "drift";

pub(crate) struct HeldPins {
    path: PathBuf,
    held: RwLock<(Option<Stamp>, Arc<Held>)>,
    /// The operator's last change that agents have been told of. A first use changes no list.
    announced: Mutex<Option<Stamp>>,
    /// The operator is reading servers in order to pin them, and no agent is served.
    pub(crate) surveying: AtomicBool,
}

#[derive(Default)]
pub(crate) struct Held {
    lock: Lock,
    /// The servers whose loaded profile is not the one pinned: for everyone, and in the stage.
    other_profiles: [Vec<String>; 2],
}

impl HeldPins {
    pub(crate) fn new(authority: &Authority) -> HeldPins {
        let path = authority.accepted_lock_path();
        HeldPins {
            announced: Mutex::new(Stamp::of(&path.with_extension(CHANGE_MARK))),
            path,
            held: RwLock::default(),
            surveying: AtomicBool::new(false),
        }
    }

    /// Whether the pins differ from when this was last asked.
    pub(crate) fn have_changed(&self) -> bool {
        let stamp = Stamp::of(&self.path.with_extension(CHANGE_MARK));
        std::mem::replace(&mut *self.announced.lock(), stamp) != stamp
    }
}

impl Gateway {
    /// The pins as they are at this instant, for the price of one `stat`.
    pub(crate) fn pins(&self) -> Result<Arc<Held>, Error> {
        let stamp = Stamp::of(&self.pins.path);
        if let (known, held) = &*self.pins.held.read()
            && (*known == stamp || stamp.is_none())
        {
            return Ok(Arc::clone(held));
        }
        let lock = self.authority.lock()?;
        let config = &self.authority.config;
        let other_profiles = [&lock.pinned, &lock.newest()].map(|it| config.unpinned_profiles(it));
        let held = Arc::new(Held {
            lock,
            other_profiles,
        });
        *self.pins.held.write() = (stamp, Arc::clone(&held));
        Ok(held)
    }

    /// Refuses a server whose profile, as this gateway loaded it, is not the one pinned.
    pub(crate) fn check_profile(&self, run: &Run, entry: &ServerConfig) -> Result<(), Refusal> {
        self.pins()?.check_profile(run, entry)
    }

    /// Refuses, on the record, to execute a program that is not the one pinned.
    pub(crate) async fn check_program(&self, run: &Run, server: &str) -> io::Result<()> {
        if self.pins.surveying.load(Ordering::Relaxed) {
            return Ok(());
        }
        let (authority, standing) = (Arc::clone(&self.authority), run.standing());
        let name = server.to_owned();
        let checking = tokio::task::spawn_blocking(move || {
            let check = |entry| authority.check_program(entry, standing.scope.manifest());
            authority.config.servers.get(&name).map_or(Ok(()), check)
        });
        let Err(error) = checking.await? else {
            return Ok(());
        };
        let subject = Subject {
            method: "launch",
            server: Some(server),
            ..Subject::default()
        };
        let refusal = Refusal::new(Control::Access, DRIFT, error.to_string());
        self.refuse(run, &subject, None, refusal).await;
        let voided = self.authority.void_drifted(&run.id, server, None);
        Err(io::Error::other(voided.err().unwrap_or(error)))
    }

    /// Pins a server's first listing, and gives the pins to check a listing against.
    pub(crate) fn pins_after<'d>(
        &self,
        run: &Run,
        entry: &ServerConfig,
        which: Listed,
        version: Option<&str>,
        listing: impl Iterator<Item = &'d Bytes>,
    ) -> Result<Arc<Held>, Refusal> {
        let held = self.pins()?;
        held.check_profile(run, entry)?;
        if held.listed(run, entry, which).is_some() {
            return Ok(held);
        }
        let (listing, version) = (self.definitions(listing), self.clean(version));
        self.authority.pin_listing(entry, which, listing, version)?;
        Ok(self.pins()?)
    }

    /// Whether this item of a listing is the one pinned. `digest` spares parsing it.
    pub(crate) fn is_pinned(
        &self,
        pins: Option<&Definitions>,
        (name, item): (&str, &Bytes),
        digest: Option<Digest>,
    ) -> bool {
        let pinned = pins.and_then(|pins| Some(pins.get(name)?.digest()));
        let whole = || self.definition(item).map(|(_, it)| it.digest());
        pinned.is_some() && (pinned == digest || pinned == whole())
    }

    /// Of two items with one name, the first is kept.
    pub(crate) fn definitions<'d>(&self, items: impl Iterator<Item = &'d Bytes>) -> Definitions {
        let mut all = Definitions::new();
        for (name, definition) in items.filter_map(|item| self.definition(item)) {
            all.entry(name).or_insert(definition);
        }
        all
    }

    pub(crate) fn clean(&self, text: Option<&str>) -> Option<String> {
        text.map(|text| self.secrets.scrub(text.into()).into_owned())
    }

    /// The lock is shared, so a credential that a server repeats is kept out of it.
    fn definition(&self, item: &Bytes) -> Option<(String, Definition)> {
        let text = self.secrets.scrub(str::from_utf8(item).ok()?.into());
        let name = Object::lenient(&text)
            .ok()?
            .get("name")
            .and_then(Json::as_str)?;
        Some((name.into_owned(), Definition::new(&text)?))
    }
}

impl Held {
    pub(crate) fn listed(
        &self,
        run: &Run,
        entry: &ServerConfig,
        which: Listed,
    ) -> Option<&Definitions> {
        let (standing, name) = (run.standing(), &entry.server.name);
        let manifest = standing.scope.manifest();
        self.lock
            .pin(manifest, |it| it.servers.get(name))?
            .listed(which)
    }

    fn check_profile(&self, run: &Run, entry: &ServerConfig) -> Result<(), Refusal> {
        let ([everyone, staged], name) = (&self.other_profiles, &entry.server.name);
        let others = match self.lock.is_staged_for(run.standing().scope.manifest()) {
            true => staged,
            false => everyone,
        };
        match others.contains(name) {
            true => Err(drift(&format!("The profile of server {}", quoted(name)))),
            false => Ok(()),
        }
    }
}

/// It never repeats the changed text.
pub(crate) fn drift(what: &str) -> Refusal {
    let reason =
        format!("{what} is not the version that is pinned, so it is stopped. {PIN_ADVICE}.");
    Refusal::new(Control::Access, DRIFT, reason)
}
