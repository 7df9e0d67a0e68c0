//! Which file grants the kernel can hold exactly. The rest are served by the gateway alone.

use std::path::Path;

use bailiwick_core::{Ceiling, Files, Grant, Policy, Resource, Verb};

use super::rights;
use crate::{Config, Disk};

impl Config {
    /// The parts of `grants` that a confined program may use without the gateway.
    pub(crate) fn direct(&self, grants: &[Grant]) -> Vec<Grant> {
        let direct = grants.iter().map(|grant| {
            let held = grant
                .resources
                .iter()
                .filter(|resource| self.kernel_holds(grant, resource, grants).is_ok());
            grant.on(held.cloned().collect())
        });
        direct.filter(|grant| !grant.resources.is_empty()).collect()
    }

    /// Why the kernel cannot hold one resource of a grant, if it cannot.
    pub(crate) fn kernel_holds(
        &self,
        grant: &Grant,
        resource: &Resource,
        all: &[Grant],
    ) -> Result<(), &'static str> {
        let root = resource
            .root_path()
            .filter(|_| rights(&grant.verb).is_some())
            .ok_or("it is not about files")?;
        let limited: Vec<&Resource> = limited(&self.policy, all, &grant.verb, resource).collect();
        if limited.iter().any(|pattern| pattern.contains(resource)) {
            return Err("it has limits");
        }
        let mut classed = self.policy.labels.confidential_resources();
        if classed.any(|pattern| {
            pattern.contains(resource) && !(grant.limits.direct && resource.contains(pattern))
        }) {
            return Err("it is confidential");
        }
        let changes = matches!(grant.verb, Verb::Write | Verb::Delete);
        // What exists can be frozen, but a name cannot be kept from being created.
        let can_be_frozen = |pattern: &&Resource| {
            is_plain(pattern) && pattern.root_path().is_some_and(|path| Disk.exists(&path))
        };
        if changes && !limited.iter().all(can_be_frozen) {
            return Err("part of it has limits");
        }
        if !is_plain(resource) || root == "/" {
            return Err("it is a pattern");
        }
        let will_be_made = || {
            let makes =
                |other: &Grant| other.verb == Verb::Write && other.resources.contains(resource);
            !resource.is_literal() && all.iter().any(makes)
        };
        match on_disk(&root) {
            None if will_be_made() => Ok(()),
            None => Err("it does not exist yet"),
            Some(path) if Path::new(&path).is_dir() => match resource.is_literal() {
                true => Err("it is a folder without its content"),
                false => Ok(()),
            },
            Some(_) if matches!(grant.verb, Verb::Read | Verb::Write) => Ok(()),
            Some(_) => Err("it is a single file"),
        }
    }
}

/// The patterns with limits, in the grants or the ceiling, that govern some of `resource`.
pub(super) fn limited<'a>(
    policy: &'a Policy,
    grants: &'a [Grant],
    verb: &'a Verb,
    resource: &'a Resource,
) -> impl Iterator<Item = &'a Resource> {
    let ceiling = match &policy.ceiling {
        Ceiling::Any => None,
        Ceiling::Only(rules) => Some(rules.grants()),
    };
    let patterns = move |grant: &'a Grant| {
        let applies =
            grant.limits.restricts() && (grant.verb.covers(verb) || verb.covers(&grant.verb));
        grant
            .resources
            .iter()
            .filter(move |pattern| applies && pattern.overlaps(resource))
    };
    // A wider grant of the same run does not govern here, but the ceiling always does.
    let own = grants
        .iter()
        .flat_map(patterns)
        .filter(move |p| !p.contains(resource) || resource.contains(p));
    own.chain(ceiling.into_iter().flatten().flat_map(patterns))
}

/// Whether it is one path, or one path and all below it.
pub(super) fn is_plain(pattern: &Resource) -> bool {
    pattern.is_literal()
        || pattern
            .root_path()
            .is_some_and(|root| Resource::tree(&root).as_ref() == Ok(pattern))
}

/// The path as it is spelt on disk, if it exists and no link leads away from it.
pub(super) fn on_disk(path: &str) -> Option<String> {
    let real = Disk.resolve(path).ok().filter(|real| Disk.exists(real))?;
    (real == path || Resource::path(&real).ok()? == Resource::path(path).ok()?).then_some(real)
}
