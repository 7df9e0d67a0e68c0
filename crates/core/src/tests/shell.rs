//! Shell lines, ordinary and otherwise.

use super::run::{Run, server};

const PROFILE: &str = "tools: { sh: { shell: line } }";

fn call(line: &str) -> String {
    format!("sh {}", serde_json::json!({ "line": line }))
}

#[test]
fn the_corpus_lowers_as_listed() {
    let mut run = Run::holding("");
    run.server = server(PROFILE);
    let wrong = include_str!("corpus/lines.txt").lines().filter_map(|row| {
        let (line, expected) = row.split_once(" => ").unwrap();
        let found = run.effects(&call(&line.replace('⏎', "\n"))).unwrap();
        let found = found.replace("exec program:", "").replace(" file:", ":");
        (found.replace(", ", " ") != expected).then(|| format!("{row}: {found}"))
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
    let deep = run.effects(&call(&"$(".repeat(5000)));
    assert_eq!(deep.as_deref(), Ok("exec program:**"));
}

#[test]
fn a_grant_covers_only_its_programs_and_flags() {
    let mut run = Run::holding("exec: program:find, exec: program:find/-name, exec: program:ls/**");
    run.server = server(PROFILE);
    run.expect(
        "
        allow       sh {line: find . -name a && ls -l $HOME}
        not_granted sh {line: find . -name a -delete}
        not_granted sh {line: ls && rm a}
        not_granted sh {line: ls > a}
        not_granted sh {line: $a}
    ",
    );
    let mut run = Run::holding("exec: program:*");
    run.server = server(PROFILE);
    run.expect("allow sh {line: eval $a; rm -r b}");
}
