//! Splitting an intent into words, quotations and punctuation.

use std::ops::Range;

use super::language::Language;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    Word,
    Quotation,
    /// A comma, a colon or a line break.
    Pause,
    /// The end of a sentence.
    Stop,
    Open,
    Close,
}

#[derive(Clone, Debug)]
pub(super) struct Token<'i> {
    pub(super) shape: Shape,
    /// Without its quotation marks.
    pub(super) text: &'i str,
    pub(super) span: Range<usize>,
}

impl Token<'_> {
    /// A word as the lists spell it.
    pub(super) fn folded(&self) -> Option<String> {
        (self.shape == Shape::Word).then(|| self.text.to_lowercase().replace('’', "'"))
    }
}

const QUOTES: [(char, char); 10] = [
    ('"', '"'),
    ('\'', '\''),
    ('`', '`'),
    ('“', '”'),
    ('‘', '’'),
    ('«', '»'),
    ('„', '“'),
    ('「', '」'),
    ('『', '』'),
    ('《', '》'),
];

pub(super) fn split<'i>(intent: &'i str, language: &Language) -> Vec<Token<'i>> {
    let mut tokens = Vec::new();
    let mut start = 0;
    while let Some(rest) = intent.get(start..)
        && let Some(first) = rest.chars().next()
    {
        let (shape, text, length) = if let Some((text, length)) = quotation(rest, language) {
            (Some(Shape::Quotation), text, length)
        } else if let Some(text) = word(rest, language) {
            let is_bullet = matches!(text, "-" | "*" | "•");
            ((!is_bullet).then_some(Shape::Word), text, text.len())
        } else {
            (punctuation(first), "", first.len_utf8())
        };
        let span = start..start + length;
        start = span.end;
        tokens.extend(shape.map(|shape| Token { shape, text, span }));
    }
    tokens
}

fn punctuation(c: char) -> Option<Shape> {
    match c {
        ',' | ':' | '\n' | '—' | '，' | '：' | '、' => Some(Shape::Pause),
        '.' | ';' | '!' | '?' | '…' | '。' | '；' | '！' | '？' => Some(Shape::Stop),
        '(' | '[' | '<' | '（' | '【' => Some(Shape::Open),
        ')' | ']' | '>' | '）' | '】' => Some(Shape::Close),
        _ => None,
    }
}

/// The quotation that `text` starts with, and its length with the marks.
fn quotation<'i>(text: &'i str, language: &Language) -> Option<(&'i str, usize)> {
    let (open, close) = QUOTES
        .into_iter()
        .find(|(open, _)| text.starts_with(*open))?;
    let body = text.strip_prefix(open)?;
    // An apostrophe inside a word closes nothing.
    let (end, _) = body.match_indices(close).find(|(at, mark)| {
        let after = body.get(at + mark.len()..).unwrap_or_default();
        !after.starts_with(|c: char| c.is_alphanumeric() && !language.is_unspaced(c))
    })?;
    Some((body.get(..end)?, open.len_utf8() + end + close.len_utf8()))
}

/// The most letters in one listed word of an unspaced script.
const LONGEST_WORD: usize = 6;

/// The longest listed word that `text` starts with, or else all up to the next one.
fn segment<'i>(text: &'i str, language: &Language) -> Option<&'i str> {
    let listed = |text: &'i str| {
        let ends = text.char_indices().map(|(at, c)| at + c.len_utf8());
        let starts = ends.take(LONGEST_WORD).filter_map(|end| text.get(..end));
        starts.filter(|word| language.knows(word)).last()
    };
    listed(text).or_else(|| {
        let ends_run = |&(at, c): &(usize, char)| {
            !language.is_unspaced(c) || text.get(at..).and_then(listed).is_some()
        };
        text.get(
            ..text
                .char_indices()
                .find(ends_run)
                .map_or(text.len(), |(at, _)| at),
        )
    })
}

/// The word that `text` starts with, without the sentence's punctuation.
fn word<'i>(text: &'i str, language: &Language) -> Option<&'i str> {
    if text.starts_with(|c| c != '.' && punctuation(c).is_some()) {
        return None;
    }
    if text.starts_with(|c| language.is_unspaced(c)) {
        return segment(text, language);
    }
    let is_wide_mark = |c: char| !c.is_ascii() && punctuation(c).is_some();
    let mut word = text
        .split(|c: char| c.is_whitespace() || is_wide_mark(c))
        .next()?;
    // Within a path, a name in an unspaced script runs on to its extension or its last slash.
    let path_end = word
        .rfind(['/', '.'])
        .filter(|_| word.contains('/') && !word.contains('@'));
    let is_boundary = |&(at, c): &(usize, char)| {
        let starts_name = word.get(..at).is_some_and(|before| before.ends_with('/'));
        let opens_quote = !c.is_ascii() && QUOTES.iter().any(|(open, _)| *open == c);
        at > 0 && (opens_quote || language.is_unspaced(c)) && !starts_name
    };
    if let Some((at, _)) = word.char_indices().find(is_boundary) {
        let in_name = word.get(..at)?.ends_with(|c| language.is_unspaced(c));
        let after_name =
            |&(next, c): &(usize, char)| Some(next) > path_end && is_boundary(&(next, c));
        let end = match in_name {
            true if path_end > Some(at) => word.char_indices().find(after_name).map(|(end, _)| end),
            true => None,
            false => Some(at),
        };
        word = word.get(..end.unwrap_or(word.len()))?;
    }
    // A comma stays only where it groups digits or lies within a URL.
    let groups_digits = |tail: &str| tail.starts_with(|c: char| c.is_ascii_digit());
    if let Some((head, tail)) = word.split_once([',', ';'])
        && !head.contains("://")
        && (!groups_digits(tail) || word.contains('@'))
    {
        word = head;
    }
    while let Some(last) = word.chars().next_back()
        && punctuation(last).is_some()
        && !word.ends_with("/..")
        && !(last == '.' && language.is_abbreviation(word))
    {
        word = word.strip_suffix(last)?;
    }
    (!word.is_empty()).then_some(word)
}
