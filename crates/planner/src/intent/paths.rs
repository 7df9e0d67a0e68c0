//! Paths as people write them in a sentence.

use bailiwick_core::{Context, Resource, Template};

use super::PlanError;
use super::values::{literal, unusable};

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Path {
    pub(super) written: String,
    pub(super) exists: bool,
    pub(super) is_folder: bool,
}

impl Path {
    /// The path that `text` is, if it looks like one or is there on disk.
    pub(super) fn of(text: &str, context: &Context<'_>) -> Option<Path> {
        let path = Path::new(text, context);
        let starts_in_folder = text
            .split_once('/')
            .is_some_and(|(first, _)| Path::new(first, context).is_folder);
        let looks_like_one = path.is_anchored()
            || starts_in_folder
            || (!text.contains(':') && (path.has_extension() || path.is_folder));
        // A lone slash is punctuation far more often than it is the whole disk.
        (text != "/" && (path.exists || looks_like_one)).then_some(path)
    }

    pub(super) fn new(text: &str, context: &Context<'_>) -> Path {
        let resolved = literal("file:{path}", text, context).ok();
        let found = context.files.zip(resolved.and_then(|r| r.root_path()));
        let found = found.filter(|(files, path)| files.exists(path));
        Path {
            written: text.to_owned(),
            exists: found.is_some(),
            is_folder: found.map_or(text.ends_with('/'), |(files, at)| files.is_directory(&at)),
        }
    }

    /// A name that was not found in the project folder.
    pub(super) fn unseen(name: &str) -> Path {
        Path {
            written: name.to_owned(),
            exists: false,
            is_folder: false,
        }
    }

    /// Where this would be, by its last name, if it were in `folder`.
    pub(super) fn placed_in(&self, folder: &Path, context: &Context<'_>) -> Path {
        let name = self.written.trim_end_matches('/').rsplit('/').next();
        // `..` would lead out of the folder.
        let name = name.filter(|name| *name != "..").unwrap_or_default();
        Path::new(&format!("{}/{name}", folder.written), context)
    }

    fn is_anchored(&self) -> bool {
        let starts = ["/", "./", "../", "~/"];
        starts.iter().any(|start| self.written.starts_with(start))
    }

    pub(super) fn has_extension(&self) -> bool {
        self.written.rsplit_once('.').is_some_and(|(_, extension)| {
            extension.starts_with(|c: char| c.is_ascii_lowercase())
                && extension.chars().all(|c| c.is_ascii_alphanumeric())
        })
    }

    /// Whether it is a single name, with no folder before it.
    pub(super) fn is_bare(&self) -> bool {
        !self.written.trim_end_matches('/').contains('/') && !self.is_anchored()
    }

    /// Whether it could as well be an ordinary word, such as `docs`.
    pub(super) fn is_plain_word(&self) -> bool {
        self.written.chars().all(char::is_alphabetic)
    }

    /// Whether only its looks make it a path, as with `Node.js`. It can be created, but no more.
    pub(super) fn is_guess(&self) -> bool {
        self.is_bare() && !self.exists && !self.is_pattern()
    }

    pub(super) fn is_pattern(&self) -> bool {
        self.written.contains('*') && !self.exists
    }

    /// The file, or the folder with all below it, or the pattern.
    pub(super) fn resource(&self, context: &Context<'_>) -> Result<Resource, PlanError> {
        match (self.is_pattern(), self.is_folder) {
            (true, _) => self.pattern("", "", context),
            (false, true) => literal("file:{path}/**", &self.written, context),
            (false, false) => literal("file:{path}", &self.written, context),
        }
    }

    /// All that ruling it out covers. A bare name is ruled out in every folder.
    pub(super) fn extent(&self, context: &Context<'_>) -> Result<Vec<Resource>, PlanError> {
        let mut extent = vec![self.pattern("", "/**", context)?];
        if self.is_bare() && !matches!(self.written.as_str(), "." | "..") {
            extent.push(self.pattern("**/", "/**", context)?);
        }
        Ok(extent)
    }

    /// Of all that the user wrote, only `*` keeps a special meaning.
    fn pattern(
        &self,
        head: &str,
        tail: &str,
        context: &Context<'_>,
    ) -> Result<Resource, PlanError> {
        let mut escaped = self.written.replace('\\', r"\\").replace('{', r"\{");
        if !self.is_pattern() {
            escaped = escaped.replace('*', r"\*");
        }
        format!("file:{head}{escaped}{tail}")
            .parse::<Template>()
            .and_then(|template| template.resolve(&|_| None, context))
            .map_err(unusable(&self.written))
    }
}

/// The folders that must be made before `resource` can be written, outermost first.
pub(super) fn missing_folders(
    resource: &Resource,
    context: &Context<'_>,
) -> Result<Vec<Resource>, PlanError> {
    let Some((files, root)) = context.files.zip(resource.root_path()) else {
        return Ok(Vec::new());
    };
    let mut missing: Vec<&str> = ancestors(&root)
        .skip(1)
        .take_while(|folder| !files.exists(folder))
        .collect();
    missing.reverse();
    let folder = |path| literal("file:{path}", path, context);
    missing.into_iter().map(folder).collect()
}

/// An absolute path and each folder above it, short of the root.
pub(super) fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| Some(path.rsplit_once('/')?.0))
        .filter(|path| !path.is_empty())
}
