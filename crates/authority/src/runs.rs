//! What an operator does with runs that exist: find, end and prove them.

use bailiwick_core::{Manifest, ManifestError, SignatureError, Verified};
use bailiwick_store::{Run, Verification};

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
        let manifest = Manifest::verify(&run.manifest, &self.signing.public())?;
        match manifest.run == run.id {
            true => Ok(manifest),
            false => Err(ManifestError::from(SignatureError::Mismatch).into()),
        }
    }

    /// All of a run's manifests, oldest first, with their signatures checked.
    pub fn manifests(&self, run: &Run) -> Result<Vec<Verified>, Error> {
        self.manifests_of(&run.id)
    }

    /// Ends a run on the record. Returns false if it had already ended.
    pub fn end_run(&self, run: &str, reason: &str) -> Result<bool, Error> {
        Ok(self.store.end_run(run, now(), reason)?)
    }

    /// Signs the head of every chain that has moved.
    pub fn checkpoint(&self) -> Result<(), Error> {
        Ok(self.store.checkpoint(&self.signing, now()).map(drop)?)
    }

    pub fn verify(&self, only_run: Option<&str>) -> Result<Verification, Error> {
        Ok(self.store.verify(&self.signing.public(), only_run)?)
    }
}
