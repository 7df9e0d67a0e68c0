//! Files that only their owner can read.

use std::fs::{self, DirBuilder, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

pub(crate) const OWNER_ONLY: u32 = 0o600;

pub(crate) fn create_private_directory(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Takes away the access that a copy or a restore gave to others. Reports whether the file exists.
pub(crate) fn keep_private(path: &Path) -> io::Result<bool> {
    match fs::metadata(path) {
        Ok(metadata) if metadata.permissions().mode() & 0o077 == 0 => Ok(true),
        Ok(_) => fs::set_permissions(path, Permissions::from_mode(OWNER_ONLY)).map(|()| true),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        Err(error) => Err(error),
    }
}

/// Takes a file lock by polling, so that a stopped process cannot hold up the others for ever.
pub(crate) fn lock(try_lock: impl Fn() -> Result<(), fs::TryLockError>) -> io::Result<()> {
    for _ in 0..5_000 {
        match try_lock() {
            Err(fs::TryLockError::WouldBlock) => {
                std::thread::sleep(std::time::Duration::from_millis(2));
            }
            done => return Ok(done?),
        }
    }
    Err(io::Error::other("another process keeps it locked"))
}

/// Opens an owner-only file, making it if need be, and locks it until it is dropped.
pub fn lock_file(
    path: &Path,
    try_lock: fn(&fs::File) -> Result<(), fs::TryLockError>,
) -> io::Result<fs::File> {
    keep_private(path)?;
    let mut options = fs::File::options();
    options.read(true).write(true).create(true);
    let file = options.mode(OWNER_ONLY).open(path)?;
    lock(|| try_lock(&file))?;
    Ok(file)
}
