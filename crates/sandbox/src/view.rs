//! What a confined program can see and do. Anything not listed here, or in the base, is absent.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// The folder of things that exist only inside a sandbox.
pub const PRIVATE: &str = "/run/bailiwick";
/// The program's own home. It is writable, and gone when the program ends.
pub const PRIVATE_HOME: &str = "/run/bailiwick/home";

/// The host's paths are absolute and free of links, and appear inside under the same names.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct View {
    /// Files, and folders with all below them. Where they nest, their rights add up.
    pub rules: Vec<(PathBuf, Rights)>,
    /// Paths that cannot be changed, moved or replaced, whatever the rules say.
    pub frozen: Vec<PathBuf>,
    /// Paths whose content is out of reach, and that cannot be changed, moved or replaced.
    pub masked: Vec<PathBuf>,
    /// Visible folders, each with the host's folder that is shown, read-only, in its place.
    pub copies: Vec<(PathBuf, PathBuf)>,
    /// Folders that must seem to exist, though nothing in them need be visible.
    pub folders: Vec<PathBuf>,
    /// Symbolic links to make, each with its target, unless something is already there.
    pub links: Vec<(PathBuf, PathBuf)>,
    /// Writable folders below [`PRIVATE`], each with the host's folder that keeps its content.
    pub stores: Vec<(PathBuf, PathBuf)>,
    /// Files to make below [`PRIVATE`], with their text.
    pub files: Vec<(PathBuf, String)>,
    /// What `HOME` is, if not [`PRIVATE_HOME`].
    pub home: Option<PathBuf>,
    /// Loopback ports to listen on inside. Their listeners are handed to the caller.
    pub ports: Vec<u16>,
}

/// What may be done under a path. None implies another, except that reading covers listing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rights {
    pub list: bool,
    /// Reading, and running what is read.
    pub read: bool,
    /// Creating and changing.
    pub write: bool,
    /// Removing, and so also renaming.
    pub delete: bool,
}

impl Rights {
    pub const READ: Rights = Rights {
        list: true,
        read: true,
        write: false,
        delete: false,
    };
    pub const ALL: Rights = Rights {
        list: true,
        read: true,
        write: true,
        delete: true,
    };
}
