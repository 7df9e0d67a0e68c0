//! The meanings that a word list can give a word.

use serde::Deserialize;

/// What a verb of the language asks for, whatever the tools call it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Action {
    Read,
    List,
    /// Reads its object, and may put a result somewhere: "translate A into B".
    Derive,
    Write,
    Append,
    Edit,
    Delete,
    Move,
    Copy,
    Send,
    Pay,
}

/// What a word that is not a verb does in a sentence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Marker {
    To,
    Place,
    /// `To` after a verb that moves something, and `Place` after any other.
    ToOrPlace,
    /// `To`, unless it ends a comparison that `Likeness` began.
    As,
    Likeness,
    /// Starts a sentence that gives the party of the command before it.
    Recipient,
    /// `Filler` after a preposition, as in "to that room", and `Report` elsewhere.
    That,
    /// Makes the values before it the place of what follows.
    PlaceAfter,
    /// Makes the values before it describe what follows.
    TopicAfter,
    Source,
    With,
    Topic,
    /// What follows is talked about, not asked for.
    Report,
    /// Rules out the verbs that follow.
    Prohibition,
    /// Rules out the values that follow.
    Exception,
    /// Rules out the values before it, and the verbs that follow.
    Disclaimer,
    /// The values that follow may be read, but not changed.
    Keeping,
    /// `Keeping`, for the values before it.
    Kept,
    Contrast,
    And,
    Or,
    /// Makes the value before it the subject of a remark.
    Statement,
    Pronoun,
    /// May stand before a command.
    LeadIn,
    /// May stand between a value and the word that governs it.
    Filler,
    Folder,
    /// Stands for the files in a folder.
    Contents,
}
