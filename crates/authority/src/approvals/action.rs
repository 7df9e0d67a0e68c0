//! Approvals of one exact call.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

use bailiwick_core::{Addition, Call, Class, Digest, Files, Label, Step, Unconfirmed};
use bailiwick_planner::intent;
use bailiwick_store::{Approval, ApprovalKind, ApprovalState, Move, Run, StoreError};
use serde::{Deserialize, Serialize};

use super::{Background, Presence};
use crate::home::new_id;
use crate::{Authority, Disk, Error, Home, now};

/// One call, as its approver sees it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Action {
    pub server: String,
    pub tool: String,
    /// The arguments, whole, as they will be sent.
    pub arguments: String,
    pub effects: Vec<ActionEffect>,
    /// Why it needs a person.
    pub why: String,
    /// What would let the run use the same destinations without asking.
    pub destinations: Vec<Addition>,
    /// How often the run has done this very thing already.
    pub done_before: usize,
    pub binding: Binding,
    /// Disabling any of these names voids it.
    pub relies_on: Vec<String>,
    pub background: Background,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ActionEffect {
    pub verb: String,
    pub resource: String,
    /// The intent never named it.
    pub unnamed: bool,
}

/// All that an approval depends on, besides the run, the tool and the arguments that key it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Binding {
    pub tool: Option<Digest>,
    pub policy: Digest,
    /// The resources that the arguments lead to, once links are followed.
    pub targets: Vec<String>,
    /// The content hash of each file or folder touched.
    pub files: BTreeMap<String, String>,
    /// The version of the object touched, as its server gives it.
    pub version: Option<String>,
    pub label: Label,
}

/// What an action came to.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outcome {
    /// The server's result, kept to answer a repeat.
    pub result: Option<String>,
    pub error: Option<String>,
    /// The backend's id for the object, as JSON.
    pub object: Option<String>,
    pub version: Option<String>,
}

impl Binding {
    /// What differs from how things now are, or `None` if nothing does.
    pub fn change(&self, now: &Binding) -> Option<String> {
        let file = || {
            self.files
                .iter()
                .find(|(path, hash)| now.files.get(*path) != Some(hash))
        };
        let version = |binding: &Binding| binding.version.clone().unwrap_or_default();
        Some(match () {
            () if self.tool != now.tool => "the tool's definition changed".to_owned(),
            () if self.policy != now.policy => "the configuration changed".to_owned(),
            () if self.targets != now.targets => {
                format!("the target changed to {}", now.targets.join(", "))
            }
            () if self.version != now.version => {
                format!(
                    "the object changed from version {} to {}",
                    version(self),
                    version(now)
                )
            }
            () if !self.label.is_like(&now.label) => {
                "the run has since read something that changes its label".to_owned()
            }
            () => format!("the content of {} changed", file()?.0),
        })
    }
}

impl Authority {
    /// Reads the files that a call touches, so it blocks for as long as that takes.
    pub fn binding(
        &self,
        call: &Call<'_>,
        tool: Option<Digest>,
        version: Option<String>,
        label: &Label,
    ) -> Result<Binding, Error> {
        let paths = call
            .effects()
            .iter()
            .filter_map(|effect| effect.resource.root_path());
        Ok(Binding {
            tool,
            policy: self.config.policy.digest,
            targets: call
                .effects()
                .iter()
                .map(|effect| effect.resource.to_string())
                .collect(),
            files: content_hashes(paths)?,
            version,
            label: label.clone(),
        })
    }

    /// Puts one call before a person. `names` are the server's and the tool's.
    pub fn ask_action(
        &self,
        run: &Run,
        key: Digest,
        (server, tool): (&str, &str),
        arguments: &str,
        call: &Unconfirmed<'_>,
        binding: Binding,
    ) -> Result<Approval, Error> {
        let effects = call.call().effects().iter().map(|effect| ActionEffect {
            verb: effect.verb.to_string(),
            resource: self.config.shorten(&effect.resource),
            unnamed: (effect.class != Class::Observe || effect.resource.kind() == "file")
                && !intent::names(&run.intent, &effect.resource, &self.config.context()),
        });
        let earlier = self.home.store.approvals_of(&run.id, now())?;
        let was_sent =
            |approval: &&Approval| approval.key == key && approval.dispatcher().is_some();
        let action = Action {
            server: server.to_owned(),
            tool: tool.to_owned(),
            arguments: arguments.to_owned(),
            effects: effects.collect(),
            why: call.why.to_string(),
            destinations: call.destinations.clone(),
            done_before: earlier.iter().filter(was_sent).count(),
            binding,
            relies_on: self
                .config
                .call_names(Some(server).filter(|name| !name.is_empty()), call.call()),
            background: Background::of(run),
        };
        self.home.ask(
            run,
            ApprovalKind::Action,
            key,
            &action,
            now() + self.config.approval_ttl.millis(),
        )
    }
}

impl Home {
    /// The name under which this process dispatches. Others can tell from it whether it still lives.
    pub fn dispatcher(&self) -> Result<&str, Error> {
        if let Some(presence) = self.presence.get() {
            return Ok(&presence.name);
        }
        let claimed = Presence::claim(&self.directory, &new_id()?);
        let claimed = claimed.map_err(|cause| Error::Home {
            directory: self.directory.clone(),
            cause,
        })?;
        Ok(&self.presence.get_or_init(|| claimed).name)
    }

    /// Moves an approval on Bailiwick's own account. If another did first, gives it as it now is.
    pub fn close(
        &self,
        approval: &Approval,
        to: ApprovalState,
        reason: &str,
    ) -> Result<Approval, Error> {
        let step =
            Move::new(&approval.id, approval.state, to, "bailiwick", now()).because(Some(reason));
        match self.store.advance_approval(step) {
            Err(StoreError::ApprovalMoved { .. }) => {
                Ok(self.store.approval(&approval.id, now())?)
            }
            moved => Ok(moved?),
        }
    }

    /// Checks what can be checked without the server. The gateway checks it all again at dispatch.
    pub(super) fn close_if_stale(
        &self,
        approval: Approval,
        action: &Action,
    ) -> Result<Approval, Error> {
        match approval.state {
            ApprovalState::Dispatched
                if !approval
                    .dispatcher()
                    .is_some_and(|name| Presence::is_alive(&self.directory, name)) =>
            {
                self.close(
                    &approval,
                    ApprovalState::Unknown,
                    "the gateway stopped while it was being sent",
                )
            }
            ApprovalState::Pending | ApprovalState::Approved => {
                let run = self.find_run(approval.run.as_deref())?;
                // One run's unreadable file must not close the inbox to everyone.
                let files = match content_hashes(action.binding.files.keys().cloned()) {
                    Ok(files) => files,
                    Err(unread) => {
                        return self.close(&approval, ApprovalState::Voided, &unread.to_string());
                    }
                };
                let present = Binding {
                    policy: self
                        .store
                        .accepted_config(&run.config)?
                        .unwrap_or(action.binding.policy),
                    files,
                    label: run.label,
                    ..action.binding.clone()
                };
                match action.binding.change(&present) {
                    Some(change) => self.close(&approval, ApprovalState::Voided, &change),
                    None => Ok(approval),
                }
            }
            _ => Ok(approval),
        }
    }
}

fn content_hashes(paths: impl Iterator<Item = String>) -> Result<BTreeMap<String, String>, Error> {
    let hashed = |path: String| match content_hash(&path) {
        Ok(hash) => Ok((path, hash)),
        Err(cause) => Err(Error::Path {
            path: path.into(),
            cause,
        }),
    };
    std::collections::BTreeSet::from_iter(paths)
        .into_iter()
        .map(hashed)
        .collect()
}

/// A folder is hashed by its entries' names, sizes and change times, which no program can set.
fn content_hash(path: &str) -> io::Result<String> {
    use std::os::unix::fs::MetadataExt;
    let entry = match fs::symlink_metadata(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok("absent".to_owned());
        }
        entry => entry?,
    };
    if entry.is_file() {
        return Ok(Digest::of_reader(fs::File::open(path)?)?.to_string());
    }
    let mut stamps = Vec::new();
    Disk.walk(path, &mut |name| {
        let found = fs::symlink_metadata(Path::new(path).join(name));
        stamps.push(format!(
            "{name}\0{:?}\0",
            found
                .map(|found| (found.len(), found.ctime(), found.ctime_nsec()))
                .ok()
        ));
        Step::Descend
    })?;
    stamps.sort();
    Ok(Digest::of_joined(stamps.iter().map(String::as_bytes)).to_string())
}
