//! Keeping credentials out of the replies of a host that is given one.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use http::header::{
    ACCEPT_ENCODING, CONTENT_ENCODING, SEC_WEBSOCKET_EXTENSIONS, TRANSFER_ENCODING,
};
use http::response::Parts;
use http::{HeaderMap, HeaderName, HeaderValue};
use hyper::body::{Body, Frame, SizeHint};
use hyper::ext::ReasonPhrase;

use super::headers::tokens;
use crate::Secrets;
use crate::secrets::Masker;

/// A compressed reply could not be searched.
pub(super) fn ask_for_plain_reply(headers: &mut HeaderMap) {
    headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
    headers.remove(SEC_WEBSOCKET_EXTENSIONS);
}

/// Masks a reply's head, and refuses one whose body cannot be searched.
pub(super) fn mask_head(head: &mut Parts, secrets: &Secrets) -> io::Result<()> {
    let is_only = |name: HeaderName, plain: &str| {
        tokens(&head.headers, name).all(|token| token.eq_ignore_ascii_case(plain))
    };
    if !is_only(CONTENT_ENCODING, "identity")
        || !is_only(TRANSFER_ENCODING, "chunked")
        || !is_only(SEC_WEBSOCKET_EXTENSIONS, "")
    {
        let why = "its reply is compressed, so it cannot be searched for the credential";
        return Err(io::Error::other(why));
    }
    head.extensions.remove::<ReasonPhrase>();
    let tells = |name: &&HeaderName| secrets.masked(name.as_ref()).is_some();
    for name in Vec::from_iter(head.headers.keys().filter(tells).cloned()) {
        head.headers.remove(name);
    }
    for value in head.headers.values_mut() {
        if let Some(masked) = secrets.masked(value.as_bytes()) {
            *value = HeaderValue::try_from(masked).map_err(io::Error::other)?;
        }
    }
    Ok(())
}

/// A body of the same length, with no credential and no trailers.
pub(super) struct Masked<B> {
    /// `None` once it has ended.
    body: Option<B>,
    masker: Masker,
}

impl<B> Masked<B> {
    pub(super) fn new(body: B, secrets: &Secrets) -> Self {
        Masked {
            body: Some(body),
            masker: secrets.masker(),
        }
    }
}

impl<B: Body<Data = Bytes> + Unpin> Body for Masked<B> {
    type Data = Bytes;
    type Error = B::Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, B::Error>>> {
        let Masked { body, masker } = self.get_mut();
        while let Some(open) = body {
            let frame = ready!(Pin::new(&mut *open).poll_frame(cx)).transpose()?;
            let is_last = frame.is_none() || open.is_end_stream();
            let chunk = frame.and_then(|frame| frame.into_data().ok());
            let released = masker.push(chunk.unwrap_or_default(), is_last);
            if is_last {
                *body = None;
            }
            if !released.is_empty() {
                return Poll::Ready(Some(Ok(Frame::data(released))));
            }
        }
        Poll::Ready(None)
    }

    fn is_end_stream(&self) -> bool {
        self.body.as_ref().is_none_or(B::is_end_stream)
    }

    fn size_hint(&self) -> SizeHint {
        let unread = self
            .body
            .as_ref()
            .map_or(Some(0), |b| b.size_hint().exact());
        let held = self.masker.held() as u64;
        unread.map_or_else(SizeHint::new, |n| {
            SizeHint::with_exact(n.saturating_add(held))
        })
    }
}
