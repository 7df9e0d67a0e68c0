//! Finding the reply in a response, be it one message, a stream or a rejection.

use std::time::Duration;

use http::StatusCode;
use tokio::time::{sleep, timeout};

use super::response::Response;
use super::session::{COURTESY_TIMEOUT, Session};
use super::sse::Events;
use crate::upstream::error::{Cause, Fault, excerpt};
use crate::upstream::message::{self, Incoming};
use crate::upstream::peer::Era;
use crate::wire::{INVALID_PARAMS, Progress, Reply};

const LEAST_RESUME_DELAY: Duration = Duration::from_millis(100);

impl Session {
    pub(super) async fn reply(
        &self,
        mut response: Response,
        id: u64,
        progress: Option<&Progress>,
    ) -> Result<Reply, Fault> {
        if !response.status.is_success() {
            return Box::pin(self.rejection(response, id)).await;
        }
        if response.is_stream {
            return Ok(Box::pin(self.streamed_reply(response, id, progress)).await?);
        }
        match Incoming::parse(&response.whole().await?) {
            Some(Incoming::Response(Some(to), reply)) if to == id => Ok(reply?),
            Some(Incoming::Response(None, Ok(error @ Reply::Error(_)))) => Ok(error),
            _ => Err(Cause::Protocol("its response is not a JSON-RPC reply to the request").into()),
        }
    }

    async fn streamed_reply(
        &self,
        mut response: Response,
        id: u64,
        progress: Option<&Progress>,
    ) -> Result<Reply, Cause> {
        let mut events = Events::default();
        loop {
            let data = match response.event(&mut events).await {
                Ok(Some(data)) => data,
                Err(Cause::TooLarge) => return Err(Cause::TooLarge),
                ended => {
                    let cause = ended.err();
                    let cause = cause.unwrap_or(Cause::Protocol("its stream ended with no reply"));
                    response = Box::pin(self.resume(&mut events)).await.ok_or(cause)?;
                    continue;
                }
            };
            match Incoming::parse(&data) {
                Some(Incoming::Response(Some(to), reply)) if to == id => {
                    response.release();
                    return reply;
                }
                Some(Incoming::Response(None, Ok(error @ Reply::Error(_)))) => return Ok(error),
                Some(Incoming::Progress(token, params)) if token == id => {
                    if let Some(progress) = progress {
                        let _ = progress.try_send(params);
                    }
                }
                Some(other) => Box::pin(self.attend_to(other)).await,
                None => log::debug!("server `{}` sent: {}", self.server.name, excerpt(&data)),
            }
        }
    }

    /// Asks a legacy server for the rest of a stream. That does not run the request again.
    async fn resume(&self, events: &mut Events) -> Option<Response> {
        events.restart();
        let last_id = events.last_id.as_ref();
        let last_id = last_id.filter(|id| self.era == Era::Legacy && !id.is_empty())?;
        sleep(events.retry.unwrap_or_default().max(LEAST_RESUME_DELAY)).await;
        let response = self.endpoint.send(self.get(Some(last_id))).await.ok()?;
        (response.status.is_success() && response.is_stream).then_some(response)
    }

    /// Handles a message that belongs to no call.
    pub(super) async fn attend_to(&self, message: Incoming) {
        match message {
            Incoming::Changed(list) => self.server.announce(list),
            Incoming::Updated(uri) => drop(self.server.updates.send(uri.into())),
            Incoming::Answer(answer) => drop(timeout(COURTESY_TIMEOUT, self.tell(answer)).await),
            Incoming::Response(..) | Incoming::Progress(..) | Incoming::Ignored => {}
        }
    }

    async fn rejection(&self, mut response: Response, id: u64) -> Result<Reply, Fault> {
        let status = response.status;
        if status == StatusCode::NOT_FOUND && self.has_id() {
            self.close();
            return Err(Cause::SessionExpired.unsent());
        }
        if matches!(status.as_u16(), 307 | 308 | 401 | 403 | 405) {
            return Err(Cause::Status(status).unsent());
        }
        let body = if response.is_stream {
            let event = response.event(&mut Events::default()).await;
            event.ok().flatten()
        } else {
            response.whole().await.ok()
        };
        let body = body.unwrap_or_default();
        let error = match Incoming::parse(&body) {
            Some(Incoming::Response(to, Ok(Reply::Error(error)))) => Some((to, error)),
            _ => None,
        };
        let code = error.as_ref().and_then(|(_, e)| message::error_code(e));
        let outdated = match self.era {
            // Some servers answer a lost session with 400. That is no proof that nothing ran.
            Era::Legacy => excerpt(&body).to_ascii_lowercase().contains("session"),
            // The server's revision, or a tool's headers, may have changed.
            Era::Modern => code != Some(INVALID_PARAMS),
        };
        if status == StatusCode::BAD_REQUEST && outdated {
            self.close();
        }
        match error {
            Some((to, error)) if code.is_some() && to.is_none_or(|to| to == id) => {
                Ok(Reply::Error(error))
            }
            _ => Err(Cause::Status(status).into()),
        }
    }
}
