//! `disable` and `enable`.

use std::path::Path;

use anyhow::Result;
use bailiwick_authority::{Config, Error, Home};
use bailiwick_core::text::quoted;
use serde_json::json;

use crate::args::Common;
use crate::output::{DIM, PLAIN, Page, sentence, show, time};

pub(super) fn list(common: &Common) -> Result<()> {
    show(common.json, &super::home()?.disabled()?, |all| {
        if all.is_empty() {
            return sentence("Nothing is disabled.");
        }
        let rows = all.iter().map(|off| {
            let since = format!("by {}, since {}", off.by, time(off.time));
            vec![(PLAIN, off.name.clone()), (DIM, since)]
        });
        let mut page = Page::default();
        page.section("Disabled", rows);
        page
    })
}

pub(super) fn disable(common: &Common, name: &str, force: bool) -> Result<()> {
    let home = super::home()?;
    let name = match configured(common, &home, name) {
        Err(_) if force => as_given(name),
        known => known?,
    };
    let changed = home.disable(&name, &home.user)?;
    report(common, &home, &name, true, changed)
}

pub(super) fn enable(common: &Common, name: &str) -> Result<()> {
    let home = super::home()?;
    // It may have left the configuration since it was disabled.
    let name = match home.disabled()?.iter().any(|off| off.name == name) {
        true => name.to_owned(),
        false => configured(common, &home, name)?,
    };
    let changed = home.enable(&name, &home.user)?;
    report(common, &home, &name, false, changed)
}

/// A missing or broken configuration must not keep an operator from stopping something.
fn configured(common: &Common, home: &Home, name: &str) -> Result<String, Error> {
    match Config::load(&common.config, &home.directory) {
        Ok(config) => config.switch_name(name),
        Err(why) => {
            log::warn!("the name was not checked: {why}");
            Ok(as_given(name))
        }
    }
}

/// Only a credential's file has a `/` in its name.
fn as_given(name: &str) -> String {
    let file = Path::new(name)
        .canonicalize()
        .ok()
        .filter(|_| name.contains('/'));
    file.map_or_else(|| name.to_owned(), |file| file.display().to_string())
}

fn report(common: &Common, home: &Home, name: &str, disabled: bool, changed: bool) -> Result<()> {
    home.checkpoint()?;
    let shown = quoted(name);
    show(
        common.json,
        &json!({ "name": name, "disabled": disabled, "changed": changed }),
        |_| {
            sentence(match (disabled, changed) {
                (true, true) => format!("Disabled {shown} for every run."),
                (true, false) => format!("{shown} was already disabled."),
                (false, true) => format!("Enabled {shown}."),
                (false, false) => format!("{shown} was not disabled."),
            })
        },
    )
}
