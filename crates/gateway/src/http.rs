//! The gateway's listener.

use std::convert::Infallible;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use bailiwick_mcp::front::{Body, Front};
use bytes::Bytes;
use http::{Request, Response, StatusCode};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};

use crate::Gateway;

/// How long a connection may sit without completing a request's head.
const IDLE_LIMIT: Duration = Duration::from_secs(300);

/// Answers the operator's requests. A sandbox's listeners are never given one.
pub type Pages = Arc<dyn Fn(Request<Incoming>) -> Answering + Send + Sync>;
type Answering = Pin<Box<dyn Future<Output = Response<Bytes>> + Send>>;

impl Gateway {
    /// Serves `/mcp`, `/mcp/SERVER` and `/v1` until the future is dropped.
    pub async fn serve(self: Arc<Self>, listener: TcpListener) -> Infallible {
        self.serve_with(listener, None).await
    }

    /// Serves `pages` alone. From this call on, the proxy refuses to dial the listener.
    pub fn serve_pages(
        &self,
        listener: TcpListener,
        pages: Pages,
    ) -> impl Future<Output = Infallible> + use<> {
        self.proxies.listeners.add_other(&listener);
        async move {
            loop {
                let (stream, pages) = (accept(&listener).await, Arc::clone(&pages));
                let service = service_fn(move |request| {
                    let answering = pages(request);
                    async { Ok::<_, Infallible>(answering.await.map(Body::from)) }
                });
                tokio::spawn(server().serve_connection(TokioIo::new(stream), service));
            }
        }
    }

    /// Like [`Gateway::serve`], with `pages` at every other path.
    pub async fn serve_with(
        self: Arc<Self>,
        listener: TcpListener,
        pages: Option<Pages>,
    ) -> Infallible {
        self.proxies.listeners.add_endpoint(&listener);
        if let Ok(address) = listener.local_addr() {
            self.mcp_url.get_or_init(|| format!("http://{address}/mcp"));
        }
        let front = Front::new(self);
        loop {
            let stream = accept(&listener).await;
            let (front, pages) = (front.clone(), pages.clone());
            tokio::spawn(async move {
                let service = service_fn(|request| route(&front, pages.as_ref(), request));
                if let Err(error) = server()
                    .serve_connection(TokioIo::new(stream), service)
                    .await
                {
                    log::debug!("a connection ended: {error}");
                }
            });
        }
    }
}

pub(crate) async fn accept(listener: &TcpListener) -> TcpStream {
    loop {
        match listener.accept().await {
            Ok((stream, _)) => {
                let _ = stream.set_nodelay(true);
                return stream;
            }
            Err(error) => {
                log::warn!("cannot accept a connection: {error}");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
}

pub(crate) fn server() -> http1::Builder {
    let mut server = http1::Builder::new();
    server
        .timer(TokioTimer::new())
        .header_read_timeout(IDLE_LIMIT);
    server
}

pub(crate) async fn route(
    front: &Front<Gateway>,
    pages: Option<&Pages>,
    request: Request<Incoming>,
) -> Result<Response<Body>, Infallible> {
    if let Some(step) = crate::api::Step::at(request.uri().path()) {
        return Ok(Box::pin(step.respond(front, request)).await);
    }
    if request.uri().path() == crate::HOOK_PATH {
        return Ok(Box::pin(front.handler().answer_hook(request)).await);
    }
    let server = match request
        .uri()
        .path()
        .trim_end_matches('/')
        .strip_prefix("/mcp")
    {
        Some("") => None,
        Some(rest) if rest.starts_with('/') => Some(rest.trim_start_matches('/').to_owned()),
        _ => {
            if let Some(pages) = pages {
                return Ok(pages(request).await.map(Body::from));
            }
            let mut response =
                Response::new(Bytes::from_static(b"The MCP endpoint is /mcp.\n").into());
            *response.status_mut() = StatusCode::NOT_FOUND;
            return Ok(response);
        }
    };
    Ok(front.respond(request, server).await)
}
