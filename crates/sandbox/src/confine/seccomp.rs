//! A short deny list: system calls that go around the other layers, or that expose much of the
//! kernel and that ordinary programs do without.
//!
//! The filter is assembled here because its refusals differ. A program falls back from `ENOSYS` or
//! `EAFNOSUPPORT`, where `EPERM` would stop it.

use std::ffi::{c_int, c_long};
use std::io;
use std::mem::offset_of;

use libc::{BPF_JEQ, BPF_JGE, BPF_JSET, seccomp_data, sock_filter};

use super::Layer::Seccomp;
use super::{Failure, Step};

/// The `AUDIT_ARCH` of this build. All three are little-endian and pass `clone` its flags first.
const ARCHITECTURE: Option<u32> = if cfg!(target_arch = "x86_64") {
    Some(0xc000_003e)
} else if cfg!(all(target_arch = "aarch64", target_endian = "little")) {
    Some(0xc000_00b7)
} else if cfg!(target_arch = "riscv64") {
    Some(0xc000_00f3)
} else {
    None
};
/// The x32 ABI has the architecture of x86-64, and numbers its calls from here.
const X32_CALLS: u32 = 0x4000_0000;
const SYS_OPEN_TREE_ATTR: c_long = 467;
const SOCKET_TYPE_MASK: u32 = 0xf;

const FORBIDDEN: &[c_long] = &[
    // The user's keyrings belong to no namespace.
    libc::SYS_add_key,
    libc::SYS_keyctl,
    libc::SYS_request_key,
    libc::SYS_bpf,
    libc::SYS_perf_event_open,
    libc::SYS_syslog,
    libc::SYS_userfaultfd,
    // Masks and read-only paths are mounts.
    libc::SYS_fsconfig,
    libc::SYS_fsmount,
    libc::SYS_fsopen,
    libc::SYS_fspick,
    libc::SYS_mount,
    libc::SYS_mount_setattr,
    libc::SYS_move_mount,
    libc::SYS_open_by_handle_at,
    libc::SYS_open_tree,
    SYS_OPEN_TREE_ATTR,
    libc::SYS_pivot_root,
    libc::SYS_setns,
    libc::SYS_umount2,
];
/// These take their arguments in memory, where a filter cannot see them.
const ABSENT: &[c_long] = &[
    libc::SYS_clone3,
    libc::SYS_io_uring_enter,
    libc::SYS_io_uring_register,
    libc::SYS_io_uring_setup,
];

/// Filters this thread and all that it starts.
///
/// Without `unix_sockets`, only connected pairs can be made, which cannot be aimed at a path.
#[expect(unsafe_code, reason = "`seccomp` has no safe wrapper")]
pub(super) fn enforce(unix_sockets: bool) -> Result<(), Failure> {
    let unknown = || Failure::new(Seccomp, "there is no system call filter for this processor");
    let mut filter = filter(ARCHITECTURE.ok_or_else(unknown)?, unix_sockets);
    let program = libc::sock_fprog {
        len: filter.len() as u16,
        filter: filter.as_mut_ptr(),
    };
    rustix::thread::set_no_new_privs(true).step(Seccomp, "forbidding new privileges")?;
    // SAFETY: `program` points at no more instructions than `filter` holds, and the kernel copies
    // them before it returns.
    match unsafe {
        libc::syscall(
            libc::SYS_seccomp,
            libc::SECCOMP_SET_MODE_FILTER,
            0,
            &program,
        )
    } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()).step(Seccomp, "installing the system call filter"),
    }
}

type Code = Vec<sock_filter>;

fn filter(architecture: u32, unix_sockets: bool) -> Code {
    let equal = |value: c_int, then| when(BPF_JEQ, value as u32, then);
    // Each `then` ends in a verdict, so the next test still finds the call's number loaded.
    let call = |number: c_long, then: &[Code]| when(BPF_JEQ, number as u32, then.concat());

    let no_user_namespace = [
        argument(0),
        when(BPF_JSET, libc::CLONE_NEWUSER as u32, refuse(libc::EPERM)),
        allow(),
    ];
    let no_typing = [
        argument(1),
        equal(libc::TIOCSTI as c_int, refuse(libc::EPERM)),
        equal(libc::TIOCLINUX as c_int, refuse(libc::EPERM)),
        allow(),
    ];
    let unix = if unix_sockets {
        allow()
    } else {
        refuse(libc::EACCES)
    };
    // The C library lists interfaces through the routing protocol.
    let routing_only = [
        argument(2),
        equal(libc::NETLINK_ROUTE, allow()),
        refuse(libc::EPROTONOSUPPORT),
    ];
    // Other families, such as vsock, are not all bounded by a network namespace.
    let socket = [
        argument(0),
        equal(libc::AF_INET, allow()),
        equal(libc::AF_INET6, allow()),
        equal(libc::AF_UNIX, unix.clone()),
        equal(libc::AF_NETLINK, routing_only.concat()),
        refuse(libc::EAFNOSUPPORT),
    ];
    let pair_of_type = [
        argument(1),
        statement(
            libc::BPF_ALU | libc::BPF_AND | libc::BPF_K,
            SOCKET_TYPE_MASK,
        ),
        equal(libc::SOCK_STREAM, allow()),
        equal(libc::SOCK_SEQPACKET, allow()),
        // One of a datagram pair can still send to a path.
        unix,
    ];
    let socket_pair = [
        argument(0),
        equal(libc::AF_UNIX, pair_of_type.concat()),
        refuse(libc::EAFNOSUPPORT),
    ];

    let mut native = vec![
        load(offset_of!(seccomp_data, nr)),
        when(BPF_JGE, X32_CALLS, refuse(libc::ENOSYS)),
        call(libc::SYS_ioctl, &no_typing),
        call(libc::SYS_clone, &no_user_namespace),
        call(libc::SYS_unshare, &no_user_namespace),
        call(libc::SYS_socket, &socket),
        call(libc::SYS_socketpair, &socket_pair),
    ];
    for (numbers, errno) in [(FORBIDDEN, libc::EPERM), (ABSENT, libc::ENOSYS)] {
        native.extend(numbers.iter().map(|&number| call(number, &[refuse(errno)])));
    }
    native.push(allow());
    [
        load(offset_of!(seccomp_data, arch)),
        when(BPF_JEQ, architecture, native.concat()),
        // Another ABI numbers its calls differently, and could not even be told to exit.
        statement(libc::BPF_RET, libc::SECCOMP_RET_KILL_PROCESS),
    ]
    .concat()
}

/// Runs `then` if the loaded word passes the test, and otherwise skips it.
fn when(test: u32, k: u32, then: Code) -> Code {
    let code = (libc::BPF_JMP | test | libc::BPF_K) as u16;
    let enter = vec![sock_filter {
        code,
        jt: 1,
        jf: 0,
        k,
    }];
    let skip = statement(libc::BPF_JMP | libc::BPF_JA, then.len() as u32);
    [enter, skip, then].concat()
}

/// Loads the low half of an argument. The kernel ignores the high half of those tested here.
fn argument(index: usize) -> Code {
    load(offset_of!(seccomp_data, args) + index * size_of::<u64>())
}

fn load(offset: usize) -> Code {
    statement(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset as u32)
}

fn allow() -> Code {
    statement(libc::BPF_RET, libc::SECCOMP_RET_ALLOW)
}

fn refuse(errno: c_int) -> Code {
    statement(libc::BPF_RET, libc::SECCOMP_RET_ERRNO | errno as u32)
}

fn statement(code: u32, k: u32) -> Code {
    vec![sock_filter {
        code: code as u16,
        jt: 0,
        jf: 0,
        k,
    }]
}

#[cfg(test)]
mod tests {
    use std::os::unix::net::{UnixDatagram, UnixStream};
    use std::thread;

    #[test]
    fn where_landlock_cannot_tell_sockets_apart_only_connected_pairs_are_left() {
        for unix_sockets in [false, true] {
            let filtered = thread::spawn(move || {
                super::enforce(unix_sockets).unwrap();
                assert!(UnixStream::pair().is_ok());
                assert_eq!(UnixDatagram::pair().is_ok(), unix_sockets);
                assert_eq!(UnixDatagram::unbound().is_ok(), unix_sockets);
            });
            filtered.join().unwrap();
        }
    }
}
