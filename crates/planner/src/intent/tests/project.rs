//! A project in memory, with a file server, a git server and a help desk.

use std::io;

use bailiwick_core::{Ceiling, Context, Digest, Files, Grant, Policy, Server, Step, Vocabulary};

use crate::intent::paths::ancestors;
use crate::intent::{PlanError, Setting, plan};

const FILES: [&str; 14] = [
    "/w/.git/index",
    "/w/README.md",
    "/w/archive/2025.md",
    "/w/finance/pay.csv",
    "/w/logs/a.txt",
    "/w/logs/b.txt",
    "/w/my notes/plan a.md",
    "/w/reports/drafts/q4.md",
    "/w/reports/q3.md",
    "/w/reports/secret.md",
    "/w/src/lib.rs",
    "/w/test/data.json",
    "/w/vendor/.git/index",
    "/w/vendor/x.c",
];

const DESK: &str = r#"
verbs: { comment: outward, pay: outward }
kinds: { ticket: { words: [case] } }
tools:
  get_ticket: { effects: [read: "ticket:{id}"] }
  close_ticket: { effects: [write: "ticket:{id}"] }
  add_comment: { effects: [comment: "ticket:{id}"] }
  send_email: { effects: [send: "mail:{to[]}"] }
  post_message: { effects: [send: "channel:{$team}/{name}"] }
  send_money: { effects: [pay: "account:{to}"], inert: [amount] }
  restart: { effects: [exec: "service:web"], words: [bounce] }
vars: { team: acme }
"#;

struct Disk;

impl Files for Disk {
    fn resolve(&self, path: &str) -> io::Result<String> {
        Ok(path.to_owned())
    }

    fn exists(&self, path: &str) -> bool {
        FILES.contains(&path) || self.is_directory(path)
    }

    fn is_directory(&self, path: &str) -> bool {
        FILES
            .iter()
            .any(|file| ancestors(file).skip(1).any(|up| up == path))
    }

    fn walk(&self, directory: &str, visit: &mut dyn FnMut(&str) -> Step) -> io::Result<()> {
        let below = format!("{directory}/");
        for entry in FILES.iter().filter_map(|file| file.strip_prefix(&below)) {
            let mut steps: Vec<&str> = ancestors(entry).collect();
            while steps.pop().is_some_and(|step| visit(step) == Step::Descend) {}
        }
        Ok(())
    }
}

pub(super) fn within<T>(ceiling: Ceiling, check: impl FnOnce(&Setting<'_>) -> T) -> T {
    serving(DESK, ceiling, check)
}

/// With `desk` as the profile of the third server.
pub(super) fn serving<T>(desk: &str, ceiling: Ceiling, check: impl FnOnce(&Setting<'_>) -> T) -> T {
    let profiles = [
        ("files", include_str!("profiles/filesystem.yaml")),
        ("git", include_str!("profiles/git.yaml")),
        ("desk", desk),
    ];
    let mut vocabulary = Vocabulary::default();
    let servers = profiles.map(|(name, profile)| Server {
        name: name.to_owned(),
        profile: serde_saphyr::from_str(profile).unwrap(),
        vars: [("team".to_owned(), "acme".to_owned())].into(),
        ..Server::default()
    });
    for server in &servers {
        server.profile.register(&mut vocabulary).unwrap();
    }
    let ttl = "1h".parse().unwrap();
    let policy = Policy::new(Digest::of(""), vocabulary, ceiling, ttl, Vec::new()).unwrap();
    check(&Setting {
        servers: &servers.each_ref(),
        policy: &policy,
        context: Context {
            directory: Some("/w"),
            home: Some("/h"),
            files: Some(&Disk),
            vocabulary: &policy.vocabulary,
        },
    })
}

pub(super) fn planned(intent: &str) -> Result<Vec<Grant>, PlanError> {
    within(Ceiling::Any, |setting| plan(intent, setting))
}

/// Checks lines of `INTENT => GRANTS`, leaving the orientation listing out.
pub(super) fn check(table: &str) {
    compare(table, planned);
}

pub(super) fn compare(table: &str, planned: impl Fn(&str) -> Result<Vec<Grant>, PlanError>) {
    let mut wrong = Vec::new();
    for line in table.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let (intent, expected) = line.split_once(" => ").unwrap();
        let found = match planned(&intent.replace("\\n", "\n")) {
            Ok(grants) => written(&grants),
            Err(PlanError::NothingNamed) => "nothing".to_owned(),
            Err(error) => error.to_string(),
        };
        if found != expected {
            wrong.push(format!(
                "{intent}\n  expected {expected}\n     found {found}"
            ));
        }
    }
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

fn written(grants: &[Grant]) -> String {
    let line = |grant: &Grant| {
        let short = grant
            .resources
            .iter()
            .filter(|r| r.kind() != "roots")
            .map(|r| r.shortened("/w", Some("/h")));
        let resources = short.collect::<Vec<_>>().join(" ").replace("file:", "");
        let limits = grant
            .limits
            .phrases()
            .into_iter()
            .chain(grant.limits.confirm.then(|| "confirm".to_owned()))
            .map(|limit| format!(", {limit}"));
        format!("{} {resources}{}", grant.verb, limits.collect::<String>())
    };
    let lines = grants.iter().map(line).filter(|line| line != "list ");
    lines.collect::<Vec<_>>().join("; ")
}
