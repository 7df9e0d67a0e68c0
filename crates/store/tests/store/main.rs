//! The store, through its public interface and its files.

#![cfg(test)]

mod commits;
mod control;
mod tampering;

use std::ops::ControlFlow;
use std::path::PathBuf;

use bailiwick_core::{Digest, MANIFEST_TYPE, SigningKey};
use bailiwick_store::*;

struct Home {
    store: Store,
    directory: tempfile::TempDir,
}

impl Home {
    fn with_runs(ids: &[&str]) -> Home {
        let directory = tempfile::tempdir().unwrap();
        let store = Store::open(&directory.path().join("home")).unwrap();
        for id in ids {
            store.create_run(new_run(id), &authorized(id)).unwrap();
        }
        Home { store, directory }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join("home").join(name)
    }

    fn reopen(&self) -> Store {
        Store::open(&self.path("")).unwrap()
    }

    fn database(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.path("store.db")).unwrap()
    }

    fn sql(&self, sql: &str) {
        self.database().execute_batch(sql).unwrap();
    }

    fn verify(&self) -> Verification {
        self.store.verify(&key().public(), None, None).unwrap()
    }

    fn run(&self, id: &str) -> Run {
        self.store.run(id).unwrap().unwrap()
    }

    fn records(&self, run: &str) -> Vec<Record<'static>> {
        let mut records = Vec::new();
        let visit = |seq, record| {
            records.push(record);
            assert_eq!(seq, records.len() as u64);
            ControlFlow::Continue(())
        };
        self.store.each_record(run, visit).unwrap();
        records
    }
}

fn key() -> SigningKey {
    SigningKey::from_seed(&[7; 32]).unwrap()
}

fn new_run(id: &str) -> NewRun {
    NewRun {
        id: id.into(),
        tenant: "acme".into(),
        user: "ada".into(),
        workflow: None,
        intent: "Read the reports".into(),
        gateway: "gateway".into(),
        config: "/project/bailiwick.yaml".into(),
        started: 10,
        expires: 1000,
        manifest: key().seal(MANIFEST_TYPE, id.as_bytes()),
        manifest_digest: Digest::of(id),
        plan_approval: None,
        parent: None,
        limits: None,
    }
}

fn authorized(id: &str) -> Record<'static> {
    let event = Event::Authorized(Authorized {
        user: "ada".into(),
        tenant: "acme".into(),
        workflow: None,
        manifest: Digest::of(id),
        policy: Digest::of("policy"),
        approver: "ada".into(),
        advisory: false,
        parent: None,
    });
    Record { time: 10, event }
}

fn note(detail: &str) -> Record<'_> {
    let event = Event::Outcome(Outcome {
        decision: 1,
        status: Status::Succeeded,
        result: None,
        object: Some(detail.into()),
        version: None,
    });
    Record { time: 20, event }
}

fn charge(run: &str, counter: &str, amount: &str, limit: &str) -> Charge {
    Charge {
        run: run.into(),
        counter: counter.into(),
        amount: amount.parse().unwrap(),
        limit: limit.parse().unwrap(),
    }
}

fn commit<'a>(run: &str, record: &'a Record<'a>, charges: Vec<Charge>) -> Commit<'a> {
    Commit {
        flow: None,
        run: run.into(),
        revision: 1,
        record,
        charges,
        durable: false,
    }
}
