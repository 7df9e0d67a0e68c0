//! The npm or Python package that a program belongs to, and what its metadata claims.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde_json::Value;

pub(super) struct Package {
    pub(super) folder: PathBuf,
    /// With its version.
    pub(super) name: Option<String>,
    pub(super) maintainer: Option<String>,
}

impl Package {
    pub(super) fn of(file: &Path, command: &[String]) -> Option<Package> {
        let real = file.canonicalize().ok()?;
        // An environment's interpreter is a link out of it, and an installed script a link into it.
        npm(&real)
            .or_else(|| python(file, command))
            .or_else(|| python(&real, command))
    }
}

fn npm(file: &Path) -> Option<Package> {
    let is_installed = |folder: &&Path| {
        let mut above = folder.ancestors().skip(1).take(2);
        above.any(|it| it.ends_with("node_modules")) && folder.join("package.json").is_file()
    };
    let folder = file.ancestors().find(is_installed)?;
    let about = fs::read(folder.join("package.json")).unwrap_or_default();
    let about: Value = serde_json::from_slice(&about).unwrap_or_default();
    let text = |pointer| Some(about.pointer(pointer)?.as_str()?.to_owned());
    Some(Package {
        folder: folder.to_owned(),
        name: versioned(text("/name"), text("/version")),
        maintainer: ["/maintainers/0/name", "/author/name", "/author"]
            .into_iter()
            .find_map(text),
    })
}

fn python(file: &Path, command: &[String]) -> Option<Package> {
    let environment = file.parent()?.parent()?;
    environment.join("pyvenv.cfg").is_file().then_some(())?;
    let mut head = String::new();
    let _ = fs::File::open(file)
        .ok()?
        .take(4096)
        .read_to_string(&mut head);
    let imported = head.lines().find_map(|line| line.strip_prefix("from "));
    let named = command.iter().skip_while(|word| *word != "-m").nth(1);
    let module = imported.or(named.map(String::as_str))?;
    let module = module
        .split(['.', ' '])
        .next()
        .filter(|it| !it.is_empty())?;
    let site = entries(&environment.join("lib"))
        .map(|version| version.join("site-packages"))
        .find(|site| site.join(module).is_dir())?;
    let start = format!("{module}/");
    let installs = |info: &PathBuf| {
        let record = fs::read_to_string(info.join("RECORD")).unwrap_or_default();
        record.lines().any(|line| line.starts_with(&start))
    };
    let info = entries(&site).find(installs);
    let about = info.and_then(|info| fs::read_to_string(info.join("METADATA")).ok());
    let text = |key: &str| {
        let mut headers = about.as_ref()?.lines().take_while(|line| !line.is_empty());
        headers.find_map(|line| Some(line.strip_prefix(key)?.strip_prefix(": ")?.to_owned()))
    };
    Some(Package {
        folder: site.join(module),
        name: versioned(text("Name"), text("Version")),
        maintainer: ["Maintainer", "Maintainer-email", "Author", "Author-email"]
            .into_iter()
            .find_map(text),
    })
}

fn versioned(name: Option<String>, version: Option<String>) -> Option<String> {
    Some(format!("{} {}", name?, version?))
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let all = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<PathBuf> = all.map(|entry| entry.path()).collect();
    paths.sort();
    paths.into_iter()
}
