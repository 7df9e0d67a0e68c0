//! Resources as people write them, with wildcards and `{placeholders}`.

use std::fmt;
use std::str::FromStr;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::glob::WILD;
use super::{Context, Resource, ResourceError, file, invalid, mail, web};
use crate::Vocabulary;
use crate::text::quoted;

/// A written resource, in a plan, a policy or a profile, before its values and paths are known.
///
/// A value always fills a placeholder as a literal. It can be a whole path, address or id where
/// the placeholder stands for one; elsewhere it must stay within its segment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Template {
    written: String,
    form: Form,
    pieces: Vec<Piece>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    File,
    Mail,
    Url,
    Plain(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Piece {
    Text(String),
    Placeholder(String),
}

/// A resource, with what was learned on the way to it.
#[derive(Clone, Debug)]
pub(crate) struct Filled {
    pub(crate) resource: Resource,
    /// The path before links were followed, if that differs.
    pub(crate) as_written: Option<Resource>,
    /// The path on disk, up to any wildcard.
    pub(crate) path: Option<String>,
    pub(crate) query: Option<String>,
}

impl From<Resource> for Filled {
    fn from(resource: Resource) -> Self {
        Filled {
            resource,
            as_written: None,
            path: None,
            query: None,
        }
    }
}

impl Template {
    /// The resource's kind, or `url` for either scheme.
    pub fn kind(&self) -> &str {
        match &self.form {
            Form::File => "file",
            Form::Mail => "mail",
            Form::Url => "url",
            Form::Plain(kind) => kind,
        }
    }

    pub fn placeholders(&self) -> impl Iterator<Item = &str> {
        self.pieces.iter().filter_map(|piece| match piece {
            Piece::Placeholder(name) => Some(name.as_str()),
            Piece::Text(_) => None,
        })
    }

    /// The rule that this template states, given its parameters.
    pub fn resolve<'v>(
        &self,
        parameter: &dyn Fn(&str) -> Option<&'v str>,
        context: &Context<'_>,
    ) -> Result<Resource, ResourceError> {
        let value = |name| {
            let unknown = || ResourceError(format!("there is no parameter {}", quoted(name)));
            parameter(name).ok_or_else(unknown)
        };
        let values: Vec<&str> = self.placeholders().map(value).collect::<Result<_, _>>()?;
        let filled = self.fill(values.into_iter(), context)?;
        if filled.query.is_some_and(|query| !query.is_empty()) {
            return invalid("a rule cannot hold a query; bound it with `where: {query: …}`");
        }
        Ok(filled.resource)
    }

    pub(crate) fn form(&self) -> &Form {
        &self.form
    }

    /// Whether one value is the whole resource.
    pub(crate) fn is_one_placeholder(&self) -> bool {
        matches!(self.pieces.as_slice(), [Piece::Placeholder(_)])
    }

    /// Fills the placeholders with `values`, in order.
    pub(crate) fn fill<'v>(
        &self,
        mut values: impl Iterator<Item = &'v str>,
        context: &Context<'_>,
    ) -> Result<Filled, ResourceError> {
        let mut text = String::new();
        for piece in &self.pieces {
            match piece {
                Piece::Text(fixed) => text.push_str(fixed),
                Piece::Placeholder(_) => {
                    self.place(values.next().unwrap_or_default(), &mut text)?
                }
            }
        }
        match &self.form {
            Form::File => file::parse(&text, context),
            Form::Mail => mail::parse(&text).map(Filled::from),
            Form::Url => {
                let (resource, query) = web::parse(&text)?;
                Ok(Filled {
                    query: Some(query),
                    ..resource.into()
                })
            }
            Form::Plain(kind) if context.vocabulary.folds_case(kind) => {
                Resource::plain(kind, &text.to_lowercase()).map(Filled::from)
            }
            Form::Plain(kind) => Resource::plain(kind, &text).map(Filled::from),
        }
    }

    fn place(&self, value: &str, text: &mut String) -> Result<(), ResourceError> {
        check_literal(value)?;
        let whole = match self.form {
            Form::File | Form::Url => text.is_empty(),
            Form::Mail | Form::Plain(_) => self.is_one_placeholder(),
        };
        let in_url_path = self.form == Form::Url && text.matches('/').nth(2).is_some();
        let in_name = |c: char| c.is_alphanumeric() || "-_+".contains(c);
        let stays_put = match self.form {
            Form::Mail if !text.contains('@') => value.chars().all(|c| c == '.' || in_name(c)),
            Form::Mail | Form::Url if !in_url_path => value.chars().all(in_name),
            _ => !value.contains('/') && !matches!(value, "." | ".."),
        };
        if !whole && !stays_put {
            return invalid("a value must stay within the one segment that it fills");
        }
        match in_url_path {
            true => text.extend(utf8_percent_encode(value, NON_ALPHANUMERIC)),
            false => text.push_str(value),
        }
        Ok(())
    }

    /// Fills it with made-up values, so that a mistake is reported where it is written.
    fn try_out(&self) -> Result<(), ResourceError> {
        let vocabulary = &Vocabulary::default();
        let context = Context {
            directory: Some("/"),
            home: Some("/"),
            files: None,
            vocabulary,
        };
        let first = match (&self.form, self.pieces.first()) {
            (Form::Url, Some(Piece::Placeholder(_))) => "https://example.com",
            (Form::Mail, _) if self.is_one_placeholder() => "name@example.com",
            // A digit fits a port, and a letter keeps a host name from looking like an address.
            _ => "x",
        };
        let with =
            |first, rest| self.fill([first].into_iter().chain(std::iter::repeat(rest)), &context);
        with(first, "x")
            .or_else(|error| with("1", "1").or(Err(error)))
            .map(drop)
    }
}

pub(super) fn check_literal(value: &str) -> Result<(), ResourceError> {
    match value {
        "" => invalid("it is empty"),
        _ if value.contains(WILD) => invalid("it holds a null byte"),
        _ => Ok(()),
    }
}

impl FromStr for Template {
    type Err = ResourceError;

    fn from_str(written: &str) -> Result<Self, ResourceError> {
        let wrong = |ResourceError(why)| ResourceError(format!("{}: {why}", quoted(written)));
        let (kind, id) = written.split_once(':').unwrap_or_default();
        let (form, body) = match kind {
            "file" => (Form::File, id),
            "mail" => (Form::Mail, id),
            "url" => (Form::Url, id),
            _ if ["https", "http"].contains(&&*kind.to_ascii_lowercase()) => (Form::Url, written),
            _ if crate::verb::is_word(kind) => (Form::Plain(kind.to_owned()), id),
            _ => {
                let hint = "a resource is KIND:ID, such as file:./reports/** or mail:a@example.com";
                return invalid(hint).map_err(wrong);
            }
        };
        let template = Template {
            written: written.to_owned(),
            form,
            pieces: pieces(body).map_err(wrong)?,
        };
        template.try_out().map_err(wrong)?;
        Ok(template)
    }
}

fn pieces(body: &str) -> Result<Vec<Piece>, ResourceError> {
    check_literal(body)?;
    let mut pieces = Vec::new();
    let mut text = String::new();
    let mut chars = body.chars();
    while let Some(c) = chars.next() {
        match c {
            '*' => text.push(WILD),
            '\\' => match chars.next() {
                Some(escaped @ ('*' | '{' | '\\')) => text.push(escaped),
                _ => {
                    return invalid(
                        "separate folders with `/`; `\\` escapes only `*`, `{` and `\\`",
                    );
                }
            },
            '{' => {
                let Some((name, rest)) = chars.as_str().split_once('}') else {
                    return invalid("`{` is not closed; write `\\{` for the character itself");
                };
                if name.is_empty() || name.contains([',', '*']) {
                    return invalid("braces hold a parameter's name; use a list for alternatives");
                }
                pieces.extend((!text.is_empty()).then(|| Piece::Text(std::mem::take(&mut text))));
                pieces.push(Piece::Placeholder(name.to_owned()));
                chars = rest.chars();
            }
            _ => text.push(c),
        }
    }
    pieces.extend((!text.is_empty()).then_some(Piece::Text(text)));
    Ok(pieces)
}

impl fmt::Display for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.written)
    }
}

crate::serde_as_text!(Template);
