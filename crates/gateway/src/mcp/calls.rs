//! Tool calls, prompts and resource reads: lowered, cleared and relayed.

use std::borrow::Cow;

use bailiwick_authority::{Disk, ServerConfig};
use bailiwick_core::json::{Json, Object, write_string};
use bailiwick_core::text::{nearest, quoted};
use bailiwick_core::{Call, Control, Denial, Digest, Operation, Unreadable};
use bailiwick_mcp::upstream::Upstream;
use bailiwick_mcp::wire::{Reply, Request};
use bailiwick_store::Status;

use super::lists::Catalog;
use super::replies::Failure;
use super::{Visit, hide, names};
use crate::mediate::{Cleared, Refusal, Subject};

/// The members of `params` that decide what a request does.
const DECIDING: [&str; 5] = ["name", "arguments", "uri", "task", "inputResponses"];

impl Visit<'_> {
    pub(super) async fn call_tool(&self, request: Request<'_>) -> Result<Reply, Failure> {
        let exposed = self.target(&request, "name").await?;
        let arguments = arguments_of(&request);
        let (method, digest) = (request.method, Some(Digest::of(arguments.text())));
        let subject = Subject {
            method,
            tool: Some(&exposed),
            arguments: digest,
            ..Subject::default()
        };
        let Some((entry, name)) = self.server_of(&exposed) else {
            return Err(self.unknown(&subject, "tool", Vec::new()).await);
        };
        let connection = self
            .gateway
            .connection(self.run, entry)
            .map_err(Failure::Unavailable)?;
        let tools = connection
            .upstream
            .tools()
            .await
            .map_err(|error| self.unavailable(error))?;
        let shown = |name: &str| self.shown(entry, name);
        let Some(tool) = tools
            .get(name)
            .or_else(|| tools.iter().find(|tool| shown(&tool.name) == exposed))
        else {
            return Err(self
                .unknown(
                    &subject,
                    "tool",
                    tools.iter().map(|tool| shown(&tool.name)).collect(),
                )
                .await);
        };
        let version = connection.upstream.server_version();
        let subject = Subject {
            server: Some(&entry.server.name),
            tool: Some(&tool.name),
            tool_digest: Some(tool.digest),
            server_version: version.as_deref(),
            ..subject
        };
        let defaults = Json::lenient(&tool.defaults).unwrap_or(Json::EMPTY);
        let vocabulary = &self.gateway.authority.config.policy.vocabulary;
        let call = entry
            .server
            .lower_tool(&tool.name, arguments, defaults, &Disk, vocabulary);
        self.relay(&connection.upstream, &subject, call, request)
            .await
    }

    pub(super) async fn get_prompt(&self, request: Request<'_>) -> Result<Reply, Failure> {
        let exposed = self.target(&request, "name").await?;
        let arguments = arguments_of(&request);
        let (method, digest) = (request.method, Some(Digest::of(arguments.text())));
        let subject = Subject {
            method,
            tool: Some(&exposed),
            arguments: digest,
            ..Subject::default()
        };
        let Some((entry, _)) = self.server_of(&exposed) else {
            return Err(self.unknown(&subject, "prompt", Vec::new()).await);
        };
        let connection = self
            .gateway
            .connection(self.run, entry)
            .map_err(Failure::Unavailable)?;
        let known = Catalog::Prompts
            .keys(&connection.upstream)
            .await
            .map_err(|error| self.unavailable(error))?;
        let Some(name) = known.iter().find(|name| self.shown(entry, name) == exposed) else {
            return Err(self.unknown(&subject, "prompt", Vec::new()).await);
        };
        let subject = Subject {
            server: Some(&entry.server.name),
            tool: Some(name),
            ..subject
        };
        let call = entry.server.lower_prompt(
            name,
            arguments,
            &self.gateway.authority.config.policy.vocabulary,
        );
        self.relay(&connection.upstream, &subject, call, request)
            .await
    }

    pub(super) async fn read_resource(&self, request: Request<'_>) -> Result<Reply, Failure> {
        let uri = self.target(&request, "uri").await?;
        let subject = Subject {
            method: request.method,
            arguments: Some(Digest::of(&*uri)),
            ..Subject::default()
        };
        let entry = match self.owners_of(&uri).await.as_slice() {
            [only] => *only,
            [] => {
                return Err(self
                    .invalid(&subject, "No server offers this resource.")
                    .await);
            }
            _ => {
                return Err(self
                    .invalid(
                        &subject,
                        "Several servers offer this resource; ask one at /mcp/SERVER.",
                    )
                    .await);
            }
        };
        let connection = self
            .gateway
            .connection(self.run, entry)
            .map_err(Failure::Unavailable)?;
        let call = entry.server.lower_resource(
            &uri,
            &Disk,
            &self.gateway.authority.config.policy.vocabulary,
        );
        self.relay(
            &connection.upstream,
            &Subject {
                server: Some(&entry.server.name),
                ..subject
            },
            call,
            request,
        )
        .await
    }

    /// The name under which this endpoint shows a tool or prompt.
    pub(super) fn shown(&self, entry: &ServerConfig, name: &str) -> String {
        match self.endpoint {
            Some(_) => name.to_owned(),
            None => names::exposed(&entry.server.name, name),
        }
    }

    fn server_of<'n>(&self, exposed: &'n str) -> Option<(&ServerConfig, &'n str)> {
        let (server, name) = self
            .endpoint
            .map(|server| (server, exposed))
            .or_else(|| names::split(exposed))?;
        Some((self.gateway.server(server)?, name))
    }

    /// The name or URI that a request is about, if nothing else in it could change its meaning.
    async fn target<'r>(&self, request: &Request<'r>, key: &str) -> Result<Cow<'r, str>, Failure> {
        let params = &request.params;
        let problem = match (
            params.get(key).and_then(Json::as_str),
            params.lookalike(&DECIDING),
        ) {
            (_, Some(other)) => format!(
                "The parameter {} differs only in case from a known one.",
                quoted(other)
            ),
            (None, _) => format!("The parameter `{key}` is needed, as a string."),
            // An answer to `roots/list` would let the agent choose a server's directories.
            _ if params.get("inputResponses").is_some() => {
                "Answers to a server's own requests are not relayed.".to_owned()
            }
            _ if params.get("task").is_some() => {
                "Tasks are not relayed; make a plain call.".to_owned()
            }
            (Some(target), None) => return Ok(target),
        };
        Err(self
            .invalid(
                &Subject {
                    method: request.method,
                    ..Subject::default()
                },
                &problem,
            )
            .await)
    }

    async fn relay(
        &self,
        upstream: &Upstream,
        subject: &Subject<'_>,
        call: Result<Call<'_>, Unreadable>,
        request: Request<'_>,
    ) -> Result<Reply, Failure> {
        let cleared = match call {
            Ok(call) => self.gateway.clear(self.run, subject, call).await?,
            Err(cause) => {
                return Err(self
                    .refuse(subject, Denial::from(cause).into())
                    .await
                    .into());
            }
        };
        self.forward(upstream, cleared, request).await
    }

    /// Sends what the permit holds. Of `request`, only the members that decide nothing go along.
    async fn forward(
        &self,
        upstream: &Upstream,
        cleared: Cleared<'_>,
        request: Request<'_>,
    ) -> Result<Reply, Failure> {
        let (method, key, target, arguments) = match cleared.permit().call().operation() {
            Operation::Tool {
                name, arguments, ..
            } => ("tools/call", "name", name, Some(arguments)),
            Operation::Prompt {
                name, arguments, ..
            } => ("prompts/get", "name", name, Some(arguments)),
            Operation::Resource { uri, .. } => ("resources/read", "uri", uri, None),
            Operation::Http { .. } => {
                let reason = "a web request cannot be sent to an MCP server";
                return Err(Failure::Unavailable(reason.to_owned()));
            }
        };
        let mut quoted_target = Vec::with_capacity(target.len() + 2);
        write_string(target, &mut quoted_target);
        let target = str::from_utf8(&quoted_target)
            .ok()
            .and_then(|text| Json::lenient(text).ok());
        let mut params = request.params;
        params.retain(|member| !DECIDING.contains(&member));
        params.set(key, target.unwrap_or(Json::EMPTY));
        arguments
            .into_iter()
            .for_each(|arguments| params.set("arguments", arguments));
        let outcome = tokio::select! {
            biased;
            outcome = upstream.request(Request { method, params, ..request }) => outcome,
            () = self.run.over() => return Err(Refusal::from(Denial::RunOver).into()),
        };
        let reply = match outcome {
            Ok(reply) => reply,
            Err(error) => {
                cleared.settle(
                    if error.was_sent() {
                        Status::Unknown
                    } else {
                        Status::NotSent
                    },
                    None,
                );
                return Err(self.unavailable(error));
            }
        };
        let hidden = cleared.permit().terms().hidden.clone();
        let (Reply::Result(body) | Reply::Error(body)) = &reply;
        cleared.settle(
            if has_failed(&reply) {
                Status::Failed
            } else {
                Status::Succeeded
            },
            Some(Digest::of(body)),
        );
        let scrub = |body| self.gateway.secrets.scrub_bytes(body);
        Ok(match (reply, hidden) {
            (Reply::Result(body), Some(hidden)) => {
                let unreadable =
                    "The listing was withheld: it is not in the layout that the profile states.";
                Reply::Result(scrub(
                    hide::without(&hidden, body).ok_or_else(|| self.unavailable(unreadable))?,
                ))
            }
            (Reply::Result(body), None) => Reply::Result(scrub(body)),
            (Reply::Error(body), _) => Reply::Error(scrub(body)),
        })
    }

    pub(super) fn unavailable(&self, problem: impl ToString) -> Failure {
        let problem = self
            .gateway
            .secrets
            .scrub(problem.to_string().into())
            .into_owned();
        log::warn!("{problem}");
        Failure::Unavailable(problem)
    }

    async fn unknown(&self, subject: &Subject<'_>, what: &str, known: Vec<String>) -> Failure {
        let name = subject.tool.unwrap_or_default();
        let near = nearest(name, known.iter().map(String::as_str));
        let advice = near.map_or("list them again.".to_owned(), |near| {
            format!("did you mean {}?", quoted(near))
        });
        let reason = format!("There is no {what} {}; {advice}", quoted(name));
        self.refuse(
            subject,
            Refusal::new(Control::Access, "unknown_name", reason),
        )
        .await
        .into()
    }

    async fn invalid(&self, subject: &Subject<'_>, problem: &str) -> Failure {
        Failure::Invalid(
            self.refuse(subject, Refusal::new(Control::Access, "malformed", problem))
                .await,
        )
    }

    async fn refuse(&self, subject: &Subject<'_>, refusal: Refusal) -> Refusal {
        Box::pin(self.gateway.refuse(self.run, subject, None, refusal)).await
    }
}

fn arguments_of<'r>(request: &Request<'r>) -> Json<'r> {
    request
        .params
        .get("arguments")
        .filter(|arguments| !arguments.is_null())
        .unwrap_or(Json::EMPTY)
}

fn has_failed(reply: &Reply) -> bool {
    let Reply::Result(body) = reply else {
        return true;
    };
    // Most results lack the key, and a search for it is far cheaper than a parse.
    memchr::memmem::find(body, b"\"isError\"").is_some()
        && str::from_utf8(body)
            .ok()
            .and_then(|text| Object::lenient(text).ok()?.get("isError"))
            .is_some_and(|flag| flag.text() == "true")
}
