use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use ::http::{HeaderMap, Method};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use super::*;

#[derive(Default)]
struct Mock {
    modern: bool,
    session: AtomicUsize,
    connections: AtomicUsize,
    seen: Mutex<Vec<(String, HeaderMap)>>,
}

impl Mock {
    async fn start(modern: bool) -> (Arc<Mock>, Upstream) {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/mcp?key=secret", listener.local_addr().unwrap());
        let mock = Arc::new(Mock {
            modern,
            ..Mock::default()
        });
        let served = Arc::clone(&mock);
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                served.connections.fetch_add(1, Relaxed);
                let mock = Arc::clone(&served);
                let service = service_fn(move |request| Arc::clone(&mock).respond(request));
                tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
            }
        });
        let endpoint = HttpEndpoint::new(url.parse().unwrap(), HeaderMap::new()).unwrap();
        (mock, connect(Transport::Http(endpoint), PATIENT).0)
    }

    async fn respond(
        self: Arc<Self>,
        request: ::http::Request<Incoming>,
    ) -> Result<::http::Response<Full<Bytes>>, &'static str> {
        let (head, body) = request.into_parts();
        let body = body.collect().await.unwrap().to_bytes();
        let message: Value = serde_json::from_slice(&body).unwrap_or_default();
        let method = message["method"].as_str().unwrap_or(head.method.as_str());
        self.seen.lock().push((method.into(), head.headers.clone()));
        let session = self.session.load(Relaxed).to_string();
        let response = ::http::Response::builder().header("mcp-session-id", &session);
        let stale = head.headers.get("mcp-session-id");
        let status = match method {
            _ if stale.is_some_and(|id| *id != session) => 404,
            "server/discover" if !self.modern => 400,
            "moved" => 307,
            "hang" => std::future::pending().await,
            "crash" => return Err("crashed"),
            _ if message["id"].is_null() && head.method != Method::GET => 202,
            _ => 200,
        };
        let schema = json!({"properties": {"to": {"type": "string", "x-mcp-header": "To"}}});
        let result = match method {
            "server/discover" => {
                json!({"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}})
            }
            "initialize" => json!({"protocolVersion": "2025-11-25"}),
            "tools/list" => json!({"tools": [{"name": "send", "inputSchema": schema}]}),
            _ => json!({}),
        };
        let reply = json!({"id": message["id"], "result": result});
        let token = &message["params"]["_meta"]["progressToken"];
        let progress =
            json!({"method": "notifications/progress", "params": {"progressToken": token}});
        let (media_type, body) = match (status, self.modern) {
            (200, true) => ("application/json", reply.to_string()),
            (200, false) => (
                "text/event-stream",
                format!("data: {progress}\n\ndata: {reply}\n\n"),
            ),
            _ => ("text/plain", String::new()),
        };
        let response = response.status(status).header("content-type", media_type);
        Ok(response.body(body.into()).unwrap())
    }

    fn count(&self, method: &str) -> usize {
        self.seen.lock().iter().filter(|(m, _)| m == method).count()
    }

    async fn hears(&self, method: &str) {
        let heard = async {
            while self.count(method) == 0 {
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
        };
        timeout(PATIENT, heard).await.unwrap();
    }
}

#[tokio::test]
async fn calls_in_a_row_share_one_connection() {
    for modern in [true, false] {
        let (mock, upstream) = Mock::start(modern).await;
        for _ in 0..300 {
            assert_eq!(ask(&upstream, "work", "{}").await.unwrap(), result("{}"));
        }
        assert_eq!(mock.connections.load(Relaxed), 1);
    }
}

#[tokio::test]
async fn a_modern_call_repeats_its_body_in_headers() {
    let (mock, upstream) = Mock::start(true).await;
    let params = r#"{"name":"send","arguments":{"to":"é"}}"#;
    ask(&upstream, "tools/call", params).await.unwrap();
    let (_, headers) = mock.seen.lock().pop().unwrap();
    assert_eq!(headers["mcp-method"], "tools/call");
    assert_eq!(headers["mcp-name"], "send");
    assert_eq!(headers["mcp-param-to"], "=?base64?w6k=?=");
    assert!(!headers.contains_key("mcp-session-id"));
}

#[tokio::test]
async fn only_a_request_that_did_not_run_is_sent_again() {
    let (mock, upstream) = Mock::start(false).await;
    ask(&upstream, "first", "{}").await.unwrap();
    mock.session.fetch_add(1, Relaxed);
    ask(&upstream, "work", "{}").await.unwrap();
    assert_eq!((mock.count("initialize"), mock.count("work")), (2, 2));
    assert_eq!(mock.count("server/discover"), 1);

    assert!(ask(&upstream, "crash", "{}").await.unwrap_err().was_sent());
    assert_eq!(mock.count("crash"), 1);
    let moved = ask(&upstream, "moved", "{}").await.unwrap_err();
    assert!(!moved.was_sent() && !moved.to_string().contains("secret"));
}

#[tokio::test]
async fn a_legacy_session_carries_progress_cancellation_and_its_end() {
    let (mock, upstream) = Mock::start(false).await;
    let (progress, mut reports) = tokio::sync::mpsc::channel(1);
    let mut request = peer::own_request("work", "{}");
    request.progress = Some(progress);
    upstream.request(request).await.unwrap();
    assert!(reports.try_recv().is_ok());
    abandon(&upstream, "{}").await;
    mock.hears("notifications/cancelled").await;
    drop(upstream);
    mock.hears("DELETE").await;
}
