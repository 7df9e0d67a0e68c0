//! The words of one human language, loaded from its list.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use serde::Deserialize;

use super::PlanError;
pub(super) use super::grammar::{Action, Marker};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Language {
    /// The first and last letter of its script.
    letters: Option<(char, char)>,
    /// No spaces part its words, so the lists must.
    unspaced: bool,
    pub(super) decimal_comma: bool,
    #[serde(deserialize_with = "by_phrase")]
    pub(super) verbs: HashMap<String, Action>,
    #[serde(deserialize_with = "by_phrase")]
    pub(super) markers: HashMap<String, Marker>,
    /// Verbs that say nothing of what they act on.
    pub(super) general_verbs: Vec<String>,
    /// Markers whose phrase may stand before its verb.
    pub(super) fronted: Vec<String>,
    /// Markers that speak of more than one thing.
    pub(super) several: Vec<String>,
    /// Words that bring in someone else's words, before a colon.
    pub(super) speech: Vec<String>,
    /// Verbs that ask for a text, but not for it to be sent.
    pub(super) drafting: Vec<String>,
    pub(super) id_labels: Vec<String>,
    plural_endings: Vec<String>,
    endings: Vec<String>,
    pub(super) currencies: Vec<String>,
    pub(super) amount_arguments: Vec<String>,
    /// Kinds whose ids are people's names, and kinds whose ids are ordinary words.
    pub(super) people: Vec<String>,
    pub(super) places: Vec<String>,
    /// For a word that profiles use, the words that people say.
    glossary: BTreeMap<String, Vec<String>>,
    #[serde(skip)]
    senses: HashMap<String, Vec<String>>,
}

/// English comes first. Profiles are written in it, so every other list is laid over it.
const LISTS: [&str; 3] = [
    include_str!("../../languages/en.yaml"),
    include_str!("../../languages/ru.yaml"),
    include_str!("../../languages/zh.yaml"),
];

/// A shorter stem would join unrelated words.
const SHORTEST_STEM: usize = 3;

impl Language {
    /// The language whose script `intent` uses most, or else English.
    pub(super) fn of(intent: &str) -> Result<&'static Language, PlanError> {
        static ENGLISH: LazyLock<Result<Vec<Language>, String>> =
            LazyLock::new(|| load(LISTS.iter().take(1)));
        static ALL: LazyLock<Result<Vec<Language>, String>> = LazyLock::new(|| load(LISTS.iter()));
        let loaded = if intent.is_ascii() { &ENGLISH } else { &ALL };
        let loaded = loaded
            .as_ref()
            .map_err(|why| PlanError::WordList(why.clone()))?;
        let letters = |language: &&Language| intent.chars().filter(|c| language.owns(*c)).count();
        let best = loaded.iter().rev().max_by_key(letters);
        best.ok_or_else(|| PlanError::WordList("it is empty".to_owned()))
    }

    fn owns(&self, letter: char) -> bool {
        self.letters
            .is_some_and(|(first, last)| (first..=last).contains(&letter))
    }

    pub(super) fn is_unspaced(&self, letter: char) -> bool {
        self.unspaced && self.owns(letter)
    }

    pub(super) fn knows(&self, word: &str) -> bool {
        self.verbs.contains_key(word)
            || self.markers.contains_key(word)
            || self.senses.contains_key(word)
            || self
                .id_labels
                .iter()
                .chain(&self.currencies)
                .any(|known| known == word)
    }

    pub(super) fn stem<'w>(&self, word: &'w str) -> &'w str {
        let stems = self
            .endings
            .iter()
            .filter_map(|ending| word.strip_suffix(ending.as_str()));
        let stems = stems.filter(|stem| stem.chars().count() >= SHORTEST_STEM);
        stems.min_by_key(|stem| stem.len()).unwrap_or(word)
    }

    /// The words of profiles that `word` may stand for.
    pub(super) fn glosses(&self, word: &str) -> impl Iterator<Item = &str> + use<'_> {
        self.senses
            .get(self.stem(word))
            .into_iter()
            .flatten()
            .map(String::as_str)
    }

    /// The stems of `word` and of its glosses.
    pub(super) fn senses<'w>(&'w self, word: &'w str) -> impl Iterator<Item = &'w str> {
        let glosses = self.glosses(word).map(|gloss| self.stem(gloss));
        glosses.chain([self.stem(word)])
    }

    fn lay_over(&mut self, english: &Language) {
        let english = english.clone();
        self.verbs.extend(english.verbs);
        self.markers.extend(english.markers);
        self.general_verbs.extend(english.general_verbs);
        self.several.extend(english.several);
        self.speech.extend(english.speech);
        self.drafting.extend(english.drafting);
        self.id_labels.extend(english.id_labels);
        self.plural_endings.extend(english.plural_endings);
        self.endings.extend(english.endings);
        self.currencies.extend(english.currencies);
        self.amount_arguments.extend(english.amount_arguments);
        self.people.extend(english.people);
        self.places.extend(english.places);
        self.senses = english.senses;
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

fn load<'l>(lists: impl Iterator<Item = &'l &'l str>) -> Result<Vec<Language>, String> {
    let mut loaded: Vec<Language> = Vec::new();
    for list in lists {
        let mut language: Language = serde_saphyr::from_str(list).map_err(|e| e.to_string())?;
        if let Some(english) = loaded.first() {
            language.lay_over(english);
        }
        for (gloss, words) in std::mem::take(&mut language.glossary) {
            for word in words {
                let stem = language.stem(&word).to_owned();
                language.senses.entry(stem).or_default().push(gloss.clone());
            }
        }
        loaded.push(language);
    }
    Ok(loaded)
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
