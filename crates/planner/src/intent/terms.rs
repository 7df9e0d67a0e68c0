//! Reading tokens as verbs, markers and values.

use std::ops::Range;

use super::catalog::Catalog;
use super::ids;
use super::language::{Action, Marker};
use super::paths::Path;
use super::payments::Figure;
use super::tokens::{self, Shape, Token};
use super::values::{Value, id_in};

/// The most words in one entry of a word list.
const LONGEST_PHRASE: usize = 5;

#[derive(Clone, Debug)]
pub(super) enum Meaning {
    Verb(String, Option<Action>),
    Marker(Marker),
    Value(Value),
    Figure(Figure),
    Punctuation(Shape),
    /// Any other word or quotation, as written.
    Word(String),
}

#[derive(Clone, Debug)]
pub(super) struct Term {
    pub(super) meaning: Meaning,
    pub(super) span: Range<usize>,
    pub(super) is_quoted: bool,
}

pub(super) fn read(intent: &str, catalog: &Catalog<'_>) -> Vec<Term> {
    let tokens = tokens::split(intent, catalog.language);
    let mut reader = Reader {
        catalog,
        terms: Vec::new(),
        listed_kind: None,
        fronted: None,
    };
    let mut rest = tokens.as_slice();
    while let Some(first) = rest.first() {
        let (meaning, length) = reader.meaning(first, rest);
        let Some((used, after)) = rest.split_at_checked(length) else {
            break;
        };
        let end = used.last().unwrap_or(first).span.end;
        reader.push(meaning, first, end);
        rest = after;
    }
    reader.terms
}

struct Reader<'c> {
    catalog: &'c Catalog<'c>,
    terms: Vec<Term>,
    /// The kind whose ids are being listed, as in "tickets 1, 2 and 3".
    listed_kind: Option<&'c str>,
    /// Where a phrase starts whose verb is still to come.
    fronted: Option<usize>,
}

impl Reader<'_> {
    /// What the tokens start with, and how many of them it takes.
    fn meaning(&mut self, first: &Token<'_>, tokens: &[Token<'_>]) -> (Meaning, usize) {
        if !matches!(first.shape, Shape::Word | Shape::Quotation) {
            return (Meaning::Punctuation(first.shape), 1);
        }
        let (catalog, language) = (self.catalog, self.catalog.language);
        let previous = self.terms.last().map(|term| &term.meaning);
        let value = Value::of(first, catalog);
        let marker = longest(tokens, |phrase| language.markers.get(phrase).copied());
        // In "move it to archive", a name on disk is likelier than a verb.
        let after_to = matches!(previous, Some(Meaning::Marker(Marker::To)));
        if (leads_to_verb(previous) || self.fronted.is_some() || (after_to && value.is_none()))
            && let Some((verb, length)) = longest(tokens, |phrase| {
                let action = language.verbs.get(phrase).copied();
                let verb = || Meaning::Verb(phrase.to_owned(), action);
                catalog.is_verb(phrase).then(verb)
            })
            && marker.is_none_or(|(_, longer)| longer <= length)
        {
            return (verb, length);
        }
        let follows_preposition = self.follows_preposition();
        let named = || ids::before_kind(tokens, follows_preposition, catalog);
        if let Some((id, length)) = self.id(first, tokens).or_else(named) {
            return (Meaning::Value(id), length);
        }
        match (marker, value) {
            (Some((marker, length)), _) => (Meaning::Marker(marker), length),
            (None, Some(value)) => (Meaning::Value(value), 1),
            (None, None) => match Figure::starting(tokens, language) {
                Some((figure, length)) => (Meaning::Figure(figure), length),
                None => (Meaning::Word(first.text.to_owned()), 1),
            },
        }
    }

    fn follows_preposition(&self) -> bool {
        use Marker::{Filler, Place, To, ToOrPlace};
        let mut earlier = self.terms.iter().rev().map(|term| &term.meaning);
        let last = earlier.find(|meaning| !matches!(meaning, Meaning::Marker(Filler)));
        matches!(last, Some(Meaning::Marker(To | Place | ToOrPlace)))
    }

    fn id(&mut self, first: &Token<'_>, tokens: &[Token<'_>]) -> Option<(Value, usize)> {
        let (catalog, language) = (self.catalog, self.catalog.language);
        if let Some((kind, id)) = self.listed_kind.zip(id_in(first))
            && Figure::starting(tokens, language).is_none_or(|(figure, _)| !figure.is_money)
        {
            return Some((Value::id(kind, id), 1));
        }
        let ((kind, is_plural), length) = longest(tokens, |phrase| {
            let plural = || language.singulars(phrase).find_map(|one| catalog.kind(one));
            let singular = catalog.kind(phrase).map(|kind| (kind, false));
            singular.or_else(|| Some((plural()?, true)))
        })?;
        let label = tokens.get(length)?.folded();
        let labelled = label.is_some_and(|word| language.id_labels.contains(&word));
        let at = length + usize::from(labelled);
        let id = id_in(tokens.get(at)?)?;
        // Where the lists know no plural of the word, any list may follow.
        self.listed_kind = (is_plural || !first.text.is_ascii()).then_some(kind);
        Some((Value::id(kind, id), at + 1))
    }

    fn push(&mut self, mut meaning: Meaning, first: &Token<'_>, end: usize) {
        let mut span = first.span.start..end;
        if !matches!(
            meaning,
            Meaning::Value(Value::Id { .. })
                | Meaning::Marker(Marker::And | Marker::Or)
                | Meaning::Punctuation(Shape::Pause)
        ) {
            self.listed_kind = None;
        }
        if let Some((path, start)) = self.name_in_folder(&meaning) {
            self.terms.truncate(self.terms.len().saturating_sub(2));
            (meaning, span.start) = (Meaning::Value(Value::Path(path)), start);
        }
        let previous = self.terms.last().map(|term| &term.meaning);
        let may_front = |word: String| self.catalog.language.fronted.contains(&word);
        let mut position = self.terms.len();
        match meaning {
            // Clauses are read verb first.
            Meaning::Verb(..) => position = self.fronted.take().unwrap_or(position).min(position),
            Meaning::Punctuation(Shape::Stop) => self.fronted = None,
            Meaning::Marker(_)
                if leads_to_verb(previous) && first.folded().is_some_and(may_front) =>
            {
                self.fronted.get_or_insert(position);
            }
            _ => {}
        }
        let is_quoted = first.shape == Shape::Quotation;
        self.terms.insert(
            position,
            Term {
                meaning,
                span,
                is_quoted,
            },
        );
    }

    /// Reads "notes.md in ./out" as one path, and says where its words start.
    fn name_in_folder(&self, next: &Meaning) -> Option<(Path, usize)> {
        let [name, marker] = self.terms.last_chunk()?;
        let (Meaning::Value(Value::Path(file)), Meaning::Value(Value::Path(folder))) =
            (&name.meaning, next)
        else {
            return None;
        };
        if !file.is_bare() || !file.has_extension() || folder.has_extension() {
            return None;
        }
        let joined = file.placed_in(folder, &self.catalog.context);
        let is_inside = match marker.meaning {
            Meaning::Marker(Marker::Place) => true,
            Meaning::Marker(Marker::Source) => joined.exists || file.is_pattern(),
            _ => false,
        };
        is_inside.then_some((joined, name.span.start))
    }
}

/// Elsewhere, a word such as "update" or "commit" is a noun.
fn leads_to_verb(previous: Option<&Meaning>) -> bool {
    use Marker::{And, Contrast, Disclaimer, Exception, LeadIn, Or, Prohibition};
    matches!(
        previous,
        None | Some(
            Meaning::Punctuation(_)
                | Meaning::Marker(
                    And | Or | Contrast | LeadIn | Prohibition | Exception | Disclaimer
                )
        )
    )
}

/// The longest run of leading words that `look_up` knows, with its length.
fn longest<T>(tokens: &[Token<'_>], look_up: impl Fn(&str) -> Option<T>) -> Option<(T, usize)> {
    let words = tokens.iter().take(LONGEST_PHRASE);
    let words: Vec<String> = words.map_while(Token::folded).collect();
    (1..=words.len())
        .rev()
        .find_map(|length| Some((look_up(&words.get(..length)?.join(" "))?, length)))
}
