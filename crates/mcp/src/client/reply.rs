//! The body of a response, which drives its connection and then gives it back.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use hyper::body::{Body, Frame, Incoming, SizeHint};

use super::{Connection, Pool, RequestBody};

/// Dropping it before its end closes its connection.
pub struct ReplyBody<B> {
    body: Incoming,
    /// `None` once the body has ended.
    connection: Option<Box<Connection<B>>>,
    pool: Arc<Pool<B>>,
}

impl<B: RequestBody> ReplyBody<B> {
    pub fn new(body: Incoming, connection: Box<Connection<B>>, pool: Arc<Pool<B>>) -> Self {
        let mut reply = ReplyBody {
            body,
            connection: Some(connection),
            pool,
        };
        // An empty body may never be polled.
        if reply.is_end_stream() {
            reply.release();
        }
        reply
    }

    fn release(&mut self) {
        if let Some(connection) = self.connection.take() {
            self.pool.put(connection);
        }
    }
}

impl<B: RequestBody> Body for ReplyBody<B> {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        let this = self.get_mut();
        let Some(connection) = &mut this.connection else {
            return Poll::Ready(None);
        };
        let body = &mut this.body;
        let frame = ready!(connection.poll_with(cx, |cx| Pin::new(&mut *body).poll_frame(cx)));
        let frame = frame.transpose()?;
        if frame.is_none() || body.is_end_stream() {
            this.release();
        }
        Poll::Ready(frame.map(Ok))
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
