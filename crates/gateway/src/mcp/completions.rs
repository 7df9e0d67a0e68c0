//! Suggestions for an argument, decided as a read of the prompt or template that takes it.

use std::collections::BTreeMap;

use bailiwick_authority::{Disk, ServerConfig};
use bailiwick_core::Digest;
use bailiwick_core::json::{Json, Object};
use bailiwick_mcp::wire::{Reply, Request};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Visit;
use super::lists::Catalog;
use super::outcome::Errand;
use super::replies::Failure;
use crate::mediate::Subject;

pub(super) const METHOD: &str = "completion/complete";

/// What is sent is written from this, so the server sees nothing that was not read here.
#[derive(Deserialize, Serialize)]
struct Question {
    #[serde(rename = "ref", skip_serializing)]
    reference: Reference,
    argument: Argument,
    #[serde(default)]
    context: Context,
}

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Reference {
    #[serde(rename = "ref/prompt")]
    Prompt { name: String },
    #[serde(rename = "ref/resource")]
    Template { uri: String },
}

#[derive(Deserialize, Serialize)]
struct Argument {
    name: String,
    value: String,
}

#[derive(Default, Deserialize, Serialize)]
struct Context {
    #[serde(default)]
    arguments: BTreeMap<String, String>,
}

impl Question {
    /// The arguments already chosen, with `value` for the one being completed.
    fn arguments_with(&self, value: &str) -> BTreeMap<String, String> {
        let mut arguments = self.context.arguments.clone();
        arguments.insert(self.argument.name.clone(), value.to_owned());
        arguments
    }
}

/// The `ref` for a permit's target, which `key` calls a `name` or a `uri`.
pub(super) fn reference(key: &str, target: &str) -> String {
    let kind = match key {
        "uri" => "ref/resource",
        _ => "ref/prompt",
    };
    json!({ "type": kind, key: target }).to_string()
}

impl Visit<'_> {
    pub(super) async fn complete(&self, request: Request<'_>) -> Result<Reply, Failure> {
        let given = request.params.to_string();
        let subject = Subject {
            method: METHOD,
            arguments: Some(Digest::of(&given)),
            ..Subject::default()
        };
        let Ok(question) = serde_json::from_str::<Question>(&given) else {
            let problem = "A completion needs a `ref` to a prompt or resource, and an `argument` \
                           whose `name` and `value` are strings.";
            return Err(self.invalid(&subject, problem).await);
        };
        let params = json!(question).to_string();
        let arguments = json!(question.arguments_with(&question.argument.value)).to_string();
        let arguments = Json::lenient(&arguments).unwrap_or(Json::EMPTY);
        let request = Request {
            params: Object::lenient(&params).unwrap_or_default(),
            ..request
        };
        let uri = match &question.reference {
            Reference::Prompt { name } => return self.relay_prompt(name, arguments, request).await,
            Reference::Template { uri } => uri,
        };
        let entry = self.owner_of(uri, &subject).await?;
        let vocabulary = &self.gateway.authority.config.policy.vocabulary;
        let call = entry.server.lower_resource(uri, &Disk, vocabulary);
        let subject = Subject {
            server: Some(&entry.server.name),
            ..subject
        };
        let errand = Errand {
            visit: self,
            entry,
            tool: None,
            arguments,
        };
        Ok(match errand.relay(&subject, call, request).await? {
            Reply::Result(body) => self.readable_only(entry, uri, &question, &body),
            error => error,
        })
    }

    /// A suggestion names a resource, so it is held to the rule for lists. Counts would tell of
    /// the others, and are dropped.
    fn readable_only(
        &self,
        entry: &ServerConfig,
        template: &str,
        question: &Question,
        body: &[u8],
    ) -> Reply {
        let result: Value = serde_json::from_slice(body).unwrap_or_default();
        let suggested = result.pointer("/completion/values");
        let values: Vec<&str> = (suggested.and_then(Value::as_array).into_iter().flatten())
            .filter_map(Value::as_str)
            .filter(|value| {
                fill(template, &question.arguments_with(value))
                    .is_some_and(|uri| self.shows(Catalog::Resources, entry, &uri))
            })
            .collect();
        Reply::result(&json!({ "completion": { "values": values } }))
    }
}

/// Fills `{name}` and `{+name}`. `None` if anything is left open, as no resource is then named.
fn fill(template: &str, arguments: &BTreeMap<String, String>) -> Option<String> {
    let mut parts = template.split('{');
    let mut uri = parts.next()?.to_owned();
    for part in parts {
        let (name, rest) = part.split_once('}')?;
        uri.push_str(arguments.get(name.trim_start_matches('+'))?);
        uri.push_str(rest);
    }
    Some(uri)
}
