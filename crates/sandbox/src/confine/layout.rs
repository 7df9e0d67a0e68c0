//! Works out from a view what to mount where. It changes nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use crate::{PRIVATE, Rights, View, base};

const TMP: &str = "/tmp";
const SHARED_MEMORY: &str = "/dev/shm";
const SPARE_TMP: &str = "/run/bailiwick/tmp";

/// Paths sort by component, so in each collection a folder comes just before what is in it.
#[derive(Default)]
pub(super) struct Layout {
    pub(super) rules: BTreeMap<PathBuf, Rule>,
    /// The host's own links among the system's paths, such as `/bin`.
    pub(super) links: Vec<(PathBuf, PathBuf)>,
    /// Folders that lead to what is shown. They are read-only, and hold nothing else of the host's.
    pub(super) skeleton: BTreeSet<PathBuf>,
    /// Empty, writable folders.
    pub(super) scratch: Vec<&'static Path>,
    pub(super) frozen: BTreeSet<PathBuf>,
    pub(super) masked: BTreeSet<PathBuf>,
    /// Folders that could be renamed, taking a frozen or masked path away with them.
    pub(super) pinned: BTreeSet<PathBuf>,
}

#[derive(Clone, Copy)]
pub(super) struct Rule {
    /// Its own, and those of the rules above it.
    pub(super) rights: Rights,
    pub(super) is_folder: bool,
}

impl Rule {
    pub(super) fn is_writable(self) -> bool {
        self.rights.write || (self.is_folder && self.rights.delete)
    }

    /// Whether a mount, read-only or not, holds these rights without Landlock.
    fn is_held_by_mount(self) -> bool {
        self.rights.read && (!self.is_folder || self.rights.write == self.rights.delete)
    }
}

impl Layout {
    pub(super) fn new(view: &View, directory: &Path) -> Self {
        let mut layout = Layout {
            frozen: view.frozen.iter().cloned().collect(),
            masked: view.masked.iter().cloned().collect(),
            ..Layout::default()
        };
        for path in base().iter().map(Path::new) {
            if path.parent().is_some_and(is_free_of_links) {
                layout.add_or_link(path, Rights::READ);
            }
        }
        for (path, rights) in &view.rules {
            layout.add(path, *rights);
        }
        layout.inherit_rights();
        layout.plan_protection();
        layout.plan_skeleton(view, directory);
        layout.plan_scratch(directory);
        layout
    }

    /// The nearest rule at or above `path`. If there is one, the path is the host's.
    pub(super) fn rule_over(&self, path: &Path) -> Option<Rule> {
        path.ancestors()
            .find_map(|above| self.rules.get(above))
            .copied()
    }

    /// Files cannot be renamed from one mount to another, so there are as few as possible.
    pub(super) fn needs_mount(&self, path: &Path, rule: Rule) -> bool {
        let outer = path.parent().and_then(|parent| self.rule_over(parent));
        outer.is_none_or(|outer| rule.is_writable() && !outer.is_writable())
    }

    /// The outermost folders of the skeleton that can be listed. The right is inherited, so none
    /// lies above a folder that was granted without it.
    pub(super) fn listable(&self) -> impl Iterator<Item = &PathBuf> {
        let blind = self
            .rules
            .iter()
            .filter(|(_, rule)| rule.is_folder && !rule.rights.list);
        let barred: BTreeSet<_> = blind.flat_map(|(path, _)| path.ancestors()).collect();
        self.skeleton.iter().filter(move |folder| {
            !barred.contains(folder.as_path())
                && folder.parent().is_none_or(|up| barred.contains(up))
        })
    }

    pub(super) fn temporary_folder(&self) -> &'static Path {
        Path::new(if self.scratch.contains(&Path::new(TMP)) {
            TMP
        } else {
            SPARE_TMP
        })
    }

    fn add_or_link(&mut self, path: &Path, rights: Rights) {
        match fs::read_link(path) {
            Ok(target) => self.links.push((path.into(), target)),
            Err(_) => self.add(path, rights),
        }
    }

    fn add(&mut self, path: &Path, mut rights: Rights) {
        if is_reserved(path) || is_within(&self.masked, path) {
            return;
        }
        if Path::new(PRIVATE).starts_with(path) {
            // The sandbox has entries of its own in this folder, so the host's come one by one.
            for entry in fs::read_dir(path).into_iter().flatten().flatten() {
                self.add_or_link(&entry.path(), rights);
            }
            return;
        }
        // Root needs no capability to change the kernel's settings under `/sys`.
        if is_within(&self.frozen, path) || path.starts_with("/sys") {
            (rights.write, rights.delete) = (false, false);
        }
        if let Ok(metadata) = fs::symlink_metadata(path)
            && rights != Rights::default()
        {
            let is_folder = metadata.is_dir();
            let rule = self
                .rules
                .entry(path.into())
                .or_insert(Rule { rights, is_folder });
            rule.rights = sum(rule.rights, rights);
        }
    }

    fn inherit_rights(&mut self) {
        for (path, mut rule) in std::mem::take(&mut self.rules) {
            let outer = self.rule_over(&path).map(|outer| outer.rights);
            rule.rights = sum(rule.rights, outer.unwrap_or_default());
            self.rules.insert(path, rule);
        }
    }

    /// Keeps only the protections that a rule makes necessary.
    fn plan_protection(&mut self) {
        let is_writable = |path: &Path| self.rule_over(path).is_some_and(Rule::is_writable);
        let is_nested = |set, path: &Path| path.parent().is_some_and(|up| is_within(set, up));
        let mut masked = self.masked.clone();
        masked.retain(|path| self.rule_over(path).is_some() && !is_nested(&self.masked, path));
        let mut frozen = self.frozen.clone();
        frozen.retain(|path| {
            is_writable(path) && !is_nested(&self.frozen, path) && !is_within(&self.masked, path)
        });
        let above = masked
            .iter()
            .chain(&frozen)
            .flat_map(|path| path.ancestors().skip(1));
        let movable = above.filter(|folder| folder.parent().is_some_and(is_writable));
        self.pinned = movable.map(PathBuf::from).collect();
        (self.masked, self.frozen) = (masked, frozen);
    }

    fn plan_skeleton(&mut self, view: &View, directory: &Path) {
        let links = self.links.iter().chain(&view.links).map(|(path, _)| path);
        let parents = self
            .rules
            .keys()
            .chain(links)
            .filter_map(|path| path.parent());
        let folders = view.folders.iter().map(PathBuf::as_path);
        let own = [directory, Path::new(TMP), Path::new("/etc")];
        let wanted = parents.chain(folders).chain(own).flat_map(Path::ancestors);
        let missing = wanted.filter(|path| self.rule_over(path).is_none() && !is_reserved(path));
        self.skeleton = missing.map(PathBuf::from).collect();
    }

    /// What is mounted below a scratch folder inherits all its rights from Landlock. So the folder
    /// stays read-only unless the mounts alone hold the rules there.
    fn plan_scratch(&mut self, directory: &Path) {
        for folder in [TMP, SHARED_MEMORY].map(Path::new) {
            let mut below = self
                .rules
                .iter()
                .filter(|(path, _)| path.starts_with(folder));
            // In the working directory, a write that is going to be lost must fail.
            let is_free = self.rule_over(folder).is_none() && folder != directory;
            if is_free && below.all(|(_, rule)| rule.is_held_by_mount()) {
                self.scratch.push(folder);
            }
        }
        if !self.scratch.contains(&Path::new(TMP)) {
            self.scratch.push(Path::new(SPARE_TMP));
        }
    }
}

/// Whether the sandbox has its own version of `path`, which no rule replaces with the host's.
fn is_reserved(path: &Path) -> bool {
    let is_device = path.starts_with("/dev") && !path.starts_with(SHARED_MEMORY);
    is_device || path.starts_with("/proc") || path.starts_with(PRIVATE)
}

fn is_within(set: &BTreeSet<PathBuf>, path: &Path) -> bool {
    path.ancestors().any(|above| set.contains(above))
}

fn is_free_of_links(path: &Path) -> bool {
    fs::canonicalize(path).is_ok_and(|real| real == path)
}

fn sum(one: Rights, other: Rights) -> Rights {
    let read = one.read || other.read;
    Rights {
        list: read || one.list || other.list,
        read,
        write: one.write || other.write,
        delete: one.delete || other.delete,
    }
}
