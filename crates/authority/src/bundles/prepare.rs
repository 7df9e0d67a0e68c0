//! What a bundle gives a confined run besides grants: environment, settings and a cache.

use std::ffi::OsString;
use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use bailiwick_core::Digest;
use bailiwick_sandbox::{PRIVATE, PRIVATE_HOME, View};

use super::BuiltIn;
use super::settings::Place;
use crate::Config;

/// Each cache lasts from run to run of one project, and no unconfined program ever reads it.
pub(crate) fn prepare(
    names: &[String],
    config: &Config,
    state: &Path,
    view: &mut View,
    environment: &mut Vec<(OsString, OsString)>,
) -> io::Result<()> {
    let project = Digest::of(&config.directory).to_string();
    for name in names {
        let Some(bundle) = BuiltIn::named(name).map_err(io::Error::other)? else {
            continue;
        };
        let directory = Path::new(&config.directory);
        view.links
            .extend(bundle.installed(directory, environment).links);

        let kept = state.join("caches").join(&project).join(name);
        let cache = format!("{PRIVATE}/cache/{name}");
        let mut values = bundle.environment.values();
        if values.any(|value| value.contains("{cache}")) {
            DirBuilder::new()
                .recursive(true)
                .mode(0o700)
                .create(&kept)?;
            view.stores
                .push((cache.clone().into(), kept.canonicalize()?));
        }

        let settings = bundle.settings();
        match settings.file {
            Some((Place::Home(file), text)) => {
                view.files.push((Path::new(PRIVATE_HOME).join(file), text));
            }
            Some((Place::Cache(file), text)) => replace(&kept, file, &text)?,
            None => {}
        }
        let own = bundle.environment.into_iter();
        let own = own.map(|(name, value)| (name, value.replace("{cache}", &cache)));
        for (name, value) in own.chain(settings.variables) {
            environment.retain(|(known, _)| *known != *name);
            environment.push((name.into(), value.into()));
        }
    }
    Ok(())
}

/// Renames over whatever an earlier run left there, so that a link is never written through.
fn replace(folder: &Path, name: &str, text: &str) -> io::Result<()> {
    let path = folder.join(name);
    if path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        fs::remove_dir_all(&path)?;
    }
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.persist(path).map(drop).map_err(io::Error::from)
}
