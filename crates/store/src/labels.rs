//! How labels move between runs and resources, inside one transaction.

use std::collections::BTreeSet;

use bailiwick_core::{Flow, Label, Place, Resource};

use crate::error::Result;

/// The labels that a transaction can read and write.
pub(crate) trait Labels {
    /// The run that holds this run's label: itself, or the ancestor whose token made it.
    fn run_label(&self, run: &str) -> Result<(String, Label)>;
    /// `matters` says that decisions would now differ, so every run that shares it gets a new revision.
    fn set_run_label(&self, owner: &str, label: &Label, matters: bool) -> Result<()>;
    fn label_at(&self, place: &Place) -> Result<Option<Label>>;
    fn set_label_at(&self, place: &Place, label: &Label) -> Result<()>;
    /// The labels on, around and below a place. Of those that lead to the same decisions, a few.
    fn labels_over(&self, place: &Place) -> Result<Vec<(Place, Label)>>;
    fn add_root(&self, run: &str, place: &Place, writable: bool) -> Result<()>;
    /// What the runs that share this label can write without the gateway.
    fn writable_roots(&self, owner: &str) -> Result<Vec<Place>>;
    /// The live runs that can read some of a place without the gateway.
    fn direct_readers(&self, place: &Place, now: u64) -> Result<Vec<String>>;
}

/// A resource, or a tree of them, with the label that it inherited.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Inherited {
    pub resource: Resource,
    pub label: Label,
}

/// What a confined program reaches without the gateway.
#[derive(Clone, Debug)]
pub struct Exposure {
    pub reads: Vec<Resource>,
    pub writes: Vec<Resource>,
    /// The label of `reads` by the configuration.
    pub label: Label,
}

/// Moves labels, and remembers what the runs' records and revisions must reflect.
pub(crate) struct Spread<'l, L> {
    labels: &'l L,
    time: u64,
    /// Each run whose label grew, with what it gained.
    pub(crate) raised: Vec<(String, Label)>,
    /// Some run's revision rose.
    pub(crate) mattered: bool,
}

impl<'l, L: Labels> Spread<'l, L> {
    pub(crate) fn new(labels: &'l L, time: u64) -> Self {
        Spread {
            labels,
            time,
            raised: Vec::new(),
            mattered: false,
        }
    }

    /// The label that a call's writes are to get, or `None` if it reads a class that its decision
    /// did not know of. The run is then raised, so that the next decision does.
    pub(crate) fn admit(&mut self, run: &str, flow: &Flow) -> Result<Option<Label>> {
        if flow.writes.is_empty() {
            return Ok(Some(Label::default()));
        }
        let (_, mut label) = self.labels.run_label(run)?;
        let inherited = self.gained(run, &self.inherited(&flow.reads)?);
        if !label.has_classes_of(&inherited) {
            self.raise(run, &inherited)?;
            return Ok(None);
        }
        label.join(&inherited);
        label.join(&flow.carried);
        Ok(Some(label))
    }

    /// In one transaction, so that no write can slip between the look-up and the roots.
    pub(crate) fn expose(&mut self, run: &str, exposure: &Exposure) -> Result<()> {
        self.read(run, &exposure.reads)?;
        self.raise(run, &exposure.label)?;
        for (resources, writable) in [(&exposure.reads, false), (&exposure.writes, true)] {
            resources
                .iter()
                .try_for_each(|root| self.labels.add_root(run, &root.place(), writable))?;
        }
        let (owner, label) = self.labels.run_label(run)?;
        self.stamp_roots(&owner, &label)
    }

    /// Labels what a call is about to write, and then raises its run.
    pub(crate) fn apply(&mut self, run: &str, flow: &Flow, carried: &Label) -> Result<()> {
        for resource in flow.writes.iter().filter(|_| !carried.is_empty()) {
            self.stamp(&resource.place(), carried)?;
        }
        self.raise(run, &flow.raise)
    }

    /// Gives a run the labels of what it has read, and says what they were.
    pub(crate) fn read(&mut self, run: &str, reads: &[Resource]) -> Result<Vec<Inherited>> {
        let inherited = self.inherited(reads)?;
        self.raise(run, &self.gained(run, &inherited))?;
        Ok(inherited)
    }

    fn raise(&mut self, run: &str, gain: &Label) -> Result<()> {
        if gain.is_empty() {
            return Ok(());
        }
        let (owner, before) = self.labels.run_label(run)?;
        let mut label = before.clone();
        if !label.join(gain) {
            return Ok(());
        }
        let matters = !label.is_like(&before);
        self.labels.set_run_label(&owner, &label, matters)?;
        self.mattered |= matters;
        self.raised.push((run.to_owned(), gain.clone()));
        self.stamp_roots(&owner, &label)
    }

    fn stamp_roots(&mut self, owner: &str, label: &Label) -> Result<()> {
        let roots = if label.is_empty() {
            Vec::new()
        } else {
            self.labels.writable_roots(owner)?
        };
        roots.iter().try_for_each(|root| self.stamp(root, label))
    }

    /// It ends, because it goes on only when a label has changed in a way that matters.
    fn stamp(&mut self, place: &Place, gain: &Label) -> Result<()> {
        let before = self.labels.label_at(place)?.unwrap_or_default();
        let mut label = before.clone();
        if label.join(gain) {
            self.labels.set_label_at(place, &label)?;
        }
        if !label.is_like(&before) {
            let name = place.resource().to_string();
            for reader in self.labels.direct_readers(place, self.time)? {
                let mut would_be = self.labels.run_label(&reader)?.1;
                let (before, gain) = (would_be.clone(), label.read_from(&name, &reader, self.time));
                would_be.join(&gain);
                if !would_be.is_like(&before) {
                    self.raise(&reader, &gain)?;
                }
            }
        }
        Ok(())
    }

    fn inherited(&self, reads: &[Resource]) -> Result<Vec<Inherited>> {
        let (mut found, mut seen) = (Vec::new(), BTreeSet::new());
        for read in reads {
            for (place, label) in self.labels.labels_over(&read.place())? {
                if seen.insert(place.clone()) {
                    found.push((place, label).into());
                }
            }
        }
        Ok(found)
    }

    fn gained(&self, run: &str, inherited: &[Inherited]) -> Label {
        let mut gain = Label::default();
        for Inherited { resource, label } in inherited {
            gain.join(&label.read_from(&resource.to_string(), run, self.time));
        }
        gain
    }
}

impl From<(Place, Label)> for Inherited {
    fn from((place, label): (Place, Label)) -> Self {
        Inherited {
            resource: place.resource(),
            label,
        }
    }
}
