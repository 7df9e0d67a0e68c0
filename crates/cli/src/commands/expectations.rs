//! `test`: an operator's expected verdicts, for their CI.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;

use crate::args::Common;
use crate::output::{BAD, GOOD, PLAIN, Page, show};

const USUAL_FILE: &str = "bailiwick.tests.yaml";

pub(super) fn test(common: &Common, file: Option<PathBuf>) -> Result<ExitCode> {
    let authority = super::authority(common)?;
    let file = file.unwrap_or_else(|| Path::new(&authority.config.directory).join(USUAL_FILE));
    let checked = authority.check_expectations(&file)?;
    let failed: Vec<_> = checked.iter().filter(|one| !one.passed).collect();
    show(common.json, &checked, |_| {
        let mut page = Page::default();
        for one in &failed {
            let cause = one
                .cause
                .map(|cause| format!(" ({cause})"))
                .unwrap_or_default();
            let verdicts =
                format!("expected {:?}, got {:?}{cause}", one.expected, one.verdict).to_lowercase();
            let rows = [Some(verdicts), one.reason.clone()].into_iter().flatten();
            page.section(
                &format!("{}: {}", one.test, one.call),
                rows.map(|row| vec![(PLAIN, row)]),
            );
        }
        let summary = format!(
            "{} passed, {} failed",
            checked.len() - failed.len(),
            failed.len()
        );
        page.line(if failed.is_empty() { GOOD } else { BAD }, summary);
        page
    })?;
    Ok(if failed.is_empty() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}
