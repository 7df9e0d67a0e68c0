//! Patterns against a brute-force oracle.

use proptest::prelude::*;
use proptest::{collection::vec, sample::select};

use super::laws::samples;
use crate::Resource;
use crate::index::Index;

fn matches<T: PartialEq>(
    pattern: &[T],
    text: &[T],
    wild: &T,
    one: &dyn Fn(&T, &T) -> bool,
) -> bool {
    match pattern.split_first() {
        None => text.is_empty(),
        Some((first, rest)) if first == wild => {
            (0..=text.len()).any(|skip| matches(rest, &text[skip..], wild, one))
        }
        Some((first, rest)) => {
            text.first().is_some_and(|t| one(first, t)) && matches(rest, &text[1..], wild, one)
        }
    }
}

fn oracle(pattern: &[&str], path: &[&str]) -> bool {
    matches(pattern, path, &"**", &|p, name| {
        matches(p.as_bytes(), name.as_bytes(), &b'*', &|a, b| a == b)
    })
}

/// Every path of up to `longest` segments.
fn paths(alphabet: &[&'static str], longest: usize) -> Vec<Vec<&'static str>> {
    let mut all = vec![vec![]];
    for shorter in (longest > 0)
        .then(|| paths(alphabet, longest - 1))
        .into_iter()
        .flatten()
    {
        all.extend(
            alphabet
                .iter()
                .map(|name| [&shorter[..], &[*name]].concat()),
        );
    }
    all
}

fn file(segments: &[&str]) -> Resource {
    format!("file:/{}", segments.join("/")).parse().unwrap()
}

#[test]
fn containment_overlap_and_the_index_agree_with_the_oracle() {
    // Long and varied enough to hold a witness for any two patterns that overlap.
    let literals = paths(&["a", "b", "ab"], 4);
    let files: Vec<_> = literals.iter().map(|path| file(path)).collect();
    let patterns: Vec<_> = paths(&["a", "b", "*", "a*", "*b", "**"], 3)
        .iter()
        .map(|segments| {
            let pattern = file(segments);
            let members: Vec<bool> = literals.iter().map(|path| oracle(segments, path)).collect();
            assert!(
                files
                    .iter()
                    .map(|file| pattern.contains(file))
                    .eq(members.iter().copied()),
                "{pattern}"
            );
            (pattern, members)
        })
        .collect();
    let index: Index<()> = patterns
        .iter()
        .map(|(pattern, _)| (pattern.clone(), ()))
        .collect();
    for (inner, in_inner) in &patterns {
        let mut containing = 0;
        for (outer, in_outer) in &patterns {
            let mut verdicts = in_inner
                .iter()
                .zip(in_outer)
                .filter(|(member, _)| **member)
                .map(|(_, v)| *v);
            assert_eq!(
                outer.overlaps(inner),
                verdicts.clone().any(|v| v),
                "{outer} ∩ {inner}"
            );
            if outer.contains(inner) {
                containing += 1;
                assert!(verdicts.all(|v| v), "{outer} ⊇ {inner}");
            }
        }
        assert_eq!(
            index.containing(inner, |()| true).count(),
            containing,
            "{inner}"
        );
    }
}

#[test]
fn a_resource_reads_back_as_it_is_written() {
    let starts = select(
        &[
            "file:/",
            "file:**/",
            "note:",
            "mail:a*@",
            "https://",
            "https://*.x.example:*/",
            "http://[::1]:81/",
        ][..],
    );
    let pieces = select(
        &[
            "a", "B", "/", "/", "*", "**", ".", "~", " ", "}", r"\*", r"\{", r"\\", "%2A", "%25",
            "%3F", "%7B", "é", "e\u{301}",
        ][..],
    );
    let texts =
        (starts, vec(pieces, 1..5)).prop_map(|(start, rest)| format!("{start}{}", rest.concat()));
    let parsed: Vec<Resource> = samples(texts, 3000).flat_map(|text| text.parse()).collect();
    assert!(parsed.len() > 1000, "only {} parsed", parsed.len());
    for resource in parsed {
        assert_eq!(resource.to_string().parse().as_ref(), Ok(&resource));
    }
}
