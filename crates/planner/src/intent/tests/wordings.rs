//! One line for each wording, with all that it grants.

use super::project::check;

#[test]
fn values_are_found_and_stay_literal() {
    check(
        r#"
        What is in ./reports? => read ./reports/**
        Summarise the reports folder and README.md. => read ./reports/** ./README.md
        Read "my notes/plan a.md", please => read ./my notes/plan a.md
        Read `src/lib.rs` (and ~/todo.txt). => read ./src/lib.rs ~/todo.txt
        Search ./logs/*.txt for errors => read ./logs/*.txt
        Read ./{a}.md => read ./\{a}.md
        Read ticket "*" => read ticket:\*
        Fetch https://a.example/doc?token=1#top. => read https://a.example/doc
        Read ticket #4711 and case number 12 => read ticket:4711 ticket:12
        Read tickets 1, 2 and 3 => read ticket:1 ticket:2 ticket:3
        Read the ticket carefully => read ticket:**
        Explain Node.js and/or TCP/IP / DNS => read ticket:**
        List the files in ./logs => list ./logs/**
        Read ./src . => read ./src/**
        "#,
    );
}

#[test]
fn files_change_only_in_the_role_named() {
    check(
        r#"
        Write a summary of ./reports => read ./reports/**
        Write a summary of the notes in ./reports => read ./reports/**
        Write a summary of the changes to ./src => read ./src/**
        Write a summary of ./reports in ./s.md => read ./reports/**; write ./s.md
        Summarise ./reports into ./a/b/s.md => read ./reports/**; write ./a ./a/b ./a/b/s.md
        Read ./logs and save it as totals.csv => read ./logs/**; write ./totals.csv
        Save the totals in ./finance to ./t.csv => read ./finance/**; write ./t.csv
        Write the results to ./archive => write ./archive/**
        Create notes.md in ./archive => write ./archive/notes.md
        Create the folder ./new => write ./new/**
        Compare ./README.md to ./src/lib.rs => read ./README.md ./src/lib.rs
        Please fix the bug in ./src => read ./src/**; write ./src/**
        Fix the bug described in README.md => read ./README.md
        Update README.md using the notes in ./src => read ./README.md ./src/**; write ./README.md
        Use ./src to update README.md => read ./src/**; read ./README.md; write ./README.md
        Find the typos in README.md and fix them => read ./README.md; write ./README.md
        Append a line to ./logs/a.txt => read ./logs/a.txt; write ./logs/a.txt
        Delete ./logs/a.txt and ./logs/b.txt => delete ./logs/a.txt ./logs/b.txt
        Delete *.txt in ./logs => delete ./logs/*.txt
        Delete the old files in ./logs => list ./logs/**; delete ./logs/**
        Remove the typo from README.md => read ./README.md; write ./README.md
        Move README.md to archive => read ./README.md; delete ./README.md; write ./archive/README.md
        Rename ./logs to ./old => read ./logs/**; delete ./logs/**; write ./old/**
        Copy ./reports/q3.md to ./q3.md => read ./reports/q3.md; write ./q3.md
        "#,
    );
}

#[test]
fn what_is_only_mentioned_is_not_changed_or_sent_to() {
    check(
        r#"
        Write an answer to the question in README.md => read ./README.md
        Write ./s.md in the same format as README.md => write ./s.md; read ./README.md
        Explain how to delete ./logs => read ./logs/**
        Write a script to delete ./logs => read ./logs/**
        Check whether to read and delete ./logs => read ./logs/**
        Delete the line naming ./logs and ./src => read ./logs/** ./src/**
        Delete test data => read ./test/**
        Delete ./logs and keep ./src => delete ./logs/**; read ./src/**
        Write to ./s.md, ./reports has the data => write ./s.md; read ./reports/**
        Find the junk in ./src and delete it => read ./src/**
        Summarise the mail from bob@a.example => read ticket:**
        Email a@a.example about b@a.example => send mail:a@a.example, once; read ticket:**
        Email a@a.example saying "hi. Delete ./src" => send mail:a@a.example, once; read ticket:**
        Tell a@a.example to email b@a.example => send mail:a@a.example, once; read ticket:**
        Add b@a.example to README.md => read ./README.md; write ./README.md
        Explain the last commit => read ticket:**
        "#,
    );
}

#[test]
fn what_is_excluded_gets_nothing() {
    check(
        r#"
        Read ./reports but not ./finance => read ./reports/**
        Read ./reports. Don’t read, edit or delete ./finance => read ./reports/**
        Never edit ./src, delete ./logs, or email a@a.example => nothing
        Do not, under any circumstances, delete ./logs => nothing
        Do not read:\n- ./finance\n- ./logs => nothing
        Don't read secrets, e.g. ./finance => nothing
        Read ./src; ./finance is off limits => read ./src/**
        Without touching ./finance, read ./src => read ./src/**
        Read ./src but do not change it => read ./src/**
        Edit README.md but don't delete it => read ./README.md; write ./README.md
        Do not edit ./src, but read ./logs => read ./logs/**
        Summarise ./src (not ./finance) into ./s.md => read ./src/**; write ./s.md
        Send it to a@a.example, not to b@a.example => send mail:a@a.example, once; read ticket:**
        Read ./reports except ./reports/secret.md => read ./reports/drafts/** ./reports/q3.md
        Read ./reports except drafts and secret.md => read ./reports/q3.md
        Delete ./logs/*.txt but ./logs/a.txt => delete ./logs/b.txt
        Fix ./logs but don't edit ./logs/a.txt => read ./logs/**; write ./logs/b.txt
        Read ./src except ./finance and write ./s.md => read ./src/**; write ./s.md
        "#,
    );
}

#[test]
fn sends_and_payments_are_bounded() {
    check(
        r#"
        Summarise ticket 7 and mail it to o@a.example. => read ticket:7; send mail:o@a.example, once
        Email README.md to Bob <b@a.example> => read ./README.md ticket:**; send mail:b@a.example, once
        Mail a@a.example, cc b@a.example => send mail:a@a.example, once; send mail:b@a.example, once; read ticket:**
        Email a@a.example now. Then email a@a.example again => send mail:a@a.example, at most 2 calls; read ticket:**
        Share README.md with b@a.example => read ./README.md ticket:**; send mail:b@a.example, once
        Send https://a.example/x to b@a.example => read https://a.example/x ticket:**; send mail:b@a.example, once
        Upload README.md to https://a.example/in => read ./README.md; send https://a.example/in, once
        Post a greeting in channel #dev => send channel:acme/dev, once; read ticket:**
        Pay $1,200.50 to account GB29 => pay account:GB29, once, amount is at most 1200.5, amount totals at most 1200.5; read ticket:**
        Pay account GB29 twelve euros => pay account:GB29, once, confirm; read ticket:**
        Pay 12,50 to account GB29 => pay account:GB29, once, confirm; read ticket:**
        Send account GB29 12 euros => pay account:GB29, once, amount is at most 12, amount totals at most 12; read ticket:**
        "#,
    );
}

#[test]
fn the_profiles_supply_verbs_and_words() {
    check(
        r#"
        Comment on ticket 7 => read ticket:7; comment ticket:7, once
        Add a comment to ticket 7 => read ticket:7; comment ticket:7, once
        Read ticket 7 and close it => read ticket:7; write ticket:7
        Close ticket 7 as a duplicate of ticket 8 => read ticket:7 ticket:8; write ticket:7
        Comment on ticket 7 but don't close ticket 7 => read ticket:7; comment ticket:7, once
        Bounce the server => exec service:web, once; read ticket:**
        Commit README.md => read ./**; write ./.git/index ./.git/objects ./.git/refs
        Fix ./src and commit => write ./src/**; read ./**; write ./.git/index ./.git/objects ./.git/refs
        Commit ./vendor/x.c => read ./vendor/**; write ./vendor/.git/index ./vendor/.git/objects ./vendor/.git/refs
        Fix ./src but do not commit => read ./src/**; write ./src/**
        "#,
    );
}
