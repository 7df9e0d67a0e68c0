//! A stateless MCP server for both protocol eras that does as little as it can.
//!
//! `POST /mcp` answers in plain JSON, and `GET /calls` tells how many tool calls have arrived.

use std::net::Ipv4Addr;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::Result;
use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::header::CONTENT_TYPE;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::client::LEGACY_REVISION;
use crate::desk::{self, Subject};

const MODERN_REVISION: &str = "2026-07-28";

static TOOL_CALLS: AtomicU64 = AtomicU64::new(0);

#[derive(Deserialize)]
struct Message<'a> {
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    method: &'a str,
    params: Option<Params>,
}

#[derive(Deserialize)]
struct Params {
    arguments: Option<Subject>,
}

pub(crate) async fn serve() -> Result<()> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    println!("{}", listener.local_addr()?);
    loop {
        let (stream, _) = listener.accept().await?;
        stream.set_nodelay(true)?;
        let stream = TokioIo::new(stream);
        tokio::spawn(http1::Builder::new().serve_connection(stream, service_fn(route)));
    }
}

async fn route(request: Request<Incoming>) -> Result<Response<Full<Bytes>>> {
    let (status, body) = match (request.method(), request.uri().path()) {
        (&Method::POST, "/mcp") => {
            let revision = request.headers().get("mcp-protocol-version");
            let modern = revision.is_some_and(|revision| revision == MODERN_REVISION);
            reply(&request.collect().await?.to_bytes(), modern)
        }
        (&Method::GET, "/calls") => {
            let count = TOOL_CALLS.load(Ordering::Relaxed);
            (StatusCode::OK, count.to_string())
        }
        _ => (StatusCode::METHOD_NOT_ALLOWED, String::new()),
    };
    Ok(Response::builder()
        .status(status)
        .header(CONTENT_TYPE, "application/json")
        .body(body.into())?)
}

fn reply(body: &[u8], modern: bool) -> (StatusCode, String) {
    let message: Message = match serde_json::from_slice(body) {
        Ok(message) => message,
        Err(error) => return (StatusCode::BAD_REQUEST, error.to_string()),
    };
    let Some(id) = message.id else {
        return (StatusCode::ACCEPTED, String::new());
    };
    let result = match message.method {
        "tools/call" => call_tool(message.params, modern),
        method => describe(method, modern).map(|result| result.to_string()),
    };
    let Some(result) = result else {
        let error = json!({"code": -32601, "message": "not a request that the mock knows"});
        let body = json!({"jsonrpc": "2.0", "id": id, "error": error}).to_string();
        // A legacy client would take 404 to mean that its session has expired.
        return if modern {
            (StatusCode::NOT_FOUND, body)
        } else {
            (StatusCode::OK, body)
        };
    };
    let body = format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#);
    (StatusCode::OK, body)
}

fn call_tool(params: Option<Params>, modern: bool) -> Option<String> {
    TOOL_CALLS.fetch_add(1, Ordering::Relaxed);
    let text = Value::from(desk::answer(&params?.arguments?.name));
    let result_type = if modern {
        r#""resultType":"complete","#
    } else {
        ""
    };
    Some(format!(
        r#"{{{result_type}"content":[{{"type":"text","text":{text}}}],"isError":false}}"#
    ))
}

fn describe(method: &str, modern: bool) -> Option<Value> {
    let capabilities = json!({"tools": {}});
    let mut result = match method {
        "initialize" => json!({
            "protocolVersion": LEGACY_REVISION,
            "capabilities": capabilities,
            "serverInfo": {"name": "desk", "version": "1"},
        }),
        "server/discover" => json!({
            "supportedVersions": [MODERN_REVISION, LEGACY_REVISION],
            "capabilities": capabilities,
        }),
        "tools/list" => json!({"tools": desk::tools()}),
        "ping" => json!({}),
        _ => return None,
    };
    if modern {
        let fields = result.as_object_mut()?;
        fields.insert("resultType".into(), "complete".into());
        fields.insert("ttlMs".into(), 3_600_000.into());
        fields.insert("cacheScope".into(), "public".into());
    }
    Some(result)
}
