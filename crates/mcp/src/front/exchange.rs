//! Runs the work for one request on its connection's own task.
//!
//! The work is a future that may send events before it answers. The first event turns the
//! response into a stream; without one it is plain JSON.

use std::convert::Infallible;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use http::Response;
use hyper::body::Frame;
use parking_lot::Mutex;
use tokio::runtime::Handle;

use super::answer::{self, Answer};
use super::body::{Body, Pieces};

/// The longest silence on a stream. Hosts and proxies commonly give up after a minute.
pub(super) const KEEP_ALIVE: Duration = Duration::from_secs(15);

/// Where the work leaves an event for its [`Exchange`] to pick up.
#[derive(Clone, Default)]
pub(super) struct Events(Arc<Mutex<Option<Pieces>>>);

impl Events {
    pub(super) async fn notify(&self, method: &str, params: &str) {
        let message = format!(r#"{{"jsonrpc":"2.0","method":"{method}","params":{params}}}"#);
        self.send(answer::event([message.into()])).await;
    }

    pub(super) async fn keep_alive(&self) {
        let mut comment = Pieces::default();
        comment.write(": keep-alive\n\n");
        self.send(comment).await;
    }

    async fn send(&self, event: Pieces) {
        *self.0.lock() = Some(event);
        // No waker is needed: the exchange polls again as soon as it wants another event.
        poll_fn(|_| match *self.0.lock() {
            Some(_) => Poll::Pending,
            None => Poll::Ready(()),
        })
        .await;
    }
}

/// What becomes of unfinished work when the caller hangs up.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum OnDisconnect {
    Cancel,
    Finish,
}

pub(super) struct Exchange {
    work: Option<Pin<Box<dyn Future<Output = Answer> + Send>>>,
    events: Events,
    on_disconnect: OnDisconnect,
}

enum Step {
    Event(Pieces),
    Done(Answer),
}

impl Exchange {
    pub(super) fn new<F>(on_disconnect: OnDisconnect, work: impl FnOnce(Events) -> F) -> Self
    where
        F: Future<Output = Answer> + Send + 'static,
    {
        let events = Events::default();
        Exchange {
            work: Some(Box::pin(work(events.clone()))),
            events,
            on_disconnect,
        }
    }

    pub(super) async fn into_response(mut self) -> Response<Body> {
        match poll_fn(|cx| self.poll_step(cx)).await {
            Step::Done(answer) => answer.into_response(),
            Step::Event(unsent) => answer::event_response(Body::stream(EventStream {
                unsent,
                exchange: self,
            })),
        }
    }

    fn poll_step(&mut self, cx: &mut Context<'_>) -> Poll<Step> {
        let Some(work) = &mut self.work else {
            return Poll::Ready(Step::Done(Answer::Silence));
        };
        if let Poll::Ready(answer) = work.as_mut().poll(cx) {
            self.work = None;
            return Poll::Ready(Step::Done(answer));
        }
        let event = self.events.0.lock().take();
        event.map_or(Poll::Pending, |event| Poll::Ready(Step::Event(event)))
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        if self.work.is_some()
            && self.on_disconnect == OnDisconnect::Finish
            && !std::thread::panicking()
            && let Ok(runtime) = Handle::try_current()
        {
            let mut unheard = Exchange {
                work: self.work.take(),
                events: self.events.clone(),
                on_disconnect: OnDisconnect::Cancel,
            };
            runtime.spawn(async move {
                while let Step::Event(_) = poll_fn(|cx| unheard.poll_step(cx)).await {}
            });
        }
    }
}

struct EventStream {
    unsent: Pieces,
    exchange: Exchange,
}

impl hyper::body::Body for EventStream {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        if let Some(piece) = self.unsent.next() {
            return Poll::Ready(Some(Ok(Frame::data(piece))));
        }
        self.unsent = match ready!(self.exchange.poll_step(cx)) {
            Step::Event(event) => event,
            Step::Done(answer) => answer.into_event(),
        };
        Poll::Ready(self.unsent.next().map(|piece| Ok(Frame::data(piece))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn only_work_that_must_finish_outlives_its_response() {
        for on_disconnect in [OnDisconnect::Finish, OnDisconnect::Cancel] {
            let (finish, finished) = tokio::sync::oneshot::channel();
            let exchange = Exchange::new(on_disconnect, |events| async move {
                events.keep_alive().await;
                events.keep_alive().await;
                finish.send(()).unwrap();
                Answer::Silence
            });
            drop(exchange.into_response().await);
            let must_finish = on_disconnect == OnDisconnect::Finish;
            assert_eq!(finished.await.is_ok(), must_finish);
        }
    }
}
