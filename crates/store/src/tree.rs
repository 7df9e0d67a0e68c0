//! Runs that were delegated from one another.

use bailiwick_core::{Amount, Label};

/// How many runs one tree may ever hold, besides its root.
pub const MAX_DESCENDANTS: usize = 256;

/// The run that a new one is delegated from.
#[derive(Clone, Debug)]
pub struct NewParent {
    pub run: String,
    pub shares_label: bool,
}

/// A run's place in its tree.
#[derive(Clone, Debug, Default)]
pub struct Family {
    pub parent: Option<String>,
    /// Oldest first.
    pub children: Vec<String>,
    /// Some child has a label of its own, and so a value to hand back.
    pub can_collect: bool,
    /// The ancestors' counters, each with its owner and name.
    pub usage_above: Vec<(String, String, Amount)>,
}

/// What a child handed back.
#[derive(Clone, Debug)]
pub struct Returned {
    /// As JSON.
    pub value: String,
    /// The child's label at that moment.
    pub label: Label,
}
