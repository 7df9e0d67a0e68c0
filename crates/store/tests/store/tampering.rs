use std::fs;

use crate::*;

/// Run `r` with five records, a row and a checkpoint for each, beside a run that stays intact.
fn history() -> Home {
    let home = Home::with_runs(&["r", "other"]);
    assert_eq!(home.store.checkpoint(&key(), 30).unwrap(), 2);
    for detail in ["two", "three", "four", "five"] {
        extend(&home, detail);
    }
    home
}

fn extend(home: &Home, detail: &str) {
    home.store.append("r".into(), &note(detail), vec![]);
    assert_eq!(home.store.checkpoint(&key(), 30).unwrap(), 1);
}

fn problems(home: &Home) -> String {
    let problems = home.verify().problems;
    let sentences: Vec<_> = problems.iter().map(Problem::to_string).collect();
    sentences.join("; ")
}

fn edit_checkpoints(home: &Home, edit: impl FnOnce(&mut Vec<String>)) {
    let path = home.path("checkpoints.jsonl");
    let text = fs::read_to_string(&path).unwrap();
    let mut lines = text.split_inclusive('\n').map(String::from).collect();
    edit(&mut lines);
    fs::write(path, lines.concat()).unwrap();
}

#[test]
fn an_honest_history_verifies_and_says_what_is_uncovered() {
    let home = history();
    assert_eq!(home.store.checkpoint(&key(), 40).unwrap(), 0);
    home.store.end_run("r", 50, "done").unwrap();
    let all = home.verify();
    assert_eq!(all.problems, []);
    let counts = (all.runs, all.records, all.checkpoints, all.uncovered);
    assert_eq!(counts, (2, 7, 5, 1));
    let only = |run| home.store.verify(&key().public(), None, Some(run));
    assert_eq!(only("other").unwrap().records, 1);
    assert!(only("nobody").is_err());
}

#[test]
fn each_change_to_the_database_is_named() {
    let cases = [
        (
            "UPDATE batches SET lines = replace(lines, 'three', 'tree')",
            "record 3 was edited",
        ),
        (
            "UPDATE batches SET lines = 'junk' WHERE last_seq = 3",
            "record 3 was edited",
        ),
        (
            "UPDATE batches SET hash = zeroblob(32) WHERE last_seq = 5",
            "record 5 was edited",
        ),
        (
            "DELETE FROM batches WHERE last_seq = 3",
            "record 3 was removed",
        ),
        (
            "UPDATE batches SET last_seq = 9 WHERE last_seq = 3",
            "record 3 is out of order",
        ),
        (
            "DELETE FROM batches WHERE last_seq > 3",
            "ends at record 3, but a checkpoint signed 5",
        ),
        ("DELETE FROM runs WHERE id = 'r'", "is missing"),
        ("DELETE FROM manifests WHERE run = 'r'", "manifest 1 is not"),
        (
            "UPDATE manifests SET (digest, envelope) =
             (SELECT digest, envelope FROM manifests WHERE run = 'other')",
            "manifest 1 is not",
        ),
        (
            r#"UPDATE manifests SET envelope = replace(envelope, '"sig":"', '"sig":"AAAA')
               WHERE run = 'r'"#,
            "manifest 1 is not",
        ),
        (
            "INSERT INTO manifests SELECT 'r', 2, digest, envelope FROM manifests
             WHERE run = 'other'",
            "manifest 2 is not",
        ),
        (
            "UPDATE manifests SET envelope = 'junk' WHERE run = 'r'",
            "cannot be read",
        ),
    ];
    for (tampering, expected) in cases {
        let home = history();
        home.sql(tampering);
        let found = problems(&home);
        assert!(found.contains(expected), "{tampering}: {found}");
        assert!(!found.contains("other"), "{tampering}: {found}");
    }
}

#[test]
fn a_later_checkpoint_does_not_excuse_a_rewritten_chain() {
    let home = history();
    home.sql("DELETE FROM batches WHERE last_seq > 3");
    for detail in ["FOUR", "five", "six"] {
        home.store.append("r".into(), &note(detail), vec![]);
    }
    home.store.checkpoint(&key(), 40).unwrap();
    let (run, from, to) = ("r".into(), 4, 4);
    assert_eq!(
        home.verify().problems,
        [Problem::Rewritten { run, from, to }]
    );
}

#[test]
fn a_forged_or_removed_checkpoint_is_named() {
    let home = history();
    edit_checkpoints(&home, |lines| drop(lines.remove(1)));
    let gap = Problem::CheckpointGap { checkpoint: 2 };
    assert_eq!(home.verify().problems, [gap]);

    let home = history();
    let stranger = SigningKey::from_seed(&[8; 32]).unwrap();
    home.store.checkpoint(&stranger, 40).unwrap();
    let forged = Problem::ForgedCheckpoint { checkpoint: 6 };
    assert_eq!(home.verify().problems, [forged]);
}

#[test]
fn a_checkpoint_torn_by_a_crash_is_ignored_and_then_replaced() {
    let home = history();
    edit_checkpoints(&home, |lines| lines[4].truncate(100));
    assert_eq!((problems(&home), home.verify().uncovered), ("".into(), 1));
    extend(&home, "six");
    assert_eq!((problems(&home), home.verify().uncovered), ("".into(), 0));
}
