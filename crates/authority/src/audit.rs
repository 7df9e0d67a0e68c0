//! Signing, proving, exporting and pruning the record.

use std::io::Write;
use std::sync::Arc;

use bailiwick_core::{Policy, PublicKey};
use bailiwick_store::{Filter, Verification};

use crate::{Error, Home, now};

impl Home {
    /// Signs the head of every chain that has moved.
    pub fn checkpoint(&self) -> Result<(), Error> {
        Ok(self.store.checkpoint(&self.keys.signing, now()).map(drop)?)
    }

    /// Verdicts that were made under `policy` are recomputed under it.
    pub fn verify(
        &self,
        only_run: Option<&str>,
        policy: Option<Arc<Policy>>,
    ) -> Result<Verification, Error> {
        let first = self.keys.first();
        Ok(self.store.verify(&first, policy, only_run)?)
    }

    /// What verifies every export of this installation, however often its key is rotated.
    pub fn first_key(&self) -> PublicKey {
        self.keys.first()
    }

    /// Hands over to a new signing key, and returns its public half.
    pub fn rotate(self) -> Result<PublicKey, Error> {
        self.keys.rotate(&self.directory, &self.store)
    }

    /// Writes the whole runs that the filter picks, and returns the number of records.
    pub fn export(&self, filter: &Filter, out: &mut dyn Write) -> Result<u64, Error> {
        self.checkpoint()?;
        let is_partial = *filter != Filter::default();
        let selection = is_partial.then(|| self.store.select(filter)).transpose()?;
        let key = &self.keys.signing;
        Ok(self.store.export(selection.as_ref(), key, now(), out)?)
    }

    /// Removes the runs that ended before this time, and returns their ids.
    pub fn prune(&self, before: u64) -> Result<Vec<String>, Error> {
        if let Some(problem) = self.verify(None, None)?.problems.into_iter().next() {
            return Err(Error::NotIntact(problem));
        }
        let key = &self.keys.signing;
        Ok(self.store.prune(before, &self.user, key, now())?)
    }
}
