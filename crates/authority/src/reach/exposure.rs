//! The labels of what a program reaches without the gateway.

use bailiwick_core::{Grant, Label, Manifest, Reader, Verb};
use bailiwick_store::Exposure;

use super::is_toolchain;
use crate::{Authority, Error, now};

impl Authority {
    /// Gives the run the label of all that it can read directly, and ties what it can write directly
    /// to its label from now on. The gateway sees none of that access, so it assumes all of it.
    pub(super) fn expose(&self, manifest: &Manifest, direct: &[Grant]) -> Result<(), Error> {
        let policy = &self.config.policy;
        let reader = Reader {
            run: &manifest.run,
            params: &manifest.params,
            time: now(),
        };
        let mut exposure = Exposure {
            reads: Vec::new(),
            writes: Vec::new(),
            label: Label::default(),
        };
        for grant in direct {
            for resource in &grant.resources {
                match grant.verb {
                    Verb::Write => exposure.writes.push(resource.clone()),
                    Verb::Read | Verb::List
                        if !is_toolchain(manifest, &resource.root_path().unwrap_or_default()) =>
                    {
                        exposure.label.join(&policy.labels.of_direct(
                            resource,
                            grant.limits.direct,
                            reader,
                            &policy.vocabulary,
                        ));
                        exposure.reads.push(resource.clone());
                    }
                    _ => {}
                }
            }
        }
        if !exposure.reads.is_empty() || !exposure.writes.is_empty() {
            self.home
                .store
                .expose(&manifest.run, &exposure, reader.time)?;
        }
        Ok(())
    }
}
