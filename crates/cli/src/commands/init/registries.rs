//! The package registries of this machine, which the bundles need to know.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::process::{Command, Stdio};

use bailiwick_authority::{known_registries, registry_pattern};

use super::places::Places;

/// URL patterns, by bundle.
pub(super) type Registries = BTreeMap<&'static str, BTreeSet<String>>;

/// pip has no command that prints its default index, or the host of that index's files.
const PIP_DEFAULTS: &str = "from pip._internal.models.index import PyPI as index\n\
    print(index.simple_url, 'https://' + index.file_storage_domain)";

pub(super) fn find(places: &Places) -> Registries {
    let questions: [(&str, &[&str]); 3] = [
        ("cargo", &[]),
        ("node", &["npm", "config", "get", "registry"]),
        ("python", &["python3", "-I", "-c", PIP_DEFAULTS]),
    ];
    let mut registries = Registries::new();
    for (bundle, question) in questions {
        let mut patterns = BTreeSet::from_iter(known_registries(bundle));
        let answer = ask(question, places).unwrap_or_default();
        let answered = answer.split_whitespace().filter_map(registry_pattern);
        // Whoever has set a mirror for pip does not want its default.
        if bundle != "python" || patterns.is_empty() {
            patterns.extend(answered.map(|pattern| pattern.to_string()));
        }
        if !patterns.is_empty() {
            registries.insert(bundle, patterns);
        }
    }
    registries
}

/// Runs an installed tool out of reach of the project's programs and settings.
fn ask(command: &[&str], places: &Places) -> Option<String> {
    let (program, arguments) = command.split_first()?;
    let search = env::var_os("PATH")?;
    let has_home = |project| {
        places
            .home
            .as_ref()
            .is_some_and(|home| home.starts_with(project))
    };
    let projects = [&places.workspace, &places.directory];
    let outside = env::split_paths(&search).filter(|folder| {
        folder.is_absolute()
            && projects
                .iter()
                .all(|project| has_home(project) || !folder.starts_with(project))
    });
    let scratch = tempfile::tempdir().ok()?;
    let output = Command::new(program)
        .args(arguments)
        .current_dir("/")
        .env("PATH", env::join_paths(outside).ok()?)
        .env("npm_config_cache", scratch.path())
        .env("npm_config_update_notifier", "false")
        .stdin(Stdio::null())
        .output()
        .ok()?;
    String::from_utf8(output.stdout)
        .ok()
        .filter(|_| output.status.success())
}
