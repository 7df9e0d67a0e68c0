//! Leaving the host's namespaces.

use std::fs;
use std::os::fd::AsFd;

use rustix::process::{getegid, geteuid};
use rustix::system::sethostname;
use rustix::thread::{LinkNameSpaceType, UnshareFlags, move_into_link_name_space, unshare_unsafe};

use super::Layer::Namespaces;
use super::{Failure, Step};

pub(super) const HOSTNAME: &str = "bailiwick";

/// Moves this process, which must have one thread, into the first namespaces. Its next child is
/// PID 1. The two then make the others side by side, since the network's is slow to make.
pub(crate) fn enter_namespaces() -> Result<(), Failure> {
    let (user, group) = (geteuid().as_raw(), getegid().as_raw());
    let kinds = UnshareFlags::NEWUSER | UnshareFlags::NEWPID | UnshareFlags::NEWUTS;
    unshare(kinds).step(Namespaces, "creating namespaces")?;

    // The kernel maps a group only for a process that can no longer shed its other groups.
    fs::write("/proc/self/setgroups", "deny").step(Namespaces, "fixing the groups")?;
    // With the same ids inside, files keep their owner and git trusts its repository.
    fs::write("/proc/self/uid_map", format!("{user} {user} 1"))
        .step(Namespaces, "mapping the user")?;
    fs::write("/proc/self/gid_map", format!("{group} {group} 1"))
        .step(Namespaces, "mapping the group")?;
    // A name that the sandbox's `/etc/hosts` resolves, for programs that look themselves up.
    sethostname(HOSTNAME.as_bytes()).step(Namespaces, "setting the host name")
}

/// Makes the namespaces that only PID 1 and its descendants are in.
pub(super) fn enter_remaining() -> Result<(), Failure> {
    let kinds = UnshareFlags::NEWNS | UnshareFlags::NEWIPC | UnshareFlags::NEWCGROUP;
    unshare(kinds).step(Namespaces, "creating the mount, IPC and cgroup namespaces")
}

pub(super) fn enter_new_network() -> Result<(), Failure> {
    unshare(UnshareFlags::NEWNET).step(Namespaces, "creating the network namespace")
}

pub(super) fn join_network(namespace: impl AsFd) -> Result<(), Failure> {
    move_into_link_name_space(namespace.as_fd(), Some(LinkNameSpaceType::Network))
        .step(Namespaces, "joining the network namespace")
}

#[expect(unsafe_code, reason = "`unshare` has no safe wrapper")]
fn unshare(kinds: UnshareFlags) -> rustix::io::Result<()> {
    // SAFETY: only `FILES` is unsound, by parting threads' descriptor tables, and it is left out.
    unsafe { unshare_unsafe(kinds - UnshareFlags::FILES) }
}
