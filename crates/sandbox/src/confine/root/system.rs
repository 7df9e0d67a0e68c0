//! The sandbox's `/dev` and `/proc`.

use std::path::Path;

use rustix::mount::MountAttrFlags;

use super::Root;
use crate::Rights;
use crate::confine::Layer::{Mounts, Proc};
use crate::confine::mounts::{INERT, READ_ONLY, bind, mount_new};
use crate::confine::{Failure, Step};

const READ_WRITE: Rights = Rights {
    delete: false,
    ..Rights::ALL
};

const DEVICES: [&str; 6] = [
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/random",
    "/dev/urandom",
    "/dev/tty",
];
/// What `/proc` tells of the whole machine to a user, or to root without its capabilities.
const PROC_MASKED: [&str; 8] = [
    "/proc/keys",
    "/proc/kpagecgroup",
    "/proc/kpagecount",
    "/proc/kpageflags",
    "/proc/pagetypeinfo",
    "/proc/slabinfo",
    "/proc/timer_list",
    "/proc/vmallocinfo",
];

impl Root<'_> {
    pub(super) fn mount_devices(&mut self) -> Result<(), Failure> {
        for path in DEVICES.map(Path::new) {
            // A read-only device can still be written, but root cannot change its mode.
            let mounted = self
                .host
                .open(path)
                .and_then(|device| bind(&device, READ_ONLY, self.new.file(path)?).map(|()| device));
            self.access
                .allow(mounted.step_at(Mounts, "mounting", path)?, READ_WRITE)?;
        }
        // A new instance holds none of the user's terminals.
        let (options, attributes) = ([("ptmxmode", "666")], MountAttrFlags::MOUNT_ATTR_NOSUID);
        let terminals = self.new.folder(Path::new("/dev/pts"));
        let terminals = terminals.and_then(|at| mount_new("devpts", &options, attributes, at));
        self.access
            .allow(terminals.step(Mounts, "mounting /dev/pts")?, READ_WRITE)
    }

    /// The kernel allows this only while a whole `/proc` is visible, so before the old root goes.
    pub(super) fn mount_proc(&mut self) -> Result<(), Failure> {
        // Root needs no capability to write to `/proc/sys`.
        let attributes = INERT | READ_ONLY | MountAttrFlags::MOUNT_ATTR_NOEXEC;
        let target = self.new.folder(Path::new("/proc"));
        let proc = target.and_then(|target| mount_new("proc", &[], attributes, target));
        self.access
            .allow(proc.step(Proc, "mounting /proc")?, Rights::READ)?;
        let mut paths = PROC_MASKED.map(Path::new).into_iter();
        paths.try_for_each(|path| self.mask(path).step_at(Proc, "masking", path))
    }
}
