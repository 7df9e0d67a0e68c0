//! Which step of confinement failed.

use std::io;
use std::path::Path;

/// A part of the sandbox that a host can forbid by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Layer {
    Namespaces,
    Network,
    Mounts,
    Proc,
    /// The paths of one view, as opposed to mounting at all.
    Files,
    Privileges,
    Terminal,
    Landlock,
    Seccomp,
}

impl Layer {
    pub(crate) const ALL: [Layer; 9] = [
        Layer::Namespaces,
        Layer::Network,
        Layer::Mounts,
        Layer::Proc,
        Layer::Files,
        Layer::Privileges,
        Layer::Terminal,
        Layer::Landlock,
        Layer::Seccomp,
    ];
}

#[derive(Clone, Debug)]
pub(crate) struct Failure {
    pub(crate) layer: Layer,
    /// Zero if no system call failed.
    pub(crate) errno: i32,
    pub(crate) message: String,
}

impl Failure {
    pub(crate) fn new(layer: Layer, message: impl Into<String>) -> Self {
        Failure {
            layer,
            errno: 0,
            message: message.into(),
        }
    }
}

/// Names the step that a result came from.
pub(crate) trait Step<T> {
    fn step(self, layer: Layer, doing: &str) -> Result<T, Failure>;
    fn step_at(self, layer: Layer, doing: &str, path: &Path) -> Result<T, Failure>;
}

impl<T, E: Into<io::Error>> Step<T> for Result<T, E> {
    fn step(self, layer: Layer, doing: &str) -> Result<T, Failure> {
        self.map_err(Into::into).map_err(|error| Failure {
            layer,
            errno: error.raw_os_error().unwrap_or(0),
            message: format!("{doing} failed: {error}"),
        })
    }

    fn step_at(self, layer: Layer, doing: &str, path: &Path) -> Result<T, Failure> {
        // Quoted and escaped, since a confined program may have chosen the name.
        self.or_else(|error| Err(error).step(layer, &format!("{doing} {path:?}")))
    }
}
