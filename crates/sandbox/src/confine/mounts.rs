//! Mounting by descriptor. No path is resolved through a link, since another confined program may
//! be putting one there at this moment.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::path::Path;

use rustix::fs::{AtFlags, Mode, OFlags, ResolveFlags, mkdirat, openat2, symlinkat, unlinkat};
use rustix::io::Errno;
use rustix::mount::{
    FsMountFlags, FsOpenFlags, MountAttrFlags, MoveMountFlags, OpenTreeFlags, fsconfig_create,
    fsconfig_set_string, fsmount, fsopen, move_mount, open_tree,
};

pub(super) const READ_ONLY: MountAttrFlags = MountAttrFlags::MOUNT_ATTR_RDONLY;
/// No set-user-id programs and no devices.
pub(super) const INERT: MountAttrFlags =
    MountAttrFlags::MOUNT_ATTR_NOSUID.union(MountAttrFlags::MOUNT_ATTR_NODEV);

/// A folder that absolute paths are resolved in, as if it were the root.
pub(super) struct Tree(pub(super) OwnedFd);

impl Tree {
    pub(super) fn open(&self, path: &Path) -> io::Result<OwnedFd> {
        self.open_with(path, OFlags::PATH, Mode::empty())
    }

    /// Like `open`, but a path that is gone or out of this user's reach is no error.
    pub(super) fn find(&self, path: &Path) -> io::Result<Option<OwnedFd>> {
        use ErrorKind::{NotADirectory, NotFound, PermissionDenied};
        match self.open(path) {
            Err(e) if matches!(e.kind(), NotFound | NotADirectory | PermissionDenied) => Ok(None),
            found => found.map(Some),
        }
    }

    /// Opens a folder, first making it and those above it if they are missing.
    pub(super) fn folder(&self, path: &Path) -> io::Result<OwnedFd> {
        self.open_or(path, |parent, name| {
            mkdirat(parent, name, Mode::from(0o755))
        })
    }

    /// Opens what is at `path`, first making an empty file if nothing is.
    pub(super) fn file(&self, path: &Path) -> io::Result<OwnedFd> {
        self.open_or(path, |parent, name| {
            let kind = rustix::fs::FileType::RegularFile;
            rustix::fs::mknodat(parent, name, kind, Mode::empty(), 0)
        })
    }

    /// Makes a file, in place of any that a store has kept.
    pub(super) fn write(&self, path: &Path, text: &str) -> io::Result<OwnedFd> {
        let (parent, name) = self.parent(path)?;
        let _ = unlinkat(parent, name, AtFlags::empty());
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL;
        File::from(self.open_with(path, flags, Mode::from(0o644))?).write_all(text.as_bytes())?;
        self.open(path)
    }

    /// Makes a link, unless something is there already or a link is on the way.
    pub(super) fn link(&self, path: &Path, target: &Path) -> io::Result<()> {
        let made = self
            .parent(path)
            .and_then(|(up, name)| Ok(symlinkat(target, up, name)?));
        made.or_else(|error| match Errno::from_io_error(&error) {
            Some(Errno::EXIST | Errno::LOOP) => Ok(()),
            _ => Err(error),
        })
    }

    fn open_or(
        &self,
        path: &Path,
        make: impl FnOnce(OwnedFd, &Path) -> Result<(), Errno>,
    ) -> io::Result<OwnedFd> {
        match self.open(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                let (parent, name) = self.parent(path)?;
                match make(parent, name) {
                    Ok(()) | Err(Errno::EXIST) => self.open(path),
                    Err(error) => Err(error.into()),
                }
            }
            opened => opened,
        }
    }

    fn parent<'a>(&self, path: &'a Path) -> io::Result<(OwnedFd, &'a Path)> {
        let (parent, name) = path.parent().zip(path.file_name()).ok_or(Errno::INVAL)?;
        Ok((self.folder(parent)?, Path::new(name)))
    }

    fn open_with(&self, path: &Path, flags: OFlags, mode: Mode) -> io::Result<OwnedFd> {
        let resolve = ResolveFlags::IN_ROOT | ResolveFlags::NO_SYMLINKS;
        Ok(openat2(
            &self.0,
            path,
            flags | OFlags::CLOEXEC,
            mode,
            resolve,
        )?)
    }
}

/// Mounts a new filesystem on `target`, and gives its root.
pub(super) fn mount_new(
    kind: &str,
    options: &[(&str, &str)],
    attributes: MountAttrFlags,
    target: impl AsFd,
) -> io::Result<OwnedFd> {
    let context = fsopen(kind, FsOpenFlags::FSOPEN_CLOEXEC)?;
    for &(name, value) in options {
        fsconfig_set_string(&context, name, value)?;
    }
    fsconfig_create(&context)?;
    let mount = fsmount(&context, FsMountFlags::FSMOUNT_CLOEXEC, attributes)?;
    attach(&mount, target)?;
    Ok(mount)
}

pub(super) fn mount_empty(target: impl AsFd) -> io::Result<OwnedFd> {
    mount_new("tmpfs", &[("mode", "755")], INERT, target)
}

/// Shows `source`, with all that is mounted below it, at `target`.
pub(super) fn bind(
    source: impl AsFd,
    attributes: MountAttrFlags,
    target: impl AsFd,
) -> io::Result<()> {
    let flags = OpenTreeFlags::OPEN_TREE_CLONE
        | OpenTreeFlags::OPEN_TREE_CLOEXEC
        | OpenTreeFlags::AT_EMPTY_PATH
        | OpenTreeFlags::AT_RECURSIVE;
    let copy = open_tree(source, "", flags)?;
    restrict(&copy, attributes, libc::AT_RECURSIVE)?;
    attach(&copy, target)
}

/// Makes one mount read-only, and leaves those below it as they are.
pub(super) fn seal(mount: impl AsFd) -> io::Result<()> {
    restrict(mount, READ_ONLY, 0)
}

fn attach(mount: impl AsFd, target: impl AsFd) -> io::Result<()> {
    let flags = MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH | MoveMountFlags::MOVE_MOUNT_T_EMPTY_PATH;
    Ok(move_mount(mount, "", target, "", flags)?)
}

#[expect(unsafe_code, reason = "`mount_setattr` has no safe wrapper")]
fn restrict(mount: impl AsFd, attributes: MountAttrFlags, flags: libc::c_int) -> io::Result<()> {
    let change = libc::mount_attr {
        attr_set: attributes.bits().into(),
        attr_clr: 0,
        propagation: 0,
        userns_fd: 0,
    };
    let (mount, flags) = (mount.as_fd().as_raw_fd(), flags | libc::AT_EMPTY_PATH);
    let size = size_of_val(&change);
    // SAFETY: the kernel reads one C string and `size` bytes of `change`, and keeps neither.
    match unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            mount,
            c"".as_ptr(),
            flags,
            &change,
            size,
        )
    } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}
