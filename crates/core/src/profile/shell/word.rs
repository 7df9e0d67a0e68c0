//! What a shell word expands to, as far as its text shows.

use brush_parser::ParserOptions;
use brush_parser::word::{self, Parameter, ParameterExpr, TildeExpr, WordPiece};

#[derive(Default)]
pub(super) struct Expansion {
    /// The text before the first part that the shell computes.
    pub(super) start: String,
    pub(super) is_computed: bool,
    /// An unquoted value can become further words, which need not share `start`.
    pub(super) splits: bool,
    pub(super) is_under_home: bool,
    /// The lines of its command substitutions.
    pub(super) lines: Vec<String>,
}

impl Expansion {
    /// `None` if expanding the word could run or assign something that is not in `lines`.
    pub(super) fn of(text: &str) -> Option<Expansion> {
        let mut expansion = Expansion::default();
        for part in word::parse(text, &ParserOptions::default()).ok()? {
            expansion.add(part.piece, false)?;
        }
        Some(expansion)
    }

    pub(super) fn literal(&self) -> Option<&str> {
        (!self.is_computed).then_some(&self.start)
    }

    fn add(&mut self, piece: WordPiece, is_quoted: bool) -> Option<()> {
        match piece {
            // The parser has missed an expansion that a shell may see.
            WordPiece::Text(text) if ["`", "$(", "${", "$["].iter().any(|s| text.contains(s)) => {
                return None;
            }
            WordPiece::Text(text) => match text.split_once(['*', '?', '[', '{', '(', '$']) {
                Some((fixed, _)) if !is_quoted && text != "[" => {
                    self.push(fixed);
                    self.is_computed = true;
                }
                _ => self.push(&text),
            },
            WordPiece::SingleQuotedText(text) => self.push(&text),
            WordPiece::EscapeSequence(text) if text == "\\\n" => {}
            WordPiece::EscapeSequence(text) => self.push(text.strip_prefix('\\')?),
            WordPiece::DoubleQuotedSequence(parts) => {
                for part in parts {
                    self.add(part.piece, true)?;
                }
            }
            WordPiece::TildeExpansion(TildeExpr::Home) if self.start.is_empty() => {
                self.is_under_home = true;
                self.push("~");
            }
            WordPiece::ParameterExpansion(ParameterExpr::Parameter {
                parameter: Parameter::Named(_) | Parameter::Positional(_) | Parameter::Special(_),
                indirect: false,
            }) => self.compute(is_quoted),
            // Shells differ on whether a comment can hold the closing bracket.
            WordPiece::CommandSubstitution(line) if !line.contains('#') => {
                self.lines.push(line);
                self.compute(is_quoted);
            }
            _ => return None,
        }
        Some(())
    }

    fn push(&mut self, text: &str) {
        if !self.is_computed {
            self.start.push_str(text);
        }
    }

    fn compute(&mut self, is_quoted: bool) {
        self.is_computed = true;
        self.splits |= !is_quoted;
    }
}
