//! What a person can do to a proposal: drop part of it, write it out to edit, and save it.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use bailiwick_core::{Grant, Lifetime, Origin};
use serde::Serialize;

use crate::{Config, Error, Proposal};

/// A grant or a whole bundle, which can be dropped by its place in [`Config::parts`].
#[derive(Debug)]
pub struct Part {
    pub what: String,
    /// The words of the intent that it came from.
    pub from: Option<String>,
}

#[derive(Serialize)]
struct Written<'a> {
    intent: &'a str,
    ttl: Lifetime,
    #[serde(rename = "use", skip_serializing_if = "<[_]>::is_empty")]
    bundles: &'a [String],
    grants: Vec<Grant<String>>,
}

impl Proposal {
    /// The grants that no bundle brought.
    pub(crate) fn own_grants(&self) -> impl Iterator<Item = &Grant> {
        let is_own = |grant: &&Grant| !matches!(self.origin_of(grant), Origin::Bundle(_));
        self.plan.grants.iter().filter(is_own)
    }

    /// A rewritten plan is still the same start, so it stays broad and keeps its rate and start key.
    pub fn replace_with(&mut self, mut next: Proposal) {
        next.broad = self.broad;
        next.written.limits = self.written.limits.take().or(next.written.limits);
        *self = next;
    }

    /// Removes the part at `index`, and says whether there was one.
    pub fn drop_part(&mut self, index: usize) -> bool {
        let own: Vec<Grant> = self.own_grants().cloned().collect();
        if let Some(dropped) = own.get(index) {
            self.plan.grants.retain(|grant| grant != dropped);
            return true;
        }
        let Some(bundle) = self.plan.bundles.get(index - own.len()).cloned() else {
            return false;
        };
        self.plan.bundles.retain(|name| *name != bundle);
        let origin = Origin::Bundle(bundle);
        let mut grants = std::mem::take(&mut self.plan.grants);
        grants.retain(|grant| self.origin_of(grant) != origin);
        self.plan.grants = grants;
        true
    }
}

impl Config {
    pub fn parts(&self, proposal: &Proposal) -> Vec<Part> {
        let grants = proposal.own_grants().map(|grant| Part {
            what: self.describe(grant).trim_end_matches(" ()").to_owned(),
            from: grant.from.clone(),
        });
        let bundles = proposal.plan.bundles.iter().map(|name| Part {
            what: format!("the {name} bundle"),
            from: None,
        });
        grants.chain(bundles).collect()
    }

    /// The plan as a file. Paths are relative and bundles go by name, so that it suits any checkout.
    pub fn plan_text(&self, proposal: &Proposal) -> Result<String, Error> {
        let relative = |grant: &Grant| {
            let resources = grant.resources.iter();
            grant.on(resources.map(|resource| self.shorten(resource)).collect())
        };
        let written = Written {
            intent: &proposal.plan.intent,
            ttl: proposal.plan.ttl,
            bundles: &proposal.plan.bundles,
            grants: proposal.own_grants().map(relative).collect(),
        };
        serde_saphyr::to_string(&written).map_err(|why| Error::NotSaved(why.to_string()))
    }

    /// Writes a new `workflows/NAME.yaml`, and gives its path.
    pub fn save_workflow(&self, proposal: &Proposal, name: &str) -> Result<PathBuf, Error> {
        let refused = |why: &str| Error::NotSaved(why.to_owned());
        let is_fit = |c: char| c.is_alphanumeric() || matches!(c, '-' | '_');
        if !name.starts_with(char::is_alphanumeric) || !name.chars().all(is_fit) {
            return Err(refused(
                "a workflow's name has letters, digits, `-` and `_`",
            ));
        }
        if proposal.broad {
            return Err(refused("a broad plan needs a person each time"));
        }
        let text = self.plan_text(proposal)?;
        let folder = Path::new(&self.directory).join("workflows");
        let path = folder.join(format!("{name}.yaml"));
        let written = fs::create_dir_all(&folder)
            .and_then(|()| fs::File::create_new(&path))
            .and_then(|mut file| file.write_all(text.as_bytes()));
        match written {
            Ok(()) => Ok(path),
            Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => Err(refused(&format!(
                "workflows/{name}.yaml already exists; choose another name"
            ))),
            Err(cause) => Err(refused(&format!("{}: {cause}", path.display()))),
        }
    }
}
