//! No child allows what an ancestor refuses, whatever its own manifest says.

use proptest::prelude::*;
use proptest::{collection::vec, sample::select};

use super::laws::samples;
use super::run::{Run, grants, policy};

const TARGETS: &[&str] = &[
    "read: 'file:./**'",
    "read: 'file:./**'",
    "read: 'file:reports/**'",
    "list: 'file:reports/**'",
    "write: 'file:./**'",
    "write: 'file:.git/hooks/**'",
    "pay: 'account:*'",
    "pay: 'account:*'",
    "pay: account:a",
    "send: 'mail:*@a.test'",
    "read: 'https://**/**'",
    "read: 'https://b.test/**'",
];
const LIMITS: &[&str] = &[
    "",
    "",
    "",
    "max_calls: 2",
    "budget: {amount: 3}",
    "where: {amount: {max: 1}}",
    "confirm: true",
    "links: true",
];
const CALLS: &[&str] = &[
    "read {path: reports/q3.md}",
    "read {path: app/main.rs}",
    "stat {path: reports/q3.md}",
    "grep {path: reports}",
    "write {path: app/main.rs}",
    "write {path: .git/hooks/pre-commit}",
    "pay {to: a, amount: 1}",
    "pay {to: a, amount: 2}",
    "pay {to: b, amount: 1}",
    "mail {to: [ann@a.test], body: 'see https://b.test/x'}",
    "fetch {url: 'https://b.test/x'}",
];

#[test]
fn no_child_allows_what_an_ancestor_refuses() {
    let grant =
        (select(TARGETS), select(LIMITS)).prop_map(|(on, limit)| format!("{{{on}, {limit}}}"));
    let chain = vec(vec(grant, 3..8).prop_map(|all| all.join(", ")), 2..4);
    let mut allowed = 0;
    for (chain, calls) in samples((chain, vec(select(CALLS), 16)), 200) {
        let mut child = Run::holding(&chain[0]);
        for held in &chain[1..] {
            child = child.child(grants(held), policy(None, &[]));
        }
        // Each stands alone, and is sent only what the child lets through.
        let mut alone: Vec<Run> = chain.iter().map(|held| Run::holding(held)).collect();
        for call in calls.iter().filter(|call| child.send(call).is_ok()) {
            allowed += 1;
            for run in &mut alone {
                assert!(run.send(call).is_ok(), "{call} under {chain:#?}");
            }
        }
    }
    assert!(allowed > 50, "only {allowed} calls put the law to the test");
}
