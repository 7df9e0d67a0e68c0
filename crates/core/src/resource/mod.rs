//! Resources and patterns of resources, in one canonical form.

mod file;
mod glob;
mod mail;
mod place;
mod site;
mod template;
mod web;

use std::fmt::{self, Write};
use std::str::FromStr;

pub use file::{Files, NameFilter, Step};
pub(crate) use glob::{ANY, WILD};
pub(crate) use mail::mailboxes;
pub use place::Place;
pub use site::Site;
pub(crate) use site::parse_url;
pub use template::Template;
pub(crate) use template::{Filled, Form};
pub(crate) use web::host_labels;

use crate::Vocabulary;

/// The longest resource, in bytes.
pub const MAX_RESOURCE_BYTES: usize = 8192;
/// Separates the kind and the parts: a URL's host, port and path, or a mailbox's domain and name.
const PART: char = '\u{1}';

/// One resource, or a set of them. A literal is a pattern with no wildcard.
///
/// Every spelling of a resource parses to the same value, so rules and arguments compare alike.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Resource {
    /// The kind, then each part as `/`-separated segments. Host labels run from the right.
    key: Box<str>,
}

/// What written resources are read against.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// Where a relative path starts. Without it, such a path is refused.
    pub directory: Option<&'a str>,
    /// What `~` stands for.
    pub home: Option<&'a str>,
    /// Resolves links. Without it, paths are taken as already resolved.
    pub files: Option<&'a dyn Files>,
    pub vocabulary: &'a Vocabulary,
}

/// Why a text is not a resource. It never repeats an argument's value, which may be a secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ResourceError(pub(crate) String);

pub(crate) fn invalid<T>(reason: impl Into<String>) -> Result<T, ResourceError> {
    Err(ResourceError(reason.into()))
}

impl Resource {
    fn from_parts(kind: &str, parts: &[&str]) -> Result<Resource, ResourceError> {
        // A program's flags lie under it, and "any program" includes them.
        let parts = match (kind, parts) {
            ("program", [id]) if id.chars().eq([WILD]) => &[ANY],
            _ => parts,
        };
        let length = kind.len() + parts.iter().map(|part| part.len() + 1).sum::<usize>();
        if length > MAX_RESOURCE_BYTES {
            return invalid(format!("it is longer than {MAX_RESOURCE_BYTES} bytes"));
        }
        let mut key = String::with_capacity(length);
        key.push_str(kind);
        for part in parts {
            if part.contains(PART) {
                return invalid("it holds a control character");
            }
            let misplaced = |segment: &str| segment != ANY && segment.contains(ANY);
            if part.contains(WILD) && glob::segments(part).any(misplaced) {
                return invalid("`**` must be a whole segment, as in `reports/**/*.md`");
            }
            key.push(PART);
            key.push_str(part);
        }
        Ok(Resource { key: key.into() })
    }

    /// A literal of a plain kind, such as `tool:SERVER/NAME`.
    pub fn literal(kind: &str, id: &str) -> Result<Resource, ResourceError> {
        template::check_literal(id)?;
        Resource::plain(kind, id)
    }

    pub(crate) fn plain(kind: &str, id: &str) -> Result<Resource, ResourceError> {
        if id
            .split('/')
            .any(|segment| matches!(segment, "" | "." | ".."))
        {
            return invalid("it has an empty, `.` or `..` segment");
        }
        Resource::from_parts(kind, &[id])
    }

    /// `file`, `mail`, `https`, `http`, or a profile's own kind.
    pub fn kind(&self) -> &str {
        self.key.split(PART).next().unwrap_or_default()
    }

    pub fn is_url(&self) -> bool {
        matches!(self.kind(), "http" | "https")
    }

    pub fn is_literal(&self) -> bool {
        !self.key.contains(WILD)
    }

    /// Whether this matches all that `inner` does. It may miss a true case, but never errs to yes.
    pub fn contains(&self, inner: &Resource) -> bool {
        self.all_parts(inner, glob::contains)
    }

    /// Whether some literal matches both.
    pub fn overlaps(&self, other: &Resource) -> bool {
        self.all_parts(other, glob::overlaps)
    }

    /// A pattern that both contain, as wide as can be written without a list.
    pub fn intersection(&self, other: &Resource) -> Option<Resource> {
        let within = |wide: &Resource, tree: &Resource| {
            if wide.contains(tree) {
                return Some(tree.clone());
            }
            let (_, tail) = wide.key.split_once(ANY)?;
            let key = format!("{}{tail}", tree.key.ends_with(ANY).then_some(&tree.key)?).into();
            Some(Resource { key }).filter(|both| wide.contains(both) && tree.contains(both))
        };
        match other.contains(self) {
            true => Some(self.clone()),
            false => within(self, other).or_else(|| within(other, self)),
        }
    }

    /// Whether the party behind this resource is fixed: its host, mailbox, account or channel.
    pub fn names_its_party(&self, vocabulary: &Vocabulary) -> bool {
        let first = self.parts().next().unwrap_or_default();
        match vocabulary.party_segments(self.kind()) {
            _ if self.is_url() => !first.contains(WILD),
            // A manifest lists every server that it can reach.
            _ if self.kind() == "tool" => true,
            Some(count) => !glob::segments(first).take(count).any(|s| s.contains(WILD)),
            None => self.is_literal(),
        }
    }

    /// All that belongs to the same party as this resource.
    pub(crate) fn whole_party(&self, vocabulary: &Vocabulary) -> Resource {
        let parts: Vec<&str> = self.parts().collect();
        let whole = match (parts.as_slice(), vocabulary.party_segments(self.kind())) {
            ([host, port, _], _) => Resource::from_parts(self.kind(), &[host, port, ANY]),
            ([id], Some(count)) => {
                let party: Vec<&str> = glob::segments(id).take(count).chain([ANY]).collect();
                Resource::from_parts(self.kind(), &[&party.join("/")])
            }
            _ => return self.clone(),
        };
        whole.unwrap_or_else(|_| self.clone())
    }

    /// The canonical host of a URL, if it is a single host.
    pub fn host(&self) -> Option<String> {
        let labels = self
            .parts()
            .next()
            .filter(|host| self.is_url() && !host.contains(WILD))?;
        Some(web::dotted(labels))
    }

    /// The text with paths shortened against a directory and a home, for people to read.
    pub fn shortened(&self, directory: &str, home: Option<&str>) -> String {
        let text = self.to_string();
        let under = |root: &str, mark: &str| {
            let rest = text.strip_prefix("file:")?.strip_prefix(root)?;
            (rest.is_empty() || rest.starts_with('/')).then(|| format!("file:{mark}{rest}"))
        };
        under(directory, ".")
            .or_else(|| under(home?, "~"))
            .unwrap_or(text)
    }

    /// The key up to the last whole segment before any wildcard.
    pub(crate) fn fixed_prefix(&self) -> &str {
        match self.key.split_once(WILD) {
            Some((head, _)) => head
                .rsplit_once(['/', PART])
                .map_or("", |(prefix, _)| prefix),
            None => &self.key,
        }
    }

    /// The fixed prefixes that a pattern containing this one can have.
    pub(crate) fn prefixes(&self) -> impl Iterator<Item = &str> {
        let breaks = self
            .key
            .bytes()
            .enumerate()
            .filter(|(_, byte)| matches!(byte, b'/' | 1));
        breaks
            .filter_map(|(end, _)| self.key.get(..end))
            .chain([&*self.key])
    }

    fn parts(&self) -> impl Iterator<Item = &str> {
        self.key.split(PART).skip(1)
    }

    fn all_parts(&self, other: &Resource, related: fn(&str, &str) -> bool) -> bool {
        let (mut mine, mut theirs) = (self.key.split(PART), other.key.split(PART));
        mine.next() == theirs.next() && mine.zip(theirs).all(|(a, b)| related(a, b))
    }
}

/// The written form, which parses back to the same value.
impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut parts = self.parts();
        let first = parts.next().unwrap_or_default();
        let kind = self.kind();
        f.write_str(kind)?;
        f.write_char(':')?;
        match (kind, parts.next(), parts.next()) {
            (_, Some(port), Some(path)) => write_escaped(&web::written(kind, first, port, path), f),
            (_, Some(name), None) => write_escaped(&format!("{name}@{}", web::dotted(first)), f),
            ("file", ..) if !first.starts_with(ANY) => {
                f.write_char('/')?;
                write_escaped(first, f)
            }
            _ => write_escaped(first, f),
        }
    }
}

fn write_escaped(text: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let special = |byte: u8| matches!(byte, 0 | b'*' | b'{' | b'\\');
    if !text.bytes().any(special) {
        return f.write_str(text);
    }
    text.chars().try_for_each(|c| match c {
        WILD => f.write_char('*'),
        '*' | '{' | '\\' => write!(f, "\\{c}"),
        _ => f.write_char(c),
    })
}

impl fmt::Debug for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Reads a resource whose paths are absolute and resolved, as in a manifest.
impl FromStr for Resource {
    type Err = ResourceError;
    fn from_str(text: &str) -> Result<Self, ResourceError> {
        let vocabulary = &Vocabulary::default();
        let context = Context {
            directory: None,
            home: None,
            files: None,
            vocabulary,
        };
        text.parse::<Template>()?.resolve(&|_| None, &context)
    }
}

crate::serde_as_text!(Resource);

#[cfg(test)]
mod tests;
