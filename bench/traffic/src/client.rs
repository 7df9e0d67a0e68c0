//! One MCP session on one keep-alive connection.

use std::net::Ipv4Addr;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http1::{self, SendRequest};
use hyper::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HOST, HeaderMap, HeaderValue};
use hyper::{Method, Request, Response, StatusCode, Uri};
use hyper_util::rt::TokioIo;
use serde_json::json;
use tokio::net::TcpStream;

/// The newest revision that every measured proxy speaks.
pub(crate) const LEGACY_REVISION: &str = "2025-11-25";

const SESSION_ID: &str = "mcp-session-id";

#[derive(clap::Args)]
pub(crate) struct Target {
    /// The MCP endpoint, on 127.0.0.1.
    #[arg(long)]
    url: Uri,
    /// Sent as a bearer token.
    #[arg(long, env = "BENCH_TOKEN", hide_env_values = true)]
    token: Option<String>,
    #[arg(long)]
    pub(crate) tool: String,
    /// A JSON object. Under load, `{n}` in it becomes the call's number.
    #[arg(long)]
    pub(crate) arguments: String,
}

pub(crate) struct Session {
    sender: SendRequest<Full<Bytes>>,
    path: Uri,
    headers: HeaderMap,
}

impl Session {
    pub(crate) async fn open(target: &Target) -> Result<Self> {
        let mut session = Self::connect(target).await?;
        session.initialize().await?;
        Ok(session)
    }

    /// Returns the JSON-RPC reply.
    pub(crate) async fn call(&mut self, id: u64, tool: &str, arguments: &str) -> Result<Bytes> {
        let params = format!(r#"{{"name":"{tool}","arguments":{arguments}}}"#);
        let body =
            format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{params}}}"#);
        Ok(self.post(body, StatusCode::OK).await?.into_body())
    }

    async fn connect(Target { url, token, .. }: &Target) -> Result<Self> {
        let host = Ipv4Addr::LOCALHOST;
        ensure!(url.host() == Some("127.0.0.1"), "{url} is not on {host}");
        let port = url.port_u16().context("the URL needs a port")?;
        let stream = TcpStream::connect((host, port)).await?;
        stream.set_nodelay(true)?;
        let (sender, connection) = http1::handshake(TokioIo::new(stream)).await?;
        tokio::spawn(connection);

        let mut headers = HeaderMap::new();
        headers.insert(HOST, format!("{host}:{port}").parse()?);
        headers.insert(CONTENT_TYPE, "application/json".parse()?);
        headers.insert(ACCEPT, "application/json, text/event-stream".parse()?);
        if let Some(token) = token {
            headers.insert(AUTHORIZATION, format!("Bearer {token}").parse()?);
        }
        Ok(Self {
            sender,
            path: url.path().parse()?,
            headers,
        })
    }

    async fn initialize(&mut self) -> Result<()> {
        let initialize = json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": {
            "protocolVersion": LEGACY_REVISION,
            "capabilities": {},
            "clientInfo": {"name": "bailiwick-bench", "version": "1"},
        }});
        let response = self.post(initialize.to_string(), StatusCode::OK).await?;
        if let Some(id) = response.headers().get(SESSION_ID) {
            self.headers.insert(SESSION_ID, id.clone());
        }
        let revision = HeaderValue::from_static(LEGACY_REVISION);
        self.headers.insert("mcp-protocol-version", revision);

        let initialized = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
        self.post(initialized.to_string(), StatusCode::ACCEPTED)
            .await?;
        Ok(())
    }

    async fn post(&mut self, body: String, expected: StatusCode) -> Result<Response<Bytes>> {
        let mut request = Request::new(body.into());
        *request.method_mut() = Method::POST;
        *request.uri_mut() = self.path.clone();
        *request.headers_mut() = self.headers.clone();
        self.sender.ready().await?;
        let (head, body) = self.sender.send_request(request).await?.into_parts();
        let body = body.collect().await?.to_bytes();
        ensure!(head.status == expected, "HTTP {}: {body:?}", head.status);
        Ok(Response::from_parts(head, body))
    }
}
