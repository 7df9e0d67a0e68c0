//! SQL statements, honest and otherwise.

use super::run::{Run, server};

const TOOLS: &str = "
tools:
  q:
    sql: sql
    queries:
      orders:
        sql: SELECT * FROM orders WHERE who = {id} AND state = {state}
        params: { id: integer, state: string }
        effects: [read: 'customer:{id}']
";

fn lowered(dialect: &str, sql: &str) -> String {
    let mut run = Run::holding("");
    run.server = server(&format!("dialect: {dialect}{TOOLS}"));
    let vars = [("database", "db"), ("schema", "public")];
    run.server.vars = vars.map(|(name, value)| (name.into(), value.into())).into();
    match run.effects(&format!("q {}", serde_json::json!({ "sql": sql }))) {
        Ok(effects) => effects.replace("table:db/", ""),
        Err(why) => format!("error: {why}"),
    }
}

#[test]
fn the_corpus_lowers_as_listed() {
    let mut wrong = Vec::new();
    for (dialect, corpus) in [
        ("postgresql", include_str!("corpus/postgresql.txt")),
        ("sqlite", include_str!("corpus/sqlite.txt")),
    ] {
        for row in corpus.lines() {
            let (sql, expected) = row.split_once(" => ").unwrap();
            let found = lowered(dialect, &sql.replace('⏎', "\n"));
            let words = expected.strip_prefix("error: ");
            if !words.map_or(found == expected, |words| found.contains(words)) {
                wrong.push(format!("{row}: {found}"));
            }
        }
    }
    assert_eq!(wrong, [""; 0]);
}

#[test]
fn depth_is_bounded() {
    for link in ["(", "1 + ", "NOT ", "1 UNION SELECT ", "CASE WHEN ", "- "] {
        let found = lowered(
            "postgresql",
            &format!("SELECT {}1 FROM a", link.repeat(1300)),
        );
        assert!(found.contains("nested"), "{link}: {found}");
    }
}
