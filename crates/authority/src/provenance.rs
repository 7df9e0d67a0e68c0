//! Why a run or a resource is labelled, and clearing a resource's label.

use std::collections::BTreeSet;

use bailiwick_core::{Label, Resource, Source, Sources};
use bailiwick_store::Run;
use serde::Serialize;

use crate::{Error, Home, now};

/// How far a chain is followed, and how many labelled resources are listed.
const LONGEST_CHAIN: usize = 32;
const LISTED: usize = 200;

/// One label, explained.
#[derive(Debug, Serialize)]
pub struct Provenance {
    /// A run's id, or a resource.
    pub subject: String,
    pub reasons: Vec<Reason>,
}

/// One source of distrust or of a class, followed back to where it began.
#[derive(Debug, Serialize)]
pub struct Reason {
    /// `None` stands for distrust.
    pub class: Option<String>,
    /// Each read in turn, the latest first. The run of each wrote the resource before it.
    pub chain: Vec<Source>,
    pub first_source: String,
}

impl Home {
    pub fn provenance_of_run(&self, run: &Run) -> Result<Provenance, Error> {
        self.explain(format!("run {}", run.id), &run.label)
    }

    /// The labels that a read of `resource` would inherit.
    pub fn provenance_of(&self, resource: &Resource) -> Result<Vec<Provenance>, Error> {
        let found = self.store.labels_over(resource)?.into_iter();
        found
            .map(|found| self.explain(found.resource.to_string(), &found.label))
            .collect()
    }

    /// Up to 200 labelled resources.
    pub fn labelled(&self) -> Result<Vec<bailiwick_store::Inherited>, Error> {
        Ok(self.store.labelled(LISTED)?)
    }

    /// Clears the labels on and below `resource`, on the record of the runs that gave them.
    pub fn clear_labels(&self, resource: &Resource, reason: Option<&str>) -> Result<u64, Error> {
        if resource.place().resource() != *resource {
            return Err(Error::NotAPlace(resource.to_string()));
        }
        Ok(self
            .store
            .clear_labels(resource, &self.user, reason, now())?)
    }

    fn explain(&self, subject: String, label: &Label) -> Result<Provenance, Error> {
        let classes = label
            .classes
            .iter()
            .map(|class| (Some(class.name.as_str()), &class.sources));
        let mut reasons = Vec::new();
        for (class, sources) in classes.chain([(None, &label.untrusted)]) {
            for source in &sources.first {
                let first_source = source.first_source().to_owned();
                reasons.push(Reason {
                    class: class.map(str::to_owned),
                    chain: self.chain(source, class)?,
                    first_source,
                });
            }
        }
        Ok(Provenance { subject, reasons })
    }

    fn chain(&self, latest: &Source, class: Option<&str>) -> Result<Vec<Source>, Error> {
        let (mut chain, mut seen) = (vec![latest.clone()], BTreeSet::new());
        while let Some(link) = chain
            .last()
            .filter(|link| link.origin.is_some() && chain.len() < LONGEST_CHAIN)
        {
            seen.insert((link.resource.clone(), link.run.clone()));
            let labels = self.store.labels_over(&link.resource.parse()?)?;
            let sources = labels
                .iter()
                .flat_map(|found| sources_of(&found.label, class))
                .flat_map(|sources| &sources.first);
            let mut earlier = sources
                .filter(|source| !seen.contains(&(source.resource.clone(), source.run.clone())));
            match earlier.find(|source| source.first_source() == latest.first_source()) {
                Some(source) => chain.push(source.clone()),
                // The label in between has been cleared.
                None => break,
            }
        }
        Ok(chain)
    }
}

fn sources_of<'l>(label: &'l Label, class: Option<&'l str>) -> impl Iterator<Item = &'l Sources> {
    let classes = label
        .classes
        .iter()
        .filter(move |held| Some(held.name.as_str()) == class);
    classes
        .map(|held| &held.sources)
        .chain(class.is_none().then_some(&label.untrusted))
}
