//! `never` and the protected files.

use super::run::{Run, grants, policy};

fn holding_everything() -> Run {
    let held = grants("read: file:/**, write: file:/**, delete: file:/**");
    Run::new(
        held,
        policy(None, &grants("read: [file:**/.env, file:finance/**]")),
    )
}

#[test]
fn never_holds_by_any_name_and_within_sets() {
    holding_everything().expect(
        "
        allow read {path: app/main.rs}
        never read {path: app/.env}
        never stat {path: app/.env}
        allow write {path: app/.env}
        never read {path: kit/.env}
        never read {path: reports/out/pay.csv}
        allow grep {path: reports}
        never grep {path: app}
        allow grep {path: deleted}
        allow move {from: app/main.rs, to: b}
        never move {from: app, to: b}
    ",
    );
}

#[test]
fn a_listing_is_filtered_and_not_refused() {
    let hidden = holding_everything()
        .send("tree {path: .}")
        .unwrap()
        .unwrap();
    for path in [
        "app/.env",
        "/w/app/.env",
        "finance",
        "finance/pay.csv",
        "state/key",
        "\t.env",
        "\tmodified:   finance/pay.csv",
        "\trenamed:    a -> \"finance/new pay.csv\"",
    ] {
        assert!(hidden.hides(path), "{path}");
    }
    assert!(!hidden.hides("app/main.rs") && !hidden.hides("bailiwick.yaml"));
}

#[test]
fn an_ungranted_set_reveals_nothing_of_its_members() {
    Run::new(vec![], policy(None, &grants("read: file:**/.env")))
        .expect("not_granted grep {path: app}");
}

#[test]
fn no_grant_changes_what_is_enforced() {
    holding_everything().expect(
        "
        allow     read {path: bailiwick.yaml}
        protected write {path: bailiwick.yaml}
        protected move {from: bailiwick.yaml, to: b}
        protected read {path: state/key}
        allow     write {path: .claude/notes.md}
        protected write {path: .claude/settings.local.json}
        allow     move {from: reports/old, to: .claude}
    ",
    );
    Run::holding("read: file:/**, write: file:/**, delete: file:/**").expect(
        "
        allow     move {from: kit, to: claude}
        protected move {from: kit, to: .claude}
    ",
    );
}

#[test]
fn git_settings_need_a_grant_that_names_them() {
    Run::holding("write: [file:repo/**, file:repo/.git/**, file:repo/.git/hooks/pre-push]").expect(
        "
        allow     write {path: repo/.git/index}
        protected write {path: repo/.git/config}
        protected write {path: repo/src/.git}
        protected write {path: repo/.git/hooks/pre-commit}
        allow     write {path: repo/.git/hooks/pre-push}
    ",
    );
}
