//! Text with no quotation marks that is still not the user's own command.

use std::ops::Range;

use super::language::{Action, Language};
use super::terms::{Meaning, Term};
use super::tokens::Shape;

/// Where `intent` holds pasted lines, reported speech or a dictated message.
pub(super) fn find(intent: &str, terms: &[Term], language: &Language) -> Vec<Range<usize>> {
    let mut cited = pasted_lines(intent);
    let mut action = None;
    for (at, term) in terms.iter().enumerate() {
        match term.meaning {
            Meaning::Verb(_, asked) => action = asked,
            Meaning::Punctuation(Shape::Stop) => action = None,
            _ if matches!(intent.get(term.span.clone()), Some(":" | "：")) => {
                let rest = terms.get(at..).unwrap_or_default();
                cited.extend(after_colon(intent, rest, action, language));
            }
            _ => {}
        }
    }
    cited
}

/// Lines that start with `>`, and fenced blocks.
fn pasted_lines(intent: &str) -> Vec<Range<usize>> {
    let (mut lines, mut start, mut is_fenced) = (Vec::new(), 0, false);
    for line in intent.split_inclusive('\n') {
        let is_fence = line.trim_start().starts_with("```");
        is_fenced ^= is_fence;
        if is_fence || is_fenced || line.trim_start().starts_with('>') {
            lines.push(start..start + line.len());
        }
        start += line.len();
    }
    lines
}

/// What the colon that starts `terms` brings in, within a command of `action`.
fn after_colon(
    intent: &str,
    terms: &[Term],
    action: Option<Action>,
    language: &Language,
) -> Option<Range<usize>> {
    let colon = terms.first()?.span.start;
    let is_mark =
        |term: &Term, shape| matches!(term.meaning, Meaning::Punctuation(s) if s == shape);
    // Quotation marks say for themselves where the text ends.
    let first = terms
        .iter()
        .find(|term| !is_mark(term, Shape::Pause))
        .filter(|term| !term.is_quoted)?;
    let start = first.span.start;
    let before = intent.get(..colon)?;
    let last_word = before.split_whitespace().next_back()?.to_lowercase();
    let is_speech = language.speech.iter().any(|word| {
        last_word == *word
            || (word.starts_with(|c| language.is_unspaced(c)) && last_word.ends_with(word))
    });
    let is_list = matches!(first.meaning, Meaning::Value(_));
    let end = match action {
        Some(Action::Send) if !is_speech && !is_list => {
            let stop = terms.iter().find(|term| is_mark(term, Shape::Stop));
            stop.map(|stop| stop.span.start)
        }
        // Nothing shows where another's words end, short of the paragraph's end.
        _ if is_speech || (action == Some(Action::Derive) && !is_list) => {
            let rest = intent.get(start..)?;
            let blank = rest.find("\n\n").or_else(|| rest.find("\n\r\n"));
            blank.map(|length| start + length)
        }
        _ => return None,
    };
    Some(start..end.unwrap_or(intent.len()))
}
