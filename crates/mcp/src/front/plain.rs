//! Admitting requests that are not MCP by the same rules as those that are.

use bytes::Bytes;
use http::{Method, Request, Response, StatusCode};
use hyper::body::Incoming;

use super::refusal::Refusal;
use super::{Body, Front, Handler, admission};

impl<H: Handler> Front<H> {
    /// The caller and body of a POST whose token, origin, type and size pass, or else the answer.
    pub async fn admit_post(
        &self,
        request: Request<Incoming>,
    ) -> Result<(H::Caller, Bytes), Box<Response<Body>>> {
        let (head, body) = request.into_parts();
        let caller = self.admit(&head.headers, None).await;
        let caller = caller.map_err(|answer| Box::new(answer.into_response()))?;
        let body = match head.method {
            Method::POST => admission::read_json(&head.headers, body).await,
            _ => Err(Refusal::http(StatusCode::METHOD_NOT_ALLOWED, "use POST")),
        };
        let body = body.map_err(|refusal| self.refuse(&caller, &refusal, None));
        let body = body.map_err(|answer| Box::new(answer.into_response()))?;
        Ok((caller, body))
    }

    pub fn handler(&self) -> &H {
        &self.handler
    }
}
