//! The body of a response, and the pieces that it is put together from.

use std::collections::VecDeque;
use std::error::Error;
use std::mem;
use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::Bytes;
use http_body_util::BodyExt;
use http_body_util::combinators::UnsyncBoxBody;
use hyper::body::{Frame, SizeHint};

type BoxError = Box<dyn Error + Send + Sync>;

/// Below this size, copying a piece is cheaper than sending it as a frame of its own.
const WORTH_SHARING: usize = 8 << 10;

/// Either bytes of known length, or a stream.
#[derive(Debug, Default)]
pub struct Body {
    ready: Pieces,
    stream: Option<UnsyncBoxBody<Bytes, BoxError>>,
}

impl Body {
    pub fn stream<B>(stream: B) -> Self
    where
        B: hyper::body::Body<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
    {
        Body {
            ready: Pieces::default(),
            stream: Some(stream.map_err(Into::into).boxed_unsync()),
        }
    }

    pub(super) fn whole(ready: Pieces) -> Self {
        Body {
            ready,
            stream: None,
        }
    }
}

impl From<Bytes> for Body {
    fn from(bytes: Bytes) -> Self {
        let mut pieces = Pieces::default();
        pieces.share(bytes);
        Body::whole(pieces)
    }
}

impl hyper::body::Body for Body {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        match &mut self.stream {
            Some(stream) => Pin::new(stream).poll_frame(cx),
            None => Poll::Ready(self.ready.next().map(|piece| Ok(Frame::data(piece)))),
        }
    }

    fn is_end_stream(&self) -> bool {
        match &self.stream {
            Some(stream) => stream.is_end_stream(),
            None => self.ready.byte_count() == 0,
        }
    }

    fn size_hint(&self) -> SizeHint {
        match &self.stream {
            Some(stream) => stream.size_hint(),
            None => SizeHint::with_exact(self.ready.byte_count() as u64),
        }
    }
}

/// Text in which the small parts are copied together and the large ones are shared.
#[derive(Debug, Default)]
pub(super) struct Pieces {
    sealed: VecDeque<Bytes>,
    open: Vec<u8>,
}

impl Pieces {
    /// Makes room for a JSON-RPC envelope around a payload of the given size.
    pub(super) fn around(payload: usize) -> Self {
        let copied = if payload < WORTH_SHARING { payload } else { 0 };
        Pieces {
            sealed: VecDeque::new(),
            open: Vec::with_capacity(copied + 160),
        }
    }

    pub(super) fn write(&mut self, text: &str) {
        self.open.extend_from_slice(text.as_bytes());
    }

    pub(super) fn write_string(&mut self, text: &str) {
        bailiwick_core::json::write_string(text, &mut self.open);
    }

    /// Appends `part`, which must be a slice of `whole`.
    pub(super) fn write_part(&mut self, whole: &Bytes, part: &[u8]) {
        if part.len() < WORTH_SHARING {
            self.open.extend_from_slice(part);
        } else {
            self.share(whole.slice_ref(part));
        }
    }

    pub(super) fn share(&mut self, piece: Bytes) {
        if !self.open.is_empty() {
            self.sealed.push_back(mem::take(&mut self.open).into());
        }
        self.sealed.push_back(piece);
    }

    fn byte_count(&self) -> usize {
        self.sealed.iter().map(Bytes::len).sum::<usize>() + self.open.len()
    }
}

impl Iterator for Pieces {
    type Item = Bytes;

    fn next(&mut self) -> Option<Bytes> {
        let sealed = self.sealed.pop_front();
        sealed.or_else(|| (!self.open.is_empty()).then(|| mem::take(&mut self.open).into()))
    }
}
