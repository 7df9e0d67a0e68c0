//! Bundles: named sets of grants for a toolchain, expanded for this machine before signing.

mod built_in;
mod prepare;
mod settings;

use std::collections::BTreeMap;

use bailiwick_core::text::{quoted, suggestion};
use bailiwick_core::{Context, Grant};
use bailiwick_planner::Mistake;

pub(crate) use prepare::prepare;
pub(crate) use settings::Tool;
pub use settings::registry_pattern;

use built_in::{BUILT_IN, BuiltIn};

/// The built-in bundles, with those that the configuration extends or defines.
#[derive(Debug, Default)]
pub(crate) struct Bundles {
    configured: BTreeMap<String, Vec<Grant>>,
}

impl Bundles {
    pub(crate) fn extend(&mut self, name: &str, grants: Vec<Grant>) {
        let known = self.configured.entry(canonical(name).to_owned());
        known.or_default().extend(grants);
    }

    pub(crate) fn expand(&self, name: &str, context: &Context<'_>) -> Result<Vec<Grant>, Mistake> {
        let configured = self.configured.get(canonical(name));
        let mut grants = match BuiltIn::named(canonical(name))? {
            Some(bundle) => bundle.grants(context)?,
            None if configured.is_some() => Vec::new(),
            None => return Err(self.unknown(name)),
        };
        for grant in configured.into_iter().flatten() {
            // `init` writes down registries that the user's settings may name too.
            let mut new = grant.clone();
            new.resources
                .retain(|resource| !grants.iter().any(|old| holds(old, grant, resource)));
            grants.extend((!new.resources.is_empty()).then_some(new));
        }
        Ok(grants)
    }

    /// Whether the configuration, and not the built-in bundle, is what names this resource.
    pub(crate) fn is_extended_by(&self, name: &str, resource: &bailiwick_core::Resource) -> bool {
        let mut added = self.configured.get(name).into_iter().flatten();
        added.any(|grant| grant.resources.contains(resource))
    }

    fn unknown(&self, name: &str) -> Mistake {
        let built_in = BUILT_IN.iter().map(|(name, _)| *name);
        let others = self.configured.keys().map(String::as_str);
        let known: std::collections::BTreeSet<&str> = built_in.chain(others).collect();
        let advice = suggestion(name, known);
        Mistake::new(
            name,
            format!("there is no bundle {}; {advice}", quoted(name)),
        )
    }
}

/// The name that a bundle is recorded under.
pub(crate) fn canonical(name: &str) -> &str {
    match name {
        "npm" => "node",
        _ => name,
    }
}

/// Whether `grant` lists `resource`, with the verb and limits of `like`.
pub(crate) fn holds(grant: &Grant, like: &Grant, resource: &bailiwick_core::Resource) -> bool {
    grant.verb == like.verb && grant.limits == like.limits && grant.resources.contains(resource)
}

/// The URL patterns of the registries that the user's own settings name, for a built-in bundle.
pub fn known_registries(bundle: &str) -> Vec<String> {
    let bundle = BuiltIn::named(bundle).ok().flatten();
    let downloads = bundle.and_then(|bundle| bundle.settings().downloads());
    let patterns = downloads.into_iter().flat_map(|grant| grant.resources);
    patterns.map(|pattern| pattern.to_string()).collect()
}
