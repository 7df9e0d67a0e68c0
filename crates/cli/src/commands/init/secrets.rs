//! Telling secrets from settings. A doubtful text counts as a secret, since a configuration gets
//! committed, and a server that was left out is easy to add.

use std::path::Path;
use std::sync::LazyLock;

use regex_lite::Regex;

type Pattern = LazyLock<Result<Regex, regex_lite::Error>>;

static SECRET_NAME: Pattern = LazyLock::new(|| {
    Regex::new(
        r"(?ix) token($|[^si]) | secret | passw | passphrase | credential | webhook | key$
        | (^|[-_])(keys?|pat|auth|authorization|bearer|jwt|pass|pwd|cookie|sig|signature)($|[-_])",
    )
});

/// Names such as `TOKEN_FILE` and `--no-auth`, which only speak of a secret.
static SETTING_NAME: Pattern =
    LazyLock::new(|| Regex::new(r"(?i)^--no-|[-_](file|path|dir|mode|type|method)$"));

/// `NAME=value`, `"name": value` and `--name value`, up to where the value starts.
static ASSIGNMENT: Pattern = LazyLock::new(|| Regex::new(r#"([\w-]+)["']?\s*[=:]|\B(-[\w-]+)\s+"#));

/// A password in an address, the marks of well-known tokens, and UUIDs.
static SECRET_SHAPE: Pattern = LazyLock::new(|| {
    Regex::new(
        r"(?x) ://[^/\s@]*:\S*@ | https?://[^/\s]+@ | \w:\S+@tcp\( | \b(?i:bearer|basic)\s+\S | PRIVATE\sKEY
        | \b(sk-|[sr]k_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|hf_|AKIA|AIza|eyJ)[\w-]{8}
        | [[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}",
    )
});

/// Generated tokens have at least this many letters and digits in a row, and words seldom do.
const SHORTEST_TOKEN: usize = 20;

pub(super) fn is_secret_setting(name: &str, value: &str) -> bool {
    let is_switch = ["", "0", "1", "true", "false"].contains(&value);
    (is_secret_name(name) && !is_switch) || holds_secret(value)
}

pub(super) fn command_holds_secret(command: &[String]) -> bool {
    assigns_secret(&command.join(" ")) || command.iter().any(|word| holds_secret(word))
}

pub(super) fn holds_secret(text: &str) -> bool {
    let is_file = Path::new(text).is_absolute() && Path::new(text).exists();
    let decoded = percent_encoding::percent_decode_str(text).decode_utf8_lossy();
    !is_file
        && (matches(&SECRET_SHAPE, &decoded)
            || assigns_secret(&decoded)
            || looks_generated(&decoded))
}

fn is_secret_name(name: &str) -> bool {
    matches(&SECRET_NAME, name) && !matches(&SETTING_NAME, name)
}

fn assigns_secret(text: &str) -> bool {
    let Ok(assignment) = &*ASSIGNMENT else {
        return true;
    };
    let mut names = assignment
        .captures_iter(text)
        .filter_map(|found| found.get(1).or(found.get(2)));
    names.any(|name| is_secret_name(name.as_str()))
}

fn looks_generated(text: &str) -> bool {
    // What follows is a container image's digest.
    let text = text.split_once("@sha256:").map_or(text, |(image, _)| image);
    text.split(|c: char| !c.is_ascii_alphanumeric()).any(|run| {
        let capitals = run.chars().filter(char::is_ascii_uppercase).count();
        let is_jumbled = (run.len() / 4..run.len()).contains(&capitals);
        run.len() >= SHORTEST_TOKEN && (is_jumbled || run.contains(|c: char| c.is_ascii_digit()))
    })
}

fn matches(pattern: &Pattern, text: &str) -> bool {
    pattern
        .as_ref()
        .map_or(true, |pattern| pattern.is_match(text))
}
