//! The real disk, as the decision sees it.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use bailiwick_core::{Files, Step};
use unicode_normalization::UnicodeNormalization;

/// The most entries that one set is searched through.
pub(crate) const MAX_WALKED: usize = 1_000_000;
/// The kernel's own limit on links in one path.
const MAX_LINKS: usize = 40;

/// This machine's files.
#[derive(Clone, Copy, Debug)]
pub struct Disk;

impl Files for Disk {
    fn resolve(&self, path: &str) -> io::Result<String> {
        if has_no_links(path) {
            return Ok(path.to_owned());
        }
        let resolved = resolve(Path::new(path), &mut 0)?
            .into_os_string()
            .into_string();
        resolved.map_err(|_| io::Error::other("a link leads to a name that is not UTF-8"))
    }

    fn exists(&self, path: &str) -> bool {
        fs::symlink_metadata(path).is_ok()
    }

    fn is_directory(&self, path: &str) -> bool {
        Path::new(path).is_dir()
    }

    fn walk(&self, directory: &str, visit: &mut dyn FnMut(&str) -> Step) -> io::Result<()> {
        let mut waiting = vec![(PathBuf::from(directory), String::new())];
        let mut walked = 0;
        while let Some((folder, prefix)) = waiting.pop() {
            let entries = match fs::read_dir(&folder) {
                Err(error) if is_absent(&error) => continue,
                entries => entries?,
            };
            for entry in entries {
                let entry = entry?;
                walked += 1;
                if walked > MAX_WALKED {
                    return Err(io::Error::other(format!(
                        "it holds over {MAX_WALKED} entries"
                    )));
                }
                let relative = format!("{prefix}{}", entry.file_name().to_string_lossy());
                match visit(&relative) {
                    Step::Stop => return Ok(()),
                    Step::Descend if entry.file_type()?.is_dir() => {
                        waiting.push((entry.path(), relative + "/"))
                    }
                    Step::Descend | Step::Skip => {}
                }
            }
        }
        Ok(())
    }
}

/// Settles the usual case, a path that exists as written, in one lookup.
#[cfg(target_os = "linux")]
fn has_no_links(path: &str) -> bool {
    use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};
    let flags = OFlags::PATH | OFlags::CLOEXEC;
    path.split('/')
        .skip(1)
        .all(|name| !matches!(name, "" | "." | ".."))
        && openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS).is_ok()
}

#[cfg(not(target_os = "linux"))]
fn has_no_links(_: &str) -> bool {
    false
}

fn resolve(path: &Path, links: &mut usize) -> io::Result<PathBuf> {
    let mut resolved = PathBuf::from("/");
    for name in path.iter().skip(1) {
        if name == ".." {
            resolved.pop();
            continue;
        }
        let mut next = resolved.join(name);
        let mut found = fs::symlink_metadata(&next);
        if found.as_ref().is_err_and(is_absent)
            && let Some(twin) = name
                .to_str()
                .and_then(|name| other_spelling(&resolved, name))
        {
            found = fs::symlink_metadata(&twin);
            next = twin;
        }
        resolved = match found {
            Ok(entry) if entry.is_symlink() => {
                *links += 1;
                // Under /proc, `self` would lead the gateway and the server to different places.
                if *links > MAX_LINKS || next.starts_with("/proc") {
                    return Err(io::Error::other("its links do not lead to one fixed file"));
                }
                resolve(&resolved.join(fs::read_link(&next)?), links)?
            }
            // Where names ignore case, this gives the spelling on disk.
            Ok(_) if cfg!(not(target_os = "linux")) => fs::canonicalize(next)?,
            Err(error) if !is_absent(&error) => return Err(error),
            Ok(_) | Err(_) => next,
        };
    }
    Ok(resolved)
}

/// Servers open an entry whose name differs only in Unicode form, and it may be a link.
fn other_spelling(folder: &Path, name: &str) -> Option<PathBuf> {
    // Only three ASCII characters have a second form.
    if name.is_ascii() && !name.contains(['K', ';', '`']) {
        return None;
    }
    let mut entries = fs::read_dir(folder).ok()?.flatten();
    let twin = entries.find(|entry| entry.file_name().to_string_lossy().nfc().eq(name.nfc()))?;
    Some(twin.path())
}

pub(crate) fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn links_are_followed_even_to_what_does_not_exist() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap().display().to_string();
        fs::create_dir_all(format!("{root}/real/deep")).unwrap();
        symlink("real/deep", format!("{root}/link")).unwrap();
        symlink("real/new", format!("{root}/dangling")).unwrap();
        symlink("real", format!("{root}/cafe\u{301}")).unwrap();
        symlink("loop", format!("{root}/loop")).unwrap();
        for (path, expected) in [
            ("real/deep", "real/deep"),
            ("link/a/b", "real/deep/a/b"),
            ("link/../x", "real/x"),
            ("dangling", "real/new"),
            ("caf\u{e9}/x", "real/x"),
        ] {
            assert_eq!(
                Disk.resolve(&format!("{root}/{path}")).unwrap(),
                format!("{root}/{expected}")
            );
        }
        assert!(Disk.resolve(&format!("{root}/loop")).is_err());
    }
}
