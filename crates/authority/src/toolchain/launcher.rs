//! Programs that download a package and then run it.

use std::ffi::OsString;
use std::path::Path;

use super::name_of;
use crate::bundles::Tool;

const LAUNCHERS: [&[&str]; 6] = [
    &["npx"],
    &["npm", "exec"],
    &["npm", "x"],
    &["uvx"],
    &["uv", "tool", "run"],
    &["pipx", "run"],
];

/// Where each launcher keeps what it downloads, below the cache.
const FOLDERS: [(&str, &str); 6] = [
    ("npm_config_cache", "npm"),
    ("UV_CACHE_DIR", "uv"),
    ("UV_TOOL_DIR", "uv-tools"),
    ("UV_PYTHON_INSTALL_DIR", "uv-python"),
    ("PIP_CACHE_DIR", "pip"),
    ("PIPX_HOME", "pipx"),
];

/// Nobody is there to answer a question, and the rest would only make requests.
const UNATTENDED: [(&str, &str); 5] = [
    ("npm_config_yes", "true"),
    ("npm_config_audit", "false"),
    ("npm_config_fund", "false"),
    ("npm_config_update_notifier", "false"),
    ("PIP_DISABLE_PIP_VERSION_CHECK", "1"),
];

const OFFLINE: [(&str, &str); 3] = [
    ("npm_config_offline", "true"),
    ("UV_OFFLINE", "1"),
    ("PIP_NO_INDEX", "1"),
];

pub fn is_launcher(argv: &[OsString]) -> bool {
    let Some((program, arguments)) = argv.split_first() else {
        return false;
    };
    let words = arguments.iter().filter_map(|word| word.to_str());
    let words: Vec<&str> = [name_of(Path::new(program))]
        .into_iter()
        .chain(words.filter(|word| !word.starts_with('-')))
        .collect();
    LAUNCHERS.iter().any(|launcher| words.starts_with(launcher))
}

/// Makes launchers use the user's mirrors and keep all in `cache`, a path inside the sandbox.
pub fn launcher_environment(cache: &Path, offline: bool) -> Vec<(OsString, OsString)> {
    let folders = FOLDERS.map(|(name, folder)| (name.into(), cache.join(folder).into()));
    let switches = UNATTENDED.iter().chain(OFFLINE.iter().filter(|_| offline));
    let mirrors = [Tool::Npm, Tool::Pip].map(|tool| tool.settings().into_variables());
    folders
        .into_iter()
        .chain(switches.map(|(name, value)| (name.into(), value.into())))
        .chain(mirrors.into_iter().flatten())
        .collect()
}
