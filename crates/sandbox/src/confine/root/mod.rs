//! Builds the sandbox's root, which holds the base and the view and nothing else.

mod system;

use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::fs::{FileType, Mode, OFlags, fstat, mkdirat};
use rustix::mount::{MountPropagationFlags, UnmountFlags, mount_change, unmount};
use rustix::process::{fchdir, pivot_root};

use super::Layer::{Files, Mounts};
use super::access::Access;
use super::layout::{Layout, Rule};
use super::mounts::{INERT, READ_ONLY, Tree, bind, mount_empty, seal};
use super::namespaces::HOSTNAME;
use super::{Failure, Step};
use crate::{PRIVATE, PRIVATE_HOME, Rights, View};

const LIST: Rights = Rights {
    read: false,
    ..Rights::READ
};

const LINKS: [(&str, &str); 6] = [
    ("/dev/fd", "/proc/self/fd"),
    ("/dev/stdin", "/proc/self/fd/0"),
    ("/dev/stdout", "/proc/self/fd/1"),
    ("/dev/stderr", "/proc/self/fd/2"),
    ("/dev/ptmx", "pts/ptmx"),
    ("/etc/mtab", "/proc/self/mounts"),
];
/// It has mode 0, so that what it is mounted on gives a permission error.
const FILE_MASK: &str = "/run/bailiwick/.masks/file";
/// It is empty but can be listed, since many programs give up a search at the first error.
const FOLDER_MASK: &str = "/run/bailiwick/.masks/folder";

/// Replaces this process's root, and records in `access` what may be done in the new one.
pub(super) fn enter(view: &View, layout: &Layout, access: &mut Access) -> Result<(), Failure> {
    // Otherwise what the host mounts later would appear inside, and not be read-only.
    let private = MountPropagationFlags::PRIVATE | MountPropagationFlags::REC;
    mount_change("/", private).step(Mounts, "making the mounts private")?;
    let host = rustix::fs::open("/", OFlags::PATH | OFlags::CLOEXEC, Mode::empty());
    let host = Tree(host.step(Mounts, "opening the root")?);
    // Mounted over the old root, it hides nothing from a search that starts there.
    let new = Tree(mount_empty(&host.0).step(Mounts, "mounting a new root")?);

    let mut root = Root {
        host,
        new,
        layout,
        access,
        unsealed: Vec::new(),
    };
    root.make_masks().step(Mounts, "making the masks")?;
    root.mount_devices()?;
    root.mount_proc()?;
    root.make_skeleton()?;
    for (path, rule) in &layout.rules {
        root.show(path, *rule)?;
    }
    root.show_copies(view)?;
    root.protect()?;
    root.make_private(view)?;
    root.make_links(view)?;
    root.pivot().step(Mounts, "changing the root")
}

struct Root<'a> {
    host: Tree,
    new: Tree,
    layout: &'a Layout,
    access: &'a mut Access,
    /// Parts of the skeleton that are mounts of their own, to be made read-only when complete.
    unsealed: Vec<OwnedFd>,
}

impl Root<'_> {
    fn make_masks(&self) -> io::Result<()> {
        self.new.file(Path::new(FILE_MASK))?;
        Ok(mkdirat(
            &self.new.0,
            FOLDER_MASK.trim_start_matches('/'),
            Mode::RUSR | Mode::XUSR,
        )?)
    }

    fn make_skeleton(&mut self) -> Result<(), Failure> {
        let layout = self.layout;
        for &path in layout.scratch.iter().chain([&Path::new(PRIVATE_HOME)]) {
            let scratch = self.new.folder(path).and_then(mount_empty);
            self.access
                .allow(scratch.step_at(Mounts, "mounting", path)?, Rights::ALL)?;
        }
        for path in &layout.skeleton {
            let folder = self.new.folder(path).step_at(Files, "making", path)?;
            // In a scratch folder, a write beside a granted path would succeed and then be lost.
            if path
                .parent()
                .is_some_and(|parent| layout.scratch.contains(&parent))
            {
                self.unsealed
                    .push(mount_empty(folder).step_at(Mounts, "mounting", path)?);
            }
        }
        for path in layout.listable() {
            self.access
                .allow(self.new.open(path).step_at(Files, "opening", path)?, LIST)?;
        }
        Ok(())
    }

    /// The same descriptor is mounted and given to Landlock, so the two cannot disagree.
    fn show(&mut self, path: &Path, rule: Rule) -> Result<(), Failure> {
        let Some(source) = self.host.find(path).step_at(Files, "opening", path)? else {
            return Ok(());
        };
        self.access.check_exact(rule.rights)?;
        if self.layout.needs_mount(path, rule) {
            self.mount(&source, path, rule)
                .step_at(Files, "mounting", path)?;
        }
        self.access.allow(source, rule.rights)
    }

    fn mount(&self, source: &OwnedFd, path: &Path, rule: Rule) -> io::Result<()> {
        let target = || {
            if rule.is_folder {
                self.new.folder(path)
            } else {
                self.new.file(path)
            }
        };
        if !rule.is_writable() {
            // Landlock does not govern modes, times or attributes.
            return bind(source, INERT | READ_ONLY, target()?);
        }
        // A folder cannot be renamed while it is a mount point anywhere in the namespace. The pins
        // go on a copy that is then covered, so files can still be renamed into and out of them.
        let pinned = self
            .layout
            .pinned
            .iter()
            .filter(|folder| folder.starts_with(path));
        if pinned.clone().next().is_some() {
            bind(source, INERT, target()?)?;
            pinned.rev().try_for_each(|folder| self.mask(folder))?;
        }
        bind(source, INERT, target()?)
    }

    /// It comes before the masks, which must cover the copy too.
    fn show_copies(&mut self, view: &View) -> Result<(), Failure> {
        for (path, kept_in) in &view.copies {
            if let Some(found) = self.new.find(path).step_at(Files, "replacing", path)? {
                let copy = self.host.open(kept_in).step_at(Files, "opening", kept_in)?;
                bind(&copy, READ_ONLY, &found).step_at(Files, "replacing", path)?;
                self.access.allow(copy, Rights::READ)?;
            }
        }
        Ok(())
    }

    fn protect(&self) -> Result<(), Failure> {
        for path in &self.layout.frozen {
            if let Some(found) = self.new.find(path).step_at(Files, "freezing", path)? {
                bind(&found, READ_ONLY, &found).step_at(Files, "freezing", path)?;
            }
        }
        let mut masked = self.layout.masked.iter();
        masked.try_for_each(|path| self.mask(path).step_at(Files, "masking", path))
    }

    fn mask(&self, path: &Path) -> io::Result<()> {
        let Some(target) = self.new.find(path)? else {
            return Ok(());
        };
        let is_folder = FileType::from_raw_mode(fstat(&target)?.st_mode).is_dir();
        let mask = if is_folder { FOLDER_MASK } else { FILE_MASK };
        bind(self.new.open(Path::new(mask))?, READ_ONLY, target)
    }

    fn make_private(&mut self, view: &View) -> Result<(), Failure> {
        let private = self.new.open(Path::new(PRIVATE));
        self.access.allow(
            private.step(Mounts, "opening the private folder")?,
            Rights::READ,
        )?;
        let mut stores: Vec<_> = view.stores.iter().collect();
        stores.sort();
        for (path, kept_in) in stores {
            let store = self.host.open(kept_in).step_at(Files, "opening", kept_in)?;
            let target = below_private(path).and_then(|()| self.new.folder(path));
            target
                .and_then(|at| bind(&store, INERT, at))
                .step_at(Files, "mounting", path)?;
            self.access.allow(store, Rights::ALL)?;
        }
        for (path, text) in &view.files {
            let written = below_private(path).and_then(|()| self.new.write(path, text));
            written.step_at(Files, "writing", path)?;
        }
        for folder in view
            .folders
            .iter()
            .filter(|folder| folder.starts_with(PRIVATE))
        {
            self.new.folder(folder).step_at(Files, "making", folder)?;
        }
        // Names resolve from this file alone, so a look-up fails at once.
        let hosts = format!("127.0.0.1 localhost {HOSTNAME}\n::1 localhost\n");
        let sources = "passwd: files\ngroup: files\nhosts: files\n";
        for (path, text) in [
            ("/etc/hosts", hosts.as_str()),
            ("/etc/nsswitch.conf", sources),
        ] {
            let path = Path::new(path);
            if self.layout.rule_over(path).is_none() {
                let file = self
                    .new
                    .write(path, text)
                    .step_at(Mounts, "writing", path)?;
                self.access.allow(file, Rights::READ)?;
            }
        }
        Ok(())
    }

    fn make_links(&self, view: &View) -> Result<(), Failure> {
        let own = LINKS.map(|(path, target)| (path.into(), target.into()));
        for (path, target) in own.iter().chain(&self.layout.links).chain(&view.links) {
            // Below a rule, it would be made on the host.
            if self.layout.rule_over(path).is_none() {
                self.new
                    .link(path, target)
                    .step_at(Files, "linking", path)?;
            }
        }
        Ok(())
    }

    fn pivot(self) -> io::Result<()> {
        self.unsealed
            .iter()
            .chain([&self.new.0])
            .try_for_each(seal)?;
        // This stacks the old root on the new, from where it is detached with all its mounts.
        fchdir(&self.new.0)?;
        pivot_root(".", ".")?;
        Ok(unmount(".", UnmountFlags::DETACH)?)
    }
}

fn below_private(path: &Path) -> io::Result<()> {
    let climbs = path
        .components()
        .any(|part| part == std::path::Component::ParentDir);
    if climbs || !path.starts_with(PRIVATE) {
        return Err(io::Error::other(format!("it is not below {PRIVATE}")));
    }
    Ok(())
}
