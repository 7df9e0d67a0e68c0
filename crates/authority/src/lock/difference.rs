//! What differs between two sets of pins, whole. The text is not yet escaped.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Listed, Pins, ServerPin};

/// One thing that is new, changed or gone.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Difference {
    pub what: String,
    pub change: Change,
    /// All its lines, each after `+`, `-` or a space.
    pub lines: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    New,
    Changed,
    Removed,
}

type Items = BTreeMap<String, Vec<String>>;

impl Pins {
    pub fn differences(&self, newer: &Pins) -> Vec<Difference> {
        let (before, after) = (self.items(), newer.items());
        let names: BTreeSet<&String> = before.keys().chain(after.keys()).collect();
        let differ = |what: &String| {
            let (change, lines) = match (before.get(what), after.get(what)) {
                (old, new) if old == new => return None,
                (Some(old), Some(new)) => (Change::Changed, marked(old, new)),
                (Some(old), None) => (Change::Removed, marked(old, &[])),
                (None, new) => (Change::New, marked(&[], new?)),
            };
            let what = what.clone();
            Some(Difference {
                what,
                change,
                lines,
            })
        };
        names.into_iter().filter_map(differ).collect()
    }

    fn items(&self) -> Items {
        let mut items = Items::new();
        for (name, pin) in &self.servers {
            items.insert(format!("server {name}"), server_lines(pin));
            for (which, noun) in [(Listed::Tools, "tool"), (Listed::Prompts, "prompt")] {
                for (item, definition) in pin.listed(which).into_iter().flatten() {
                    let text = definition.indented(0);
                    items.insert(format!("server {name}, {noun} {item}"), lines(&text));
                }
            }
        }
        for (noun, texts) in [("profile", &self.profiles), ("workflow", &self.workflows)] {
            for (name, text) in texts {
                items.insert(format!("{noun} {name}"), text.lines.clone());
            }
        }
        for (name, skill) in &self.skills {
            let files = skill.files.iter().map(|(path, it)| format!("{path}: {it}"));
            let all = files.chain(lines(&skill.grants)).collect();
            items.insert(format!("skill {name}"), all);
        }
        items
    }
}

fn server_lines(pin: &ServerPin) -> Vec<String> {
    let program = pin.program.clone().unwrap_or_default();
    let facts = [
        ("source", Some(&pin.source)),
        ("version", pin.version.as_ref()),
        ("package", program.package.as_ref()),
        ("maintainer", program.maintainer.as_ref()),
    ];
    let facts = facts.map(|(key, value)| Some(format!("{key}: {}", value?)));
    let files = program
        .files
        .iter()
        .map(|(it, hash)| format!("{it}: {hash}"));
    facts.into_iter().flatten().chain(files).collect()
}

fn lines(text: &str) -> Vec<String> {
    text.split('\n').map(str::to_owned).collect()
}

/// Not always the shortest edit, but always a true one.
fn marked(mut old: &[String], mut new: &[String]) -> Vec<String> {
    const LOOK_AHEAD: usize = 64;
    let mut lines = Vec::new();
    while !old.is_empty() || !new.is_empty() {
        let mut skips = (0..LOOK_AHEAD).flat_map(|sum| (0..=sum).map(move |it| (it, sum - it)));
        let meet = skips.find(|&(a, b)| old.get(a).is_some_and(|line| new.get(b) == Some(line)));
        let (gone, added) = meet.unwrap_or((old.len(), new.len()));
        let kept = old.get(gone).map(|line| format!("  {line}"));
        lines.extend(old.iter().take(gone).map(|line| format!("- {line}")));
        lines.extend(new.iter().take(added).map(|line| format!("+ {line}")));
        lines.extend(kept);
        old = old.get(gone + 1..).unwrap_or_default();
        new = new.get(added + 1..).unwrap_or_default();
    }
    lines
}
