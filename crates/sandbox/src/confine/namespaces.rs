//! Leaving the host's namespaces.

use std::fs;

use rustix::process::{getegid, geteuid};
use rustix::system::sethostname;
use rustix::thread::{UnshareFlags, unshare_unsafe};

use super::Layer::Namespaces;
use super::{Failure, Step};

pub(super) const HOSTNAME: &str = "bailiwick";

/// Moves this process, which must have one thread, into new namespaces. Its next child is PID 1.
pub(crate) fn enter_namespaces() -> Result<(), Failure> {
    let (user, group) = (geteuid().as_raw(), getegid().as_raw());
    let all = UnshareFlags::NEWUSER
        | UnshareFlags::NEWNS
        | UnshareFlags::NEWPID
        | UnshareFlags::NEWNET
        | UnshareFlags::NEWIPC
        | UnshareFlags::NEWUTS
        | UnshareFlags::NEWCGROUP;
    #[expect(unsafe_code, reason = "`unshare` has no safe wrapper")]
    // SAFETY: only `FILES` is unsound, by parting threads' descriptor tables, and it is not set.
    unsafe { unshare_unsafe(all) }.step(Namespaces, "creating namespaces")?;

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
