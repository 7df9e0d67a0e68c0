//! The one value that a child with its own label hands to its parent.

use bailiwick_core::{Manifest, Returns};
use bailiwick_store::Exposure;

use crate::{Error, Home, now};

/// What a parent finds when it looks for a child's value.
#[derive(Debug)]
pub enum Collected {
    /// As JSON. The parent's label already shows it.
    Value(String),
    NotYet,
    /// The child ended without one.
    Never,
}

impl Home {
    /// Keeps a child's value, given as JSON, for its parent.
    pub fn hand_back(&self, child: &Manifest, json: &str) -> Result<(), Error> {
        let refused = |why: &str| Error::NotHandedBack(why.to_owned());
        let shape = child
            .returns()
            .ok_or_else(|| refused("this run has no value to hand back"))?;
        let value = shape
            .fit(json)
            .ok_or_else(|| refused(&format!("the value must be {}", wanted(shape))))?;
        match self.store.hand_back(&child.run, &value, now())? {
            true => Ok(()),
            false => Err(refused(
                "this run has already handed back its value, or has ended",
            )),
        }
    }

    /// The shape of a child's value. Another run's child looks like none at all.
    pub fn owed_by(&self, parent: &str, child: &str) -> Result<Returns, Error> {
        let run = self.store.run(child)?;
        let run = run.filter(|run| run.family.parent.as_deref() == Some(parent));
        let manifest = run.map(|run| self.manifest(&run)).transpose()?;
        let shape = manifest.and_then(|manifest| manifest.returns().cloned());
        shape.ok_or_else(|| {
            Error::NotHandedBack("this run has no such child that hands back a value".into())
        })
    }

    /// Commits to the parent's label what the value carries, and only then gives the value.
    pub fn collect(&self, parent: &str, child: &str, shape: &Returns) -> Result<Collected, Error> {
        // Read first, since a child may hand back and end between the two reads.
        let run = self.store.run(child)?;
        let is_live = run.is_some_and(|run| run.ended.is_none() && now() < run.expires);
        let Some(returned) = self.store.returned(child)? else {
            return Ok(if is_live {
                Collected::NotYet
            } else {
                Collected::Never
            });
        };
        let carried = shape.carries(returned.label);
        let exposure = Exposure {
            reads: Vec::new(),
            writes: Vec::new(),
            label: carried.read_from(&format!("run:{child}"), parent, now()),
        };
        self.store.expose(parent, &exposure, now())?;
        self.store
            .note_collected(parent, child, &returned.value, now());
        Ok(Collected::Value(returned.value))
    }
}

fn wanted(shape: &Returns) -> String {
    match shape {
        Returns::Boolean => "true or false".to_owned(),
        Returns::Number => "a number".to_owned(),
        Returns::Enum(choices) => format!("one of the strings {}", choices.join(", ")),
        Returns::Text => format!(
            "a string of at most {} bytes",
            bailiwick_core::MAX_RETURNED_BYTES
        ),
    }
}
