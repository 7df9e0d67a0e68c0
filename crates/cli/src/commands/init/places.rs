//! The folders that a host's entries refer to, and the `${…}` variables that stand for them.

use std::path::{Path, PathBuf};
use std::{env, io};

pub(super) struct Places {
    /// The project as the hosts know it.
    pub(super) workspace: PathBuf,
    /// The configuration's folder, where the gateway starts servers.
    pub(super) directory: PathBuf,
    pub(super) home: Option<PathBuf>,
}

impl Places {
    pub(super) fn around(config: &Path) -> io::Result<Places> {
        let workspace = env::current_dir()?;
        let config = workspace.join(config);
        let directory = config.parent().unwrap_or(&config).canonicalize()?;
        Ok(Places {
            workspace,
            directory,
            home: env::home_dir(),
        })
    }

    /// Where a path in a host's file leads.
    pub(super) fn locate(&self, written: &str) -> PathBuf {
        match (Path::new(written).strip_prefix("~"), &self.home) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => self.workspace.join(written),
        }
    }

    /// Keeps a relative path pointing where it did, when the configuration lies elsewhere.
    pub(super) fn anchor(&self, word: String) -> String {
        let path = self.locate(&word);
        let is_path = path.is_file() || (word.contains(['.', '/']) && path.exists());
        match is_path && self.directory != self.workspace {
            true => path.display().to_string(),
            false => word,
        }
    }

    /// Fills in folders and stated defaults. `None` if a value would have to come from the
    /// environment, which is never read, since it may hold a secret.
    pub(super) fn expand(&self, text: &str) -> Option<String> {
        let mut pieces = text.split("${");
        let mut expanded = pieces.next()?.to_owned();
        for piece in pieces {
            let (variable, rest) = piece.split_once('}')?;
            expanded.push_str(self.value(variable)?);
            expanded.push_str(rest);
        }
        Some(expanded)
    }

    fn value<'a>(&'a self, variable: &'a str) -> Option<&'a str> {
        let (name, default) = variable.split_once(":-").unzip();
        match name.unwrap_or(variable).trim_start_matches("env:") {
            "workspaceFolder" | "workspaceRoot" | "CLAUDE_PROJECT_DIR" | "PWD" => {
                self.workspace.to_str()
            }
            "workspaceFolderBasename" => self.workspace.file_name()?.to_str(),
            "userHome" | "HOME" => self.home.as_ref()?.to_str(),
            "pathSeparator" | "/" => Some("/"),
            _ => default,
        }
    }
}

/// The `X` of a text that is just `${X}` or `${env:X}`.
pub(super) fn referenced_variable(text: &str) -> Option<&str> {
    let name = text
        .strip_prefix("${")?
        .strip_suffix('}')?
        .trim_start_matches("env:");
    let name = name.split_once(":-").map_or(name, |(name, _)| name);
    is_variable_name(name).then_some(name)
}

pub(super) fn is_variable_name(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
