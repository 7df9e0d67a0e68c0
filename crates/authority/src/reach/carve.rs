//! Cutting what is forbidden or limited out of what is opened.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use bailiwick_core::{Class, Files, Grant, NameFilter, Policy, Prohibition, Resource, Step, Verb};
use bailiwick_sandbox::View;

use super::Opening;
use super::direct::{is_plain, limited};
use crate::{Disk, Error};

/// How much of a path is kept from the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Cut {
    Frozen,
    Masked,
}

/// The patterns to cut out of some openings.
pub(super) struct Carver {
    openings: Vec<Opening>,
    patterns: Vec<(Resource, Cut)>,
    /// What a grant names, and so frees from the rule on git's settings.
    named: Vec<Resource>,
    /// The paths that could not be changed at the start, with their targets if they are links.
    before: BTreeSet<(String, Option<PathBuf>)>,
}

impl Carver {
    pub(super) fn new(policy: &Policy, grants: &[Grant], openings: Vec<Opening>) -> Carver {
        let (mut patterns, mut named) = (Vec::new(), Vec::new());
        for (pattern, why) in policy.prohibitions() {
            let changes = [Verb::Write, Verb::Delete]
                .iter()
                .any(|verb| why.applies_to(verb, Class::Change));
            patterns.extend(
                why.applies_to(&Verb::Read, Class::Observe)
                    .then(|| (pattern.clone(), Cut::Masked)),
            );
            patterns.extend(changes.then(|| (pattern.clone(), Cut::Frozen)));
            if *why == Prohibition::MustBeNamed {
                let written = grants
                    .iter()
                    .filter(|grant| grant.verb == Verb::Write && !grant.limits.restricts());
                named.extend(
                    written
                        .flat_map(|grant| &grant.resources)
                        .filter(|own| pattern.contains(own))
                        .cloned(),
                );
            }
        }
        for grant in grants.iter().filter(|grant| !grant.limits.restricts()) {
            let cut = if matches!(grant.verb, Verb::Read | Verb::List) {
                Cut::Masked
            } else {
                Cut::Frozen
            };
            for resource in &grant.resources {
                let inside = limited(policy, grants, &grant.verb, resource)
                    .filter(|part| !part.contains(resource));
                patterns.extend(inside.map(|part| (part.clone(), cut)));
            }
        }
        patterns.retain(|(pattern, _)| pattern.kind() == "file");
        Carver {
            openings,
            patterns,
            named,
            before: BTreeSet::new(),
        }
    }

    /// Keeps confidential files for the gateway to serve, unless a `direct` grant holds the whole pattern.
    pub(super) fn mask_confidential(&mut self, policy: &Policy, grants: &[Grant]) {
        let direct = grants.iter().filter(|grant| {
            grant.limits.direct && grant.verb == Verb::Read && !grant.limits.restricts()
        });
        let unmasked: Vec<&Resource> = direct.flat_map(|grant| &grant.resources).collect();
        let files = policy
            .labels
            .confidential_resources()
            .filter(|pattern| pattern.kind() == "file");
        let masked = files.filter(|pattern| !unmasked.iter().any(|open| open.contains(pattern)));
        self.patterns
            .extend(masked.map(|pattern| (pattern.clone(), Cut::Masked)));
    }

    /// Adds the openings to the view, with all that exists and must be cut out of them.
    pub(super) fn carve(&mut self, view: &mut View) -> Result<(), Error> {
        let openings = std::mem::take(&mut self.openings);
        self.openings = openings
            .into_iter()
            .filter(|opening| !self.is_cut(&opening.path, Cut::Masked))
            .collect();
        view.rules.extend(
            self.openings
                .iter()
                .map(|opening| (PathBuf::from(&opening.path), opening.rights)),
        );
        for (path, cut) in self.matches(false)? {
            if self.is_cut(&path, Cut::Frozen) {
                self.before.insert(identity(&path));
            }
            // A prohibition on a link is one on what it leads to.
            let Some(real) = Disk.resolve(&path).ok().filter(|real| Disk.exists(real)) else {
                continue;
            };
            match cut {
                Cut::Masked if self.opens(&real, |_| true) => view.masked.push(real.into()),
                Cut::Frozen if self.opens(&real, Opening::changes) => view.frozen.push(real.into()),
                Cut::Masked | Cut::Frozen => {}
            }
        }
        Ok(())
    }

    /// The paths that may not be changed and that have appeared since [`Carver::carve`].
    pub(super) fn appeared(&self) -> Result<Vec<String>, Error> {
        let found = self.matches(true)?.into_iter().map(|(path, _)| path);
        let is_new = |path: &String| {
            self.is_cut(path, Cut::Frozen)
                && self.opens(path, Opening::changes)
                && !self.before.contains(&identity(path))
        };
        Ok(found.filter(is_new).collect())
    }

    /// The topmost existing paths within the openings that some pattern cuts.
    fn matches(&self, only_writable: bool) -> Result<BTreeSet<(String, Cut)>, Error> {
        let mut found = BTreeSet::new();
        let mut consider = |path: String| {
            let cut = self.cut_of(&path);
            found.extend(cut.map(|cut| (path, cut)));
            cut
        };
        let plain = self
            .patterns
            .iter()
            .filter(|(pattern, _)| is_plain(pattern));
        let anchored = plain.filter_map(|(pattern, _)| pattern.root_path());
        let roots = self.openings.iter().map(|opening| opening.path.clone());
        for path in anchored
            .filter(|path| Disk.exists(path) && self.opens(path, |_| true))
            .chain(roots)
        {
            consider(path);
        }
        let searched = self
            .openings
            .iter()
            .filter(|o| o.is_searched && (o.changes() || !only_writable));
        let mut roots: Vec<&Path> = searched.map(|opening| Path::new(&opening.path)).collect();
        roots.sort();
        roots.dedup_by(|inner, outer| inner.starts_with(outer));
        for root in roots {
            let folder = root.display().to_string();
            let tree = Resource::tree(&folder)?;
            let is_writable = self
                .openings
                .iter()
                .any(|o| o.changes() && Path::new(&o.path).starts_with(root))
                || self.opens(&folder, Opening::changes);
            let floating = self.patterns.iter().filter(|(pattern, cut)| {
                !is_plain(pattern)
                    && pattern.overlaps(&tree)
                    && (is_writable || *cut == Cut::Masked)
            });
            let names = NameFilter::new(floating.map(|(pattern, _)| pattern));
            if names.is_empty() {
                continue;
            }
            let walked = Disk.walk(&folder, &mut |entry| {
                let is_candidate = names.admits(entry.rsplit('/').next().unwrap_or(entry));
                match is_candidate
                    .then(|| consider(format!("{folder}/{entry}")))
                    .flatten()
                {
                    Some(Cut::Masked) => Step::Skip,
                    Some(Cut::Frozen) | None => Step::Descend,
                }
            });
            walked.map_err(|cause| Error::Unsearchable {
                folder: root.to_owned(),
                cause,
            })?;
        }
        Ok(found)
    }

    fn cut_of(&self, path: &str) -> Option<Cut> {
        [Cut::Masked, Cut::Frozen]
            .into_iter()
            .find(|cut| self.is_cut(path, *cut))
    }

    /// A folder is cut only by a pattern that also covers what is in it.
    fn is_cut(&self, path: &str, wanted: Cut) -> bool {
        let is_folder = std::fs::symlink_metadata(path).is_ok_and(|entry| entry.is_dir());
        let Ok(whole) = (if is_folder {
            Resource::tree(path)
        } else {
            Resource::path(path)
        }) else {
            return true;
        };
        let is_freed = wanted == Cut::Frozen && self.named.iter().any(|own| own.contains(&whole));
        let cuts = |(pattern, cut): &(Resource, Cut)| {
            *cut == wanted
                && pattern.contains(&whole)
                && !(is_freed && self.named.iter().any(|own| pattern.contains(own)))
        };
        self.patterns.iter().any(cuts)
    }

    fn opens(&self, path: &str, kind: impl Fn(&Opening) -> bool) -> bool {
        self.openings
            .iter()
            .any(|opening| kind(opening) && Path::new(path).starts_with(&opening.path))
    }
}

impl Opening {
    fn changes(&self) -> bool {
        self.rights.write || self.rights.delete
    }
}

fn identity(path: &str) -> (String, Option<PathBuf>) {
    (path.to_owned(), std::fs::read_link(path).ok())
}
