//! Serves each backend as an MCP server at `/NAME`, on one loopback port.

use std::convert::Infallible;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use bailiwick_mcp::front::{Body, Front, Handler, Rejection};
use bailiwick_mcp::wire::{INVALID_PARAMS, List, METHOD_NOT_FOUND, Reply, Request};
use http::header::{AUTHORIZATION, HeaderValue};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use serde_json::json;
use tokio::net::TcpListener;
use tokio::sync::broadcast;

use super::{State, tools_of};

pub(crate) struct Backends {
    pub(crate) address: SocketAddr,
    state: Mutex<State>,
    /// Never sent on, since the tools are fixed.
    changes: broadcast::Sender<List>,
}

impl Backends {
    /// Serves until the runtime ends.
    pub(crate) async fn start() -> io::Result<Arc<Backends>> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let backends = Arc::new(Backends {
            address: listener.local_addr()?,
            state: Mutex::default(),
            changes: broadcast::Sender::new(1),
        });
        tokio::spawn(accept(listener, Front::new(Arc::clone(&backends))));
        Ok(backends)
    }

    pub(crate) fn state(&self) -> State {
        self.state.lock().clone()
    }

    fn call(&self, request: &Request<'_>) -> Reply {
        match serde_json::from_str(&request.params.to_string()) {
            Ok(call) => {
                let text = self.state.lock().apply(call);
                Reply::result(&json!({ "content": [{ "type": "text", "text": text }] }))
            }
            Err(error) => Reply::error(INVALID_PARAMS, &error.to_string()),
        }
    }
}

async fn accept(listener: TcpListener, front: Front<Backends>) {
    while let Ok((stream, _)) = listener.accept().await {
        let front = front.clone();
        tokio::spawn(async move {
            let _ = stream.set_nodelay(true);
            let service = service_fn(|request| route(&front, request));
            let _ = http1::Builder::new()
                .serve_connection(TokioIo::new(stream), service)
                .await;
        });
    }
}

async fn route(
    front: &Front<Backends>,
    mut request: http::Request<Incoming>,
) -> Result<http::Response<Body>, Infallible> {
    // `Front` wants a bearer token, and these backends are open to anyone.
    request
        .headers_mut()
        .insert(AUTHORIZATION, HeaderValue::from_static("Bearer anyone"));
    let server = request.uri().path().trim_matches('/').to_owned();
    Ok(front.respond(request, Some(server)).await)
}

impl Handler for Backends {
    type Caller = ();

    async fn authenticate(&self, _: &str) -> Result<(), Rejection> {
        Ok(())
    }

    fn caller_id<'a>(&self, (): &'a ()) -> &'a str {
        "anyone"
    }

    fn serves(&self, server: &str) -> bool {
        tools_of(server).next().is_some()
    }

    fn instructions(&self) -> Option<&str> {
        None
    }

    async fn handle<'a>(
        &'a self,
        (): &'a (),
        server: Option<&'a str>,
        request: Request<'a>,
    ) -> Reply {
        match request.method {
            "tools/list" => {
                let tools: Vec<_> = server.into_iter().flat_map(tools_of).collect();
                Reply::result(&json!({ "tools": tools }))
            }
            "tools/call" => self.call(&request),
            _ => Reply::error(METHOD_NOT_FOUND, "this server has only tools"),
        }
    }

    fn malformed(&self, (): &(), reason: &str) {
        log::warn!("a demo backend refused a message: {reason}");
    }

    fn changes(&self, (): &()) -> broadcast::Receiver<List> {
        self.changes.subscribe()
    }

    async fn ended<'a>(&'a self, (): &'a ()) {
        std::future::pending().await
    }
}
