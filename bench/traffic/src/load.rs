//! A closed loop of checked tool calls: each connection sends its next once its last is answered.

use std::num::NonZeroU64;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::json;
use tokio::task::JoinSet;
use tokio::time::timeout;

use crate::client::{Session, Target};
use crate::desk::{self, Subject};

const HANDSHAKE_LIMIT: Duration = Duration::from_secs(10);
const BATCH_LIMIT: Duration = Duration::from_secs(120);

#[derive(clap::Args)]
pub(crate) struct Options {
    #[command(flatten)]
    target: Target,
    #[arg(long)]
    connections: NonZeroU64,
    #[arg(long)]
    calls: NonZeroU64,
    /// The first call's number.
    #[arg(long, default_value_t = 1)]
    first: u64,
    /// Wrap `{n}` at this value, for arguments that must name something that exists.
    #[arg(long, default_value_t = NonZeroU64::MAX)]
    cycle: NonZeroU64,
}

struct Batch {
    options: Options,
    answer_template: String,
    claimed: AtomicU64,
}

#[derive(Deserialize)]
struct Reply {
    id: u64,
    result: ToolResult,
}

#[derive(Deserialize)]
struct ToolResult {
    content: [Text; 1],
    #[serde(default, rename = "isError")]
    is_error: bool,
}

#[derive(Deserialize)]
struct Text {
    text: String,
}

/// Prints `ready` and waits for a line on stdin before the first call, so that the caller can
/// leave the handshakes out of what it measures.
pub(crate) async fn run(options: Options) -> Result<()> {
    let subject: Subject = serde_json::from_str(&options.target.arguments)?;
    let mut sessions = Vec::new();
    for _ in 0..options.connections.get() {
        let opening = timeout(HANDSHAKE_LIMIT, Session::open(&options.target));
        sessions.push(opening.await.context("the handshake took too long")??);
    }
    let batch = Arc::new(Batch {
        options,
        answer_template: desk::answer(&subject.name),
        claimed: AtomicU64::new(0),
    });
    println!("ready");
    std::io::stdin().read_line(&mut String::new())?;

    let start = Instant::now();
    let mut latencies = timeout(BATCH_LIMIT, batch.send_over(sessions))
        .await
        .context("the calls took too long")??;
    let seconds = start.elapsed().as_secs_f64();
    latencies.sort_unstable();
    let percentile = |percent: usize| {
        let latency = latencies.get(latencies.len() * percent / 100);
        latency.map(|latency| latency.as_secs_f64() * 1e6)
    };
    let timings = json!({"seconds": seconds, "p50_us": percentile(50), "p99_us": percentile(99)});
    println!("{timings}");
    Ok(())
}

impl Batch {
    async fn send_over(self: Arc<Self>, sessions: Vec<Session>) -> Result<Vec<Duration>> {
        let mut workers: JoinSet<_> = sessions
            .into_iter()
            .map(|session| Arc::clone(&self).drain(session))
            .collect();
        let mut latencies = Vec::new();
        while let Some(worker) = workers.join_next().await {
            latencies.extend(worker??);
        }
        Ok(latencies)
    }

    async fn drain(self: Arc<Self>, mut session: Session) -> Result<Vec<Duration>> {
        let target = &self.options.target;
        let mut latencies = Vec::new();
        while let Some(id) = self.claim() {
            let number = (id % self.options.cycle).to_string();
            let arguments = target.arguments.replace("{n}", &number);
            let start = Instant::now();
            let reply = session.call(id, &target.tool, &arguments).await?;
            latencies.push(start.elapsed());
            check(&reply, id, &self.answer_template.replace("{n}", &number))
                .with_context(|| format!("call {id} with {arguments} got {reply:?}"))?;
        }
        Ok(latencies)
    }

    fn claim(&self) -> Option<u64> {
        let index = self.claimed.fetch_add(1, Ordering::Relaxed);
        (index < self.options.calls.get()).then(|| self.options.first + index)
    }
}

fn check(reply: &[u8], id: u64, answer: &str) -> Result<()> {
    let reply: Reply = serde_json::from_slice(reply)?;
    let [Text { text }] = &reply.result.content;
    ensure!(reply.id == id, "the id is another call's");
    ensure!(!reply.result.is_error, "the result is an error");
    ensure!(text == answer, "the text should be {answer:?}");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_calls_own_answer_passes() {
        let passes = |id: u64, text: &str, is_error: bool| {
            let result = json!({"content": [{"type": "text", "text": text}], "isError": is_error});
            let reply = json!({"id": id, "result": result}).to_string();
            check(reply.as_bytes(), 7, "T-7").is_ok()
        };
        assert!(passes(7, "T-7", false));
        assert!(!passes(8, "T-7", false));
        assert!(!passes(7, "T-8", false));
        assert!(!passes(7, "T-7", true));
        assert!(check(br#"{"id":7,"error":{"code":-32602}}"#, 7, "T-7").is_err());
    }
}
