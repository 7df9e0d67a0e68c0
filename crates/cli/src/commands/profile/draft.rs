//! Guessing a profile from the names of tools and arguments.

use bailiwick_authority::lock::Definitions;

use super::schema::{Argument, arguments};

const HEADER: &str = "\
# A draft. Every line is a guess from a name, and a server chooses its own names.
# Check each against what the tool really does before you use it.
";
/// The verb that a tool's first word suggests.
const VERBS: [(&str, &str); 4] = [
    ("read", "get read list search find show describe fetch view"),
    ("write", "write create update edit set add save"),
    ("delete", "delete remove"),
    ("send", "send post reply forward publish"),
];
const FILES: &str = "path paths file files filename filepath directory dir folder";
const URLS: &str = "url urls uri link href endpoint webhook";
const ADDRESSES: &str = "to cc bcc email emails recipient recipients";
const PROSE: &str = "body subject title text message comment content description";
/// These hold a language, whose effects no name can tell.
const CODE: &str = "sql command cmd script code function expression";

pub(super) fn profile(server: &str, tools: &Definitions, is_local: bool) -> String {
    let mut lines = Vec::new();
    for (name, definition) in tools.iter().filter(|(name, _)| is_plain(name, "_-.")) {
        lines.push(format!("  \"{name}\":"));
        let body = tool(server, name, &arguments(definition), is_local);
        lines.extend(body.iter().map(|line| format!("    {line}")));
    }
    let opening = if lines.is_empty() {
        "tools: {}"
    } else {
        "tools:"
    };
    if tools.keys().any(|name| !is_plain(name, "_-.")) {
        lines.push("# Tools with unusual names are left out. Each takes `call tool:`.".to_owned());
    }
    format!("{HEADER}{opening}\n{}\n", lines.join("\n"))
}

fn tool(server: &str, name: &str, arguments: &[Argument], is_local: bool) -> Vec<String> {
    let runs_code = arguments.iter().any(|it| ends_with_any(it, CODE));
    let first = words(name).into_iter().next().unwrap_or_default();
    let verb = VERBS.iter().find(|(_, hints)| is_among(&first, hints));
    let verb = verb.map(|(verb, _)| *verb).filter(|_| !runs_code);
    let is_outward = matches!(verb, None | Some("send"));
    let (mut effects, mut text, mut inert, mut notes) = (vec![], vec![], vec![], vec![]);
    let mut always_has_effect = false;
    for argument in arguments {
        if !argument.steps.iter().all(|(key, _)| is_plain(key, "_-")) {
            notes.push("# An argument with an unusual name is left out, and so refused.".into());
            continue;
        }
        let selector = argument.selector();
        match effect(server, verb, argument, is_local) {
            Some(effect) if argument.is_dependable => {
                always_has_effect |= !selector.contains('[');
                effects.push(format!("  - {effect}  # guess"));
            }
            Some(_) => notes.push(format!(
                "# `{selector}` may select a resource but is optional: refused until you classify it."
            )),
            None if is_outward && ends_with_any(argument, PROSE) => text.push(selector),
            None => inert.push(selector),
        }
    }
    match verb {
        Some(verb) if effects.is_empty() && verb != "send" => {
            effects.push(format!("  - {verb}: item:{server}/**  # guess"));
        }
        Some(verb) if verb != "send" => {}
        Some(_) if always_has_effect || effects.iter().any(|it| it.contains("send: ")) => {}
        _ => effects.push(format!(
            "  - call: tool:{server}/{name}  # unknown, so outward"
        )),
    }
    let list = |key: &str, selectors: Vec<String>| {
        (!selectors.is_empty()).then(|| format!("{key}: {selectors:?}  # guess"))
    };
    notes.push("effects:".to_owned());
    notes.extend(effects);
    notes.extend(list("text", text).into_iter().chain(list("inert", inert)));
    notes
}

fn effect(server: &str, verb: Option<&str>, argument: &Argument, is_local: bool) -> Option<String> {
    let place = format!("{{{}}}", argument.selector());
    let is = |hints| ends_with_any(argument, hints);
    Some(match verb {
        Some("read") if is(URLS) => format!("read: url:{place}"),
        _ if is(URLS) => format!("send: url:{place}"),
        None | Some("send") if is(ADDRESSES) => format!("send: mail:{place}"),
        Some("send") if is_local && is(FILES) => format!("read: file:{place}"),
        _ if is_local && is(FILES) => format!("{}: file:{place}", verb.unwrap_or("write")),
        _ if is("id ids") => format!("{}: item:{server}/{place}", verb?),
        _ => return None,
    })
}

/// Only such names are copied, so that a server cannot write YAML or comments into the draft.
fn is_plain(name: &str, marks: &str) -> bool {
    name.len() <= 128
        && name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
}

fn ends_with_any(argument: &Argument, hints: &str) -> bool {
    let last = words(argument.name()).pop();
    last.is_some_and(|word| is_among(&word, hints))
}

fn is_among(word: &str, hints: &str) -> bool {
    hints.split(' ').any(|hint| hint == word)
}

/// Splits `snake_case`, `kebab-case` and `camelCase` alike.
fn words(name: &str) -> Vec<String> {
    let (mut spaced, mut after_lower) = (String::new(), false);
    for c in name.chars() {
        if after_lower && c.is_ascii_uppercase() {
            spaced.push('_');
        }
        after_lower = c.is_ascii_lowercase();
        spaced.push(c.to_ascii_lowercase());
    }
    spaced.split(['_', '-', '.']).map(str::to_owned).collect()
}
