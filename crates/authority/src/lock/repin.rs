//! The operator's changes to the pins: worked out, shown, and only then put in force.

use std::collections::BTreeSet;
use std::path::PathBuf;

use bailiwick_core::Digest;
use serde::Serialize;

use super::state::{State, read, rewrite};
use super::{Difference, Lock, Pins, Stage, TextPin};
use crate::{Authority, Changed, Error};

/// How many recent calls are decided again.
const RECENT_CALLS: usize = 2000;

/// A change that is not in force yet.
#[derive(Debug, Serialize)]
pub struct Repin {
    pub differences: Vec<Difference>,
    /// Who gets the new pins. Empty for everyone.
    pub audience: BTreeSet<String>,
    /// Recent calls that would be decided differently.
    pub calls: Vec<Changed>,
    /// The profiles and workflows that get their kept text back.
    pub restores: Vec<PathBuf>,
    #[serde(skip)]
    texts: Vec<TextPin>,
    #[serde(skip)]
    before: State,
    #[serde(skip)]
    after: State,
}

impl Authority {
    /// Pins `present` for `audience`. If it is `everything`, what it lacks is unpinned.
    pub fn repin(
        &self,
        present: Pins,
        everything: bool,
        audience: BTreeSet<String>,
    ) -> Result<Repin, Error> {
        let before = self.lock_state()?;
        let mut after = before.clone();
        let stage = after.lock.staged.take().unwrap_or_default();
        let mut staged = stage.pins.outside(&present);
        let mut shown = before.lock.pinned.clone();
        shown.overlay(present.clone());
        if !audience.is_empty() {
            staged.overlay(present.unlike(&before.lock.pinned));
            after.stage(audience.clone(), staged);
        } else if everything {
            after.advance(present.clone());
            (after.lock.pinned, shown) = (present.clone(), present);
        } else {
            after.advance(present);
            after.stage(stage.audience, staged);
        }
        self.proposed(before, after, &shown, audience)
    }

    /// Gives the staged pins of `names`, or all of them, to everyone.
    pub fn promotion(&self, names: &[String]) -> Result<Repin, Error> {
        let staged = self.lock()?.staged.unwrap_or_default().pins.named(names);
        if staged.is_empty() {
            let why = "nothing is staged; stage a change with `bailiwick pin --trial` or `--for`";
            return Err(Error::Pin(why.to_owned()));
        }
        self.repin(staged, false, BTreeSet::new())
    }

    /// Withdraws what is staged for `names`, or else undoes their last change.
    pub fn rollback(&self, names: &[String]) -> Result<Repin, Error> {
        let before = self.lock_state()?;
        let mut after = before.clone();
        let stage = before.lock.staged.clone().unwrap_or_default();
        let mut undone = stage.pins.clone().named(names);
        if undone.is_empty() {
            let mut changes = after.history.iter_mut().rev();
            let last = changes.find(|it| !Pins::clone(it).named(names).is_empty());
            let last = last.ok_or_else(|| Error::Pin("there is no earlier pin".to_owned()))?;
            undone = last.clone().named(names);
            *last = last.clone().outside(&undone);
            after.lock.pinned.overlay(undone.clone());
        } else {
            after.stage(stage.audience, stage.pins.outside(&undone));
        }
        let (old, new) = (before.lock.newest(), after.lock.newest());
        let kept = after.lock.pinned.clone().among(&undone);
        let profiles = kept.profiles.into_iter().filter_map(|(name, text)| {
            let (path, _) = self.config.servers.get(&name)?.profile_file.as_ref()?;
            Some((path.clone(), text))
        });
        // A name from a lock that was written elsewhere must not lead out of the folder.
        let workflows = kept.workflows.into_iter().filter(|it| !it.0.contains('/'));
        let workflows = workflows.map(|(name, it)| (self.config.workflow_path(&name).into(), it));
        let (restores, texts) = profiles.chain(workflows).unzip();
        Ok(Repin {
            differences: old.differences(&new),
            audience: BTreeSet::new(),
            calls: self.calls_stopped_by(&new, RECENT_CALLS)?,
            restores,
            texts,
            before,
            after,
        })
    }

    /// Puts a change in force, if the pins are still those that it was shown against.
    ///
    /// It overwrites a lock file that was changed by anything else.
    pub fn apply(&self, repin: &Repin) -> Result<(), Error> {
        self.change_lock(|state| {
            if state.lock != repin.before.lock {
                let why = "the pins changed meanwhile, so nothing was done; repeat the command";
                return Err(Error::Pin(why.to_owned()));
            }
            for (path, text) in repin.restores.iter().zip(&repin.texts) {
                rewrite(path, &text.text())?;
            }
            *state = repin.after.clone();
            state.file = read(&self.lock_path())?.map(Digest::of);
            Ok(())
        })
    }

    /// What accepting a lock file that was changed elsewhere would put in force.
    pub(crate) fn foreign_differences(&self) -> Result<Vec<Difference>, Error> {
        let before = self.lock_state()?;
        let foreign = self.foreign_lock(&before)?.map(|text| Lock::parse(&text));
        let Some(Ok(foreign)) = foreign else {
            return Ok(Vec::new());
        };
        let mut after = before.clone();
        after.adopt(foreign);
        let mut all = before.lock.pinned.differences(&after.lock.pinned);
        if let Some(stage) = after.lock.staged.as_ref() {
            let audience = Vec::from_iter(stage.audience.iter().cloned()).join(", ");
            let staged = after.lock.pinned.differences(&after.lock.newest());
            all.extend(staged.into_iter().map(|it| Difference {
                what: format!("{}, for {audience}", it.what),
                ..it
            }));
        }
        Ok(all)
    }

    fn proposed(
        &self,
        before: State,
        after: State,
        shown: &Pins,
        audience: BTreeSet<String>,
    ) -> Result<Repin, Error> {
        let mut calls = self.what_if(RECENT_CALLS)?;
        calls.extend(self.calls_stopped_by(shown, RECENT_CALLS)?);
        // Earlier stages go to the new audience too, so they are shown again.
        let shown = match audience.is_empty() {
            true => shown.clone(),
            false => after.lock.newest(),
        };
        Ok(Repin {
            differences: before.lock.pinned.differences(&shown),
            audience,
            calls,
            restores: Vec::new(),
            texts: Vec::new(),
            before,
            after,
        })
    }
}

impl State {
    fn stage(&mut self, audience: BTreeSet<String>, pins: Pins) {
        self.lock.staged = (!pins.is_empty()).then_some(Stage { audience, pins });
    }
}
