//! Searching a request for secrets: its head before it is decided, and its body as it streams.

use std::error::Error;
use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, ready};

use bailiwick_core::Call;
use bailiwick_mcp::client::RequestBody;
use bytes::Bytes;
use http::header::{AUTHORIZATION, PROXY_AUTHORIZATION};
use http::{HeaderValue, Request};
use hyper::body::{Body, Frame, Incoming, SizeHint};

use super::credentials::CARRIERS;
use super::target::Target;
use super::{Payload, Proxy};
use crate::leaks::Screen;
use crate::refusal::Refusal;

/// Enough of what was released to tell whether the held bytes start a word.
const CONTEXT: usize = 8;

/// Why a body was cut off, once it has been.
pub(super) type Cut = Arc<OnceLock<Refusal>>;

impl Proxy {
    fn screen(&self, call: &Call<'_>) -> Option<Screen> {
        self.gateway
            .screen(&self.run, call, self.subject("").server)
    }

    /// Runs `check`, and records its refusal without the URL, which may hold the secret.
    pub(super) async fn search(
        &self,
        target: &Target,
        check: impl FnOnce(&Screen, &Call<'_>) -> Result<(), Refusal>,
    ) -> Result<(), Refusal> {
        // A request that cannot be lowered is refused when it is decided.
        let call = target.lower(self.requester()).ok();
        let Some(Err(refusal)) = call.and_then(|call| Some(check(&self.screen(&call)?, &call)))
        else {
            return Ok(());
        };
        let subject = self.subject_of(target);
        Err(Box::pin(self.gateway.refuse(&self.run, &subject, None, refusal)).await)
    }

    /// Headers that the proxy drops or replaces never leave, so they are passed over.
    pub(super) fn check_head(
        &self,
        screen: &Screen,
        call: &Call<'_>,
        target: &Target,
        headers: &http::HeaderMap,
    ) -> Result<(), Refusal> {
        screen.check(target.url.as_bytes())?;
        let config = &self.gateway.authority.config;
        let mut urls = call.effects().iter().map(|effect| &effect.resource);
        let is_entrusted = !matches!(self.client, super::Client::Installer(_))
            && urls.all(|url| config.credential_for(url).is_some());
        for (name, value) in headers {
            let stays = name == PROXY_AUTHORIZATION
                || (name == AUTHORIZATION && self.holds_run_token(value))
                || (is_entrusted && CARRIERS.contains(&name.as_str()));
            if !stays {
                screen.check(name.as_ref())?;
                screen.check(value.as_bytes())?;
            }
        }
        Ok(())
    }

    pub(super) fn holds_run_token(&self, value: &HeaderValue) -> bool {
        let token = value.to_str().ok().and_then(|text| text.rsplit(' ').next());
        token.is_some_and(|token| self.gateway.knows_token(token))
    }

    /// Has a streamed body searched on its way.
    pub(super) fn watch(&self, request: &mut Request<Payload>, call: &Call<'_>) -> Option<Cut> {
        match request.body_mut() {
            Payload::Left(body) if !body.is_end_stream() => {
                let cut = Cut::default();
                body.watch = Some((self.screen(call)?, Arc::clone(&cut)));
                Some(cut)
            }
            _ => None,
        }
    }
}

pub(super) fn streamed(body: Incoming) -> Payload {
    Payload::Left(Screened {
        body: Some(body),
        watch: None,
        window: Bytes::new(),
        released: 0,
    })
}

/// A body that fails before the first byte of a secret. It has no trailers.
pub(super) struct Screened {
    /// `None` once it has ended.
    body: Option<Incoming>,
    watch: Option<(Screen, Cut)>,
    window: Bytes,
    /// How much of the window has gone already.
    released: usize,
}

impl Screened {
    /// What can go now that `chunk` has come. `None` if the body is to be cut off.
    fn push(&mut self, chunk: Bytes, is_last: bool) -> Option<Bytes> {
        let Some((screen, cut)) = &self.watch else {
            return Some(chunk);
        };
        let window = match self.window.is_empty() {
            true => chunk,
            false => [&*self.window, &*chunk].concat().into(),
        };
        if let Err(refusal) = screen.check_window(&window, self.released > 0) {
            cut.get_or_init(|| refusal);
            return None;
        }
        let held = if is_last { 0 } else { screen.reach() };
        let end = window.len().saturating_sub(held).max(self.released);
        let going = window.slice(self.released..end);
        self.released = end.min(CONTEXT);
        self.window = window.slice(end - self.released..);
        Some(going)
    }
}

impl RequestBody for Screened {}

impl Body for Screened {
    type Data = Bytes;
    type Error = Box<dyn Error + Send + Sync>;

    fn poll_frame(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Self::Error>>> {
        let this = self.get_mut();
        while let Some(open) = &mut this.body {
            let frame = ready!(Pin::new(&mut *open).poll_frame(cx)).transpose()?;
            let is_last = frame.is_none() || open.is_end_stream();
            let chunk = frame.and_then(|frame| frame.into_data().ok());
            let going = this.push(chunk.unwrap_or_default(), is_last);
            let going = going.ok_or("the body holds a secret")?;
            if is_last {
                this.body = None;
            }
            if !going.is_empty() {
                return Poll::Ready(Some(Ok(Frame::data(going))));
            }
        }
        Poll::Ready(None)
    }

    fn is_end_stream(&self) -> bool {
        self.body.as_ref().is_none_or(Body::is_end_stream)
    }

    fn size_hint(&self) -> SizeHint {
        let held = (self.window.len() - self.released) as u64;
        let unread = self
            .body
            .as_ref()
            .map_or(Some(0), |body| body.size_hint().exact());
        unread.map_or_else(SizeHint::new, |n| {
            SizeHint::with_exact(n.saturating_add(held))
        })
    }
}
