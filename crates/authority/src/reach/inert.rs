//! Recognising the settings that `git init` and `git clone` write, which run no program.

use std::fs;
use std::path::Path;

const LARGEST_CONFIG: u64 = 16 << 10;
const KEYS: [(&str, &str); 4] = [
    (
        "core",
        "repositoryformatversion filemode bare logallrefupdates ignorecase precomposeunicode symlinks",
    ),
    ("remote", "url fetch"),
    ("branch", "remote merge"),
    ("user", "name email"),
];

/// Whether a new repository's `config` or `hooks` can stay. The user may well have made it.
pub(super) fn is_inert(path: &Path) -> bool {
    let Ok(entry) = fs::symlink_metadata(path) else {
        return false;
    };
    if path.ends_with(".git/hooks") && entry.is_dir() {
        let is_sample = |hook: std::io::Result<fs::DirEntry>| {
            hook.is_ok_and(|hook| hook.path().extension().is_some_and(|end| end == "sample"))
        };
        return fs::read_dir(path).is_ok_and(|mut hooks| hooks.all(is_sample));
    }
    let is_config =
        path.ends_with(".git/config") && entry.is_file() && entry.len() <= LARGEST_CONFIG;
    is_config && fs::read_to_string(path).is_ok_and(|text| runs_nothing(&text))
}

/// It accepts only the layout that git itself writes, so it need not parse all that git reads.
fn runs_nothing(config: &str) -> bool {
    let is_plain = |text: &str| {
        text.chars()
            .all(|c| c.is_alphanumeric() || " _-+*/:@.~".contains(c))
            && !text.contains("::")
    };
    let mut keys = "";
    config.split_terminator('\n').all(|line| {
        if let Some((key, value)) = line
            .strip_prefix('\t')
            .and_then(|setting| setting.split_once(" = "))
        {
            return keys
                .split(' ')
                .any(|known| !known.is_empty() && known == key)
                && is_plain(value);
        }
        let Some(heading) = line
            .strip_prefix('[')
            .and_then(|line| line.strip_suffix(']'))
        else {
            return false;
        };
        let (section, name) = heading.split_once(' ').unwrap_or((heading, ""));
        keys = KEYS
            .iter()
            .find(|(known, _)| *known == section)
            .map_or("", |(_, keys)| keys);
        is_plain(name.trim_matches('"'))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_settings_that_run_nothing_pass() {
        let cloned =
            "[core]\n\tbare = false\n[remote \"origin\"]\n\turl = git@git.example:a/b.git\n";
        assert!(runs_nothing(cloned));
        for more in [
            "[core]\n\tfsmonitor = x",
            "[core] pager = x",
            "[include]\n\tpath = x",
            "\turl = ext::x",
            "\turl = a\\",
            "\turl = a\r\tproxy = b",
        ] {
            assert!(!runs_nothing(&format!("{cloned}{more}\n")), "{more}");
        }
    }
}
