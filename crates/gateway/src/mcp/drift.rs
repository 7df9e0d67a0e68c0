//! Keeping tools and prompts that differ from their pins away from the agent.

use bailiwick_authority::ServerConfig;
use bailiwick_authority::lock::Listed;
use bailiwick_core::Digest;
use bailiwick_core::json::{Json, Object};
use bailiwick_core::text::quoted;
use bailiwick_mcp::upstream::{Tool, Tools};
use bytes::Bytes;

use super::Visit;
use super::replies::Failure;
use crate::mediate::Subject;
use crate::pins::drift;
use crate::refusal::Refusal;

impl Visit<'_> {
    /// Refuses a call of a tool that is not as it was pinned.
    pub(super) async fn require_pinned(
        &self,
        entry: &ServerConfig,
        tools: &Tools,
        tool: &Tool,
        subject: &Subject<'_>,
    ) -> Result<(), Failure> {
        let Err(refusal) = self.check_tool(entry, tools, tool, subject.server_version) else {
            return Ok(());
        };
        self.void(entry, &tool.name);
        Err(self.refuse(subject, refusal).await.into())
    }

    /// The digest of the tool that the gateway is about to call for itself, if that is as pinned.
    pub(super) async fn probe_pin(
        &self,
        entry: &ServerConfig,
        subject: &Subject<'_>,
    ) -> Result<Option<Digest>, Failure> {
        let connection = self.connect(entry, subject).await?;
        let tools = connection.upstream.tools().await;
        let tools = tools.map_err(|error| self.unavailable(error))?;
        let name = subject.tool.unwrap_or_default();
        let Some(tool) = tools.get(name) else {
            let refusal = drifted(Listed::Tools, name);
            return Err(self.refuse(subject, refusal).await.into());
        };
        let version = connection.upstream.server_version();
        let subject = Subject {
            server_version: version.as_deref(),
            ..*subject
        };
        self.require_pinned(entry, &tools, tool, &subject).await?;
        Ok(Some(tool.digest))
    }

    /// Whether a tool's name may be suggested to the agent.
    pub(super) fn may_name(&self, entry: &ServerConfig, tools: &Tools, tool: &Tool) -> bool {
        self.check_tool(entry, tools, tool, None).is_ok()
    }

    /// The items of a listing that are as they were pinned. The others go on the record, once.
    pub(super) fn pinned_only(
        &self,
        entry: &ServerConfig,
        which: Listed,
        mut items: Vec<Bytes>,
    ) -> Result<Vec<Bytes>, Refusal> {
        let (gateway, run) = (self.gateway, self.run);
        let connection = gateway.connection(run, entry).ok();
        let version = connection.and_then(|it| it.upstream.server_version());
        let held = gateway.pins_after(run, entry, which, version.as_deref(), items.iter())?;
        let pins = held.listed(run, entry, which);
        items.retain(|item| {
            let name = name_of(item).unwrap_or_default();
            let is_pinned = gateway.is_pinned(pins, (&name, item), None);
            if !is_pinned {
                self.note_drift(entry, which, &name, item);
            }
            is_pinned
        });
        Ok(items)
    }

    fn check_tool(
        &self,
        entry: &ServerConfig,
        tools: &Tools,
        tool: &Tool,
        version: Option<&str>,
    ) -> Result<(), Refusal> {
        let (gateway, run) = (self.gateway, self.run);
        let listing = tools.iter().map(|tool| &tool.definition);
        let held = gateway.pins_after(run, entry, Listed::Tools, version, listing)?;
        let pins = held.listed(run, entry, Listed::Tools);
        match gateway.is_pinned(pins, (&tool.name, &tool.definition), Some(tool.digest)) {
            true => Ok(()),
            false => Err(drifted(Listed::Tools, &tool.name)),
        }
    }

    fn note_drift(&self, entry: &ServerConfig, which: Listed, name: &str, item: &Bytes) {
        /// A server that changes at every listing must not fill the record.
        const MOST_NOTED: usize = 256;
        if which == Listed::Tools {
            self.void(entry, name);
        }
        let server = &entry.server.name;
        let key = Digest::of_joined([server.as_bytes(), &item[..]]);
        let mut noted = self.run.drifted.lock();
        if noted.len() < MOST_NOTED && noted.insert(key) {
            let method = match which {
                Listed::Tools => "tools/list",
                Listed::Prompts => "prompts/list",
            };
            let subject = Subject {
                method,
                server: Some(server),
                tool: Some(name),
                ..Subject::default()
            };
            let refusal = drifted(which, name);
            let reason = self.gateway.secrets.scrub(refusal.reason.as_str().into());
            log::warn!("server `{server}`: {reason}");
            self.gateway
                .note_refusal(self.run, &subject, None, &refusal);
        }
    }

    fn void(&self, entry: &ServerConfig, tool: &str) {
        let authority = &self.gateway.authority;
        if let Err(error) = authority.void_drifted(&self.run.id, &entry.server.name, Some(tool)) {
            log::warn!("cannot void the approvals of a changed tool: {error}");
        }
    }
}

pub(super) fn drifted(which: Listed, name: &str) -> Refusal {
    let noun = match which {
        Listed::Tools => "tool",
        Listed::Prompts => "prompt",
    };
    drift(&format!("The {noun} {}", quoted(name)))
}

pub(super) fn name_of(item: &Bytes) -> Option<String> {
    let item = Object::lenient(str::from_utf8(item).ok()?).ok()?;
    Some(item.get("name").and_then(Json::as_str)?.into_owned())
}
