//! `doctor`: what would keep a run from starting here, and the narrowest remedy.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use bailiwick_authority::{Config, Home, Transport, find_program};
use serde::Serialize;

use super::profile::coverage::{Gaps, gaps};
use crate::args::Common;
use crate::output::{BAD, GOOD, PLAIN, Page, WARN, show};

#[derive(Serialize)]
struct Finding {
    name: String,
    ok: bool,
    detail: String,
    remedy: Option<String>,
}

pub(super) fn doctor(common: &Common) -> Result<ExitCode> {
    let kernel = bailiwick_sandbox::probe().into_iter();
    let mut findings: Vec<Finding> = kernel
        .map(|check| Finding {
            name: check.name.to_string(),
            ok: check.ok,
            detail: check.detail,
            remedy: check.remedy,
        })
        .collect();
    let state = Home::locate()?;
    findings.push(Finding::of(
        "state",
        Home::open(&state).map(|home| home.directory.display().to_string()),
    ));
    let mut uncovered = BTreeMap::new();
    match Config::load(&common.config, &state) {
        Err(missing @ bailiwick_authority::Error::NoConfig(_)) => {
            findings.push(Finding::of::<String>(
                "configuration",
                Ok(missing.to_string()),
            ))
        }
        Err(error) => findings.push(Finding::of("configuration", Err(error))),
        Ok(config) => {
            findings.push(Finding::of::<String>(
                "configuration",
                Ok(config.path.clone()),
            ));
            findings.extend(servers(&config));
            match coverage(common) {
                Ok(found) => uncovered = found,
                Err(error) => findings.push(Finding::of("pins", Err(error))),
            }
        }
    }
    let ok = findings.iter().all(|finding| finding.ok);
    show(
        common.json,
        &serde_json::json!({ "ok": ok, "checks": findings, "uncovered": uncovered }),
        |_| page(&findings, &uncovered),
    )?;
    Ok(if ok {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

/// Nothing is started or contacted, since the configuration may not have been accepted.
fn servers(config: &Config) -> impl Iterator<Item = Finding> {
    config.servers.iter().map(|(name, entry)| {
        let found = match &entry.transport {
            Transport::Local => Ok("run by the agent".to_owned()),
            Transport::Http(url) => Ok(url.origin().ascii_serialization()),
            Transport::Stdio { command, .. } => {
                let program = command.first().map(String::as_str).unwrap_or_default();
                let path = find_program(program, Path::new(&config.directory))
                    .filter(|path| path.is_file());
                path.map(|path| path.display().to_string())
                    .ok_or(format!("`{program}` is not installed, or not on PATH"))
            }
        };
        let variable = entry
            .credential
            .as_ref()
            .and_then(|credential| credential.source_variable());
        let unset = variable.filter(|name| std::env::var_os(name).is_none());
        let found = unset.map_or(found, |name| {
            Err(format!("its credential, {name}, is not set"))
        });
        Finding::of(&format!("server {name}"), found)
    })
}

/// `None` for a server whose tools are not pinned yet.
fn coverage(common: &Common) -> Result<BTreeMap<String, Option<Gaps>>> {
    let authority = super::authority(common)?;
    let (config, pins) = (&authority.config, authority.lock()?.newest());
    let listed = config.servers.iter().filter(|(_, it)| !it.is_local());
    let servers = listed.map(|(name, entry)| {
        let tools = pins.servers.get(name).and_then(|pin| pin.tools.as_ref());
        let gaps = tools.map(|tools| gaps(&entry.server, tools));
        (name.clone(), gaps)
    });
    Ok(servers.collect())
}

fn gap_rows(server: &str, gaps: Option<&Gaps>) -> Vec<(String, &'static str)> {
    let Some(gaps) = gaps else {
        return vec![(
            server.to_owned(),
            "unknown until `bailiwick pin` has read its tools",
        )];
    };
    let row = |note| move |name: &String| (format!("{server}__{name}"), note);
    let tools = gaps
        .tools
        .iter()
        .map(row("takes a `call tool:` grant, for any arguments"));
    let arguments = gaps
        .arguments
        .iter()
        .map(row("a call with this argument is refused"));
    tools.chain(arguments).collect()
}

impl Finding {
    fn of<E: ToString>(name: &str, outcome: Result<String, E>) -> Finding {
        let ok = outcome.is_ok();
        Finding {
            name: name.to_owned(),
            ok,
            detail: outcome.unwrap_or_else(|error| error.to_string()),
            remedy: None,
        }
    }
}

fn page(findings: &[Finding], uncovered: &BTreeMap<String, Option<Gaps>>) -> Page {
    let mut page = Page::default();
    let rows = findings.iter().map(|finding| {
        let verdict = if finding.ok {
            (GOOD, "ok")
        } else {
            (BAD, "failed")
        };
        let detail = finding.detail.lines().next().unwrap_or_default();
        vec![
            (verdict.0, verdict.1.to_owned()),
            (PLAIN, finding.name.clone()),
            (PLAIN, detail.to_owned()),
        ]
    });
    page.section("Checks", rows);
    let gaps = uncovered
        .iter()
        .flat_map(|(server, gaps)| gap_rows(server, gaps.as_ref()));
    page.section(
        "Not covered by a profile",
        gaps.map(|(name, note)| vec![(WARN, name), (PLAIN, note.to_owned())]),
    );
    for Finding { name, remedy, .. } in findings {
        let lines = remedy.iter().flat_map(|remedy| remedy.lines());
        page.section(
            &format!("To fix {name}"),
            lines.map(|line| vec![(WARN, line.to_owned())]),
        );
    }
    page
}
