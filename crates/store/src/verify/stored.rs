//! Feeds the verifier from the database and the checkpoint file.

use std::path::Path;

use super::{Problem, Verification, Verifier};
use crate::backend::Backend;
use crate::checkpoint;
use crate::error::{Result, StoreError};
use crate::snapshot::{Snapshot, each_run};

pub(crate) fn verify(
    backend: &dyn Backend,
    checkpoints: &Path,
    mut verifier: Verifier,
    only_run: Option<&str>,
) -> Result<Verification> {
    // Checkpoints are read first. Chains only grow, so whatever other processes write meanwhile,
    // each signed head is already in the database.
    let is_wanted = |run: &str| only_run.is_none_or(|only| only == run);
    checkpoint::each_line(checkpoints, |line| {
        verifier.checkpoint(line, is_wanted);
        Ok(())
    })?;
    match only_run {
        Some(run) if backend.run_ids(run, 1)? == [run] => check_run(backend, &mut verifier, run)?,
        Some(run) if !verifier.expects(run) => return Err(StoreError::not_found("run", run)),
        Some(_) => {}
        None => each_run(backend, |run| check_run(backend, &mut verifier, run))?,
    }
    Ok(verifier.finish())
}

fn check_run(backend: &dyn Backend, verifier: &mut Verifier, run: &str) -> Result<()> {
    let mut check = verifier.begin(run);
    let fed = Snapshot::of(backend, run).and_then(|snapshot| {
        for (index, stored) in snapshot.manifests.iter().enumerate() {
            let signed = verifier.manifest(&mut check, stored.envelope.clone());
            if signed.is_some_and(|digest| digest != stored.digest) {
                let cause = format!("manifest {} is filed under another digest", index + 1);
                return Err(StoreError::Damaged(cause));
            }
        }
        snapshot.each_batch(backend, run, |batch| {
            batch
                .lines()
                .for_each(|line| verifier.record(&mut check, line));
            check.walk.reaches(batch.head);
            Ok(())
        })
    });
    match fed {
        Ok(()) => verifier.end(check),
        Err(StoreError::Damaged(cause)) => {
            let run = run.to_owned();
            let problems = &mut verifier.found.problems;
            problems.push(Problem::Unreadable { run, cause });
        }
        Err(error) => return Err(error),
    }
    Ok(())
}
