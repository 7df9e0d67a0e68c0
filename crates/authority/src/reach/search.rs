//! Walking a granted folder, whatever its names and permissions.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use bailiwick_core::Step;

use crate::disk::{MAX_WALKED, is_absent};

/// What walks have met besides the entries that they were looking for.
#[derive(Default)]
pub(super) struct Search {
    /// The folders that this account cannot look into.
    pub(super) closed: Vec<PathBuf>,
    /// The links that were walked through.
    pub(super) links: Vec<PathBuf>,
}

impl Search {
    /// Visits all below `root`. Of links, it follows only those with one of the `followed` names.
    ///
    /// `reopen` is asked about each closed folder, and says whether to try it again.
    pub(super) fn walk(
        &mut self,
        root: &Path,
        followed: &[String],
        reopen: &mut dyn FnMut(&Path) -> bool,
        visit: &mut dyn FnMut(&Path, &OsStr) -> Step,
    ) -> io::Result<()> {
        let mut waiting = vec![(root.to_owned(), false)];
        let mut walked = 0;
        while let Some((folder, is_behind_link)) = waiting.pop() {
            // The dot makes it fail on a folder that can be listed but not entered.
            let list = || fs::read_dir(folder.join("."));
            let listed = list().or_else(|error| {
                match error.kind() == ErrorKind::PermissionDenied && reopen(&folder) {
                    true => list(),
                    false => Err(error),
                }
            });
            let entries = match listed {
                Ok(entries) => entries,
                Err(error) if is_absent(&error) => continue,
                Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                    self.closed.push(folder);
                    continue;
                }
                Err(error) => return Err(error),
            };
            for entry in entries {
                let entry = entry?;
                walked += 1;
                if walked > MAX_WALKED {
                    let cause = format!("it holds over {MAX_WALKED} entries");
                    return Err(io::Error::other(cause));
                }
                let (name, kind) = (entry.file_name(), entry.file_type()?);
                if !matches!(visit(&folder, &name), Step::Descend) {
                    continue;
                }
                let path = || folder.join(&name);
                if kind.is_dir() {
                    waiting.push((path(), is_behind_link));
                } else if kind.is_symlink()
                    && !is_behind_link
                    && followed.iter().any(|known| name == **known)
                    && path().is_dir()
                {
                    self.links.push(path());
                    waiting.push((path(), true));
                }
            }
        }
        Ok(())
    }
}

/// Folders opened to their owner for a while, since an agent can close one behind it.
#[derive(Default)]
pub(super) struct Unlocked(Vec<(PathBuf, Permissions)>);

impl Unlocked {
    pub(super) fn unlock(&mut self, folder: &Path) -> bool {
        let Ok(before) = fs::metadata(folder).map(|entry| entry.permissions()) else {
            return false;
        };
        let is_open =
            fs::set_permissions(folder, Permissions::from_mode(before.mode() | 0o700)).is_ok();
        self.0.extend(is_open.then(|| (folder.to_owned(), before)));
        is_open
    }
}

impl Drop for Unlocked {
    fn drop(&mut self) {
        for (folder, before) in self.0.drain(..).rev() {
            let _ = fs::set_permissions(folder, before);
        }
    }
}
