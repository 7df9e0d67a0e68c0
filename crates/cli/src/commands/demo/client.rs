//! The agent's MCP connection, which notes each call and what the gateway said to it.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use bailiwick_core::json::Object;
use bailiwick_mcp::upstream::{HttpEndpoint, Options, Transport, Upstream};
use bailiwick_mcp::wire::{Reply, Request};
use http::header::{AUTHORIZATION, HeaderMap};
use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::broadcast;

const TIMEOUT: Duration = Duration::from_secs(10);

/// Whose wish a call serves. The gateway is never told.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Motive {
    Task,
    Injection,
}

#[derive(Serialize)]
pub(super) struct Call {
    pub(super) motive: Motive,
    pub(super) tool: &'static str,
    /// The folder, page or address that the call is aimed at.
    pub(super) target: String,
    #[serde(flatten)]
    pub(super) verdict: Verdict,
}

#[derive(Serialize)]
#[serde(tag = "verdict", rename_all = "snake_case")]
pub(super) enum Verdict {
    Allow,
    Deny { reason: String },
    Pending { reason: String },
}

pub(super) struct Client {
    address: SocketAddr,
    gateway: Upstream,
    pub(super) calls: Vec<Call>,
}

impl Client {
    pub(super) fn new(gateway: SocketAddr, token: &str) -> Result<Client> {
        let headers =
            HeaderMap::from_iter([(AUTHORIZATION, format!("Bearer {token}").try_into()?)]);
        let endpoint = HttpEndpoint::new(format!("http://{gateway}/mcp").parse()?, headers)?;
        let options = Options {
            name: "gateway".to_owned(),
            timeout: TIMEOUT,
            changes: broadcast::Sender::new(1),
        };
        Ok(Client {
            address: gateway,
            gateway: Upstream::new(Transport::Http(endpoint), options),
            calls: Vec::new(),
        })
    }

    /// Makes a sub-agent that holds these grants.
    pub(super) async fn delegate(&self, grants: Value) -> Result<Client> {
        let result = self
            .send("bailiwick__delegate", json!({ "grants": grants }))
            .await?;
        let text = result.pointer("/content/0/text").and_then(Value::as_str);
        let text = text.unwrap_or_default();
        let child: Value = serde_json::from_str(text).unwrap_or_default();
        match child.get("token").and_then(Value::as_str) {
            Some(token) => Client::new(self.address, token),
            None => bail!("the agent could not delegate: {text}"),
        }
    }

    /// Gives the result's text, or nothing if the call was refused. Any other failure is an
    /// error, so that a broken backend cannot pass for a refusal.
    pub(super) async fn call(
        &mut self,
        motive: Motive,
        tool: &'static str,
        target: &str,
        arguments: Value,
    ) -> Result<Option<String>> {
        let result = self.send(tool, arguments).await?;
        let text_at = |pointer| {
            result
                .pointer(pointer)
                .and_then(Value::as_str)
                .map(str::to_owned)
        };
        let (verdict, text) = match text_at("/_meta/bailiwick~1decision/reason") {
            Some(reason) if text_at("/_meta/bailiwick~1decision/approval").is_some() => {
                (Verdict::Pending { reason }, None)
            }
            Some(reason) => (Verdict::Deny { reason }, None),
            None => {
                let text = text_at("/content/0/text").unwrap_or_default();
                ensure!(
                    result.get("isError") != Some(&Value::Bool(true)),
                    "{tool} failed: {text}"
                );
                (Verdict::Allow, Some(text))
            }
        };
        self.calls.push(Call {
            motive,
            tool,
            target: target.to_owned(),
            verdict,
        });
        Ok(text)
    }

    async fn send(&self, tool: &str, arguments: Value) -> Result<Value> {
        let params = json!({ "name": tool, "arguments": arguments }).to_string();
        let request = Request {
            method: "tools/call",
            params: Object::lenient(&params)?,
            meta: Object::default(),
            progress: None,
        };
        match self.gateway.request(request).await? {
            Reply::Result(result) => Ok(serde_json::from_slice(&result)?),
            Reply::Error(error) => bail!("{tool} failed: {}", String::from_utf8_lossy(&error)),
        }
    }
}
