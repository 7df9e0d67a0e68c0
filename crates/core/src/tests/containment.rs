//! One list of grants within another, and the cut.

use super::run::{grants, policy, rows};
use crate::{Lifetime, Plan, Rules};

#[test]
fn containment_counts_limits() {
    for line in rows(
        "
        read: file:a/**                       ⊇ list: file:a/b
        list: file:a/**                       ⊉ read: file:a/b
        {pay: 'x:*', max_calls: 2}            ⊇ {pay: x:a, max_calls: 1}, {pay: x:b, max_calls: 1}
        {pay: 'x:*', max_calls: 2}            ⊉ {pay: x:a, max_calls: 1}, {pay: x:b, max_calls: 2}
        {pay: 'x:*', budget: {n: 2}}          ⊉ pay: x:a
        {pay: x:a, where: {n: {max: 2}}}      ⊇ {pay: x:a, where: {n: {one_of: [1, 2]}}}
        {pay: x:a, where: {n: {max: 2}}}      ⊉ {pay: x:a, where: {n: {one_of: [1, 3]}}}
        pay: x:*, {pay: x:a, confirm: true}   ⊇ pay: x:b
        pay: x:*, {pay: x:a, confirm: true}   ⊉ pay: x:*
        pay: x:a                              ⊉ {pay: x:a, links: true}
        pay: x:a                              ⊉ {pay: x:a, secrets: true}
        read: http://**/**                    ⊉ {read: 'http://a.test/', private: true}
        read: http://**/**                    ⊉ read: http://10.0.0.1/
        {read: 'http://**/**', private: true} ⊇ read: http://10.0.0.1/
        write: file:./**                      ⊇ write: file:.git/index
        write: file:./**                      ⊉ write: file:.git/hooks/pre-commit
        write: file:.git/hooks/**             ⊇ write: file:.git/hooks/pre-commit
        read: file:./**                       ⊇ read: file:.git/config
    ",
    ) {
        let (outer, inner) = line.split_once(['⊇', '⊉']).unwrap();
        assert_eq!(
            Rules::new(grants(outer)).contains(&grants(inner)),
            line.contains('⊇'),
            "{line}"
        );
    }
}

#[test]
fn a_plan_is_cut_and_each_cut_is_told() {
    let ceiling = grants("read: file:data/**, write: file:./**, {pay: 'x:*', max_calls: 2}");
    let policy = policy(Some(ceiling), &grants("read: file:**/.env"));
    for line in rows("
        read: file:data/a              | read: file:data/a          |
        read: file:./**/*.md           | read: file:data/**/*.md    | narrowed to the ceiling
        read: [file:data/a, file:b]    | read: file:data/a          | outside the ceiling
        read: file:data/.env           |                            | the policy says never
        write: file:bailiwick.yaml     |                            | no grant can change a policy file
        {pay: x:a, max_calls: 3}       | {pay: x:a, max_calls: 2}   | max_calls lowered to the ceiling's 2
    ") {
        let cells: Vec<_> = line.split('|').map(str::trim).collect();
        let (kept, cuts) = policy.cut_grants(&grants(cells[0]));
        assert_eq!(kept, grants(cells[1]), "{line}");
        assert_eq!(String::from_iter(cuts.into_iter().map(|cut| cut.why)), cells[2]);
    }
    let (kept, cuts) =
        policy.cut_grants(&grants("read: file:./**, {read: 'file:*/a', max_calls: 1}"));
    assert_eq!(
        (kept, cuts.len()),
        (vec![], 3),
        "data/a must not lose its limit"
    );
    let long = Plan {
        intent: String::new(),
        ttl: Lifetime::minutes(61),
        bundles: vec![],
        grants: vec![],
    };
    let (plan, cuts) = policy.cut(&long);
    assert_eq!((plan.ttl, cuts.len()), (policy.max_ttl, 1));
}
