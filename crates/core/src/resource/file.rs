//! File paths.

use std::borrow::Cow;
use std::io;

use unicode_normalization::{UnicodeNormalization, is_nfc};

use super::glob::{ANY, WILD, segments};
use super::template::Filled;
use super::{Context, Resource, ResourceError, invalid};

/// What the core may ask about the disk.
pub trait Files: Sync {
    /// Follows links and `..` in an absolute path as the kernel would. Its tail need not exist.
    ///
    /// A name that is absent stands for an entry with the same NFC form, as servers take it.
    fn resolve(&self, path: &str) -> io::Result<String>;

    fn exists(&self, path: &str) -> bool;

    fn is_directory(&self, path: &str) -> bool;

    /// Shows `visit` each path below `directory`, relative to it, without following links.
    fn walk(&self, directory: &str, visit: &mut dyn FnMut(&str) -> Step) -> io::Result<()>;
}

/// How a walk goes on from a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Descend,
    Skip,
    Stop,
}

impl Resource {
    /// The resource of an absolute, resolved path, or of a pattern in the internal form.
    pub(crate) fn from_path(path: &str) -> Result<Resource, ResourceError> {
        // Servers and file systems take both Unicode forms of a name for the same file.
        let path = match path.is_ascii() || is_nfc(path) {
            true => Cow::Borrowed(path),
            false => Cow::Owned(path.nfc().collect()),
        };
        Resource::from_parts("file", &[path.trim_matches('/')])
    }

    /// One absolute, resolved path.
    pub fn path(path: &str) -> Result<Resource, ResourceError> {
        super::template::check_literal(path)?;
        Resource::from_path(path)
    }

    /// A resolved path and everything below it.
    pub fn tree(path: &str) -> Result<Resource, ResourceError> {
        super::template::check_literal(path)?;
        Resource::from_path(&format!("{path}/{ANY}"))
    }

    /// The deepest path that holds all of a file pattern's matches.
    pub fn root_path(&self) -> Option<String> {
        let rest = self
            .fixed_prefix()
            .strip_prefix("file")
            .filter(|_| self.kind() == "file")?;
        Some(format!("/{}", rest.get(1..).unwrap_or_default()))
    }
}

/// Anchors a path or pattern, and resolves the links in the part before any wildcard.
pub(super) fn parse(text: &str, context: &Context<'_>) -> Result<Filled, ResourceError> {
    let absolute = anchored(text, context)?;
    let wild_from = absolute
        .split_once(WILD)
        .map(|(head, _)| head.rfind('/').unwrap_or(0));
    let (fixed, wild) = absolute.split_at(wild_from.unwrap_or(absolute.len()));
    if segments(wild).any(|segment| segment == "..") {
        return invalid("`..` cannot follow a wildcard");
    }
    let written = collapsed(fixed);
    let resolved = match context.files {
        None => written.clone(),
        Some(files) => {
            let resolve = |path| {
                let failed = |error| ResourceError(format!("the path cannot be resolved: {error}"));
                files.resolve(path).map_err(failed)
            };
            let resolved = resolve(&written)?;
            // Some programs drop `link/..` as text, and others let the kernel follow the link.
            if segments(fixed).any(|segment| segment == "..") && resolve(fixed)? != resolved {
                return invalid("`..` after a symbolic link is ambiguous; give the real path");
            }
            resolved
        }
    };
    let pattern = |root: &str| match wild {
        "" => Resource::from_path(root),
        _ => Resource::from_path(&format!("{root}{}", collapsed(wild))),
    };
    let mut filled = Filled::from(pattern(&resolved)?);
    filled.as_written = (written != resolved)
        .then(|| pattern(&written))
        .transpose()?;
    filled.path = Some(resolved);
    Ok(filled)
}

fn anchored<'a>(text: &'a str, context: &Context<'_>) -> Result<Cow<'a, str>, ResourceError> {
    if text.len() > super::MAX_RESOURCE_BYTES {
        return invalid("the path is too long");
    }
    let (root, rest, missing) = match text.strip_prefix('~') {
        _ if text.starts_with('/') => return Ok(Cow::Borrowed(text)),
        _ if text.starts_with(ANY) => (Some(""), text, ""),
        Some(rest) if rest.is_empty() || rest.starts_with('/') => (
            context.home,
            rest,
            "`~` has no meaning here; give an absolute path",
        ),
        Some(_) => (
            None,
            text,
            "programs disagree on `~name`; write `./~name` or a full path",
        ),
        None => (
            context.directory,
            text,
            "a relative path has no meaning here; give a full one",
        ),
    };
    root.map_or_else(
        || invalid(missing),
        |root| Ok(Cow::Owned(format!("{root}/{rest}"))),
    )
}

/// Drops `.`, `..` and empty segments as text.
fn collapsed(path: &str) -> String {
    let mut out = String::with_capacity(path.len());
    for segment in segments(path) {
        match segment {
            "." => {}
            ".." => out.truncate(out.rfind('/').unwrap_or(0)),
            name => out.extend(["/", name]),
        }
    }
    if out.is_empty() { "/".to_owned() } else { out }
}

/// Rules out, by its name alone, a file that cannot be the topmost match of some patterns.
pub struct NameFilter<'p>(Vec<&'p str>);

impl<'p> NameFilter<'p> {
    pub fn new(patterns: impl Iterator<Item = &'p Resource>) -> Self {
        let last_name = |pattern: &'p Resource| {
            pattern
                .parts()
                .flat_map(segments)
                .filter(|name| *name != ANY)
                .last()
        };
        let mut names: Vec<&str> = patterns
            .map(|pattern| last_name(pattern).unwrap_or(ANY))
            .collect();
        names.sort_unstable();
        names.dedup();
        NameFilter(names)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn admits(&self, name: &str) -> bool {
        let fits = |wanted: &&str| match wanted.bytes().next() {
            Some(first) if first != 0 && !name.starts_with(char::from(first)) => false,
            _ => super::glob::contains(wanted, name),
        };
        // Other names may be in another Unicode form, which only the full comparison allows for.
        !name.is_ascii() || self.0.iter().any(fits)
    }
}
