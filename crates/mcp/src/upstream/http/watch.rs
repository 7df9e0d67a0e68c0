//! The standing stream on which an HTTP server announces changes to its lists.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, timeout};

use super::Session;
use super::response::Response;
use super::sse::Events;
use crate::upstream::link::Task;
use crate::upstream::message::Incoming;
use crate::upstream::peer::{self, Era, Peer};
use crate::wire::List;

/// How long the first request waits for the stream, so that no change falls between the two.
const HEAD_START: Duration = Duration::from_millis(250);
const SHORTEST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

struct Watcher {
    session: Arc<Session>,
    lists: Vec<List>,
    subscription: String,
}

pub(super) async fn start(session: &Arc<Session>, peer: &Peer) -> Option<Task> {
    if peer.announced.is_empty() && !peer.sends_updates {
        return None;
    }
    let watcher = Watcher {
        session: Arc::clone(session),
        lists: peer.announced.clone(),
        subscription: peer.subscription(),
    };
    let (answered, first_answer) = oneshot::channel();
    let task = Task::spawn(watcher.run(answered));
    let _ = timeout(HEAD_START, first_answer).await;
    Some(task)
}

impl Watcher {
    async fn run(self, answered: oneshot::Sender<()>) {
        let mut first_attempt = Some(answered);
        let mut has_streamed = false;
        let mut pause = SHORTEST_PAUSE;
        while self.session.is_open() {
            let began = Instant::now();
            match self.connect().await {
                Some(stream) if stream.status.is_success() && stream.is_stream => {
                    match first_attempt.take() {
                        Some(answered) if !answered.is_closed() => {}
                        Some(_) => self.session.server.forget_tools(),
                        None => self.assume_changes(),
                    }
                    has_streamed = true;
                    self.follow(stream).await;
                }
                Some(refusal) => match refusal.status.as_u16() {
                    408 | 409 | 429 | 500 | 502.. => {}
                    400 | 404 if has_streamed => {
                        self.session.close();
                        return self.assume_changes();
                    }
                    // The server offers no such stream.
                    _ => return,
                },
                None => {}
            }
            first_attempt = None;
            if began.elapsed() > LONGEST_PAUSE {
                pause = SHORTEST_PAUSE;
            }
            sleep(pause).await;
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }

    async fn connect(&self) -> Option<Response> {
        let session = &self.session;
        let request = match session.era {
            Era::Legacy => session.get(None),
            Era::Modern => {
                let listen = peer::listen(&self.subscription);
                session.post(session.server.next_id(), &listen, None)
            }
        };
        session.endpoint.send(request).await.ok()
    }

    async fn follow(&self, mut stream: Response) {
        let mut events = Events::default();
        while let Ok(Some(data)) = stream.event(&mut events).await {
            if let Some(message) = Incoming::parse(&data) {
                self.session.attend_to(message).await;
            }
        }
    }

    /// Anything may have changed while nobody was listening.
    fn assume_changes(&self) {
        for list in &self.lists {
            self.session.server.announce(*list);
        }
    }
}
