//! Reading the operator's YAML files, with errors that point at the line.

use std::fmt;
use std::path::{Path, PathBuf};

use bailiwick_core::text::{quoted, suggestion, visible};
use bailiwick_planner::Mistake;
use serde::de::DeserializeOwned;
use serde_saphyr::{Error, RenderOptions, SnippetMode, UserMessageFormatter};

/// The largest configuration, profile or plan.
const MAX_BYTES: u64 = 8 << 20;

/// The text of one file, kept so that later mistakes can be shown in place.
#[derive(Clone, Debug)]
pub struct Source {
    name: PathBuf,
    text: String,
}

/// A file that cannot be read, or a mistake in one.
#[derive(Debug, thiserror::Error)]
pub struct SourceError {
    name: PathBuf,
    line: Option<(usize, String)>,
    message: String,
}

impl Source {
    pub fn new(name: impl Into<PathBuf>, text: &str) -> Source {
        // How an editor saved the file must not change its digest.
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        Source {
            name: name.into(),
            text,
        }
    }

    pub fn read(path: &Path) -> Result<Source, SourceError> {
        let failed = |message| SourceError {
            name: path.to_owned(),
            line: None,
            message,
        };
        let file = std::fs::File::open(path)
            .map_err(|error| failed(format!("cannot be read: {error}")))?;
        let text = std::io::read_to_string(std::io::Read::take(file, MAX_BYTES + 1));
        match text {
            Ok(text) if text.len() as u64 > MAX_BYTES => {
                Err(failed(format!("is larger than {} MiB", MAX_BYTES >> 20)))
            }
            Ok(text) => Ok(Source::new(path, &text)),
            Err(error) => Err(failed(format!("cannot be read as UTF-8 text: {error}"))),
        }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, SourceError> {
        serde_saphyr::from_str(&self.text).map_err(|error| {
            let line = error
                .location()
                .and_then(|at| usize::try_from(at.line()).ok());
            let message = explain(error.without_snippet());
            // The parser places an error in a grant at the grant's first line.
            let key = message
                .strip_prefix("unknown key `")
                .and_then(|rest| rest.split('`').next());
            let of_key = line.zip(key).and_then(|(first, key)| {
                let mut lines = self.text.lines().skip(first.checked_sub(1)?);
                Some(first + lines.position(|line| line.contains(&format!("{key}:")))?)
            });
            self.error_at(of_key.or(line), message)
        })
    }

    /// Points at the first line that holds the mistaken text.
    pub fn mistake(&self, Mistake { near, message }: Mistake) -> SourceError {
        let holds = |line: &str| line.contains(&near) && !line.trim_start().starts_with('#');
        self.error_at(
            self.text.lines().position(holds).map(|index| index + 1),
            message,
        )
    }

    fn error_at(&self, number: Option<usize>, message: String) -> SourceError {
        let line =
            number.and_then(|n| Some((n, self.text.lines().nth(n.checked_sub(1)?)?.to_owned())));
        SourceError {
            name: self.name.clone(),
            line,
            message,
        }
    }
}

fn explain(error: &Error) -> String {
    match error {
        Error::SerdeUnknownField {
            field, expected, ..
        } => {
            format!(
                "unknown key {}; {}",
                quoted(field),
                suggestion(field, expected.iter().copied())
            )
        }
        Error::SerdeUnknownVariant {
            variant, expected, ..
        } => {
            format!(
                "unknown value {}; {}",
                quoted(variant),
                suggestion(variant, expected.iter().copied())
            )
        }
        Error::Message { msg, .. } => msg.clone(),
        Error::NullIntoString { .. } => "a value is missing".to_owned(),
        _ => {
            let mut options = RenderOptions::new(&UserMessageFormatter);
            options.snippets = SnippetMode::Off;
            error.render_with_options(options)
        }
    }
}

impl SourceError {
    pub(crate) fn into_message(self) -> String {
        self.message
    }
}

impl fmt::Display for SourceError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, message) = (self.name.to_string_lossy(), visible(&self.message));
        match &self.line {
            None => write!(f, "{}: {message}", visible(&name)),
            Some((number, line)) => {
                let line: String = line.chars().take(160).collect();
                write!(
                    f,
                    "{}:{number}: {message}\n  {number} | {}",
                    visible(&name),
                    visible(&line)
                )
            }
        }
    }
}
