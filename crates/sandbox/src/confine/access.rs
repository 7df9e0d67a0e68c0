//! Landlock, which holds the rights that a mount cannot tell apart.

use std::error::Error;
use std::os::fd::{AsFd, BorrowedFd};
use std::{io, ptr};

use landlock::{
    ABI, Access as _, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset,
    RulesetAttr, RulesetCreated, RulesetCreatedAttr, Scope, make_bitflags,
};
use rustix::fs::{FileType, OFlags, fcntl_getfl, fstat};
use rustix::stdio::{stderr, stdin, stdout};

use super::Layer::Landlock;
use super::{Failure, Step};
use crate::Rights;

/// The version of Landlock that the kernel has.
#[derive(Clone, Copy)]
pub(crate) struct Abi(pub(crate) i64);

impl Abi {
    /// Linux 5.19. Before it, no file could be moved to another folder.
    const MINIMUM: i64 = 2;

    fn governs_truncation(self) -> bool {
        self.0 >= 3
    }

    fn has_scopes(self) -> bool {
        self.0 >= 6
    }

    /// Whether it can refuse the host's Unix sockets and allow the sandbox's own.
    pub(crate) fn tells_sockets_apart(self) -> bool {
        self.0 >= 9
    }
}

#[expect(
    unsafe_code,
    reason = "the `landlock` crate keeps the version to itself"
)]
pub(crate) fn abi() -> Result<Abi, Failure> {
    const VERSION: u32 = 1;
    // SAFETY: with this flag the call reads no memory and opens no descriptor.
    let version = unsafe {
        libc::syscall(
            libc::SYS_landlock_create_ruleset,
            ptr::null::<u8>(),
            0_usize,
            VERSION,
        )
    };
    match version {
        ..0 => Err(io::Error::last_os_error()).step(Landlock, "asking for Landlock"),
        Abi::MINIMUM.. => Ok(Abi(version)),
        _ => Err(Failure::new(
            Landlock,
            format!("Landlock has ABI {version}, and {} is needed", Abi::MINIMUM),
        )),
    }
}

/// The rights granted so far. All others are denied once it is enforced.
pub(super) struct Access {
    ruleset: RulesetCreated,
    handled: BitFlags<AccessFs>,
    abi: Abi,
}

impl Access {
    pub(super) fn new(abi: Abi) -> Result<Self, Failure> {
        let mut handled = AccessFs::from_all(ABI::V2);
        if abi.governs_truncation() {
            handled |= AccessFs::Truncate;
        }
        if abi.tells_sockets_apart() {
            // No rule grants it, which leaves only the sockets that were made inside.
            handled |= AccessFs::ResolveUnix;
        }
        let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
        let mut ruleset = strict.handle_access(handled).map_err(refused)?;
        if abi.has_scopes() {
            let scopes = Scope::Signal | Scope::AbstractUnixSocket;
            ruleset = ruleset.scope(scopes).map_err(refused)?;
        }
        let ruleset = ruleset.create().map_err(refused)?;
        Ok(Access {
            ruleset,
            handled,
            abi,
        })
    }

    /// Grants `rights` on a file, or on a folder and all that is or will be mounted below it.
    pub(super) fn allow(&mut self, target: impl AsFd, rights: Rights) -> Result<(), Failure> {
        let mut access = flags(rights) & self.handled;
        if kind(target.as_fd()) != Some(FileType::Directory) {
            access &= AccessFs::from_file(ABI::V3);
        }
        if !access.is_empty() {
            let rule = PathBeneath::new(target, access);
            (&mut self.ruleset).add_rule(rule).map_err(refused)?;
        }
        Ok(())
    }

    /// Refuses rights that this kernel would widen: deleting needs a writable mount, where only
    /// Landlock can stop a file from being truncated.
    pub(super) fn check_exact(&self, rights: Rights) -> Result<(), Failure> {
        if rights.delete && !rights.write && !self.abi.governs_truncation() {
            let message = "granting `delete` without `write` needs Landlock ABI 3";
            return Err(Failure::new(Landlock, message));
        }
        Ok(())
    }

    pub(super) fn enforce(mut self) -> Result<(), Failure> {
        // Opening `/dev/stdout` opens anew whichever file the caller redirected it to.
        for stream in [stdin(), stdout(), stderr()] {
            if let (Some(FileType::RegularFile), Ok(mode)) = (kind(stream), fcntl_getfl(stream)) {
                let mode = mode & OFlags::RWMODE;
                let (read, write) = (mode != OFlags::WRONLY, mode != OFlags::RDONLY);
                // Landlock takes no rule on a file that has no path, and does not restrict it.
                let _ = self.allow(
                    stream,
                    Rights {
                        read,
                        write,
                        ..Rights::default()
                    },
                );
            }
        }
        self.ruleset.restrict_self().map(drop).map_err(refused)
    }
}

fn flags(rights: Rights) -> BitFlags<AccessFs> {
    // `Refer` lets a file change folders, provided that it gains no right by it.
    let table = [
        (rights.list, make_bitflags!(AccessFs::{ReadDir})),
        (
            rights.read,
            make_bitflags!(AccessFs::{ReadDir | ReadFile | Execute}),
        ),
        (
            rights.write,
            make_bitflags!(AccessFs::{WriteFile | Truncate | Refer}),
        ),
        (
            rights.write,
            make_bitflags!(AccessFs::{MakeReg | MakeDir | MakeSym}),
        ),
        (
            rights.write,
            make_bitflags!(AccessFs::{MakeSock | MakeFifo}),
        ),
        (
            rights.delete,
            make_bitflags!(AccessFs::{RemoveFile | RemoveDir | Refer}),
        ),
    ];
    let held = table.into_iter().filter(|(held, _)| *held);
    held.flat_map(|(_, flags)| flags).collect()
}

fn kind(file: BorrowedFd<'_>) -> Option<FileType> {
    Some(FileType::from_raw_mode(fstat(file).ok()?.st_mode))
}

fn refused(error: impl Error) -> Failure {
    Failure::new(Landlock, format!("applying Landlock failed: {error}"))
}
