//! The layouts that installers and version managers leave, and which of their parts are needed.

use std::fs;
use std::path::{Path, PathBuf};

use super::search::{Search, head};
use super::{family, name_of};

const RUSTUP_PROXIES: [&str; 7] = [
    "rustup",
    "cargo",
    "rustc",
    "rustdoc",
    "rustfmt",
    "cargo-clippy",
    "cargo-fmt",
];
const PYENV_PARTS: [&str; 7] = [
    "bin", "libexec", "plugins", "pyenv.d", "shims", "version", "versions",
];

impl Search<'_> {
    /// Adds the installation that `program`, a file or a link in a link-free folder, is part of.
    pub(super) fn installation(&mut self, program: &Path) {
        self.package_store(program);
        let Some((folder, prefix)) = program.parent().and_then(|bin| Some((bin, bin.parent()?)))
        else {
            return;
        };
        match name_of(folder) {
            "shims" if prefix.join("libexec/pyenv").exists() => {
                self.parts(prefix, &PYENV_PARTS);
                self.nearest(self.directory, &[".python-version"]);
            }
            "bin" => self.prefix(prefix, program),
            _ => {}
        }
        match name_of(program) {
            "uvx" => self.program(folder.join("uv")),
            "uv" => self.pythons_for_uv(),
            "volta-shim" => {
                if let Some(volta) = self.tool_home("VOLTA_HOME", ".volta") {
                    self.parts(&volta, &["bin", "tools", "layout.v3", "layout.v4"]);
                }
            }
            name if RUSTUP_PROXIES.contains(&name) && folder.join("rustup").exists() => {
                self.parts(folder, &RUSTUP_PROXIES);
                self.parts(folder, &["clippy-driver"]);
                self.rustup();
            }
            _ => {}
        }
    }

    /// Adds the toolchains that rustup chooses among, wherever rustup itself is.
    pub(super) fn rustup(&mut self) {
        if let Some(rustup) = self.tool_home("RUSTUP_HOME", ".rustup") {
            self.parts(&rustup, &["toolchains", "settings.toml"]);
            self.nearest(self.directory, &["rust-toolchain", "rust-toolchain.toml"]);
        }
    }

    fn prefix(&mut self, prefix: &Path, program: &Path) {
        if prefix.join("pyvenv.cfg").is_file() {
            return self.virtual_environment(prefix);
        }
        let has = |part: &str| prefix.join(part).exists();
        let libraries = python_libraries(prefix);
        let is_python = libraries.iter().any(|folder| folder.join("os.py").exists());
        if self.is_shared(prefix) {
            if is_python && family(program) == "python" {
                libraries.into_iter().for_each(|folder| self.add(folder));
            }
        } else if has("conda-meta") {
            self.parts(
                prefix,
                &["bin", "include", "lib", "libexec", "share", "ssl"],
            );
        } else if is_python || has("lib/rustlib") {
            self.parts(prefix, &["bin", "include", "lib", "lib64", "libexec"]);
        } else if name_of(program) == "node" && has("lib/node_modules") {
            self.parts(prefix, &["bin", "include", "lib"]);
        } else if name_of(program) == "git" && has("libexec/git-core") {
            self.parts(prefix, &["libexec", "share"]);
        }
    }

    /// Whether a folder holds the user's own things beside any installation.
    fn is_shared(&self, prefix: &Path) -> bool {
        let is_home = |home: &PathBuf| home.starts_with(prefix) || home.join(".local") == prefix;
        self.directory.starts_with(prefix) || self.home.as_ref().is_some_and(is_home)
    }

    fn virtual_environment(&mut self, prefix: &Path) {
        self.parts(prefix, &["pyvenv.cfg", "bin", "include", "lib", "lib64"]);
        self.program(prefix.join("bin/python"));
        // One made with `--copies` has no link to its base.
        let settings = head(&prefix.join("pyvenv.cfg"), 4096).unwrap_or_default();
        let mut pairs = settings.lines().filter_map(|line| line.split_once('='));
        if let Some((_, base)) = pairs.find(|(key, _)| key.trim() == "home") {
            self.program(Path::new(base.trim()).join("python3"));
        }
    }

    fn pythons_for_uv(&mut self) {
        self.program("python3");
        if let Some(managed) = self.tool_home("UV_PYTHON_INSTALL_DIR", ".local/share/uv/python") {
            self.add(managed);
        }
    }

    /// Adds what `pip install --user` put beside a script in `~/.local/bin`.
    pub(super) fn user_site(&mut self, script: &Path) {
        let Some(base) = self.home.as_ref().map(|home| home.join(".local")) else {
            return;
        };
        if script.parent() == Some(&base.join("bin")) {
            for folder in python_libraries(&base) {
                let inside = Path::new(bailiwick_sandbox::PRIVATE_HOME).join(".local/lib");
                self.links
                    .push((inside.join(name_of(&folder)), folder.clone()));
                self.add(folder);
            }
        }
    }

    /// Adds the folder of packages that `program` lies deep inside.
    fn package_store(&mut self, program: &Path) {
        let named = |name| move |folder: &&Path| name_of(folder) == name;
        if let Some(modules) = program
            .ancestors()
            .skip(1)
            .filter(named("node_modules"))
            .last()
        {
            self.add(needed_of(modules, program));
            // Some package managers start Node from a shell script.
            self.program("node");
        } else if program.starts_with("/nix/store") {
            self.add("/nix/store".into());
        } else if let Some(brew) = program
            .ancestors()
            .find(named("Cellar"))
            .and_then(Path::parent)
            && !self.is_shared(brew)
        {
            self.parts(brew, &["Cellar", "lib", "opt"]);
        }
    }
}

/// A global package holds its own dependencies. A local one has them beside it.
fn needed_of(modules: &Path, program: &Path) -> PathBuf {
    let is_global = modules
        .parent()
        .is_some_and(|above| name_of(above) == "lib");
    let is_package = |folder: &&Path| match folder.parent() {
        Some(scope) if name_of(scope).starts_with('@') => scope.parent() == Some(modules),
        above => above == Some(modules) && !name_of(folder).starts_with('@'),
    };
    let package = program.ancestors().skip(1).find(is_package);
    package.filter(|_| is_global).unwrap_or(modules).to_owned()
}

/// The real folders `lib/python3.N` of a prefix.
fn python_libraries(prefix: &Path) -> Vec<PathBuf> {
    let lib = prefix.join("lib");
    if lib.is_symlink() {
        return Vec::new();
    }
    let entries = fs::read_dir(lib).into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
        .map(|entry| entry.path())
        .filter(|folder| name_of(folder).starts_with("python3"))
        .collect()
}
