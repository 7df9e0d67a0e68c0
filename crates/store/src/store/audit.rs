//! The store's part in proving, exporting, pruning and copying the record.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use bailiwick_core::{Policy, PublicKey, SigningKey};

use super::Store;
use crate::checkpoint::{self, Locked, Pruned, Statement};
use crate::error::{Result, StoreError};
use crate::verify::{self, Verifier};
use crate::{Filter, Selection, Verification, export, files, sqlite};

impl Store {
    /// Checks every run, or the one with exactly this id, against its chain and the checkpoints.
    ///
    /// Verdicts that were made under `policy` are recomputed under it.
    pub fn verify(
        &self,
        first_key: &PublicKey,
        policy: Option<Arc<Policy>>,
        only_run: Option<&str>,
    ) -> Result<Verification> {
        let _unpruned = self.lock_runs(File::try_lock_shared)?;
        let verifier = Verifier::new(*first_key, policy);
        verify::verify(&*self.0.backend, &self.0.checkpoints, verifier, only_run)
    }

    /// The runs that have a record which the filter admits.
    pub fn select(&self, filter: &Filter) -> Result<Selection> {
        export::select(&*self.0.backend, filter)
    }

    /// Writes the selected runs, or all, as JSON Lines, and returns the number of records.
    pub fn export(
        &self,
        selection: Option<&Selection>,
        key: &SigningKey,
        time: u64,
        out: &mut dyn Write,
    ) -> Result<u64> {
        let _unpruned = self.lock_runs(File::try_lock_shared)?;
        let (backend, checkpoints) = (&*self.0.backend, &self.0.checkpoints);
        export::write(backend, checkpoints, selection, (key, time), out)
    }

    /// Signs that `next` alone signs from now on, unless the last checkpoint already says so.
    pub fn hand_over(&self, key: &SigningKey, next: PublicKey, time: u64) -> Result<()> {
        let statement = Statement {
            next_key: Some(next),
            ..Statement::default()
        };
        self.sign(key, time, statement).map(drop)
    }

    /// The runs that [`Store::prune`] would remove.
    pub fn prunable(&self, before: u64) -> Result<Vec<String>> {
        Ok(self.0.backend.prunable(before)?.runs)
    }

    /// Removes the runs that ended before `before`, and returns their ids.
    ///
    /// The statement is signed first, so a crash leaves no run missing without one.
    pub fn prune(&self, before: u64, by: &str, key: &SigningKey, time: u64) -> Result<Vec<String>> {
        let _alone = self.lock_runs(File::try_lock)?;
        let old = self.0.backend.prunable(before)?;
        if !old.runs.is_empty() {
            let statement = Statement {
                pruned: Some(Pruned {
                    by: by.to_owned(),
                    before,
                    runs: old.runs.clone(),
                }),
                resume_at: Some(old.position),
                next_key: None,
            };
            // A checkpoint made meanwhile would sign the runs again, and they would look missing.
            let _last_word = self.sign(key, time, statement)?;
            let mut runs = old.runs.iter();
            runs.try_for_each(|run| self.0.backend.remove_run(run))?;
        }
        Ok(old.runs)
    }

    /// Writes the database, the checkpoints and `files` into the empty file at `path`.
    pub fn back_up(&self, path: &Path, mut files: Vec<(String, Vec<u8>)>) -> Result<()> {
        let _unpruned = self.lock_runs(File::try_lock_shared)?;
        // They are read before the database, so that none signs a record that the copy lacks.
        let mut lines = Vec::new();
        checkpoint::each_line(&self.0.checkpoints, |line| {
            lines.extend(line.iter().chain(b"\n"));
            Ok(())
        })?;
        files.push((checkpoint::FILE.to_owned(), lines));
        self.0.backend.back_up(path, &files)
    }

    /// Makes the copy of a backup at `path` a database in which every run has ended and every
    /// approval is void. Returns the other files of the state.
    pub fn unpack(path: &Path, time: u64) -> Result<Vec<(String, Vec<u8>)>> {
        sqlite::unpack(path, time)
    }

    fn sign(&self, key: &SigningKey, time: u64, statement: Statement) -> Result<Locked<'_>> {
        self.0.writer.drain();
        let file = checkpoint::lock(&self.0.checkpoints)?;
        checkpoint::append(&*self.0.backend, &file, key, time, statement)?;
        Ok(file)
    }

    /// Keeps pruning apart from whoever compares the runs with the checkpoints.
    fn lock_runs(&self, try_lock: fn(&File) -> Result<(), std::fs::TryLockError>) -> Result<File> {
        let path = self.0.checkpoints.with_file_name("prune.lock");
        files::lock_file(&path, try_lock).map_err(|cause| StoreError::file(&path, cause))
    }
}
