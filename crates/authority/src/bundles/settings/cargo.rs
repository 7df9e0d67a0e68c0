//! Cargo's sparse registries: those that are configured, and those that it has used.

use std::fs;
use std::path::Path;

use toml::{Table, Value};

use super::{Place, Settings, located, text_of};

/// The tables of named entries that carry over, each with the key of an entry's address.
const SECTIONS: [(&str, &str); 2] = [("source", "registry"), ("registries", "index")];

pub(super) fn settings() -> Settings {
    let mut settings = Settings::default();
    let Some(home) = located("CARGO_HOME", ".cargo") else {
        return settings;
    };
    let files = ["config", "config.toml"].map(|name| home.join(name));
    let text = text_of(files.into_iter().find(|file| file.is_file()));
    let table: Table = text.parse().unwrap_or_default();
    let mut file = String::new();
    for (section, key) in SECTIONS {
        for (name, entry) in table
            .get(section)
            .and_then(Value::as_table)
            .into_iter()
            .flatten()
        {
            let text = |key| entry.get(key).and_then(Value::as_str);
            let index = text(key).and_then(|index| sparse(&mut settings, index));
            let replacement = text("replace-with").map(str::to_owned);
            let lines = [(key, index), ("replace-with", replacement)].into_iter();
            let lines: String = lines
                .filter_map(|(key, value)| Some(format!("{key} = {}\n", literal(&value?))))
                .collect();
            if !lines.is_empty() {
                file += &format!("[{section}.{}]\n{lines}", literal(name));
            }
        }
    }
    settings.file = Some((Place::Cache("config.toml"), file));
    for (name, value) in std::env::vars_os() {
        if let (Some(name), Some(value)) = (name.to_str(), value.to_str())
            && name.starts_with("CARGO_REGISTRIES_")
            && name.ends_with("_INDEX")
            && let Some(index) = sparse(&mut settings, value)
        {
            settings.variables.push((name.to_owned(), index));
        }
    }
    let used = fs::read_dir(home.join("registry/index"))
        .into_iter()
        .flatten()
        .flatten();
    let used: Vec<_> = used
        .filter_map(|index| cached(&settings, &index.path()))
        .collect();
    settings.registries.extend(used.into_iter().flatten());
    settings
}

fn sparse(settings: &mut Settings, index: &str) -> Option<String> {
    let url = settings.registry(index.strip_prefix("sparse+")?)?;
    Some(format!("sparse+{url}"))
}

/// A TOML string, which JSON's escapes suit.
fn literal(text: &str) -> serde_json::Value {
    text.into()
}

/// The addresses of the registry whose index is cached in `folder`, which is named `HOST-HASH`.
fn cached(configured: &Settings, folder: &Path) -> Option<Vec<String>> {
    let (host, _) = folder.file_name()?.to_str()?.rsplit_once('-')?;
    let config = text_of(Some(folder.join("config.json")));
    let config: serde_json::Value = serde_json::from_str(&config).ok()?;
    let downloads = config.get("dl")?.as_str()?;
    let downloads = match downloads.split_once('{') {
        Some((fixed, _)) => fixed.rsplit_once('/')?.0,
        None => downloads,
    };
    let is_here = |url: &String| url::Url::parse(url).is_ok_and(|url| url.host_str() == Some(host));
    // A git index is named after a whole code host, which is no registry.
    let is_known = configured.registries.iter().any(is_here) || folder.join(".git").exists();
    let index = (!is_known).then(|| format!("https://{host}/"));
    Some(index.into_iter().chain([downloads.to_owned()]).collect())
}
