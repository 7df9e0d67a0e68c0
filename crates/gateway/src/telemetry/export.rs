//! Sending spans to the collector in batches. A call never waits for it.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use bailiwick_authority::{Collector, Secret};
use bailiwick_mcp::client::post;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::span::{self, Closed};
use crate::Secrets;

const QUEUED: usize = 8192;
const BATCH: usize = 512;
const GATHERING: Duration = Duration::from_millis(500);
const PATIENCE: Duration = Duration::from_secs(10);
const LAST_CALL: Duration = Duration::from_secs(2);
/// The seconds before each attempt.
const PAUSES: [u64; 3] = [0, 1, 4];
/// The statuses after which OTLP lets a client try again.
const PASSING: [u16; 4] = [429, 502, 503, 504];
const LONGEST_REPLY: usize = 64 << 10;

enum Message {
    Span(Closed),
    Flush(oneshot::Sender<()>),
}

#[derive(Clone)]
pub(super) struct Exporter {
    queue: mpsc::Sender<Message>,
    dropped: Arc<AtomicUsize>,
}

struct Courier {
    collector: Collector,
    secrets: Secrets,
    secret: Option<Secret>,
    dropped: Arc<AtomicUsize>,
}

impl Exporter {
    pub(super) fn start(collector: Collector, secrets: Secrets) -> Exporter {
        let ((queue, messages), dropped) = (mpsc::channel(QUEUED), Arc::default());
        let courier = Courier {
            collector,
            secrets,
            secret: None,
            dropped: Arc::clone(&dropped),
        };
        tokio::spawn(courier.work(messages));
        Exporter { queue, dropped }
    }

    pub(super) fn offer(&self, span: Closed) {
        if self.queue.try_send(Message::Span(span)).is_err() {
            self.dropped.fetch_add(1, Relaxed);
        }
    }

    pub(super) fn dropped(&self) -> usize {
        self.dropped.load(Relaxed)
    }

    pub(super) async fn flush(&self) {
        let (done, waiting) = oneshot::channel();
        let flushing = async {
            self.queue.send(Message::Flush(done)).await.ok()?;
            waiting.await.ok()
        };
        let _ = timeout(LAST_CALL, flushing).await;
    }
}

impl Courier {
    async fn work(mut self, mut messages: mpsc::Receiver<Message>) {
        let mut is_failing = false;
        while let Some(first) = messages.recv().await {
            let (batch, flush) = gather(first, &mut messages).await;
            if !batch.is_empty() {
                let sent = self.deliver(&span::request(&batch)).await;
                if let Err(cause) = &sent {
                    self.dropped.fetch_add(batch.len(), Relaxed);
                    // Once for each outage, not for each batch.
                    if !is_failing {
                        log::warn!("spans are being dropped: {cause}");
                    }
                }
                is_failing = sent.is_err();
            }
            if let Some(done) = flush {
                let _ = done.send(());
            }
        }
    }

    async fn deliver(&mut self, body: &str) -> io::Result<()> {
        self.fetch_secret().await?;
        let carried = self.collector.credential.iter().zip(&self.secret);
        let carried = Vec::from_iter(carried.map(|(credential, it)| credential.header(it)));
        let mut headers = vec![("content-type", "application/json")];
        headers.extend(carried.iter().map(|(name, value)| (*name, value.as_str())));
        let mut problem = String::new();
        for pause in PAUSES {
            sleep(Duration::from_secs(pause)).await;
            let posting = post(&self.collector.url, &headers, body.into(), LONGEST_REPLY);
            let posted = timeout(PATIENCE, posting).await;
            match posted.unwrap_or_else(|late| Err(late.into())) {
                Ok((status, _)) if status.is_success() => return Ok(()),
                Ok((status, _)) => {
                    problem = format!("the collector answered {status}");
                    if !PASSING.contains(&status.as_u16()) {
                        break;
                    }
                }
                Err(cause) => problem = format!("the collector cannot be reached: {cause}"),
            }
        }
        Err(io::Error::other(problem))
    }

    async fn fetch_secret(&mut self) -> io::Result<()> {
        if let (None, Some(credential)) = (&self.secret, self.collector.credential.clone()) {
            let fetched = tokio::task::spawn_blocking(move || credential.fetch()).await?;
            let secret = fetched.map_err(io::Error::other)?;
            self.secrets.add(&secret, None);
            self.secret = Some(secret);
        }
        Ok(())
    }
}

/// Collects spans until the batch is full or old, or a flush is asked for.
async fn gather(
    first: Message,
    messages: &mut mpsc::Receiver<Message>,
) -> (Vec<Closed>, Option<oneshot::Sender<()>>) {
    let (deadline, mut batch, mut next) = (Instant::now() + GATHERING, Vec::new(), Some(first));
    while let Some(message) = next.take() {
        match message {
            Message::Span(span) => batch.push(span),
            Message::Flush(done) => return (batch, Some(done)),
        }
        if batch.len() < BATCH {
            next = timeout_at(deadline, messages.recv()).await.ok().flatten();
        }
    }
    (batch, None)
}
