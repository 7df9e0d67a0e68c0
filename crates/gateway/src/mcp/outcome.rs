//! What a profile says about a tool's objects: their versions, their ids, and reading them back.

use std::borrow::Cow;

use bailiwick_authority::{Disk, Entry, Outcome, ServerConfig};
use bailiwick_core::json::{Json, Object};
use bailiwick_core::{Control, Digest, Probe, Tool};
use bailiwick_mcp::wire::{Reply, Request};
use bailiwick_store::{Approval, ApprovalState};

use super::Visit;
use super::calls::has_failed;
use super::replies::Failure;
use crate::confirm::Exact;
use crate::mediate::Subject;
use crate::refusal::Refusal;

/// One request to one server, with what its profile says of it.
pub(super) struct Errand<'e> {
    pub(super) visit: &'e Visit<'e>,
    pub(super) entry: &'e ServerConfig,
    pub(super) tool: Option<&'e Tool>,
    /// The arguments, or a resource's URI, as JSON.
    pub(super) arguments: Json<'e>,
}

impl Exact for Errand<'_> {
    fn content(&self) -> Option<&str> {
        Some(self.arguments.text())
    }

    async fn version(&self) -> Result<Option<String>, Refusal> {
        let Some(probe) = self.tool.and_then(|tool| tool.version.as_ref()) else {
            return Ok(None);
        };
        let result = self
            .probe(probe, &self.arguments.as_object().unwrap_or_default())
            .await;
        let version = result.as_deref().and_then(|fields| {
            Some(
                probe
                    .field
                    .as_ref()?
                    .one(&Object::lenient(fields).ok()?)?
                    .canonical(),
            )
        });
        let unread = "The object's version could not be read, so no approval can be bound to it. Check that it exists.";
        version
            .map(Some)
            .ok_or_else(|| Refusal::new(Control::Approval, "no_version", unread))
    }
}

impl Errand<'_> {
    /// Marks an action verified if reading it back shows it done. Failing to proves nothing.
    pub(super) async fn read_back(&self, approval: &str) -> Option<Approval> {
        let probe = self.tool?.read_back.as_ref()?;
        let home = &self.visit.gateway.authority.home;
        let Entry {
            approval, outcome, ..
        } = home.entry(approval).ok()?;
        if !matches!(
            approval.state,
            ApprovalState::Succeeded | ApprovalState::Unknown
        ) {
            return None;
        }
        let (key, object) = (
            format!("\"{}\"", approval.id),
            outcome.and_then(|outcome| outcome.object),
        );
        let mut values = self.arguments.as_object()?;
        values.set("$key", Json::lenient(&key).ok()?);
        values.remove("$id");
        object
            .iter()
            .filter_map(|id| Json::lenient(id).ok())
            .for_each(|id| values.set("$id", id));
        let result = self.probe(probe, &values).await?;
        probe
            .confirms(&Object::lenient(&result).ok()?, &values)
            .then_some(())?;
        home.close(&approval, ApprovalState::Verified, "read back")
            .ok()
    }

    /// The fields of a probe's result. The agent never sees them.
    async fn probe(&self, probe: &Probe, values: &Object<'_>) -> Option<String> {
        self.try_probe(probe, values).await?.ok()
    }

    /// Also tells a probe that was refused or not delivered from one that has no result.
    pub(super) async fn try_probe(
        &self,
        probe: &Probe,
        values: &Object<'_>,
    ) -> Option<Result<String, Failure>> {
        let (gateway, server) = (self.visit.gateway, &self.entry.server);
        let arguments = probe.arguments(values)?;
        let arguments = Json::lenient(&arguments).ok()?;
        let call = server
            .lower_probe(
                probe,
                arguments,
                &Disk,
                &gateway.authority.config.policy.vocabulary,
            )
            .ok()?;
        let subject = Subject {
            method: "probe",
            server: Some(&server.name),
            tool: Some(&probe.tool),
            arguments: Some(Digest::of(arguments.text())),
            ..Subject::default()
        };
        let pin = match Box::pin(self.visit.probe_pin(self.entry, &subject)).await {
            Ok(pin) => pin,
            Err(failure) => return Some(Err(failure)),
        };
        let cleared = match Box::pin(gateway.clear(self.visit.run, &subject, call, &())).await {
            Ok(cleared) => cleared,
            Err(refusal) => return Some(Err(refusal.into())),
        };
        let request = Request {
            method: "tools/call",
            params: Object::default(),
            meta: Object::default(),
            progress: None,
        };
        let reply = Box::pin(
            Errand {
                tool: None,
                arguments,
                ..*self
            }
            .forward(cleared, request, pin),
        )
        .await;
        reply
            .map(|reply| fields(&reply).map(Cow::into_owned))
            .transpose()
    }
}

/// What the record and a later repeat need of a reply.
pub(super) fn outcome(tool: Option<&Tool>, reply: &Reply, keep_body: bool) -> Outcome {
    let mut outcome = Outcome::default();
    if let Some(created) = tool.and_then(|tool| tool.created.as_ref())
        && let Some(fields) = fields(reply)
        && let Ok(fields) = Object::lenient(&fields)
    {
        let text = |selector: &bailiwick_core::Selector| {
            selector.one(&fields).map(|value| value.text().to_owned())
        };
        (outcome.object, outcome.version) =
            (text(&created.id), created.version.as_ref().and_then(text));
    }
    match reply {
        Reply::Result(body) if keep_body => {
            outcome.result = Some(String::from_utf8_lossy(body).into_owned())
        }
        Reply::Error(body) if keep_body => {
            outcome.error = Some(String::from_utf8_lossy(body).into_owned())
        }
        Reply::Result(_) | Reply::Error(_) => {}
    }
    outcome
}

/// A successful result's structured content, or else its first text.
fn fields(reply: &Reply) -> Option<Cow<'_, str>> {
    let Reply::Result(body) = reply else {
        return None;
    };
    let result = Object::lenient(str::from_utf8(body).ok()?)
        .ok()
        .filter(|_| !has_failed(reply))?;
    match result.get("structuredContent") {
        Some(structured) => Some(structured.text().into()),
        None => result
            .get("content")?
            .as_array()?
            .first()?
            .as_object()?
            .get("text")?
            .as_str(),
    }
}
