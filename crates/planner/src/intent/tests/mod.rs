mod languages;
mod mentions;
mod office;
mod project;
mod wordings;

use bailiwick_core::{Ceiling, Rules};

use super::{PlanError, names, plan};
use project::{planned, within};

const SUMMARY: &str = "Read ./reports and write a summary to ./out/summary.md";

#[test]
fn each_grant_holds_the_words_it_came_from() {
    let grants = planned(SUMMARY).unwrap();
    let shown = grants
        .iter()
        .map(|g| format!("{g} <- {}", g.from.as_ref().unwrap()));
    assert_eq!(
        shown.collect::<Vec<_>>(),
        [
            "read file:/w/reports/** <- Read ./reports",
            "write file:/w/out, file:/w/out/summary.md <- write a summary to ./out/summary.md",
            "list roots:filesystem <- Read ./reports",
        ]
    );
}

#[test]
fn the_ceiling_drops_orientation_but_nothing_named() {
    let ceiling = Ceiling::Only(Rules::new(Vec::new()));
    let grants = within(ceiling, |setting| plan(SUMMARY, setting)).unwrap();
    let verbs: Vec<&str> = grants.iter().map(|grant| grant.verb.as_str()).collect();
    assert_eq!(verbs, ["read", "write"]);
}

#[test]
fn an_unused_server_gets_no_orientation() {
    assert_eq!(planned("Read ticket 7").unwrap().len(), 1);
}

#[test]
fn errors_say_how_to_go_on() {
    for (intent, advice) in [
        ("", "--plan"),
        ("Make things better", "name the files"),
        ("Read https://me:pw@a.example/", "user name or password"),
    ] {
        let error: PlanError = planned(intent).unwrap_err();
        assert!(error.to_string().contains(advice), "{intent}: {error}");
    }
}

#[test]
fn a_resource_is_named_by_itself_or_by_its_root() {
    let intent = "Read ./reports, https://a.example/x?y=1 and ticket #47, write ./out/s.md, \
                  and tell Ops@acme.example in channel #dev.";
    for (resource, expected) in [
        ("file:/w/reports/**", true),
        ("file:/w/out/s.md", true),
        ("file:/w/out", true),
        ("file:/w/out/**", false),
        ("file:/w/**", false),
        ("file:/w/finance/**", false),
        ("file:**/reports", false),
        ("https://a.example/x", true),
        ("https://a.example/**", true),
        ("https://*.example/**", false),
        ("mail:ops@acme.example", true),
        ("mail:*@acme.example", false),
        ("ticket:47", true),
        ("ticket:4", false),
        ("ticket:*", false),
        ("channel:acme/dev", true),
    ] {
        let found = within(Ceiling::Any, |setting| {
            names(intent, &resource.parse().unwrap(), &setting.context)
        });
        assert_eq!(found, expected, "{resource}");
    }
}
