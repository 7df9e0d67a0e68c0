use std::collections::BTreeSet;
use std::sync::Arc;
use std::{error::Error, io};

use bailiwick_core::json::Json;
use bailiwick_core::{
    Ceiling, Decision, Digest, Facts, Files, Label, Lifetime, Manifest, Policy, Scope, Server,
    SigningKey, Step, Usage, Vocabulary,
};
use serde_json::{from_value, json};

/// These tools name no files, so any question about one fails its call.
struct NoFiles;

impl Files for NoFiles {
    fn resolve(&self, _: &str) -> io::Result<String> {
        Err(io::ErrorKind::Unsupported.into())
    }
    fn exists(&self, _: &str) -> bool {
        false
    }
    fn is_directory(&self, _: &str) -> bool {
        false
    }
    fn walk(&self, _: &str, _: &mut dyn FnMut(&str) -> Step) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    // A profile says what each tool does.
    let tools = json!({ "get_ticket": { "effects": [{ "read": "ticket:{id}" }] } });
    let desk = Server {
        name: "desk".to_owned(),
        profile: from_value(json!({ "tools": tools }))?,
        ..Server::default()
    };
    let mut words = Vocabulary::default();
    desk.profile.register(&mut words).map_err(|it| it.message)?;
    let (digest, ttl) = (Digest::of("policy 1"), Lifetime::minutes(60));
    let policy = Arc::new(Policy::new(digest, words, Ceiling::Any, ttl, Vec::new())?);

    // Whoever approves a task signs its manifest. A real seed is random and secret.
    let key = SigningKey::from_seed(&[7; 32])?;
    let manifest: Manifest = from_value(json!({
        "run": "r1", "tenant": "default", "user": "user", "approver": "user",
        "intent": "Read ticket 1", "policy": digest, "servers": {},
        "advisory": true, "direct": [], "issued": 0, "expires": 60_000,
        "grants": [
            { "id": 1, "origin": "plan", "expires": 60_000, "grant": { "read": "ticket:1" } },
        ],
    }))?;
    let (envelope, _) = manifest.sign(&key)?;

    // Whoever enforces it needs only the public key.
    let verified = Manifest::verify(&envelope, &key.public())?;
    let scope = Scope::new(verified, Arc::clone(&policy));
    let facts = Facts {
        now: 1_000,
        usage: &Usage::default(),
        label: &Label::default(),
        files: &NoFiles,
        created: &BTreeSet::new(),
    };
    for (arguments, expected) in [(r#"{"id": 1}"#, "allow"), (r#"{"id": 2}"#, "deny")] {
        let (arguments, words) = (Json::strict(arguments)?, &policy.vocabulary);
        let call = desk.lower_tool("get_ticket", arguments, Json::EMPTY, &NoFiles, words)?;
        let verdict = match scope.decide(call, &facts) {
            Decision::Allow(_) => "allow",
            Decision::Ask(_) => "ask",
            Decision::Deny(..) => "deny",
        };
        assert_eq!(verdict, expected);
    }
    Ok(())
}
