//! The name and address that the user commits under.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::{Place, Settings, in_config_home, in_home, located, text_of, variable};

const IDENTITY: [&str; 4] = [
    "GIT_AUTHOR_NAME",
    "GIT_AUTHOR_EMAIL",
    "GIT_COMMITTER_NAME",
    "GIT_COMMITTER_EMAIL",
];
/// Git's own limit.
const MAX_INCLUDE_DEPTH: usize = 10;

pub(super) fn settings() -> Settings {
    let mut user = BTreeMap::new();
    let files = [
        in_config_home("git/config"),
        located("GIT_CONFIG_GLOBAL", ".gitconfig"),
    ];
    for file in files.into_iter().flatten() {
        read(file, 0, &mut user);
    }
    let lines: String = user
        .iter()
        .map(|(key, value)| format!("\t{key} = {value}\n"))
        .collect();
    let given = |name: &str| Some((name.to_owned(), variable(name)?));
    Settings {
        // A file, so that the repository's own identity still comes first.
        file: Some((Place::Home(".gitconfig"), format!("[user]\n{lines}"))),
        variables: IDENTITY.into_iter().filter_map(given).collect(),
        ..Settings::default()
    }
}

/// Values stay as they are written, since git will read them again.
fn read(file: PathBuf, depth: usize, user: &mut BTreeMap<String, String>) {
    let mut section = String::new();
    for mut line in text_of(Some(file.clone())).lines().map(str::trim) {
        if let Some((name, rest)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            (section, line) = (name.trim().to_lowercase(), rest);
        }
        let Some((key, value)) = line.split_once('=') else {
            continue;
        };
        let (key, value) = (key.trim().to_lowercase(), value.trim());
        match (&*section, &*key) {
            ("user", "name" | "email") => drop(user.insert(key, value.to_owned())),
            ("include", "path") if depth < MAX_INCLUDE_DEPTH => {
                let path = super::unquoted(value);
                let included = match path.strip_prefix("~/") {
                    Some(rest) => in_home(rest),
                    None => file.parent().map(|folder| folder.join(path)),
                };
                included
                    .into_iter()
                    .for_each(|file| read(file, depth + 1, user));
            }
            _ => {}
        }
    }
}
