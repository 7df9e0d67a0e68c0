//! Telling a host that is written without a scheme from a word or a file name.

use std::collections::HashSet;
use std::net::Ipv4Addr;
use std::sync::LazyLock;

/// The last labels of the Public Suffix List's rules.
const DELEGATED: &str = include_str!("top_level_domains.txt");
const RESERVED: &str = "example test internal localhost";
/// Top-level domains that more often end a file's name, or a member's in code.
const FILE_ENDINGS: &str = "ac am as bz cab cc cr data id java map md mk ml mm mo mov name new pl \
    pm properties ps pub py rs run sc sh so target tf zip";

static ENDINGS: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    DELEGATED
        .split_whitespace()
        .chain(RESERVED.split(' '))
        .collect()
});

/// Whether `name` is more likely a host than a file or a word.
pub fn looks_like_host(name: &str, has_path: bool) -> bool {
    let Some((stem, ending)) = name.rsplit_once('.').filter(|_| !name.contains('@')) else {
        return false;
    };
    let ending = ending.to_lowercase();
    let is_domain = ENDINGS.contains(&*ending) || ending.starts_with("xn--");
    let is_file = || FILE_ENDINGS.split(' ').any(|known| known == ending);
    let is_web = stem
        .get(..4)
        .is_some_and(|start| start.eq_ignore_ascii_case("www."));
    is_web || (is_domain && (has_path || !is_file())) || name.parse::<Ipv4Addr>().is_ok()
}
