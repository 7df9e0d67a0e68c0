//! A run to send calls to, with its counters. A call is written `TOOL ARGUMENTS`, in YAML.

use std::sync::{Arc, LazyLock};

use super::disk::Disk;
use crate::json::Json;
use crate::*;

pub(super) const EXPIRY: u64 = 1000;

const PROFILE: &str = r#"
verbs: { pay: outward }
kinds: { repo: { fold_case: true } }
vars: { site: null }
tools:
  read: { effects: [read: "file:{path}"], inert: [head] }
  read_all: { effects: [read: "file:{paths[]}"] }
  stat: { effects: [list: "file:{path}"] }
  write: { effects: [write: "file:{path}"] }
  grep: { effects: [read: "file:{path}/**"], fallback: { path: . } }
  grep_all: { effects: [read: "file:{paths[]}/**"], fallback: { "paths[]": reports } }
  tree: { effects: [list: "file:{path}/**"], filter: lines }
  stage: { effects: [{ read: "file:{files[]}", relative_to: root }] }
  move:
    effects:
      - read: file:{from}/**
      - delete: file:{from}/**
      - { write: "file:{to}/**", like: from }
  ticket: { effects: [read: "ticket:{$site}/{id}"] }
  clone:
    effects: [read: "repo:{repos[].owner}/{repos[].name}"]
    fallback: { "repos[].owner": acme }
  fetch: { effects: [read: "url:{url}"] }
  pay: { effects: [pay: "account:{to}"], inert: [amount, memo] }
  mail:
    effects: [send: "mail:{to[]}", send: "mail:{cc[]}", read: "file:{attachments[].path}"]
    text: [body, "blocks[].text"]
    inert: ["attachments[].name"]
    shape: { "attachments[].name": '\w+' }
"#;

static SERVER: LazyLock<Server> = LazyLock::new(|| server(PROFILE));
static KEY: LazyLock<SigningKey> = LazyLock::new(|| SigningKey::from_seed(&[7; 32]).unwrap());

pub(super) fn server(profile: &str) -> Server {
    Server {
        name: "s".into(),
        profile: serde_saphyr::from_str(profile).unwrap(),
        vars: [("site".into(), "eu".into())].into(),
        directory: Some("/w".into()),
        home: Some("/h".into()),
    }
}

fn vocabulary() -> Vocabulary {
    let mut vocabulary = Vocabulary::default();
    SERVER.profile.register(&mut vocabulary).unwrap();
    vocabulary
}

/// Reads the items of a YAML list, with paths relative to `/w`.
pub(super) fn grants(items: &str) -> Vec<Grant> {
    let written: Vec<Grant<Template>> = serde_saphyr::from_str(&format!("[{items}]")).unwrap();
    let vocabulary = &vocabulary();
    let context = Context {
        directory: Some("/w"),
        home: Some("/h"),
        files: Some(&Disk),
        vocabulary,
    };
    let resolve = |template: &Template| template.resolve(&|_| None, &context).unwrap();
    written
        .iter()
        .map(|grant| grant.on(grant.resources.iter().map(resolve).collect()))
        .collect()
}

pub(super) fn policy(ceiling: Option<Vec<Grant>>, never: &[Grant]) -> Policy {
    let mut forbidden = vec![(Resource::tree("/w/state").unwrap(), Prohibition::State)];
    for Grant {
        verb, resources, ..
    } in never
    {
        forbidden.extend(
            resources
                .iter()
                .map(|r| (r.clone(), Prohibition::Never(verb.clone()))),
        );
    }
    let ceiling = ceiling.map_or(Ceiling::Any, |grants| Ceiling::Only(Rules::new(grants)));
    Policy::new(
        Digest::of(""),
        vocabulary(),
        ceiling,
        Lifetime::minutes(60),
        forbidden,
    )
    .unwrap()
}

pub(super) struct Run {
    scope: Scope,
    ancestors: Ancestors,
    usage: Usage,
    vocabulary: Vocabulary,
    pub(super) server: Server,
    pub(super) defaults: &'static str,
    pub(super) now: u64,
}

impl Run {
    pub(super) fn holding(items: &str) -> Run {
        Run::new(grants(items), policy(None, &[]))
    }

    /// A child that holds `grants`, whether or not this run does, under its whole chain.
    pub(super) fn child(&self, grants: Vec<Grant>, policy: Policy) -> Run {
        let mut ancestors = self.ancestors.clone();
        ancestors.0.insert(0, self.scope.manifest().clone());
        Run::under(ancestors, grants, policy)
    }

    pub(super) fn new(grants: Vec<Grant>, policy: Policy) -> Run {
        Run::under(Ancestors::default(), grants, policy)
    }

    fn under(ancestors: Ancestors, grants: Vec<Grant>, policy: Policy) -> Run {
        let held = |(id, grant)| Held {
            counts_as: None,
            id,
            origin: Origin::Plan,
            expires: EXPIRY - 1,
            grant,
        };
        let manifest = Manifest {
            lock: None,
            trial: false,
            run: format!("run{}", ancestors.0.len()),
            params: Default::default(),
            tenant: "acme".into(),
            bundles: Vec::new(),
            user: "ann".into(),
            approver: "ann".into(),
            intent: String::new(),
            workflow: None,
            policy: policy.digest,
            servers: Default::default(),
            parent: None,
            delegation: None,
            broad: false,
            advisory: false,
            direct: Vec::new(),
            issued: 0,
            expires: EXPIRY,
            grants: (0..).zip(grants).map(held).collect(),
        };
        let verified = Manifest::verify(&manifest.sign(&KEY).unwrap().0, &KEY.public()).unwrap();
        Run {
            vocabulary: policy.vocabulary.clone(),
            scope: Scope::new(verified, Arc::new(policy)).under(&ancestors),
            ancestors,
            usage: Usage::default(),
            server: SERVER.clone(),
            defaults: "{}",
            now: 0,
        }
    }

    fn lowered<T>(&self, call: &str, then: impl FnOnce(Call<'_>) -> T) -> Result<T, Unreadable> {
        let (tool, arguments) = call.split_once(' ').unwrap();
        let arguments = serde_saphyr::from_str::<serde_json::Value>(arguments)
            .unwrap()
            .to_string();
        let [arguments, defaults] = [&arguments, self.defaults].map(|t| Json::strict(t).unwrap());
        self.server
            .lower_tool(tool, arguments, defaults, &Disk, &self.vocabulary)
            .map(then)
    }

    pub(super) fn effects(&self, call: &str) -> Result<String, Unreadable> {
        self.lowered(call, |call| {
            Vec::from_iter(call.effects().iter().map(Effect::to_string)).join(", ")
        })
    }

    /// Decides a call, and charges it if it is allowed.
    pub(super) fn send(&mut self, call: &str) -> Result<Option<Hidden>, Denial> {
        let facts = Facts {
            created: &Default::default(),
            label: &crate::Label::default(),
            now: self.now,
            usage: &self.usage,
            files: &Disk,
        };
        let (charges, hidden) =
            self.lowered(call, |call| match self.scope.decide(call, &facts) {
                Decision::Allow(permit) => Ok((
                    permit.terms().charges.clone(),
                    permit.terms().hidden.clone(),
                )),
                Decision::Ask(held) => Err(held.why),
                Decision::Deny(_, denial) => Err(denial),
            })??;
        for Charge {
            counter, amount, ..
        } in charges
        {
            let used = self.usage.entry(counter).or_default();
            *used = used.checked_add(amount).unwrap();
        }
        Ok(hidden)
    }

    /// The addresses that a bare web request may go to, or the cause of its refusal.
    pub(super) fn request(&self, by: Requester<'_>, method: &str, url: &str) -> &'static str {
        let request = HttpRequest {
            method,
            url,
            carries_data: false,
            overrides: &[],
            by,
        };
        let facts = Facts {
            created: &Default::default(),
            label: &crate::Label::default(),
            now: self.now,
            usage: &self.usage,
            files: &Disk,
        };
        match self.scope.decide(request.lower().unwrap(), &facts) {
            Decision::Allow(permit) if permit.terms().private => "internal",
            Decision::Allow(_) => "public",
            Decision::Ask(held) => held.why.classify().1,
            Decision::Deny(_, denial) => denial.classify().1,
        }
    }

    /// Sends each line's call in turn. A line starts with `allow`, or the reason for its refusal.
    #[track_caller]
    pub(super) fn expect(&mut self, table: &str) {
        for line in rows(table) {
            let (expected, call) = line.split_once(' ').unwrap();
            let outcome = self.send(call.trim());
            let verdict = outcome
                .as_ref()
                .map_or_else(|denial| denial.classify().1, |_| "allow");
            assert_eq!(verdict, expected, "{line}: {outcome:?}");
        }
    }
}

pub(super) fn rows(table: &str) -> impl Iterator<Item = &str> {
    table.lines().map(str::trim).filter(|line| !line.is_empty())
}
