//! What an operator does with runs that exist: find and end them.

use bailiwick_core::{Envelope, ManifestError, SignatureError, Verified};
use bailiwick_store::Run;

use crate::{Error, Home, now};

impl Home {
    /// The run whose id starts with `prefix`, or else the latest.
    pub fn find_run(&self, prefix: Option<&str>) -> Result<Run, Error> {
        match prefix {
            Some(prefix) => Ok(self.store.find_run(prefix)?),
            None => self.store.runs(1)?.pop().ok_or(Error::NoRuns),
        }
    }

    /// A run's newest manifest, with its signature checked.
    pub fn manifest(&self, run: &Run) -> Result<Verified, Error> {
        self.verify_manifest(&run.id, &run.manifest)
    }

    /// All of a run's manifests, oldest first, with their signatures checked.
    pub fn manifests(&self, run: &Run) -> Result<Vec<Verified>, Error> {
        self.manifests_of(&run.id)
    }

    pub(crate) fn manifests_of(&self, run: &str) -> Result<Vec<Verified>, Error> {
        let stored = self.store.manifests(run)?;
        stored
            .iter()
            .map(|it| self.verify_manifest(run, &it.envelope))
            .collect()
    }

    fn verify_manifest(&self, run: &str, envelope: &Envelope) -> Result<Verified, Error> {
        let manifest = self.keys.verify(envelope)?;
        match manifest.run == run {
            true => Ok(manifest),
            false => Err(ManifestError::from(SignatureError::Mismatch).into()),
        }
    }

    /// Ends a run on the record. Returns false if it had already ended.
    pub fn end_run(&self, run: &str, reason: &str) -> Result<bool, Error> {
        Ok(self.store.end_run(run, now(), reason)?)
    }
}
