//! `audit`: proving, exporting and keeping the record.

mod export;
mod ocsf;

use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use bailiwick_authority::{Config, Home, now};
use bailiwick_core::{Lifetime, PublicKey};
use bailiwick_store::{Verification, verify_export};
use serde_json::json;

use crate::args::Common;
use crate::output::{count, sentence, show};
use crate::screens;

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Audit {
    /// Check the record against its hash chains and signed checkpoints, and recompute its verdicts
    Verify {
        /// Check only this run
        run: Option<String>,
        /// Check an export instead, with no use of this machine's state
        #[arg(long, value_name = "FILE", requires = "key", conflicts_with = "run")]
        export: Option<PathBuf>,
        /// What `audit key` prints where the export was made
        #[arg(long, requires = "export")]
        key: Option<PublicKey>,
    },
    /// Write the record to standard output
    Export(export::ExportArgs),
    /// Print the public key that verifies every export
    Key,
    /// Replace the key that signs manifests and checkpoints
    Rotate,
    /// List the old runs, or with --yes remove them
    Prune {
        /// How long ago a run must have ended, such as 90d
        #[arg(long, value_name = "TIME")]
        older_than: Lifetime,
        /// Remove them
        #[arg(long, short)]
        yes: bool,
    },
    /// Copy the record, labels, pins and signing key into one new file
    Backup { file: PathBuf },
    /// Make an empty state directory from a backup
    Restore { file: PathBuf },
}

pub(super) fn audit(common: &Common, command: Audit) -> Result<ExitCode> {
    let said = |value, text: String| show(common.json, &value, |_| sentence(&text));
    match command {
        Audit::Verify { run, export, key } => {
            let found = match export.zip(key) {
                Some((file, key)) => verify_file(&file, &key)?,
                None => verify_state(common, run.as_deref())?,
            };
            return conclude(common, &found);
        }
        Audit::Restore { file } => {
            return conclude(common, &Home::restore(&file, &Home::locate()?)?);
        }
        Audit::Export(args) => export::export(args),
        Audit::Key => {
            let key = super::home()?.first_key();
            said(json!({ "key": key }), key.to_string())
        }
        Audit::Rotate => {
            let key = super::home()?.rotate()?;
            let text = format!("Now signing with {key}. `audit key` still verifies every export.");
            said(json!({ "signing": key }), text)
        }
        Audit::Prune { older_than, yes } => {
            let (home, before) = (super::home()?, now().saturating_sub(older_than.millis()));
            let runs = match yes {
                true => home.prune(before)?,
                false => home.store.prunable(before)?,
            };
            let number = count(runs.len() as u64, "run");
            let text = match yes {
                true => format!("Removed {number}."),
                false => format!("With --yes, this would remove {number}. --json lists them."),
            };
            said(json!({ "runs": runs, "removed": yes }), text)
        }
        Audit::Backup { file } => {
            super::home()?.back_up(&file)?;
            let file = file.display().to_string();
            let text = format!("Wrote {file}. It holds the signing key, so keep it private.");
            said(json!({ "file": file }), text)
        }
    }
    .map(|()| ExitCode::SUCCESS)
}

fn verify_state(common: &Common, run: Option<&str>) -> Result<Verification> {
    let home = super::home()?;
    let run = run.map(|prefix| home.find_run(Some(prefix))).transpose()?;
    // The record stands without a configuration; the result counts the verdicts that lacked one.
    let config = Config::load_for(&common.config, &home.directory, None).ok();
    let policy = config.map(|config| config.policy);
    Ok(home.verify(run.as_ref().map(|run| run.id.as_str()), policy)?)
}

fn verify_file(path: &Path, key: &PublicKey) -> Result<Verification> {
    let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(verify_export(BufReader::new(file), key)?)
}

fn conclude(common: &Common, found: &Verification) -> Result<ExitCode> {
    show(common.json, found, screens::verification::page)?;
    Ok(ExitCode::from(u8::from(!found.problems.is_empty())))
}
