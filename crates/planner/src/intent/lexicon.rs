//! Comparing a person's words with the names in a profile.

use super::catalog::Offer;
use super::clauses::Said;
use super::language::{Language, Marker};

/// The words of `add_user`, `addUser` or `add-user`.
pub(super) fn words_of(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut after_lower = false;
    for letter in name.chars() {
        if after_lower && letter.is_uppercase() {
            spaced.push(' ');
        }
        after_lower = letter.is_lowercase();
        spaced.extend(letter.to_lowercase());
    }
    let words = spaced.split(|c: char| !c.is_alphanumeric());
    words
        .filter(|word| !word.is_empty())
        .map(str::to_owned)
        .collect()
}

/// The stems of some words of the intent, with all that they may stand for.
pub(super) struct Senses<'l> {
    language: &'l Language,
    stems: std::collections::BTreeSet<String>,
}

impl<'l> Senses<'l> {
    pub(super) fn of<'w>(words: impl IntoIterator<Item = &'w str>, language: &'l Language) -> Self {
        let mut stems = std::collections::BTreeSet::new();
        for word in words.into_iter().map(str::to_lowercase) {
            let word = word.strip_suffix("'s").unwrap_or(&word);
            stems.extend(language.senses(word).map(str::to_owned));
        }
        Senses { language, stems }
    }

    /// What a quotation says is data, and selects no tool.
    pub(super) fn said<'w>(words: impl Iterator<Item = &'w Said>, language: &'l Language) -> Self {
        // "Not" has the stem of "note".
        let is_negation = |word: &Said| {
            language.markers.get(&word.text.to_lowercase()) == Some(&Marker::Exception)
        };
        let unquoted = words.filter(|word| !word.is_quoted && !is_negation(word));
        Senses::of(unquoted.map(|word| word.text.as_str()), language)
    }

    pub(super) fn has(&self, word: &str) -> bool {
        self.stems.contains(self.language.stem(word))
    }

    pub(super) fn count(&self, words: &[String]) -> usize {
        words.iter().filter(|word| self.has(word)).count()
    }
}

/// What an effect is about: its kind, and the words of its tool's name after the verb.
pub(super) fn nouns(offer: &Offer<'_>, language: &Language) -> Vec<String> {
    let kind = offer.rule.resource.kind();
    let declared = offer.server.profile.kinds.get(kind);
    let listed = declared.iter().flat_map(|kind| &kind.words);
    let mut nouns: Vec<String> = words_of(offer.tool_name).into_iter().skip(1).collect();
    nouns.retain(|word| word == "file" || !language.markers.contains_key(word));
    nouns.extend(words_of(kind));
    // The last word of "standing order" says what it is.
    nouns.extend(listed.filter_map(|phrase| words_of(phrase).pop()));
    nouns.sort_by(|a, b| language.stem(a).cmp(language.stem(b)));
    nouns.dedup_by(|a, b| language.stem(a) == language.stem(b));
    nouns
}
