//! The words of one human language, loaded from its list.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use serde::Deserialize;

use super::PlanError;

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

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Language {
    #[serde(deserialize_with = "by_phrase")]
    pub(super) verbs: HashMap<String, Action>,
    #[serde(deserialize_with = "by_phrase")]
    pub(super) markers: HashMap<String, Marker>,
    pub(super) id_labels: Vec<String>,
    plural_endings: Vec<String>,
    pub(super) currencies: Vec<String>,
    pub(super) amount_arguments: Vec<String>,
}

impl Language {
    pub(super) fn english() -> Result<&'static Language, PlanError> {
        static ENGLISH: LazyLock<Result<Language, String>> = LazyLock::new(|| {
            serde_saphyr::from_str(include_str!("../../languages/en.yaml"))
                .map_err(|error| error.to_string())
        });
        ENGLISH
            .as_ref()
            .map_err(|why| PlanError::WordList(why.clone()))
    }

    /// What `word` could be the plural of.
    pub(super) fn singulars<'w>(&self, word: &'w str) -> impl Iterator<Item = &'w str> {
        self.plural_endings
            .iter()
            .filter_map(move |ending| word.strip_suffix(ending.as_str()))
    }

    /// Whether the full stop that ends `word` belongs to it.
    pub(super) fn is_abbreviation(&self, word: &str) -> bool {
        let word = word.to_lowercase();
        self.markers.contains_key(&word) || self.id_labels.contains(&word)
    }
}

/// Lists are written by meaning and looked up by phrase.
fn by_phrase<'de, D, M>(from: D) -> Result<HashMap<String, M>, D::Error>
where
    D: serde::Deserializer<'de>,
    M: Deserialize<'de> + Ord + Copy,
{
    let mut meanings = HashMap::new();
    for (meaning, phrases) in BTreeMap::<M, Vec<String>>::deserialize(from)? {
        for phrase in phrases {
            if meanings.insert(phrase.clone(), meaning).is_some() {
                let twice = format_args!("`{phrase}` is listed twice");
                return Err(serde::de::Error::custom(twice));
            }
        }
    }
    Ok(meanings)
}
