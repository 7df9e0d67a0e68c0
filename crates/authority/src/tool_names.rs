//! The names under which tools and prompts of many servers share one list.

use bailiwick_core::Digest;

const SEPARATOR: &str = "__";
/// What model APIs accept as a function's name.
const LONGEST: usize = 64;

/// `SERVER__NAME`. A name that would not fit `[A-Za-z0-9_-]{1,64}` ends in a digest of itself.
pub fn exposed(server: &str, name: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    let whole = format!("{server}{SEPARATOR}{name}");
    if whole.len() <= LONGEST && name.chars().all(is_plain) {
        return whole;
    }
    let digest = Digest::of(name).short();
    let head = whole.chars().map(|c| if is_plain(c) { c } else { '_' });
    head.take(LONGEST - digest.len() - 1)
        .chain(['_'])
        .chain(digest.chars())
        .collect()
}

/// The server's name, and the rest, which is the real name unless that had to be changed.
pub fn split(exposed: &str) -> Option<(&str, &str)> {
    exposed.split_once(SEPARATOR)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_fits_and_stays_distinct() {
        let long = "x".repeat(128);
        let names = [
            "a.b",
            "a_b",
            "a:b",
            "_a",
            "a__b",
            &long,
            &format!("{long}y"),
        ];
        let shown: std::collections::BTreeSet<_> =
            names.iter().map(|name| exposed("s", name)).collect();
        assert_eq!(shown.len(), names.len());
        for name in &shown {
            assert!(
                name.len() <= LONGEST && !name.contains(['.', ':']),
                "{name}"
            );
            assert_eq!(split(name).unwrap().0, "s");
        }
    }
}
