//! The bundles that ship with Bailiwick, and their grants on this machine.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

use bailiwick_core::{Context, Grant, Resource, Template, Verb};
use bailiwick_planner::{Mistake, resolve_grant};
use serde::Deserialize;

use super::Tool;
use super::settings::Settings;
use crate::Source;
use crate::toolchain::Search;

pub(super) const BUILT_IN: [(&str, &str); 6] = [
    ("python", include_str!("../../bundles/python.yaml")),
    ("node", include_str!("../../bundles/node.yaml")),
    ("cargo", include_str!("../../bundles/cargo.yaml")),
    ("git", include_str!("../../bundles/git.yaml")),
    (
        "claude-code",
        include_str!("../../bundles/claude-code.yaml"),
    ),
    ("codex", include_str!("../../bundles/codex.yaml")),
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct BuiltIn {
    /// Looked up on `PATH`. Their installations can be read.
    programs: Vec<String>,
    /// Whose user-level settings name the registries, and carry over.
    settings: Option<Tool>,
    /// What the tools need in the project.
    grants: Vec<Grant<Template>>,
    /// `{cache}` stands for the bundle's cache.
    pub(super) environment: BTreeMap<String, String>,
}

impl BuiltIn {
    pub(super) fn named(name: &str) -> Result<Option<BuiltIn>, Mistake> {
        let found = BUILT_IN.iter().find(|(known, _)| *known == name);
        let parsed = found.map(|(_, text)| Source::new(name, text).parse());
        parsed.transpose().map_err(|why| Mistake::new(name, why))
    }

    pub(super) fn grants(&self, context: &Context<'_>) -> Result<Vec<Grant>, Mistake> {
        let environment: Vec<_> = std::env::vars_os().collect();
        let directory = Path::new(context.directory.unwrap_or("/"));
        let installed = self.installed(directory, &environment).paths;
        let mut grants = vec![Grant::new(
            Verb::Read,
            installed.iter().filter_map(|path| whole(path)),
        )];
        let as_written = Context {
            files: None,
            ..*context
        };
        // An earlier run could have made `target` a link, and so have chosen what is granted.
        let is_link = |resource: &Resource| {
            resource
                .root_path()
                .is_some_and(|path| Path::new(&path).is_symlink())
        };
        for written in &self.grants {
            let mut grant = resolve_grant(written, &BTreeMap::new(), &as_written)?;
            grant.resources.retain(|resource| !is_link(resource));
            grants.push(grant);
        }
        grants.extend(self.settings().downloads());
        grants.retain(|grant| !grant.resources.is_empty());
        Ok(grants)
    }

    pub(super) fn settings(&self) -> Settings {
        self.settings.map(Tool::settings).unwrap_or_default()
    }

    pub(super) fn installed<'a>(
        &self,
        directory: &'a Path,
        environment: &'a [(OsString, OsString)],
    ) -> Search<'a> {
        let mut search = Search::new(directory, environment, std::env::home_dir());
        for program in &self.programs {
            search.program(program);
        }
        search
    }
}

/// A file, or a folder with all below it.
fn whole(path: &Path) -> Option<Resource> {
    match path.is_dir() {
        true => Resource::tree(path.to_str()?).ok(),
        false => Resource::path(path.to_str()?).ok(),
    }
}
