//! Showing outside text to people so that it stays text.

use std::borrow::Cow;

/// Writes control, bidirectional and invisible characters as `\u{…}` escapes.
pub fn visible(text: &str) -> Cow<'_, str> {
    if !text.chars().any(is_hidden) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_hidden(c) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    Cow::Owned(shown)
}

/// A name chosen by an outsider, made visible, shortened and put in backticks.
pub fn quoted(name: &str) -> String {
    const LONGEST: usize = 120;
    let head: String = name.chars().take(LONGEST).collect();
    let more = if head.len() < name.len() { "…" } else { "" };
    format!("`{}{more}`", visible(&head))
}

/// The known word that `word` is probably a slip for.
pub fn nearest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let known = known.into_iter().filter(|_| word.len() <= 64);
    let (distance, near) = known
        .map(|known| (strsim::damerau_levenshtein(word, known), known))
        .min()?;
    (distance <= 1 + word.len() / 5).then_some(near)
}

/// The end of an error about an unknown word: the nearest known one, or else all of them.
pub fn suggestion<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<&str> = known.into_iter().collect();
    match nearest(word, known.iter().copied()) {
        Some(near) => format!("did you mean {}?", quoted(near)),
        None if known.is_empty() => "none is defined".to_owned(),
        None => format!("use one of: {}", visible(&known.join(", "))),
    }
}

/// Controls, separators other than the space, and Unicode's default-ignorable code points.
fn is_hidden(c: char) -> bool {
    c.is_control()
        || (c.is_whitespace() && c != ' ')
        || matches!(c,
            '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}'
            | '\u{180b}'..='\u{180f}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}'
            | '\u{2060}'..='\u{206f}' | '\u{2800}' | '\u{3164}' | '\u{fe00}'..='\u{fe0f}'
            | '\u{feff}' | '\u{ffa0}' | '\u{fff0}'..='\u{fffb}' | '\u{1bca0}'..='\u{1bca3}'
            | '\u{1d173}'..='\u{1d17a}' | '\u{e0000}'..='\u{e0fff}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hidden_characters_are_shown_and_scripts_are_kept() {
        assert_eq!(visible("a\u{1b}[2K\u{202e}b\n"), r"a\u{1b}[2K\u{202e}b\n");
        assert_eq!(visible("отчёт 报告"), "отчёт 报告");
    }

    #[test]
    fn a_typo_gets_the_nearest_word() {
        assert_eq!(
            suggestion("raed", ["write", "read"]),
            "did you mean `read`?"
        );
        assert_eq!(
            suggestion("zap", ["write", "read"]),
            "use one of: write, read"
        );
    }
}
