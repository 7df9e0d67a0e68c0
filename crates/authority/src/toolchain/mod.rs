//! What a program needs merely to start, found by looking at files and running nothing.
//!
//! An earlier run may have written what is looked at. So a link is followed only to something
//! that is plainly a program, and an installation yields its known parts, never its whole folder.

mod installation;
mod launcher;
mod route;
mod script;
mod search;
#[cfg(test)]
mod tests;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use bailiwick_sandbox::View;

pub use launcher::{is_launcher, launcher_environment};
pub(crate) use search::Search;

/// Lets `view` read the program, its interpreter, script and installation. Gives what was added.
pub(crate) fn needs(
    argv: &[OsString],
    directory: &Path,
    environment: &[(OsString, OsString)],
    view: &mut View,
) -> Vec<PathBuf> {
    let mut search = Search::new(directory, environment, std::env::home_dir());
    search.command(argv);
    let readable = search.paths.iter().cloned();
    view.rules
        .extend(readable.map(|path| (path, bailiwick_sandbox::Rights::READ)));
    view.links.extend(search.links);
    search.paths
}

fn name_of(path: &Path) -> &str {
    let name = path.file_name().and_then(|name| name.to_str());
    name.unwrap_or_default()
}

/// A program's name without its version: `python` for `python3.12`.
fn family(path: &Path) -> &str {
    name_of(path).trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
}
