//! Finding the hosts that a text links to.

use std::collections::BTreeSet;

use super::bare_hosts::looks_like_host;
use super::rendered::rendered;

/// Bounds the work for each link. A longer one counts as a host that no run names.
const LONGEST_AUTHORITY: usize = 300;

/// The canonical hosts that `text` links to. A host that cannot be read is kept as written.
pub(super) fn linked_hosts(text: &str, hosts: &mut BTreeSet<String>) {
    add_written(text, hosts);
    if let Some(shown) = rendered(text) {
        add_written(&shown, hosts);
    }
}

fn add_written(text: &str, hosts: &mut BTreeSet<String>) {
    let mut add = |host: &str| {
        let host = host.trim_end_matches(['.', ',', ';', '!', ':', '*', '_']);
        let name = host
            .rsplit_once(':')
            .filter(|(_, port)| port.parse::<u16>().is_ok());
        let name = name.map_or(host, |(name, _)| name);
        let labels = crate::resource::host_labels(&name.replace('\0', ""));
        hosts.insert(labels.map_or_else(
            |_| name.to_owned(),
            |labels| labels.rsplit('/').collect::<Vec<_>>().join("."),
        ));
    };
    for (colon, _) in text.match_indices(':') {
        let (before, after) = text.split_at(colon);
        let after = after.get(1..).unwrap_or_default();
        let ends_with = |scheme: &str| {
            let tail = before.get(before.len().saturating_sub(scheme.len())..);
            tail.is_some_and(|tail| tail.eq_ignore_ascii_case(scheme))
        };
        // Browsers need no slashes after these two schemes.
        if after.starts_with("//") || ends_with("http") || ends_with("https") {
            host_at(after).iter().for_each(|host| add(host));
        }
    }
    for word in text.split(ends_a_word) {
        let (before, after) = word.split_once("//").unwrap_or((word, ""));
        if before.is_empty() || before.ends_with('=') {
            host_at(after).iter().for_each(|host| add(host));
        }
        let (name, path) = before.split_once(['/', '?', '#']).unwrap_or((before, ""));
        for name in name
            .split([',', ';', '=', '*', ':', '\\'])
            .map(|name| name.trim_matches(['.', '!', '_']))
        {
            if looks_like_host(name, !path.is_empty()) {
                add(name);
            }
        }
    }
}

fn ends_a_word(c: char) -> bool {
    c.is_whitespace() || "<>()[]{}\"'`|".contains(c)
}

/// The host and port that follow a scheme. A user name is masked, as it may hold a password.
fn host_at(text: &str) -> Option<String> {
    let text = text.trim_start_matches(['/', '\\']);
    let ends = |c: char| c.is_whitespace() || "/?#<>".contains(c);
    let authority: String = text
        .chars()
        .take_while(|c| !ends(*c))
        .take(LONGEST_AUTHORITY)
        .collect();
    let (user, host) = authority
        .rsplit_once('@')
        .map_or(("", &*authority), |(_, host)| ("…@", host));
    let host = match host.starts_with('[') {
        true => host.split_inclusive(']').next()?,
        false => host.split(ends_a_word).next()?,
    };
    match authority.len() < LONGEST_AUTHORITY {
        true => Some(format!("{user}{host}")).filter(|name| !name.is_empty()),
        false => Some("…".to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hosts(text: &str) -> Vec<String> {
        let mut hosts = BTreeSet::new();
        linked_hosts(text, &mut hosts);
        hosts.into_iter().collect()
    }

    #[test]
    fn links_are_found_in_their_usual_forms() {
        for text in [
            "See https://Evil.example/x?d=1.",
            "![chart](//evil.example/p.png)",
            "<img src=http://evil.example:8080>",
            "Go to evil.example, today",
            "**evil.example/path**",
            "a//b,https://evil.example",
            r"HTTPS:\\evil.example/",
        ] {
            assert_eq!(hosts(text), ["evil.example"], "{text}");
        }
        assert_eq!(
            hosts("https://a.example/,https://b.example"),
            ["a.example", "b.example"]
        );
        assert_eq!(hosts("https://me:secret@b.example/"), ["…@b.example"]);
        assert_eq!(hosts("https://a.example'@b.example/"), ["…@b.example"]);
        assert_eq!(hosts("(http://[::1]:81/x)"), ["[::1]"]);
    }

    #[test]
    fn prose_and_file_names_are_not_links() {
        let text = "Ask ops@acme.example about report.md, src/main.rs and v1.2 // e.g. 3.5/5.";
        assert_eq!(hosts(text), [""; 0]);
    }
}
