//! Resolving a path as the kernel does, keeping the links on the way.

use std::fs;
use std::path::{Component, Path, PathBuf};

/// The kernel's own limit.
const MAX_LINKS: usize = 40;

pub(super) struct Route {
    pub(super) end: PathBuf,
    /// Each link with its target. The folder that a link is in is free of links.
    pub(super) links: Vec<(PathBuf, PathBuf)>,
}

impl Route {
    /// `None` if the absolute `path` leads nowhere.
    pub(super) fn to(path: &Path) -> Option<Route> {
        let mut route = Route {
            end: PathBuf::from("/"),
            links: Vec::new(),
        };
        route.walk(path).map(|()| route)
    }

    fn walk(&mut self, path: &Path) -> Option<()> {
        for component in path.components() {
            match component {
                Component::RootDir => self.end = PathBuf::from("/"),
                Component::ParentDir => drop(self.end.pop()),
                Component::CurDir | Component::Prefix(_) => {}
                Component::Normal(name) => self.enter(self.end.join(name))?,
            }
        }
        Some(())
    }

    fn enter(&mut self, next: PathBuf) -> Option<()> {
        if !fs::symlink_metadata(&next).ok()?.is_symlink() {
            self.end = next;
            return Some(());
        }
        if self.links.len() == MAX_LINKS {
            return None;
        }
        let target = fs::read_link(&next).ok()?;
        self.links.push((next, target.clone()));
        self.walk(&target)
    }
}
