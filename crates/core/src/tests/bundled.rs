//! The bundled profiles, against the quirks of their servers.

use super::run::{Run, grants, policy, server};

#[test]
fn filesystem() {
    let mut run = Run::holding("read: file:/**, write: file:out/**");
    run.server = server(include_str!("profiles/filesystem.yaml"));
    run.expect(
        "
        allow       read_text_file {path: ../w/reports/q3.md, head: 1}
        unreadable  read_text_file {path: ../other/a}
        allow       read_text_file {path: /w/../other/a}
        allow       edit_file {path: out/a, edits: [{oldText: a, newText: b}]}
        not_granted edit_file {path: a, edits: [], dryRun: true}
        not_granted move_file {source: reports/q3.md, destination: out/a}
    ",
    );
}

#[test]
fn git() {
    let held = grants("read: file:./**, write: file:repo/**");
    let mut run = Run::new(held, policy(None, &grants("read: file:**/.env")));
    run.server = server(include_str!("profiles/git.yaml"));
    run.expect(
        "
        allow      git_status {repo_path: repo}
        unreadable git_status {repo_path: planted}
        unreadable git_status {repo_path: $HOME}
        allow      git_show {repo_path: repo, revision: HEAD~1}
        unreadable git_show {repo_path: repo/.git, revision: HEAD~1}
        unreadable git_show {repo_path: repo, revision: 'HEAD:.env'}
        never      git_diff_staged {repo_path: app}
        allow      git_log {repo_path: repo, start_timestamp: '', end_timestamp: null}
        allow      git_add {repo_path: repo, files: [., deleted.rs, src/$id.tsx]}
        unreadable git_add {repo_path: repo, files: ['*']}
        allow      git_commit {repo_path: repo, message: Fix it}
        allow      git_create_branch {repo_path: repo, branch_name: fix/v1.2}
        unreadable git_create_branch {repo_path: repo, branch_name: a/../../../config}
        allow      git_checkout {repo_path: repo, branch_name: main}
    ",
    );
}
