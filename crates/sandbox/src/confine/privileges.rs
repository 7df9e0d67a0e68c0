//! Giving up what the user namespace granted and what the caller left open.

use std::io;

use rustix::io::Errno;
use rustix::process::{DumpableBehavior, set_dumpable_behavior};
use rustix::thread::{
    CapabilitySet, CapabilitySets, remove_capability_from_bounding_set, set_capabilities,
    set_no_new_privs,
};

use super::Layer::Privileges;
use super::{Failure, Step};

pub(super) fn drop_all() -> Result<(), Failure> {
    // A descriptor reaches its file or socket whatever is mounted.
    close_on_exec_from(3).step(Privileges, "closing inherited descriptors")?;
    // User 0 would get the bounding set back with each `exec`.
    empty_bounding_set().step(Privileges, "emptying the capability bounding set")?;
    let none = CapabilitySets {
        effective: CapabilitySet::empty(),
        permitted: CapabilitySet::empty(),
        inheritable: CapabilitySet::empty(),
    };
    set_capabilities(None, none).step(Privileges, "dropping capabilities")?;
    set_no_new_privs(true).step(Privileges, "forbidding new privileges")?;
    // The program has the same user as this process, so it could trace it and take the lifeline.
    set_dumpable_behavior(DumpableBehavior::NotDumpable).step(Privileges, "forbidding tracing")
}

fn empty_bounding_set() -> io::Result<()> {
    for bit in 0..u64::BITS {
        match remove_capability_from_bounding_set(CapabilitySet::from_bits_retain(1 << bit)) {
            Ok(()) => {}
            // Past the last capability that this kernel has.
            Err(Errno::INVAL) if bit > 0 => break,
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}

#[expect(unsafe_code, reason = "`close_range` has no safe wrapper")]
fn close_on_exec_from(first: u32) -> io::Result<()> {
    let flags = libc::CLOSE_RANGE_CLOEXEC;
    // SAFETY: with this flag nothing is closed now, so every owned descriptor stays valid.
    match unsafe { libc::syscall(libc::SYS_close_range, first, u32::MAX, flags) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}
