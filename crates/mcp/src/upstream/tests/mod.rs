//! Both transports against small scripted servers.

mod over_http;
mod over_stdio;

use super::*;

fn connect(transport: Transport, timeout: Duration) -> (Upstream, broadcast::Receiver<List>) {
    let (changes, changed) = broadcast::channel(8);
    let options = Options {
        name: "mock".into(),
        timeout,
        changes,
    };
    (Upstream::new(transport, options), changed)
}

async fn ask(upstream: &Upstream, method: &str, params: &str) -> Result<Reply, UpstreamError> {
    upstream.request(peer::own_request(method, params)).await
}

fn result(text: &'static str) -> Reply {
    Reply::Result(text.into())
}

/// Drops a request that the server never answers.
async fn abandon(upstream: &Upstream, params: &str) {
    let call = ask(upstream, "hang", params);
    assert!(timeout(Duration::from_millis(50), call).await.is_err());
}

const PATIENT: Duration = Duration::from_secs(20);
