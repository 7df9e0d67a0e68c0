//! Following a program to all that it starts with.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use bailiwick_sandbox::PRIVATE_HOME;

use super::name_of;
use super::route::Route;

/// Every sandbox can read these already.
const SYSTEM: [&str; 5] = ["/usr", "/bin", "/sbin", "/lib", "/lib64"];
/// Bounds the work on a chain of interpreters that someone made up.
const MAX_PROGRAMS: usize = 64;

pub(crate) struct Search<'a> {
    pub(super) directory: &'a Path,
    environment: &'a [(OsString, OsString)],
    /// The user's real home, free of links.
    pub(super) home: Option<PathBuf>,
    visited: Vec<PathBuf>,
    /// Files and folders to read. None is inside another.
    pub(crate) paths: Vec<PathBuf>,
    pub(crate) links: Vec<(PathBuf, PathBuf)>,
}

impl<'a> Search<'a> {
    pub(crate) fn new(
        directory: &'a Path,
        environment: &'a [(OsString, OsString)],
        home: Option<PathBuf>,
    ) -> Self {
        Search {
            directory,
            environment,
            home: home.and_then(|home| home.canonicalize().ok()),
            visited: Vec::new(),
            paths: Vec::new(),
            links: Vec::new(),
        }
    }

    pub(super) fn command(&mut self, argv: &[OsString]) {
        if let Some((program, arguments)) = argv.split_first() {
            self.program(program);
            self.script(Path::new(program), arguments);
        }
    }

    /// Adds a program, given as a path or as a name on `PATH`.
    pub(crate) fn program(&mut self, name: impl AsRef<OsStr>) {
        let Some(path) = self.locate(name.as_ref()) else {
            return;
        };
        if self.visited.contains(&path) || self.visited.len() == MAX_PROGRAMS {
            return;
        }
        self.visited.push(path.clone());
        let Some(route) = Route::to(&path) else {
            return;
        };
        self.take(&route);
        let places = route.links.iter().map(|(link, _)| link);
        for place in places.chain([&route.end]) {
            if !is_system(place) {
                self.installation(place);
            }
        }
        if name_of(&route.end) == "rustup" {
            self.rustup();
        }
        if let Some(interpreter) = interpreter(&route.end) {
            self.program(&interpreter);
            self.modules(Path::new(&interpreter), &route.end);
        }
    }

    fn locate(&self, name: &OsStr) -> Option<PathBuf> {
        if name.as_bytes().contains(&b'/') {
            return Some(self.directory.join(name)).filter(|path| is_executable(path));
        }
        std::env::split_paths(self.variable("PATH")?)
            .map(|folder| self.directory.join(folder).join(name))
            .find(|path| is_executable(path))
    }

    pub(super) fn variable(&self, name: &str) -> Option<&'a OsStr> {
        let found = self.environment.iter().rfind(|(known, _)| known == name);
        found.map(|(_, value)| value.as_os_str())
    }

    pub(super) fn take(&mut self, route: &Route) {
        for (link, target) in &route.links {
            self.link(link.clone(), target.clone());
        }
        self.add(route.end.clone());
    }

    /// Adds those of the named entries of `folder` that exist. A link is copied, not followed.
    pub(super) fn parts(&mut self, folder: &Path, names: &[&str]) {
        for path in names.iter().map(|name| folder.join(name)) {
            match fs::read_link(&path) {
                Ok(target) => self.link(path, target),
                Err(_) if path.exists() => self.add(path),
                Err(_) => {}
            }
        }
    }

    /// Adds the nearest file with one of these names, from `start` upward.
    pub(super) fn nearest(&mut self, start: &Path, names: &[&str]) {
        let holds = |folder: &&Path| names.iter().any(|name| folder.join(name).is_file());
        let folder = start.ancestors().find(holds);
        if let Some(folder) = folder.and_then(|folder| folder.canonicalize().ok()) {
            self.parts(&folder, names);
        }
    }

    /// A tool's own folder: where `variable` says, or else at `usual` in the user's home.
    /// The private home gets a link to it, since that is where the tool will look.
    pub(super) fn tool_home(&mut self, variable: &str, usual: &str) -> Option<PathBuf> {
        let path = match self.variable(variable) {
            Some(path) => self.directory.join(path),
            None => self.home.as_ref()?.join(usual),
        };
        let Route { end, links } = Route::to(&path)?;
        for (link, target) in links {
            self.link(link, target);
        }
        self.link(Path::new(PRIVATE_HOME).join(usual), end.clone());
        Some(end)
    }

    pub(super) fn add(&mut self, path: PathBuf) {
        if !is_system(&path) && !self.paths.iter().any(|known| path.starts_with(known)) {
            self.paths.retain(|known| !known.starts_with(&path));
            self.paths.push(path);
        }
    }

    fn link(&mut self, link: PathBuf, target: PathBuf) {
        if !is_system(&link) && self.links.iter().all(|(known, _)| *known != link) {
            self.links.push((link, target));
        }
    }
}

fn is_system(path: &Path) -> bool {
    SYSTEM.iter().any(|folder| path.starts_with(folder))
}

pub(super) fn is_executable(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

/// The start of a regular file. Opening anything else could block.
pub(super) fn head(path: &Path, bytes: u64) -> Option<String> {
    let mut start = Vec::new();
    let file = File::open(Some(path).filter(|path| path.is_file())?).ok()?;
    file.take(bytes).read_to_end(&mut start).ok()?;
    Some(String::from_utf8_lossy(&start).into_owned())
}

/// The program that a `#!` line names, through `env` too.
fn interpreter(script: &Path) -> Option<String> {
    let start = head(script, 256)?;
    let mut words = start.strip_prefix("#!")?.lines().next()?.split_whitespace();
    let program = match words.next()? {
        env if name_of(Path::new(env)) == "env" => {
            words.find(|word| !word.starts_with('-') && !word.contains('='))?
        }
        program => program,
    };
    Some(program.to_owned())
}
