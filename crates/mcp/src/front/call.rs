//! Hands a request to the handler, and relays its progress until it replies or is cancelled.

use std::future::pending;
use std::pin::{Pin, pin};

use bailiwick_core::json::Object;
use bytes::Bytes;
use tokio::sync::mpsc;
use tokio::time::sleep;

use super::answer::Answer;
use super::dispatch::Visit;
use super::exchange::{Events, KEEP_ALIVE};
use super::message::{Id, Message};
use super::revision::Era;
use super::translate::{self, Asked};
use super::{Handler, admission};
use crate::trace;
use crate::wire::{Reply, Request};

/// How many progress notifications may wait for a slow caller.
const PROGRESS_BACKLOG: usize = 1024;

impl<H: Handler> Visit<H> {
    pub(super) async fn call(
        &self,
        era: Era,
        id: Id<'_>,
        message: Message<'_>,
        events: &Events,
    ) -> Answer {
        let asked = Asked::by(&message);
        let token = message.progress_token;
        let token = token.filter(|_| admission::accepts_events(&self.headers));
        let (progress, updates) = token.map(|_| mpsc::channel(PROGRESS_BACKLOG)).unzip();
        let mut meta = message.meta;
        let from_header = trace::sift(&mut meta, &self.headers);
        trace::set(&mut meta, from_header.as_deref());
        let request = Request {
            method: &message.method,
            params: message.params,
            meta,
            progress,
        };
        let server = self.server.as_deref();
        let reply = pin!(self.front.handler.handle(&self.caller, server, request));
        let relayed = async {
            match token.zip(updates) {
                Some((token, updates)) => {
                    with_progress(&*self.front.handler, reply, token, updates, events).await
                }
                None => reply.await,
            }
        };
        let cancelled = async {
            match era {
                Era::Legacy => self.front.cancellations.cancelled(self.call_name(id)).await,
                Era::Modern => pending().await,
            }
        };
        tokio::select! {
            biased;
            reply = relayed => translate::answer(era, id, asked, &reply),
            () = cancelled => Answer::Silence,
        }
    }
}

async fn with_progress(
    handler: &impl Handler,
    mut reply: Pin<&mut impl Future<Output = Reply>>,
    token: Id<'_>,
    mut updates: mpsc::Receiver<Bytes>,
    events: &Events,
) -> Reply {
    let reply = loop {
        tokio::select! {
            biased;
            reply = &mut reply => break reply,
            Some(update) = updates.recv() => relay(&handler.scrub(update), token, events).await,
            () = sleep(KEEP_ALIVE) => events.keep_alive().await,
        }
    };
    updates.close();
    while let Ok(update) = updates.try_recv() {
        relay(&handler.scrub(update), token, events).await;
    }
    reply
}

async fn relay(update: &[u8], token: Id<'_>, events: &Events) {
    let Ok(Ok(mut params)) = str::from_utf8(update).map(Object::lenient) else {
        return;
    };
    // Removed first, in case the server wrote the key twice.
    params.remove("progressToken");
    params.set("progressToken", token.json());
    let params = params.to_string();
    events.notify("notifications/progress", &params).await;
}
