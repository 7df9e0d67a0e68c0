//! From a request to its effects.

use super::run::{Run, rows};
use crate::{MAX_EFFECTS, Unreadable};

/// Each line is a call, then its effects or some words of its error.
#[track_caller]
fn lowers(run: &Run, table: &str) {
    for line in rows(table) {
        let (call, expected) = line.split_once(" => ").unwrap();
        match (run.effects(call.trim()), expected.strip_prefix("error: ")) {
            (Err(error), Some(words)) => {
                assert!(error.to_string().contains(words), "{line}: {error}")
            }
            (found, _) => assert_eq!(found.as_deref(), Ok(expected), "{line}"),
        }
    }
}

#[test]
fn every_item_of_every_list_is_an_effect() {
    lowers(&Run::holding(""), "
        mail {to: [a@x.example], cc: 'B <b@x.example>, c@y.example'} => send mail:a@x.example, send mail:b@x.example, send mail:c@y.example
        mail {to: a@x.example, cc: null, attachments: [{path: f}]}   => send mail:a@x.example, read file:/w/f
        mail {to: a@x.example, attachments: [{name: f}]}             => error: is needed
        mail {to: [], body: hi}                                      => error: nothing to act on
        read_all {paths: [a, [b]]}                                   => error: is needed
        read_all {paths: [a, null]}                                  => error: is needed
    ");
}

#[test]
fn every_argument_is_classified_and_in_shape() {
    lowers(&Run::holding(""), "
        read {path: a, head: 1}                                  => read file:/w/a
        read {path: a, tail: 1}                                  => error: classify the argument `tail`
        read {Path: a}                                           => error: classify the argument `Path`
        read {head: 1}                                           => error: `path` is needed
        read [a]                                                 => error: JSON object
        mail {attachments: [{path: a, url: b}]}                  => error: `attachments.url`
        mail {attachments.path: a}                               => error: classify
        mail {attachments: [{path: a}, {path: b, name: ok}]}     => read file:/w/a, read file:/w/b
        mail {attachments: [{path: a}, {path: b, name: not ok}]} => error: must match
        unprofiled {anything: 1}                                 => call tool:s/unprofiled
    ");
}

#[test]
fn a_fallback_stands_only_for_what_is_absent() {
    lowers(
        &Run::holding(""),
        "
        grep {}                                           => read file:/w/**
        grep_all {paths: []}                              => read file:/w/reports/**
        grep_all {paths: [finance, null]}                 => error: is needed
        clone {repos: [{name: A}, {name: b}]}             => read repo:acme/a, read repo:acme/b
        clone {repos: [{name: a}, {owner: x, name: b}]}   => error: is needed
        clone {repos: []}                                 => error: nothing to act on
    ",
    );
}

#[test]
fn schema_defaults_come_first() {
    let mut run = Run::holding("");
    run.defaults = r#"{"path":"finance","verbose":false}"#;
    lowers(
        &run,
        "
        grep {}          => read file:/w/finance/**
        grep {path: app} => read file:/w/app/**
    ",
    );
    run.defaults = r#"{"follow":true}"#;
    lowers(&run, "read {path: a} => error: `follow`");
}

#[test]
fn values_are_placed_as_the_server_reads_them() {
    lowers(
        &Run::holding(""),
        r"
        ticket {id: 7.0}                       => read ticket:eu/7
        ticket {id: '*'}                       => read ticket:eu/\*
        ticket {id: ../us/7}                   => error: one segment
        read {path: ~/a}                       => read file:/h/a
        read {path: latest/q3.md}              => read file:/w/reports/q3.md
        read {path: reports/old/../q3.md}      => read file:/w/reports/q3.md
        read {path: reports/out/../q3.md}      => error: ambiguous
        stage {root: app, files: [a, /b]}      => read file:/w/app/a, read file:/b
        grep {path: app/main.rs}               => read file:/w/app/main.rs
        grep_all {paths: [app, ./app, app/]}   => read file:/w/app/**
        move {from: app/main.rs, to: b}        => read file:/w/app/main.rs, delete file:/w/app/main.rs, write file:/w/b
        move {from: app, to: b}                => read file:/w/app/**, delete file:/w/app/**, write file:/w/b/**
    ",
    );
}

#[test]
fn the_number_of_effects_is_limited() {
    let call = |count| format!("mail {{to: '{}'}}", "a@x.example,".repeat(count));
    let run = Run::holding("");
    assert!(run.effects(&call(MAX_EFFECTS)).is_ok());
    assert_eq!(
        run.effects(&call(MAX_EFFECTS + 1)),
        Err(Unreadable::TooMany)
    );
}

#[test]
fn a_refusal_repeats_no_value_but_the_resource() {
    let mut run = Run::holding("{pay: account:a, where: {memo: {max_length: 2}}}, send: mail:*");
    for call in [
        "pay {to: a, memo: SECRET}",
        "pay {to: a, token: SECRET}",
        "fetch {url: 'https://x.example/?key=SECRET'}",
        "fetch {url: 'https://me:SECRET@x.example/'}",
        "mail {to: SECRET}",
        "mail {to: a@x.example, body: 'https://me:SECRET@x.example/SECRET'}",
        "mail {attachments: [{path: a, name: SECRET!}]}",
    ] {
        let sentence = run.send(call).unwrap_err().to_string();
        assert!(!sentence.to_uppercase().contains("SECRET"), "{sentence}");
    }
}
