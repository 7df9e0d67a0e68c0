//! The package indexes of pip and uv.

use std::collections::BTreeMap;
use std::path::PathBuf;

use toml::{Table, Value};

use super::{Settings, in_config_home, in_home, text_of, variable};

/// Each holds addresses, separated by spaces.
const INDEXES: [&str; 6] = [
    "PIP_INDEX_URL",
    "PIP_EXTRA_INDEX_URL",
    "UV_DEFAULT_INDEX",
    "UV_INDEX",
    "UV_INDEX_URL",
    "UV_EXTRA_INDEX_URL",
];
/// Without it, pip ignores a mirror that has no TLS.
const TRUSTED_HOSTS: &str = "PIP_TRUSTED_HOST";

pub(super) fn settings() -> Settings {
    let mut written = pip_files();
    written.extend(uv_file());
    let value = |name: &str| variable(name).or_else(|| written.get(name).cloned());
    let mut settings = Settings::default();
    for name in INDEXES {
        let addresses = value(name).unwrap_or_default();
        let urls: Vec<String> = addresses
            .split_whitespace()
            .filter_map(|address| settings.registry(without_name(address)))
            .collect();
        if !urls.is_empty() {
            settings.variables.push((name.to_owned(), urls.join(" ")));
        }
    }
    let trusted = value(TRUSTED_HOSTS).map(|hosts| (TRUSTED_HOSTS.to_owned(), hosts));
    settings.variables.extend(trusted);
    settings
}

/// uv takes `NAME=URL` too.
fn without_name(address: &str) -> &str {
    let named = address
        .split_once('=')
        .filter(|(name, _)| !name.contains(':'));
    named.map_or(address, |(_, url)| url)
}

/// pip's options under the names of their variables. A later file overrides an earlier one.
fn pip_files() -> BTreeMap<String, String> {
    let files = [
        Some("/etc/pip.conf".into()),
        in_home(".pip/pip.conf"),
        in_config_home("pip/pip.conf"),
        variable("PIP_CONFIG_FILE").map(PathBuf::from),
    ];
    let mut options = BTreeMap::<String, String>::new();
    for text in files.map(text_of) {
        let mut name = String::new();
        for line in text.lines() {
            if line.trim_start().starts_with(['#', ';']) {
                continue;
            }
            if let Some(value) = options
                .get_mut(&name)
                .filter(|_| line.starts_with([' ', '\t']))
            {
                value.push_str(line);
            } else if let Some((key, value)) = line.split_once(['=', ':']) {
                name = format!("PIP_{}", key.trim().replace('-', "_").to_uppercase());
                options.insert(name.clone(), value.trim().to_owned());
            }
        }
    }
    options
}

fn uv_file() -> BTreeMap<String, String> {
    let table: Table = text_of(in_config_home("uv/uv.toml"))
        .parse()
        .unwrap_or_default();
    let list = |key| {
        table
            .get(key)
            .and_then(Value::as_array)
            .into_iter()
            .flatten()
    };
    let indexes = list("index").filter_map(|index| {
        let is_set = |key| index.get(key).and_then(Value::as_bool) == Some(true);
        let name = if is_set("default") {
            "UV_DEFAULT_INDEX"
        } else {
            "UV_INDEX"
        };
        Some((name, index.get("url").filter(|_| !is_set("explicit"))?))
    });
    let all = indexes
        .chain(table.get("index-url").map(|url| ("UV_INDEX_URL", url)))
        .chain(list("extra-index-url").map(|url| ("UV_EXTRA_INDEX_URL", url)));
    let mut options = BTreeMap::<String, String>::new();
    for (name, url) in all {
        let addresses = options.entry(name.to_owned()).or_default();
        addresses.extend([" ", url.as_str().unwrap_or_default()]);
    }
    options
}
