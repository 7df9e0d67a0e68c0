//! npm's registry, and those of its scopes.

use std::collections::BTreeMap;

use super::{Place, Settings, located, text_of, unquoted, variable};

pub(super) fn settings() -> Settings {
    let mut settings = Settings::default();
    let name = match variable("npm_config_userconfig") {
        Some(_) => "npm_config_userconfig",
        None => "NPM_CONFIG_USERCONFIG",
    };
    let text = text_of(located(name, ".npmrc"));
    let pairs = text.lines().filter_map(|line| line.split_once('='));
    let written: BTreeMap<&str, &str> = pairs
        .map(|(key, value)| (key.trim(), unquoted(value)))
        .filter(|(key, _)| *key == "registry" || key.starts_with('@') && key.ends_with(":registry"))
        .collect();
    let mut file = String::new();
    for (key, value) in written {
        if let Some(url) = settings.registry(value) {
            file += &format!("{key}={url}\n");
            settings
                .in_place_of_file
                .push((format!("npm_config_{key}"), url));
        }
    }
    settings.file = (!file.is_empty()).then_some((Place::Home(".npmrc"), file));
    let given = variable("npm_config_registry").or_else(|| variable("NPM_CONFIG_REGISTRY"));
    if let Some(url) = given.and_then(|given| settings.registry(&given)) {
        let name = "npm_config_registry";
        settings.in_place_of_file.retain(|(known, _)| known != name);
        settings.variables.push((name.to_owned(), url));
    }
    settings
}
