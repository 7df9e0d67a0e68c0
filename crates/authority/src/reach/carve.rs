//! Cutting what is forbidden or limited out of what is opened.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use bailiwick_core::{Class, Files, Grant, NameFilter, Policy, Prohibition, Resource, Step, Verb};
use bailiwick_sandbox::View;

use super::Opening;
use super::direct::{is_plain, limited};
use super::search::{Search, Unlocked};
use crate::{Disk, Error};

/// How much of a path is kept from the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Cut {
    /// It may be made and changed but not removed, so it is frozen only where removing is possible.
    Kept,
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
    before: BTreeSet<(PathBuf, Option<PathBuf>)>,
}

/// What the openings hold of the patterns.
#[derive(Default)]
struct Matches {
    /// The topmost existing paths that some pattern cuts.
    found: BTreeSet<(PathBuf, Cut)>,
    search: Search,
    /// The openings that were not searched to the end.
    unfinished: Vec<(PathBuf, std::io::Error)>,
}

impl Carver {
    pub(super) fn new(policy: &Policy, grants: &[Grant], openings: Vec<Opening>) -> Carver {
        let (mut patterns, mut named) = (Vec::new(), Vec::new());
        for (pattern, why) in policy.prohibitions() {
            let changes = [(Verb::Write, Cut::Frozen), (Verb::Delete, Cut::Kept)]
                .into_iter()
                .find(|(verb, _)| why.applies_to(verb, Class::Change));
            patterns.extend(
                why.applies_to(&Verb::Read, Class::Observe)
                    .then(|| (pattern.clone(), Cut::Masked)),
            );
            patterns.extend(changes.map(|(_, cut)| (pattern.clone(), cut)));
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
            let cut = match grant.verb {
                Verb::Read | Verb::List => Cut::Masked,
                Verb::Delete => Cut::Kept,
                _ => Cut::Frozen,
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
            .filter(|opening| !self.is_cut(Path::new(&opening.path), Cut::Masked))
            .collect();
        view.rules.extend(
            self.openings
                .iter()
                .map(|opening| (PathBuf::from(&opening.path), opening.rights)),
        );
        let mut matches = self.matches(false, &mut |_| false)?;
        if let Some((folder, cause)) = matches.unfinished.pop() {
            return Err(Error::Unsearchable { folder, cause });
        }
        let Search { closed, links } = matches.search;
        self.before
            .extend(links.iter().chain(&closed).map(|path| identity(path)));
        // Nothing is known of what a closed folder holds, and the program could open it.
        let closed = closed.into_iter().map(|folder| (folder, Cut::Masked));
        for (path, cut) in matches.found.into_iter().chain(closed) {
            if self.is_cut(&path, Cut::Frozen) {
                self.before.insert(identity(&path));
            }
            // A prohibition on a link is one on what it leads to.
            let Ok(real) = path.canonicalize() else {
                continue;
            };
            match cut {
                Cut::Masked if self.opens(&real, |_| true) => view.masked.push(real),
                Cut::Frozen if self.opens(&real, Opening::changes) => view.frozen.push(real),
                Cut::Kept if self.opens(&real, |o| o.rights.delete) => view.frozen.push(real),
                Cut::Masked | Cut::Frozen | Cut::Kept => {}
            }
        }
        Ok(())
    }

    /// The paths that may not be changed and that have appeared since [`Carver::carve`].
    pub(super) fn appeared(&self, unlocked: &mut Unlocked) -> Result<BTreeSet<PathBuf>, Error> {
        let is_new = |path: &Path| !self.before.contains(&identity(path));
        let is_writable = |path: Option<&Path>| {
            let real = path.and_then(|path| path.canonicalize().ok());
            real.is_some_and(|real| self.opens(&real, Opening::changes))
        };
        let matches = self.matches(true, &mut |folder| {
            is_new(folder) && is_writable(Some(folder)) && unlocked.unlock(folder)
        })?;
        for (folder, cause) in &matches.unfinished {
            let folder = folder.display();
            log::error!("check {folder} for new hooks and settings; the search failed: {cause}");
        }
        let found = matches.found.iter().map(|(path, _)| path);
        let protected = found.filter(|path| self.is_cut(path, Cut::Frozen));
        // A new link goes, rather than the user's own file that it may lead to.
        let culprits = protected.map(|path| {
            let mut links = matches.search.links.iter();
            let link = links.find(|link| path.starts_with(link) && is_new(link));
            link.unwrap_or(path)
        });
        let planted = culprits.filter(|path| is_new(path) && is_writable(path.parent()));
        Ok(planted.cloned().collect())
    }

    fn matches(
        &self,
        only_writable: bool,
        reopen: &mut dyn FnMut(&Path) -> bool,
    ) -> Result<Matches, Error> {
        let mut matches = Matches::default();
        let mut consider = |path: PathBuf| {
            let cut = self.cut_of(&path);
            matches.found.extend(cut.map(|cut| (path, cut)));
            cut
        };
        let plain = self
            .patterns
            .iter()
            .filter(|(pattern, _)| is_plain(pattern));
        let anchored = plain.filter_map(|(pattern, _)| pattern.root_path());
        let roots = self.openings.iter().map(|opening| opening.path.clone());
        for path in anchored
            .filter(|path| Disk.exists(path) && self.opens(Path::new(path), |_| true))
            .chain(roots)
        {
            consider(path.into());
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
                || self.opens(root, Opening::changes);
            let floating = self.patterns.iter().filter(|(pattern, cut)| {
                !is_plain(pattern)
                    && pattern.overlaps(&tree)
                    && (is_writable || *cut == Cut::Masked)
            });
            let names = NameFilter::new(floating.clone().map(|(pattern, _)| pattern));
            if names.is_empty() {
                continue;
            }
            let followed: Vec<String> = floating
                .filter_map(|(pattern, _)| floating_folder(pattern))
                .collect();
            let walked = matches
                .search
                .walk(root, &followed, reopen, &mut |folder, name| {
                    let is_candidate = names.admits(&name.to_string_lossy());
                    match is_candidate.then(|| consider(folder.join(name))).flatten() {
                        Some(Cut::Masked) => Step::Skip,
                        Some(Cut::Frozen | Cut::Kept) | None => Step::Descend,
                    }
                });
            matches
                .unfinished
                .extend(walked.err().map(|cause| (root.to_owned(), cause)));
        }
        Ok(matches)
    }

    fn cut_of(&self, path: &Path) -> Option<Cut> {
        [Cut::Masked, Cut::Frozen, Cut::Kept]
            .into_iter()
            .find(|cut| self.is_cut(path, *cut))
    }

    /// A folder is cut only by a pattern that also covers what is in it.
    fn is_cut(&self, path: &Path, wanted: Cut) -> bool {
        let is_folder = std::fs::symlink_metadata(path).is_ok_and(|entry| entry.is_dir());
        let path = &path.to_string_lossy();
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

    fn opens(&self, path: &Path, kind: impl Fn(&Opening) -> bool) -> bool {
        self.openings
            .iter()
            .any(|opening| kind(opening) && path.starts_with(&opening.path))
    }
}

impl Opening {
    fn changes(&self) -> bool {
        self.rights.write || self.rights.delete
    }
}

/// The `.claude` of `**/.claude/settings.json`. A link of that name would stand in for the folder.
fn floating_folder(pattern: &Resource) -> Option<String> {
    let text = pattern.to_string();
    let (name, _) = text.split_once("**/")?.1.split_once('/')?;
    Some(name.to_owned())
}

fn identity(path: &Path) -> (PathBuf, Option<PathBuf>) {
    (path.to_owned(), std::fs::read_link(path).ok())
}
