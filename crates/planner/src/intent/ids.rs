//! Ids that no kind's word stands before.

use super::catalog::Catalog;
use super::language::Action;
use super::tokens::{Shape, Token};
use super::values::Value;

/// Reads `the "ops" channel`, and after a preposition `the ops channel`, with its length in tokens.
pub(super) fn before_kind(
    tokens: &[Token<'_>],
    follows_preposition: bool,
    catalog: &Catalog<'_>,
) -> Option<(Value, usize)> {
    let (language, [name, word]) = (catalog.language, tokens.first_chunk()?);
    let kind = catalog.kind(&word.folded()?)?;
    let is_name = match name.folded() {
        Some(folded) => {
            language.places.iter().any(|place| place == kind)
                && !language.knows(&folded)
                && (follows_preposition || folded.starts_with('#'))
        }
        None => name.shape == Shape::Quotation,
    };
    let id = name.text.trim_start_matches('#');
    // In `to the team channel "ops"`, the id is still to come.
    let has_own_id = tokens
        .get(2)
        .is_some_and(|next| super::values::id_in(next).is_some());
    (is_name && !has_own_id && !id.is_empty()).then(|| (Value::id(kind, id), 2))
}

/// An IBAN is an id of the one kind that can be paid.
pub(super) fn account(text: &str, catalog: &Catalog<'_>) -> Option<Value> {
    let fits = |(at, c): (usize, char)| match at {
        0 | 1 => c.is_ascii_uppercase(),
        2 | 3 => c.is_ascii_digit(),
        _ => c.is_ascii_uppercase() || c.is_ascii_digit(),
    };
    if !(15..=34).contains(&text.len()) || !text.char_indices().all(fits) {
        return None;
    }
    let mut kinds = catalog.kinds_meaning(Action::Pay).into_iter();
    let kind = kinds.next().filter(|_| kinds.next().is_none())?;
    Some(Value::id(kind, text))
}
