use std::task::{Context, Waker};
use std::time::Duration;

use tokio::task::JoinSet;

use crate::*;

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn two_stores_spend_a_budget_exactly_while_being_verified() {
    let home = Home::with_runs(&["parent", "a", "b"]);
    let stores = [home.reopen(), home.reopen()];
    let mut callers = JoinSet::new();
    for caller in 0..16 {
        let (store, run) = (stores[caller % 2].clone(), ["a", "b"][caller / 8]);
        callers.spawn(async move {
            let (record, mut calls) = (note("pay"), 0);
            loop {
                let mut next = commit(run, &record, vec![charge("parent", "sum", "0.1", "50.05")]);
                next.durable = caller % 5 == 0;
                match store.commit(next).await {
                    Ok(_) => calls += 1,
                    Err(CommitError::Stale) => return calls,
                    Err(error) => panic!("{error}"),
                }
                store.append(run.into(), &note("paid"), vec![]);
            }
        });
    }
    for store in stores.iter().cycle().take(10) {
        store.checkpoint(&key(), 30).unwrap();
        assert_eq!(home.verify().problems, []);
    }
    assert_eq!(callers.join_all().await.iter().sum::<u32>(), 500);
    for store in &stores {
        store.flush().await;
    }
    assert_eq!(home.run("parent").usage, [("sum".into(), 50.into())]);
    let verified = home.verify();
    assert_eq!((verified.records, verified.problems), (1003, vec![]));
}

#[tokio::test]
async fn a_refused_commit_changes_nothing_and_spares_its_group() {
    let home = Home::with_runs(&["r"]);
    let (store, record) = (&home.store, note("call"));
    let one = |counter| charge("r", counter, "1", "1");
    let mut outdated = commit("r", &record, vec![one("x")]);
    outdated.revision = 0;
    let answers = tokio::join!(
        store.commit(outdated),
        store.commit(commit("r", &record, vec![one("x"), one("y"), one("y")])),
        store.commit(commit("nobody", &record, vec![])),
        store.commit(commit("r", &record, vec![charge("r", "x", "-1", "1")])),
        store.commit(commit("r", &record, vec![one("x")])),
    );
    use CommitError::{Stale, Store};
    let expected = matches!(
        answers,
        (Err(Stale), Err(Stale), Err(Store(_)), Err(Store(_)), Ok(2))
    );
    assert!(expected, "{answers:?}");
    assert_eq!(home.run("r").usage, [("x".into(), 1.into())]);
}

#[tokio::test]
async fn an_ended_run_takes_outcomes_and_refunds_but_no_commits() {
    let home = Home::with_runs(&["r"]);
    let (store, record) = (&home.store, note("line\nbreak"));
    let spend = vec![charge("r", "sum", "3", "9")];
    store.commit(commit("r", &record, spend)).await.unwrap();
    assert!(home.reopen().end_run("r", 30, "revoked").unwrap());
    assert!(!store.end_run("r", 40, "again").unwrap());
    for revision in [1, home.run("r").revision] {
        let mut late = commit("r", &record, vec![]);
        late.revision = revision;
        assert!(matches!(store.commit(late).await, Err(CommitError::Stale)));
    }
    store.append("r".into(), &record, vec![charge("r", "sum", "2", "9")]);
    store.flush().await;
    let run = home.run("r");
    assert_eq!((run.revision, run.head.seq), (2, 4));
    assert_eq!(run.ended.unwrap().reason, "revoked");
    assert_eq!(run.usage, [("sum".into(), 1.into())]);
    assert_eq!(home.records("r")[3], record);
}

#[tokio::test]
async fn a_locked_database_stalls_neither_the_runtime_nor_readers() {
    let home = Home::with_runs(&["r"]);
    let record = note("call");
    let call = || home.store.commit(commit("r", &record, vec![]));
    call().await.unwrap();
    let other = home.database();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    let release = async {
        tokio::time::sleep(Duration::from_millis(30)).await;
        assert_eq!(home.reopen().run("r").unwrap().unwrap().head.seq, 2);
        other.execute_batch("COMMIT").unwrap();
    };
    assert_eq!(tokio::join!(call(), release).0.unwrap(), 3);
}

#[tokio::test]
async fn an_append_outlasts_a_failing_database() {
    let home = Home::with_runs(&["r"]);
    home.sql("CREATE TRIGGER broken BEFORE INSERT ON batches BEGIN SELECT raise(FAIL, 'x'); END");
    home.store.append("r".into(), &note("kept"), vec![]);
    let refused = note("refused");
    let answer = home.store.commit(commit("r", &refused, vec![])).await;
    assert!(matches!(answer, Err(CommitError::Store(_))));
    home.sql("DROP TRIGGER broken");
    home.store.flush().await;
    home.store.flush().await;
    assert_eq!(home.records("r")[1..], [note("kept")]);
}

#[test]
fn records_that_nobody_waits_for_are_written() {
    let home = Home::with_runs(&["r"]);
    let record = note("call");
    let mut abandoned = Box::pin(home.store.commit(commit("r", &record, vec![])));
    let _ = abandoned
        .as_mut()
        .poll(&mut Context::from_waker(Waker::noop()));
    drop(abandoned);
    for seq in [2, 3] {
        let written = (0..1000).any(|_| {
            std::thread::sleep(Duration::from_millis(25));
            home.run("r").head.seq == seq
        });
        assert!(written);
        home.store.append("r".into(), &record, vec![]);
    }
    drop(home.store);
    let store = Store::open(&home.directory.path().join("home")).unwrap();
    assert_eq!(store.run("r").unwrap().unwrap().head.seq, 4);
}

#[tokio::test]
async fn a_long_chain_reads_from_either_end() {
    let home = Home::with_runs(&["r"]);
    let long = "x".repeat(20_000);
    for _ in 0..10 {
        home.store.append("r".into(), &note(&long), vec![]);
        home.store.append("r".into(), &note(&long), vec![]);
        home.store.flush().await;
    }
    assert_eq!(home.records("r").len(), 21);
    let mut seen = Vec::new();
    let visit = |seq, _| {
        seen.push(seq);
        match seq {
            3 => ControlFlow::Break(()),
            _ => ControlFlow::Continue(()),
        }
    };
    home.store.each_record_newest_first("r", visit).unwrap();
    assert_eq!(seen, (3..=21).rev().collect::<Vec<_>>());
}
