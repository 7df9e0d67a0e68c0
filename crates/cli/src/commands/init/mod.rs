//! `init`: a first configuration, from the MCP servers that the user's hosts already have.

mod attach;
mod entry;
mod hosts;
mod packages;
mod places;
mod registries;
mod secrets;
mod server;
mod summary;
mod yaml;

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Result, anyhow};
use bailiwick_authority::{Config, Home};

use crate::args::Common;
use crate::output::show;
use places::Places;
use summary::Summary;

#[derive(Debug, clap::Args)]
pub(crate) struct InitArgs {
    /// Put `bailiwick mcp` in place of the imported servers in these hosts' files
    #[arg(long, value_name = "HOST", value_delimiter = ',', group = "hosts")]
    attach: Vec<attach::Host>,
    /// Undo --attach, for every host
    #[arg(long, group = "hosts")]
    detach: bool,
    /// Change the hosts' files without asking
    #[arg(long, short, requires = "hosts")]
    yes: bool,
}

pub(super) fn init(common: &Common, args: &InitArgs) -> Result<()> {
    let path = &common.config;
    let places = Places::around(path).map_err(|error| unwritable(path, &error))?;
    if args.detach {
        return attach::detach(common, &places, args.yes);
    }
    if args.attach.is_empty() {
        return show(common.json, &import(path, &places)?, Summary::page);
    }
    if !path.exists() {
        import(path, &places)?.page().to_stderr()?;
    }
    attach::attach(common, &places, &args.attach, args.yes)
}

fn import(path: &Path, places: &Places) -> Result<Summary> {
    let mut summary = Summary::new(path);
    for file in hosts::read_all(places) {
        match file.entries {
            Ok(entries) => {
                for (name, listed) in entries {
                    let server = listed.and_then(|entry| entry.into_server(&name, places));
                    match server {
                        Ok(server) => summary.import(&file.name, server),
                        Err(reason) => summary.skip(&file.name, Some(name), reason),
                    }
                }
            }
            Err(reason) => summary.skip(&file.name, None, reason),
        }
    }
    for server in packages::defaults(&summary.servers, places) {
        summary.add(server);
    }
    summary.registries = registries::find(places);
    create(
        path,
        &yaml::configuration(&summary.servers, &summary.registries),
    )?;
    Ok(summary)
}

/// Leaves either a configuration that loads, or nothing.
fn create(path: &Path, text: &str) -> Result<()> {
    let state = Home::locate()?;
    let mut file = File::create_new(path).map_err(|error| unwritable(path, &error))?;
    let written = file
        .write_all(text.as_bytes())
        .map_err(|error| unwritable(path, &error));
    let loaded = written.and_then(|()| Ok(Config::load(path, &state)?));
    loaded
        .map(drop)
        .inspect_err(|_| drop(fs::remove_file(path)))
}

fn unwritable(path: &Path, error: &std::io::Error) -> anyhow::Error {
    let path = path.display();
    match error.kind() {
        ErrorKind::AlreadyExists => {
            anyhow!("{path} already exists; edit it, or name a new file with --config")
        }
        _ => anyhow!("cannot write {path}: {error}"),
    }
}
