//! What `bailiwick.lock` holds. Every map is sorted, so the same pins give the same bytes.

use std::collections::{BTreeMap, BTreeSet};

use bailiwick_core::{Digest, Manifest};
use serde::{Deserialize, Serialize};

use super::Definition;

const VERSION: u32 = 1;

pub type Definitions = BTreeMap<String, Definition>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lock {
    version: u32,
    pub pinned: Pins,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub staged: Option<Stage>,
}

/// Newer pins, which replace the others for some runs only.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stage {
    /// `trial`, `workflow:NAME` and `user:NAME`.
    pub audience: BTreeSet<String>,
    pub pins: Pins,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Pins {
    pub servers: BTreeMap<String, ServerPin>,
    /// By the name of the server that uses it.
    pub profiles: BTreeMap<String, TextPin>,
    pub workflows: BTreeMap<String, TextPin>,
    pub skills: BTreeMap<String, SkillPin>,
}

/// A part that is `None` has not been used yet, and its first use pins it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ServerPin {
    pub source: String,
    /// As the server gives it. It is shown, and decides nothing.
    pub version: Option<String>,
    pub program: Option<ProgramPin>,
    pub tools: Option<Definitions>,
    pub prompts: Option<Definitions>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ProgramPin {
    pub package: Option<String>,
    pub maintainer: Option<String>,
    /// The program, its scripts and its package's folder.
    pub files: BTreeMap<String, Digest>,
}

/// A file's whole text, by lines so that a diff of the lock shows what changed in it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TextPin {
    pub lines: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SkillPin {
    pub files: BTreeMap<String, Digest>,
    pub grants: String,
}

impl Default for Lock {
    fn default() -> Lock {
        Lock {
            version: VERSION,
            pinned: Pins::default(),
            staged: None,
        }
    }
}

impl Lock {
    pub(super) fn parse(text: &[u8]) -> Result<Lock, String> {
        let lock: Lock = serde_json::from_slice(text).map_err(|error| error.to_string())?;
        match lock.version {
            VERSION => Ok(lock),
            other => Err(format!("it has version {other}, and not {VERSION}")),
        }
    }

    pub(super) fn text(&self) -> serde_json::Result<String> {
        Ok(serde_json::to_string_pretty(self)? + "\n")
    }

    /// One pin, as it applies to a run: `lock.pin(manifest, |pins| pins.skills.get(name))`.
    pub fn pin<'l, T>(
        &'l self,
        run: &Manifest,
        find: impl Fn(&'l Pins) -> Option<&'l T>,
    ) -> Option<&'l T> {
        let stage = self.staged.as_ref().filter(|stage| stage.includes(run));
        let staged = stage.and_then(|stage| find(&stage.pins));
        staged.or_else(|| find(&self.pinned))
    }

    pub fn is_staged_for(&self, run: &Manifest) -> bool {
        self.staged.iter().any(|stage| stage.includes(run))
    }

    /// The pins as they would be once the stage is promoted.
    pub fn newest(&self) -> Pins {
        let mut pins = self.pinned.clone();
        pins.overlay(self.staged.clone().unwrap_or_default().pins);
        pins
    }
}

impl Stage {
    fn includes(&self, run: &Manifest) -> bool {
        self.audience.iter().any(|who| match who.split_once(':') {
            Some(("workflow", name)) => run.workflow.as_deref() == Some(name),
            Some(("user", name)) => run.user == name,
            _ => run.trial && who == "trial",
        })
    }
}

/// Does the same to each section of two sets of pins.
macro_rules! each_section {
    ($ours:expr, $theirs:expr, |$a:ident, $b:ident| $body:expr) => {
        each_section!($ours, $theirs, $a, $b, $body, servers profiles workflows skills)
    };
    ($ours:expr, $theirs:expr, $a:ident, $b:ident, $body:expr, $($section:ident)*) => {
        $({
            let ($a, $b) = (&mut $ours.$section, &$theirs.$section);
            $body;
        })*
    };
}

impl Pins {
    pub fn is_empty(&self) -> bool {
        *self == Pins::default()
    }

    pub fn overlay(&mut self, newer: Pins) {
        each_section!(self, newer, |ours, theirs| ours.extend(theirs.clone()));
    }

    /// Those that `other` has too, in any version.
    pub(super) fn among(mut self, other: &Pins) -> Pins {
        each_section!(self, other, |ours, theirs| ours
            .retain(|name, _| theirs.contains_key(name)));
        self
    }

    /// Those that `other` has in no version.
    pub(super) fn outside(mut self, other: &Pins) -> Pins {
        each_section!(self, other, |ours, theirs| ours
            .retain(|name, _| !theirs.contains_key(name)));
        self
    }

    /// Those that `other` lacks, or has in another version.
    pub(super) fn unlike(mut self, other: &Pins) -> Pins {
        each_section!(self, other, |ours, theirs| ours
            .retain(|name, pin| theirs.get(name) != Some(pin)));
        self
    }

    /// Those with one of these names. No names choose all.
    pub fn named(mut self, names: &[String]) -> Pins {
        let none = Pins::default();
        each_section!(self, none, |ours, _theirs| ours
            .retain(|name, _| names.is_empty() || names.contains(name)));
        self
    }
}

impl TextPin {
    pub(crate) fn of(text: &str) -> TextPin {
        let lines = text.split('\n').map(str::to_owned).collect();
        TextPin { lines }
    }

    pub(super) fn text(&self) -> String {
        self.lines.join("\n")
    }
}
