//! A response being read. Dropping it early closes its connection.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderValue, StatusCode, header};
use hyper::body::{Body, Incoming};

use super::Whole;
use super::sse::Events;
use crate::client::{Connection, Pool, ReplyBody};
use crate::headers;
use crate::upstream::error::Cause;
use crate::wire::MAX_REPLY_BYTES;

/// How long a finished stream may take to end before its connection is given up.
const LINGER: Duration = Duration::from_secs(1);

pub(super) struct Response {
    pub(super) status: StatusCode,
    pub(super) is_stream: bool,
    pub(super) session_id: Option<HeaderValue>,
    body: ReplyBody<Whole>,
}

impl Response {
    pub(super) fn new(
        response: http::Response<Incoming>,
        connection: Box<Connection<Whole>>,
        pool: &Arc<Pool<Whole>>,
    ) -> Self {
        const STREAM: &[u8] = b"text/event-stream";
        let (mut head, body) = response.into_parts();
        let media_type = head.headers.get(header::CONTENT_TYPE);
        let media_type = media_type.and_then(|value| value.as_bytes().get(..STREAM.len()));
        Response {
            status: head.status,
            is_stream: media_type.is_some_and(|name| name.eq_ignore_ascii_case(STREAM)),
            session_id: head.headers.remove(headers::SESSION_ID),
            body: ReplyBody::new(body, connection, Arc::clone(pool)),
        }
    }

    /// The whole body. One that arrives in a single piece is not copied.
    pub(super) async fn whole(&mut self) -> Result<Bytes, Cause> {
        if self.body.size_hint().lower() > MAX_REPLY_BYTES as u64 {
            return Err(Cause::TooLarge);
        }
        let first = self.chunk().await?.unwrap_or_default();
        let mut joined = Vec::new();
        while let Some(chunk) = self.chunk().await? {
            if joined.is_empty() {
                let announced = usize::try_from(self.body.size_hint().lower()).unwrap_or(0);
                joined.reserve(first.len() + chunk.len() + announced);
                joined.extend_from_slice(&first);
            }
            if joined.len() + chunk.len() > MAX_REPLY_BYTES {
                return Err(Cause::TooLarge);
            }
            joined.extend_from_slice(&chunk);
        }
        Ok(if joined.is_empty() {
            first
        } else {
            joined.into()
        })
    }

    /// The data of a stream's next event, or `None` at its end.
    pub(super) async fn event(&mut self, events: &mut Events) -> Result<Option<Bytes>, Cause> {
        loop {
            if let Some(data) = events.next_data()? {
                return Ok(Some(data));
            }
            match self.chunk().await? {
                Some(chunk) => events.feed(chunk),
                None => return Ok(None),
            }
        }
    }

    /// Lets the body end, so that the connection can be used again, without waiting for it.
    pub(super) fn release(mut self) {
        let now = self.poll_chunk(&mut Context::from_waker(Waker::noop()));
        if !matches!(now, Poll::Ready(Ok(None) | Err(_))) {
            tokio::spawn(tokio::time::timeout(LINGER, async move {
                while let Ok(Some(_)) = self.chunk().await {}
            }));
        }
    }

    fn chunk(&mut self) -> impl Future<Output = Result<Option<Bytes>, Cause>> {
        poll_fn(|cx| self.poll_chunk(cx))
    }

    fn poll_chunk(&mut self, cx: &mut Context<'_>) -> Poll<Result<Option<Bytes>, Cause>> {
        let frame = ready!(Pin::new(&mut self.body).poll_frame(cx)).transpose();
        let frame = frame.map_err(|error| Cause::disconnected(&error))?;
        // Trailers count as an empty chunk.
        Poll::Ready(Ok(frame.map(|frame| frame.into_data().unwrap_or_default())))
    }
}
