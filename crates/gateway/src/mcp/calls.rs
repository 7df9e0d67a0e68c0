//! Tool calls, prompts and resource reads: found and lowered.

use std::borrow::Cow;
use std::sync::Arc;

use bailiwick_authority::lock::Listed;
use bailiwick_authority::{Disk, ServerConfig};
use bailiwick_core::json::{Json, Object};
use bailiwick_core::text::{nearest, quoted};
use bailiwick_core::{Control, Digest};
use bailiwick_mcp::wire::{Reply, Request};

use super::drift::{drifted, name_of};
use super::lists::Catalog;
use super::outcome::Errand;
use super::replies::Failure;
use super::{Visit, names, own_tools};
use crate::backend::Connection;
use crate::mediate::Subject;
use crate::refusal::Refusal;

/// The members of `params` that decide what a request does.
pub(super) const DECIDING: [&str; 5] = ["name", "arguments", "uri", "task", "inputResponses"];

impl Visit<'_> {
    pub(super) async fn call_tool(&self, request: Request<'_>) -> Result<Reply, Failure> {
        let exposed = self.target(&request, "name").await?;
        let arguments = arguments_of(&request);
        if let Some(name) = exposed.strip_prefix(own_tools::PREFIX) {
            return Box::pin(self.own_tool(name, arguments)).await;
        }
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
        let connection = self.connect(entry, &subject).await?;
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
                    (tools.iter())
                        .filter(|tool| self.may_name(entry, &tools, tool))
                        .map(|tool| shown(&tool.name))
                        .collect(),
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
        self.require_pinned(entry, &tools, tool, &subject).await?;
        let defaults = Json::lenient(&tool.defaults).unwrap_or(Json::EMPTY);
        let vocabulary = &self.gateway.authority.config.policy.vocabulary;
        let call = entry
            .server
            .lower_tool(&tool.name, arguments, defaults, &Disk, vocabulary);
        let schema = tool.output.as_ref();
        self.require_usable(&subject, schema).await?;
        let reply = Errand {
            visit: self,
            entry,
            tool: entry.server.profile.tools.get(&tool.name),
            arguments,
        }
        .relay(&subject, call, request)
        .await?;
        self.as_promised(&subject, schema, reply).await
    }

    pub(super) async fn get_prompt(&self, request: Request<'_>) -> Result<Reply, Failure> {
        let exposed = self.target(&request, "name").await?;
        self.relay_prompt(&exposed, arguments_of(&request), request)
            .await
    }

    pub(super) async fn relay_prompt(
        &self,
        exposed: &str,
        arguments: Json<'_>,
        request: Request<'_>,
    ) -> Result<Reply, Failure> {
        let (method, digest) = (request.method, Some(Digest::of(arguments.text())));
        let subject = Subject {
            method,
            tool: Some(exposed),
            arguments: digest,
            ..Subject::default()
        };
        let Some((entry, _)) = self.server_of(exposed) else {
            return Err(self.unknown(&subject, "prompt", Vec::new()).await);
        };
        let connection = self.connect(entry, &subject).await?;
        let listed = Catalog::Prompts
            .items(&connection.upstream)
            .await
            .map_err(|error| self.unavailable(error))?;
        let known: Vec<String> = listed.iter().filter_map(name_of).collect();
        let pinned = self.pinned_only(entry, Listed::Prompts, listed)?;
        let Some(name) = known.iter().find(|name| self.shown(entry, name) == exposed) else {
            return Err(self.unknown(&subject, "prompt", Vec::new()).await);
        };
        let subject = Subject {
            server: Some(&entry.server.name),
            tool: Some(name),
            ..subject
        };
        if !pinned.iter().any(|it| name_of(it).as_ref() == Some(name)) {
            let refusal = drifted(Listed::Prompts, name);
            return Err(self.refuse(&subject, refusal).await.into());
        }
        let call = entry.server.lower_prompt(
            name,
            arguments,
            &self.gateway.authority.config.policy.vocabulary,
        );
        Errand {
            visit: self,
            entry,
            tool: None,
            arguments,
        }
        .relay(&subject, call, request)
        .await
    }

    pub(super) async fn read_resource(&self, request: Request<'_>) -> Result<Reply, Failure> {
        let uri = self.target(&request, "uri").await?;
        let subject = Subject {
            method: request.method,
            arguments: Some(Digest::of(&*uri)),
            ..Subject::default()
        };
        let entry = self.owner_of(&uri, &subject).await?;
        let call = entry.server.lower_resource(
            &uri,
            &Disk,
            &self.gateway.authority.config.policy.vocabulary,
        );
        Errand {
            visit: self,
            entry,
            tool: None,
            arguments: request.params.get("uri").unwrap_or(Json::EMPTY),
        }
        .relay(
            &Subject {
                server: Some(&entry.server.name),
                ..subject
            },
            call,
            request,
        )
        .await
    }

    /// The one server to ask about a resource.
    pub(super) async fn owner_of(
        &self,
        uri: &str,
        subject: &Subject<'_>,
    ) -> Result<&ServerConfig, Failure> {
        let entry = match self.owners_of(uri).await.as_slice() {
            [only] => *only,
            [] => {
                return Err(self
                    .invalid(subject, "No server offers this resource.")
                    .await);
            }
            _ => {
                return Err(self
                    .invalid(
                        subject,
                        "Several servers offer this resource; ask one at /mcp/SERVER.",
                    )
                    .await);
            }
        };
        if let Err(refusal) = self.gateway.check_profile(self.run, entry) {
            return Err(self.refuse(subject, refusal).await.into());
        }
        Ok(entry)
    }

    /// A disabled server is not started, even to list its tools.
    pub(super) async fn connect(
        &self,
        entry: &ServerConfig,
        subject: &Subject<'_>,
    ) -> Result<Arc<Connection>, Failure> {
        if self.disabling(entry).is_some() {
            self.run
                .refresh(&self.gateway.authority)
                .map_err(Refusal::from)?;
            if let Some(refusal) = self.disabling(entry) {
                return Err(self.refuse(subject, refusal).await.into());
            }
        }
        self.gateway
            .connection(self.run, entry)
            .map_err(Failure::Unavailable)
    }

    pub(super) fn disabling(&self, entry: &ServerConfig) -> Option<Refusal> {
        let config = &self.gateway.authority.config;
        self.run
            .standing()
            .disables(|| config.server_names(&entry.server.name))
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
    pub(super) async fn target<'r>(
        &self,
        request: &Request<'r>,
        key: &str,
    ) -> Result<Cow<'r, str>, Failure> {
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

    pub(super) async fn invalid(&self, subject: &Subject<'_>, problem: &str) -> Failure {
        Failure::Invalid(
            self.refuse(subject, Refusal::new(Control::Access, "malformed", problem))
                .await,
        )
    }

    pub(super) async fn refuse(&self, subject: &Subject<'_>, refusal: Refusal) -> Refusal {
        let subject = self.traced(subject);
        Box::pin(self.gateway.refuse(self.run, &subject, None, refusal)).await
    }

    pub(super) fn traced<'s>(&self, subject: &Subject<'s>) -> Subject<'s> {
        Subject {
            parent: self.parent,
            ..*subject
        }
    }
}

fn arguments_of<'r>(request: &Request<'r>) -> Json<'r> {
    request
        .params
        .get("arguments")
        .filter(|arguments| !arguments.is_null())
        .unwrap_or(Json::EMPTY)
}

pub(super) fn has_failed(reply: &Reply) -> bool {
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
