//! Putting text and times on a page.

use std::fmt::{self, Write};

use askama::filters::{Escaper, Html};
use bailiwick_authority::now;
use bailiwick_core::text::visible;

/// Escapes markup, and writes each hidden character as a marked escape that text cannot imitate.
#[derive(Clone, Copy)]
pub(crate) struct Visible;

impl Escaper for Visible {
    fn write_escaped_str<W: Write>(&self, mut out: W, text: &str) -> fmt::Result {
        if visible(text) == text {
            return Html.write_escaped_str(out, text);
        }
        for character in text.split_inclusive(|_| true) {
            match visible(character) {
                shown if shown == character => Html.write_escaped_str(&mut out, character)?,
                escape if character == "\n" => writeln!(out, "<kbd>{escape}</kbd>")?,
                escape => write!(out, "<mark>{escape}</mark>")?,
            }
        }
        Ok(())
    }
}

pub(super) fn left(until: &u64) -> String {
    format!("{} left", span(until.saturating_sub(now())))
}

pub(super) fn ago(time: &u64) -> String {
    format!("{} ago", span(now().saturating_sub(*time)))
}

/// A message as a sentence of its own.
pub(super) fn sentence(message: &str) -> String {
    let mut letters = message.trim_end_matches('.').chars();
    let first = letters.next().into_iter().flat_map(char::to_uppercase);
    first.chain(letters).chain(['.']).collect()
}

fn span(millis: u64) -> String {
    match millis / 1000 {
        seconds @ ..120 => format!("{seconds} s"),
        seconds @ ..7200 => format!("{} min", seconds / 60),
        seconds @ ..172_800 => format!("{} h", seconds / 3600),
        seconds => format!("{} days", seconds / 86_400),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_real_hidden_character_is_marked() {
        let mut page = String::new();
        Visible
            .write_escaped_str(&mut page, "<mark>\\u{202e}é\u{202e}")
            .unwrap();
        assert_eq!(page, r"&#60;mark&#62;\u{202e}é<mark>\u{202e}</mark>");
    }
}
