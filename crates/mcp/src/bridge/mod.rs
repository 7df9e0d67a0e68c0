//! A stdio server that passes each message to whichever gateway and run are current.
//!
//! It decides nothing. Messages go on byte for byte, so the gateway checks what the host wrote.

mod changes;
mod hop;
mod message;
mod stand_in;

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;
use url::Url;

use self::changes::Listeners;
use self::hop::Failure;
use self::message::Message;
use crate::wire::{INTERNAL_ERROR, INVALID_REQUEST, MAX_REQUEST_BYTES, PARSE_ERROR};

/// How long calls in flight may take to finish once the host has closed its end.
const LAST_CALLS: Duration = Duration::from_secs(5);
const QUEUED_LINES: usize = 64;

/// A gateway, and the token of a run on it.
#[derive(Clone, PartialEq, Eq)]
pub struct Target {
    pub url: Url,
    pub token: String,
}

/// Why a target is wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// To call a tool, or get a prompt or resource.
    Work,
    Upkeep,
}

/// Finds the present target, or says what the user must do to have one. It may block.
pub type Route = dyn Fn(Purpose) -> Result<Target, String> + Send + Sync;

struct Bridge {
    route: Arc<Route>,
    /// Keeps this host's request ids apart from those of another on the same run.
    session: String,
    output: mpsc::Sender<Bytes>,
    listeners: Listeners,
}

/// Serves standard input and output until either closes.
pub async fn serve(route: Arc<Route>) -> io::Result<()> {
    let mut random = [0; 16];
    getrandom::fill(&mut random).map_err(|cause| io::Error::other(cause.to_string()))?;
    let (output, lines) = mpsc::channel(QUEUED_LINES);
    let bridge = Arc::new(Bridge {
        route,
        session: hex::encode(random),
        output,
        listeners: Listeners::default(),
    });
    let reading = async move {
        tokio::select! {
            read = bridge.read() => read,
            never = changes::follow(&bridge) => match never {},
        }
    };
    tokio::try_join!(reading, write(lines)).map(drop)
}

async fn write(mut lines: mpsc::Receiver<Bytes>) -> io::Result<()> {
    let mut stdout = tokio::io::stdout();
    while let Some(message) = lines.recv().await {
        // In JSON a raw line break can only be white space.
        let mut line = Vec::from(message);
        line.retain(|byte| !matches!(byte, b'\n' | b'\r'));
        line.push(b'\n');
        stdout.write_all(&line).await?;
        stdout.flush().await?;
    }
    Ok(())
}

/// The next line, which is cut off just past the limit if it is too long.
async fn next_line(input: &mut (impl AsyncBufRead + Unpin)) -> io::Result<Option<Vec<u8>>> {
    let mut first = None;
    loop {
        let mut part = Vec::new();
        let mut bounded = (&mut *input).take(MAX_REQUEST_BYTES as u64 + 1);
        if bounded.read_until(b'\n', &mut part).await? == 0 {
            return Ok(first);
        }
        let is_last = part.ends_with(b"\n");
        first.get_or_insert(part);
        if is_last {
            return Ok(first);
        }
    }
}

impl Bridge {
    async fn read(self: &Arc<Self>) -> io::Result<()> {
        let mut input = BufReader::new(tokio::io::stdin());
        let mut calls = JoinSet::new();
        let mut cancels: HashMap<String, oneshot::Sender<Message>> = HashMap::new();
        while let Some(line) = next_line(&mut input).await? {
            while calls.try_join_next().is_some() {}
            cancels.retain(|_, cancel| !cancel.is_closed());
            let Some(message) = self.parse(line).await else {
                continue;
            };
            if let Some(id) = &message.cancels {
                self.listeners.remove(id);
                if let Some(cancel) = cancels.remove(id) {
                    let _ = cancel.send(message);
                }
            } else if !changes::subscribe(self, &message).await {
                let (cancel, cancelled) = oneshot::channel();
                cancels.extend(message.id.clone().map(|id| (id, cancel)));
                calls.spawn(Arc::clone(self).relay(message, cancelled));
            }
        }
        let _ = tokio::time::timeout(LAST_CALLS, calls.join_all()).await;
        Ok(())
    }

    async fn parse(&self, line: Vec<u8>) -> Option<Message> {
        let (code, reason) = match line.len() {
            _ if line.trim_ascii().is_empty() => return None,
            length if length > MAX_REQUEST_BYTES => (INVALID_REQUEST, "the message is too large"),
            _ => match Message::parse(line.into()) {
                Some(message) => return Some(message),
                None => (PARSE_ERROR, "each line must be one JSON object"),
            },
        };
        self.say(message::error("null", code, reason)).await;
        None
    }

    async fn relay(self: Arc<Self>, message: Message, cancelled: oneshot::Receiver<Message>) {
        let purpose = match message.name {
            Some(_) => Purpose::Work,
            None => Purpose::Upkeep,
        };
        let relayed = match self.target(purpose).await {
            Err(advice) => Err(Failure::NotSent(advice)),
            Ok(target) => tokio::select! {
                relayed = hop::post(&self, &target, &message) => relayed,
                Ok(notice) = cancelled => {
                    // Hanging up cancels a modern call. A legacy one must be told, under its own run.
                    if message.version.is_none() {
                        let _ = hop::post(&self, &target, &notice).await;
                    }
                    Ok(())
                }
            },
        };
        let (Some(id), Err(failure)) = (&message.id, relayed) else {
            return;
        };
        self.say(match failure {
            Failure::NotSent(advice) => stand_in::answer(&message, id, &advice),
            Failure::Unanswered => {
                let reason = "The connection to the Bailiwick gateway was lost. The call may have \
                              taken effect; check before repeating it.";
                message::error(id, INTERNAL_ERROR, reason)
            }
        })
        .await;
    }

    async fn target(&self, purpose: Purpose) -> Result<Target, String> {
        let route = Arc::clone(&self.route);
        let found = tokio::task::spawn_blocking(move || route(purpose)).await;
        found.map_err(|cause| cause.to_string())?
    }

    async fn say(&self, message: impl Into<Bytes>) {
        // If the writer has failed, the bridge is already ending with its error.
        let _ = self.output.send(message.into()).await;
    }
}
