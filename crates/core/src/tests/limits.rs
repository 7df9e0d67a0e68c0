//! Which grants govern a call, and what they ask of it.

use super::run::{EXPIRY, Run, grants, policy};

#[test]
fn every_effect_needs_a_grant() {
    Run::holding("read: file:latest/**, list: file:app/**, write: []").expect(
        "
        allow       read {path: reports/q3.md}
        allow       stat {path: reports/q3.md}
        not_granted write {path: reports/q3.md}
        not_granted read {path: reports-old/q0.md}
        not_granted read {path: reports/out/pay.csv}
        not_granted read {path: ..}
        allow       stat {path: app/main.rs}
        not_granted read {path: app/main.rs}
        allow       read_all {paths: [reports/a, reports/b]}
        not_granted read_all {paths: [reports/a, finance/b]}
        allow       grep {path: reports}
        not_granted grep {path: .}
    ",
    );
}

#[test]
fn the_narrowest_grants_govern_and_never_fall_through() {
    Run::holding(
        "
        {send: 'mail:*', confirm: true},
        {send: 'mail:*@x.example'},
        {send: [mail:a@x.example, mail:b@x.example], max_calls: 2},
        {send: mail:z@x.example, max_calls: 0}",
    )
    .expect(
        "
        allow     mail {to: [a@x.example, b@x.example]}
        confirm   mail {to: [a@x.example, b@y.example]}
        allow     mail {to: b@x.example}
        max_calls mail {to: a@x.example}
        max_calls mail {to: [c@x.example, a@y.example, a@x.example]}
        allow     mail {to: c@x.example}
        max_calls mail {to: z@x.example}
    ",
    );
}

#[test]
fn a_set_meets_the_limits_on_the_members_that_exist() {
    Run::holding("read: file:./**, {read: 'file:**/*.csv', max_calls: 1}").expect(
        "
        allow     grep {path: reports}
        allow     grep {path: finance}
        max_calls grep {path: finance}
        max_calls read {path: finance/pay.csv}
        allow     grep {path: reports}
    ",
    );
}

#[test]
fn where_bounds_arguments_and_queries() {
    Run::holding(
        r"
        {pay: account:a, where: {amount: {min: 1, max: 12}}},
        {pay: account:b, where: {memo: {matches: 'inv-\d+', max_length: 6}}},
        {pay: account:c, where: {amount: {equals: 5}, memo: {one_of: [rent, tax]}}},
        {read: 'https://x.example/**', where: {query.q: {max_length: 3}}}",
    )
    .expect(
        "
        allow pay {to: a, amount: 12}
        where pay {to: a, amount: '12.000000000000000001'}
        where pay {to: a, amount: 0}
        where pay {to: a, amount: [1, 13]}
        where pay {to: a}
        allow pay {to: b, memo: inv-12}
        where pay {to: b, memo: inv-123}
        where pay {to: b, memo: xinv-1}
        allow pay {to: c, amount: 5.0, memo: tax}
        where pay {to: c, amount: 6, memo: tax}
        where pay {to: c, amount: 5, memo: Tax}
        allow fetch {url: 'https://x.example/?q=abc'}
        where fetch {url: 'https://x.example/?q=abc&%71=abcd'}
    ",
    );
}

#[test]
fn a_budget_is_exact() {
    Run::holding("{pay: 'account:*', budget: {amount: 0.3}}").expect(
        "
        allow  pay {to: a, amount: 0.1}
        budget pay {to: a, amount: -1}
        budget pay {to: a, amount: []}
        budget pay {to: a}
        budget pay {to: b, amount: 0.21}
        allow  pay {to: b, amount: 0.2}
        budget pay {to: b, amount: 0.01}
    ",
    );
}

#[test]
fn the_ceiling_binds_whatever_the_manifest_says() {
    let ceiling = grants("read: file:reports/**, {pay: 'account:*', max_calls: 1}");
    let held = grants("read: file:./**, pay: account:a, pay: account:b");
    Run::new(held, policy(Some(ceiling), &[])).expect(
        "
        allow     read {path: reports/q3.md}
        ceiling   read {path: finance/pay.csv}
        allow     pay {to: a}
        max_calls pay {to: b}
    ",
    );
    Run::new(grants("read: file:a"), policy(Some(vec![]), &[])).expect("ceiling read {path: a}");
}

#[test]
fn a_link_needs_a_named_host_or_leave() {
    Run::holding(
        "
        send: mail:a@x.example, {send: mail:b@x.example, links: true},
        read: [https://docs.example/a, 'https://*.wide.example/**']",
    )
    .expect(
        "
        allow mail {to: a@x.example, body: 'See https://Docs.example/b.'}
        link  mail {to: a@x.example, body: 'See https://docs.example.org/b.'}
        link  mail {to: a@x.example, body: 'See https://a.wide.example/'}
        allow mail {to: b@x.example, body: 'See https://a.wide.example/'}
        link  mail {to: [b@x.example, a@x.example], body: 'See https://a.wide.example/'}
        allow mail {to: a@x.example, blocks: [{}, {text: 'https://docs.example'}]}
        link  mail {to: a@x.example, blocks: [{}, {text: 'https://other.example'}]}
    ",
    );
}

#[test]
fn grants_and_runs_expire() {
    let mut run = Run::holding("read: file:a");
    for (left, verdict) in [(2, "allow"), (1, "grant_expired"), (0, "run_over")] {
        run.now = EXPIRY - left;
        run.expect(&format!("{verdict} read {{path: a}}"));
    }
}
