//! What confining an agent leaves on disk, and what must not be left.

use std::fs;
use std::io::ErrorKind::PermissionDenied;
use std::path::{Path, PathBuf};

use super::carve::Carver;
use super::search::Unlocked;
use crate::Error;

/// The folders made for an agent, and the watch on names that it may not create.
#[derive(Default)]
pub struct Footprint {
    made: Vec<PathBuf>,
    carver: Option<Carver>,
}

impl Footprint {
    /// The kernel can open only a folder that exists.
    pub(super) fn make(&mut self, folder: &str) -> Result<(), Error> {
        let missing: Vec<&Path> = Path::new(folder)
            .ancestors()
            .take_while(|path| fs::symlink_metadata(path).is_err())
            .collect();
        for path in missing.into_iter().rev() {
            match fs::create_dir(path) {
                Ok(()) => self.made.push(path.to_owned()),
                Err(_) if path.is_dir() => {}
                Err(cause) => {
                    return Err(Error::Path {
                        path: path.to_owned(),
                        cause,
                    });
                }
            }
        }
        Ok(())
    }

    pub(super) fn watch(&mut self, carver: Carver) {
        self.carver = Some(carver);
    }

    /// Renames each protected path that appeared during the run, and returns the new names.
    ///
    /// The kernel can freeze a file that exists, but cannot keep one name from being created.
    pub fn set_aside(&self, run: &str) -> Result<Vec<PathBuf>, Error> {
        let mut unlocked = Unlocked::default();
        let appeared = self
            .carver
            .as_ref()
            .map(|carver| carver.appeared(&mut unlocked))
            .transpose()?
            .unwrap_or_default();
        let mut moved = Vec::new();
        for path in appeared
            .into_iter()
            .filter(|path| !super::inert::is_inert(path))
        {
            // The tag goes in front too, so that no pattern on the name's start still matches.
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let aside = path.with_file_name(format!("blocked-{name}.{run}"));
            let rename = || fs::rename(&path, &aside);
            let renamed = rename().or_else(|cause| match path.parent() {
                Some(folder) if cause.kind() == PermissionDenied && unlocked.unlock(folder) => {
                    rename()
                }
                _ => Err(cause),
            });
            match renamed {
                Ok(()) => moved.push(aside),
                Err(_) if fs::symlink_metadata(&path).is_err() => {}
                Err(cause) => log::error!(
                    "the agent made {}, which is protected; remove it: {cause}",
                    path.display()
                ),
            }
        }
        Ok(moved)
    }
}

impl Drop for Footprint {
    fn drop(&mut self) {
        // Only a folder that is still empty goes.
        self.made
            .iter()
            .rev()
            .for_each(|folder| drop(fs::remove_dir(folder)));
    }
}
