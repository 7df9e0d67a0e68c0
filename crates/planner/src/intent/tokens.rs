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

const QUOTES: [(char, char); 6] = [
    ('"', '"'),
    ('\'', '\''),
    ('`', '`'),
    ('“', '”'),
    ('‘', '’'),
    ('«', '»'),
];

pub(super) fn split<'i>(intent: &'i str, language: &Language) -> Vec<Token<'i>> {
    let mut tokens = Vec::new();
    let mut start = 0;
    while let Some(rest) = intent.get(start..)
        && let Some(first) = rest.chars().next()
    {
        let (shape, text, length) = if let Some((text, length)) = quotation(rest) {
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
        ',' | ':' | '\n' | '—' => Some(Shape::Pause),
        '.' | ';' | '!' | '?' | '…' => Some(Shape::Stop),
        '(' | '[' | '<' => Some(Shape::Open),
        ')' | ']' | '>' => Some(Shape::Close),
        _ => None,
    }
}

/// The quotation that `text` starts with, and its length with the marks.
fn quotation(text: &str) -> Option<(&str, usize)> {
    let (open, close) = QUOTES
        .into_iter()
        .find(|(open, _)| text.starts_with(*open))?;
    let body = text.strip_prefix(open)?;
    // An apostrophe inside a word closes nothing.
    let (end, _) = body.match_indices(close).find(|(at, mark)| {
        let after = body.get(at + mark.len()..).unwrap_or_default();
        !after.starts_with(char::is_alphanumeric)
    })?;
    Some((body.get(..end)?, open.len_utf8() + end + close.len_utf8()))
}

/// The word that `text` starts with, without the sentence's punctuation.
fn word<'i>(text: &'i str, language: &Language) -> Option<&'i str> {
    if text.starts_with(|c| c != '.' && punctuation(c).is_some()) {
        return None;
    }
    let mut word = text.split(|c: char| c.is_whitespace() || c == '—').next()?;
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
