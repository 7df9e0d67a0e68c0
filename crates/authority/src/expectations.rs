//! An operator's own expected verdicts, checked against the configuration. Nothing is started.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use bailiwick_core::json::Json;
use bailiwick_core::{
    Call, Decision, Denial, Facts, HttpRequest, Label, Requester, Scope, Terms, Unreadable, Usage,
};
use bailiwick_planner::Mistake;
use serde::{Deserialize, Serialize};

use crate::{Authority, Disk, Error, Launch, Source, Task, now};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    tests: Vec<Test>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Test {
    name: String,
    intent: Option<String>,
    workflow: Option<String>,
    plan: Option<String>,
    #[serde(default)]
    set: BTreeMap<String, String>,
    calls: Vec<Expectation>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Expectation {
    /// `SERVER__TOOL`, or a method and a URL.
    call: String,
    #[serde(default)]
    with: serde_json::Map<String, serde_json::Value>,
    expect: Verdict,
    cause: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Allow,
    Deny,
    Pending,
}

/// What came of one expectation.
#[derive(Debug, Serialize)]
pub struct Checked {
    pub test: String,
    pub call: String,
    pub passed: bool,
    pub expected: Verdict,
    pub verdict: Verdict,
    pub cause: Option<&'static str>,
    pub reason: Option<String>,
}

/// What the earlier calls of one test have left behind.
#[derive(Default)]
struct History {
    usage: Usage,
    label: Label,
}

impl Authority {
    /// Decides each test's calls in order, as one run would meet them.
    pub fn check_expectations(&self, path: &Path) -> Result<Vec<Checked>, Error> {
        let source = Source::read(path)?;
        let mut checked = Vec::new();
        for test in source.parse::<File>()?.tests {
            let wrong = |near: &str, why: &str| source.mistake(Mistake::new(near, why));
            let task = match (test.intent, test.workflow, test.plan) {
                (Some(words), None, None) if test.set.is_empty() => Task::Intent(words),
                (None, Some(name), None) => Task::Workflow {
                    name,
                    values: test.set,
                },
                (None, None, Some(plan)) => Task::PlanFile {
                    path: Path::new(&self.config.directory).join(plan),
                    values: test.set,
                },
                _ => {
                    return Err(wrong(
                        &test.name,
                        "a test has an `intent`, or else a `workflow` or `plan` with its `set`",
                    )
                    .into());
                }
            };
            let scope = self.imagined(&self.manifest_for(
                &self.config.propose(&task, &[])?,
                &Launch::default(),
                "nobody".to_owned(),
            )?)?;
            let mut history = History::default();
            for Expectation {
                call,
                with,
                expect,
                cause,
            } in test.calls
            {
                let arguments = serde_json::Value::Object(with).to_string();
                let lowered = self.lower(&call, &arguments).ok_or_else(|| {
                    wrong(&call, "write `call` as SERVER__TOOL of a configured server, or as a method and a URL")
                })?;
                let (verdict, why) = history.decide(&scope, lowered);
                let found = why.as_ref().map(|why| why.classify().1);
                let passed =
                    verdict == expect && cause.is_none_or(|cause| Some(cause.as_str()) == found);
                let (test, reason) = (test.name.clone(), why.map(|why| why.to_string()));
                checked.push(Checked {
                    test,
                    call: call.clone(),
                    passed,
                    expected: expect,
                    verdict,
                    cause: found,
                    reason,
                });
            }
        }
        match checked.is_empty() {
            true => Err(source
                .mistake(Mistake::new("tests", "there is no call to check"))
                .into()),
            false => Ok(checked),
        }
    }

    fn lower<'a>(
        &'a self,
        call: &'a str,
        arguments: &'a str,
    ) -> Option<Result<Call<'a>, Unreadable>> {
        if let Some((method, url)) = call.split_once(' ') {
            return Some(
                HttpRequest {
                    method,
                    url,
                    carries_data: false,
                    overrides: &[],
                    by: Requester::Agent,
                }
                .lower(),
            );
        }
        let (server, tool) = crate::tool_names::split(call)?;
        let (server, vocabulary) = (
            &self.config.servers.get(server)?.server,
            &self.config.policy.vocabulary,
        );
        Some(server.lower_tool(
            tool,
            Json::strict(arguments).ok()?,
            Json::EMPTY,
            &Disk,
            vocabulary,
        ))
    }
}

impl History {
    fn decide(
        &mut self,
        scope: &Scope,
        call: Result<Call<'_>, Unreadable>,
    ) -> (Verdict, Option<Denial>) {
        let facts = Facts {
            now: now(),
            usage: &self.usage,
            label: &self.label,
            created: &BTreeSet::new(),
            files: &Disk,
        };
        match call.map(|call| scope.decide(call, &facts)) {
            Err(cause) => (Verdict::Deny, Some(cause.into())),
            Ok(Decision::Deny(_, why)) => (Verdict::Deny, Some(why)),
            Ok(Decision::Ask(held)) => (Verdict::Pending, Some(held.why)),
            Ok(Decision::Allow(permit)) => {
                let Terms { charges, flow, .. } = permit.terms();
                charges
                    .iter()
                    .for_each(|charge| charge.add_to(&mut self.usage));
                self.label.join(&flow.raise);
                (Verdict::Allow, None)
            }
        }
    }
}
