//! A small disk in memory.

use std::io;

use crate::{Files, Step};

const FILES: &str = "/w/bailiwick.yaml /w/reports/q3.md /w/reports/old/q1.md /w/reports-old/q0.md
    /w/finance/pay.csv /w/app/.env /w/app/main.rs /w/kit/settings.json /w/state/key
    /w/repo/.git/HEAD /w/repo/.git/config /w/repo/src/lib.rs /w/planted/HEAD";
const LINKS: [(&str, &str); 3] = [
    ("/w/reports/out", "/w/finance"),
    ("/w/latest", "/w/reports"),
    ("/w/kit/.env", "/w/reports/q3.md"),
];

pub(super) struct Disk;

fn paths() -> impl Iterator<Item = &'static str> {
    FILES.split_whitespace().chain(LINKS.map(|(link, _)| link))
}

fn children(directory: &str) -> std::collections::BTreeSet<&'static str> {
    let prefix = format!("{}/", directory.trim_end_matches('/'));
    paths()
        .filter_map(|path| path.strip_prefix(&prefix)?.split('/').next())
        .collect()
}

impl Files for Disk {
    fn resolve(&self, path: &str) -> io::Result<String> {
        let mut real = String::new();
        for name in path.split('/') {
            match name {
                "" | "." => {}
                ".." => real.truncate(real.rfind('/').unwrap_or(0)),
                _ => real.extend(["/", name]),
            }
            if let Some((_, target)) = LINKS.iter().find(|(link, _)| *link == real) {
                real = (*target).to_owned();
            }
        }
        Ok(if real.is_empty() { "/".into() } else { real })
    }

    fn exists(&self, path: &str) -> bool {
        paths().any(|known| known == path) || self.is_directory(path)
    }

    fn is_directory(&self, path: &str) -> bool {
        !children(path).is_empty()
    }

    fn walk(&self, directory: &str, visit: &mut dyn FnMut(&str) -> Step) -> io::Result<()> {
        if !self.is_directory(directory) {
            return Err(io::ErrorKind::NotFound.into());
        }
        let mut pending: Vec<String> = children(directory).into_iter().map(Into::into).collect();
        while let Some(entry) = pending.pop() {
            match visit(&entry) {
                Step::Stop => break,
                Step::Skip => {}
                Step::Descend => {
                    let below = children(&format!("{directory}/{entry}"));
                    pending.extend(below.iter().map(|name| format!("{entry}/{name}")));
                }
            }
        }
        Ok(())
    }
}
