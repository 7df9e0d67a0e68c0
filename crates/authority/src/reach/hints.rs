//! Guessing which grant a failed command lacked. The kernel does not report what it refused.

use std::collections::BTreeSet;
use std::path::Path;

use bailiwick_core::{Context, Grant, Manifest, Resource, Rules, Template, Verb};

use crate::Config;

/// The programs that each bundle is for.
const BUNDLE_OF: [(&str, &[&str]); 4] = [
    ("cargo", &["cargo", "rustc"]),
    ("git", &["git"]),
    ("node", &["npm", "npx", "pnpm", "yarn"]),
    ("python", &["pip", "pip3", "uv", "pytest"]),
];

impl Config {
    /// Sentences on what a confined command may have lacked, likeliest first.
    pub fn hints(&self, command: &[String], directory: &Path, manifest: &Manifest) -> Vec<String> {
        let direct = Rules::new(manifest.direct.clone());
        let grants: Vec<Grant> = manifest
            .grants
            .iter()
            .map(|held| held.grant.clone())
            .collect();
        let is_break = |c: char| c.is_whitespace() || "\"'`;&|<>()=,".contains(c);
        let words: BTreeSet<&str> = command
            .iter()
            .flat_map(|word| word.split(is_break))
            .collect();
        let mut hints = Vec::new();
        for (bundle, programs) in BUNDLE_OF {
            if programs.iter().any(|program| words.contains(program))
                && !manifest.bundles.iter().any(|name| name == bundle)
            {
                hints.push(format!("--use {bundle}, which opens that toolchain"));
            }
        }
        for grant in &grants {
            for resource in grant
                .resources
                .iter()
                .filter(|resource| resource.kind() == "file")
            {
                let what = format!("{} {}", grant.verb, self.shorten(resource));
                match self.kernel_holds(grant, resource, &grants) {
                    Err(why) if !direct.covers(&grant.verb, resource) => {
                        hints.push(format!(
                            "direct access to {what}: {why}, so only the gateway's tools serve it"
                        ));
                    }
                    Ok(())
                        if grant.verb == Verb::Write
                            && !resource.is_literal()
                            && !direct.covers(&Verb::Delete, resource) =>
                    {
                        hints.push(format!(
                            "delete {}, if it renames or removes files",
                            self.shorten(resource)
                        ));
                    }
                    _ => {}
                }
            }
        }
        let started_with = super::start_up_needs(command);
        let context = Context {
            directory: directory.to_str(),
            ..self.context()
        };
        for resource in words
            .iter()
            .filter(|word| command.first().is_none_or(|program| program != *word))
            .filter_map(|word| path_named(word, &context))
        {
            let path = resource.root_path().unwrap_or_default();
            let is_base = || {
                bailiwick_sandbox::base()
                    .iter()
                    .any(|base| Path::new(&path).starts_with(base))
            };
            if started_with
                .iter()
                .any(|open| Path::new(&path).starts_with(open))
                || is_base()
                || path.starts_with("/dev/")
            {
                continue;
            }
            let lacking = [Verb::Read, Verb::Write]
                .into_iter()
                .filter(|verb| !direct.covers(verb, &resource));
            let verbs: Vec<_> = lacking
                .filter(|verb| self.policy.could_allow(verb, &resource))
                .map(|verb| verb.to_string())
                .collect();
            if !verbs.is_empty() {
                hints.push(format!(
                    "{} {}, which the command names",
                    verbs.join(" or "),
                    self.shorten(&resource)
                ));
            } else if !self.policy.could_allow(&Verb::Read, &resource) {
                hints.push(format!(
                    "read {}, which the policy lets no run have",
                    self.shorten(&resource)
                ));
            }
        }
        let here = directory
            .to_str()
            .and_then(|here| Resource::tree(here).ok());
        if let Some(here) =
            here.filter(|here| hints.is_empty() && !direct.covers(&Verb::Read, here))
        {
            hints.push(format!(
                "read {}: it sees only the granted part of its folder",
                self.shorten(&here)
            ));
        }
        hints
    }
}

/// The file that a word of a command seems to name.
fn path_named(word: &str, context: &Context<'_>) -> Option<Resource> {
    let resource = "file:{path}"
        .parse::<Template>()
        .ok()?
        .resolve(&|_| Some(word), context)
        .ok()?;
    let path = resource.root_path()?;
    let is_plausible =
        Path::new(&path).exists() || (word.contains('/') && Path::new(&path).parent()?.is_dir());
    is_plausible.then_some(resource)
}
