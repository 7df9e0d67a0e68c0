//! Laws that hold for any grants and any sequence of calls.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use proptest::{collection::vec, sample::select};

use super::run::{Run, grants, policy};
use crate::{Ceiling, Grant, Resource, Rules};

/// The same values on every run.
pub(super) fn samples<S: Strategy>(strategy: S, count: usize) -> impl Iterator<Item = S::Value> {
    let mut runner = TestRunner::deterministic();
    (0..count).map(move |_| strategy.new_tree(&mut runner).unwrap().current())
}

const PATTERNS: &[&str] = &[
    "./**",
    "./**",
    "**/*.md",
    "reports/**",
    "reports/**",
    "reports/*",
    "reports/old/**",
    "reports/q3.md",
];
const LIMITS: &[&str] = &[
    "",
    "",
    "",
    "max_calls: 1",
    "max_calls: 2",
    "max_calls: 3",
    "budget: {head: 2}",
    "budget: {head: 4}",
    "where: {head: {max: 1}}",
    "where: {head: {max: 2}}, max_calls: 1",
    "confirm: true",
];
const FILES: &[&str] = &[
    "reports/q3.md",
    "reports/old/q1.md",
    "reports-old/q0.md",
    "app/main.rs",
];

fn some_grants(limits: &'static [&str]) -> impl Strategy<Value = Vec<Grant>> {
    let verbs = select(&["read", "read", "list"][..]);
    let grant = (verbs, select(PATTERNS), select(limits))
        .prop_map(|(verb, pattern, limits)| format!("{{{verb}: 'file:{pattern}', {limits}}}"));
    vec(grant, 1..4).prop_map(|items| grants(&items.join(",")))
}

fn some_calls() -> impl Strategy<Value = Vec<String>> {
    let folders = select(&["reports", "reports/old", "latest"][..]);
    let call = prop_oneof![
        3 => (select(FILES), 1..4).prop_map(|(path, head)| format!("read {{path: {path}, head: {head}}}")),
        1 => select(FILES).prop_map(|path| format!("stat {{path: {path}}}")),
        1 => vec(select(FILES), 2).prop_map(|paths| format!("read_all {{paths: {paths:?}}}")),
        2 => (select(&["grep", "tree"][..]), folders).prop_map(|(tool, path)| format!("{tool} {{path: {path}}}")),
    ];
    vec(call, 16)
}

#[test]
fn what_contains_a_list_allows_all_that_it_allows() {
    let (mut limited, mut allowed) = (0, 0);
    for (outer, inner, calls) in samples(
        (some_grants(LIMITS), some_grants(LIMITS), some_calls()),
        2500,
    ) {
        let rules = Rules::new(outer.clone());
        if !rules.contains(&inner) {
            continue;
        }
        limited += usize::from(
            inner
                .iter()
                .any(|grant| rules.limits_on(grant).any(|l| l.restricts())),
        );
        let [mut wide, mut narrow] =
            [&outer, &inner].map(|held| Run::new(held.clone(), policy(None, &[])));
        for call in calls.iter().filter(|call| narrow.send(call).is_ok()) {
            allowed += 1;
            assert!(
                wide.send(call).is_ok(),
                "{call} of {calls:?}: {outer:?} ⊇ {inner:?}"
            );
        }
    }
    assert!(
        limited > 30 && allowed > 300,
        "{limited} limited, {allowed} allowed"
    );
}

#[test]
fn nothing_in_never_is_read_or_listed() {
    let (mut refused, mut hidden, mut allowed) = (0, 0, 0);
    for (held, never) in samples((some_grants(&[""]), select(PATTERNS)), 150) {
        let never = grants(&format!("read: 'file:{never}'"));
        let mut run = Run::new(held, policy(None, &never));
        for path in FILES {
            let file: Resource = format!("file:/w/{path}").parse().unwrap();
            let forbidden = never[0].resources[0].contains(&file);
            let folder = path.split('/').next().unwrap();
            for (tool, target) in [
                ("read", *path),
                ("stat", path),
                ("grep", folder),
                ("tree", folder),
            ] {
                match run.send(&format!("{tool} {{path: {target}}}")) {
                    Err(denial) => refused += usize::from(denial.classify().1 == "never"),
                    Ok(Some(filter)) if filter.hides(&format!("/w/{path}")) => hidden += 1,
                    Ok(_) if forbidden => panic!("{tool} reached {path} despite {never:?}"),
                    Ok(_) => allowed += 1,
                }
            }
        }
    }
    assert!(
        refused.min(hidden).min(allowed) > 30,
        "{refused}, {hidden}, {allowed}"
    );
}

#[test]
fn a_cut_plan_lies_within_the_ceiling_and_the_plan() {
    let mut narrowed = 0;
    for (ceiling, asked) in samples((some_grants(LIMITS), some_grants(LIMITS)), 400) {
        let policy = policy(Some(ceiling), &[]);
        let Ceiling::Only(ceiling) = &policy.ceiling else {
            unreachable!()
        };
        let (kept, cuts) = policy.cut_grants(&asked);
        assert_eq!(cuts.is_empty(), kept == asked);
        narrowed += usize::from(cuts.iter().any(|cut| cut.why.starts_with("narrowed")));
        let asked = Rules::new(asked);
        for Grant {
            verb, resources, ..
        } in &kept
        {
            assert!(
                resources
                    .iter()
                    .all(|r| ceiling.covers(verb, r) && asked.covers(verb, r)),
                "{kept:?}"
            );
        }
    }
    assert!(narrowed > 50, "only {narrowed} narrowed");
}
