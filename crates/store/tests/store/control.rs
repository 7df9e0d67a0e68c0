use std::fs;
use std::os::unix::fs::PermissionsExt;

use bailiwick_store::ApprovalState::*;

use crate::*;

fn plan(id: &str, created: u64) -> NewApproval {
    NewApproval {
        id: id.into(),
        kind: ApprovalKind::Plan,
        tenant: "acme".into(),
        user: "ada".into(),
        run: None,
        key: Digest::of("plan"),
        body: "{}".into(),
        created,
        expires: created + 100,
    }
}

#[test]
fn every_file_is_owner_only() {
    let home = Home::with_runs(&["r"]);
    home.store.checkpoint(&key(), 30).unwrap();
    let mode = |name| fs::metadata(home.path(name)).unwrap().permissions().mode() & 0o777;
    assert_eq!(mode(""), 0o700);
    for name in [
        "store.db",
        "store.db-wal",
        "store.db-shm",
        "checkpoints.jsonl",
    ] {
        assert_eq!(mode(name), 0o600, "{name}");
    }
}

#[test]
fn racing_first_opens_agree() {
    let directory = tempfile::tempdir().unwrap();
    let home = &directory.path().join("home");
    std::thread::scope(|scope| {
        for id in ["a", "b", "c", "d"] {
            scope.spawn(move || {
                let store = Store::open(home).unwrap();
                store.create_run(new_run(id), &authorized(id)).unwrap();
            });
        }
    });
    assert_eq!(Store::open(home).unwrap().runs(9).unwrap().len(), 4);
}

#[test]
fn a_newer_schema_is_refused() {
    let home = Home::with_runs(&[]);
    home.sql("PRAGMA user_version = 99");
    let error = Store::open(&home.path("")).err().unwrap();
    assert!(matches!(error, StoreError::NewerSchema { found: 99, .. }));
}

#[test]
fn runs_are_found_by_a_unique_prefix() {
    let home = Home::with_runs(&["abc", "ab", "xyz"]);
    let find = |prefix| home.store.find_run(prefix).map(|run| run.id);
    assert_eq!(find("x").unwrap(), "xyz");
    assert_eq!(find("ab").unwrap(), "ab");
    assert!(matches!(find("a"), Err(StoreError::Ambiguous { .. })));
    for prefix in ["", "%", "b"] {
        assert!(matches!(find(prefix), Err(StoreError::NotFound { .. })));
    }
    let newest = home.store.runs(2).unwrap();
    assert!(newest.iter().map(|run| &run.id).eq(["xyz", "ab"]));
}

#[test]
fn one_approval_starts_one_run() {
    let home = Home::with_runs(&[]);
    let store = &home.store;
    let start = |id, user: &str| {
        let mut run = new_run(id);
        (run.plan_approval, run.user) = (Some("p1".into()), user.into());
        store.create_run(run, &authorized(id))
    };
    store.queue_approval(plan("p1", 0)).unwrap();
    assert!(start("early", "ada").is_err());
    let approved = store.advance_approval(bailiwick_store::Move::new(
        "p1", Pending, Approved, "bob", 5,
    ));
    assert_eq!(approved.unwrap().state, Approved);
    assert_eq!(store.queue_approval(plan("p2", 6)).unwrap().id, "p1");
    assert!(start("foreign", "eve").is_err());
    start("first", "ada").unwrap();
    let refusal = start("second", "ada").unwrap_err().to_string();
    assert_eq!(
        refusal,
        "approval p1 is in state `succeeded`, not `approved`"
    );
    assert_eq!(store.runs(9).unwrap().len(), 1);
    assert_eq!(store.approval("p", 20).unwrap().approver(), Some("bob"));
    let back = store.advance_approval(bailiwick_store::Move::new(
        "p1", Succeeded, Approved, "bob", 20,
    ));
    assert!(matches!(back, Err(StoreError::Invalid(_))));
}

#[test]
fn an_expired_approval_is_neither_listed_nor_reused_nor_approved() {
    let home = Home::with_runs(&[]);
    let store = &home.store;
    store.queue_approval(plan("p1", 0)).unwrap();
    assert_eq!(store.approvals(Approvals::Pending, 99).unwrap().len(), 1);
    assert_eq!(store.approvals(Approvals::Pending, 100).unwrap(), []);
    assert_eq!(
        store.approvals(Approvals::All, 100).unwrap()[0].state,
        Expired
    );
    let late = store.advance_approval(bailiwick_store::Move::new(
        "p1", Pending, Approved, "bob", 100,
    ));
    assert!(matches!(late, Err(StoreError::ApprovalMoved { actual, .. }) if actual == Expired));
    assert_eq!(store.queue_approval(plan("p2", 100)).unwrap().id, "p2");
}

#[test]
fn a_configuration_keeps_its_latest_acceptance_and_gateway() {
    let home = Home::with_runs(&[]);
    let store = &home.store;
    for version in ["old", "new"] {
        store
            .accept_config("c", Digest::of(version), "ada", 1)
            .unwrap();
        store.set_gateway("c", version).unwrap();
    }
    assert_eq!(store.accepted_config("c").unwrap(), Some(Digest::of("new")));
    store.clear_gateway("c", "old").unwrap();
    assert_eq!(store.gateway("c").unwrap().unwrap(), "new");
    store.clear_gateway("c", "new").unwrap();
    assert_eq!(store.gateway("c").unwrap(), None);
}
