//! The enforcement point for tools that the gateway does not run: authorize, then report.

mod authorize;
mod report;

use bailiwick_core::Control;
use bailiwick_core::json::Json;
use bailiwick_mcp::front::{Body, Front};
use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderValue, Request, Response, StatusCode};
use hyper::body::Incoming;
use serde_json::{Value, json};

pub(crate) use self::report::Unreported;
use crate::Gateway;
use crate::mediate::Subject;
use crate::refusal::Refusal;
use crate::run::Run;

type Answer = (StatusCode, Value);

#[derive(Clone, Copy)]
pub(crate) enum Step {
    Authorize,
    Report,
}

impl Step {
    pub(crate) fn at(path: &str) -> Option<Step> {
        match path.trim_end_matches('/') {
            "/v1/authorize" => Some(Step::Authorize),
            "/v1/report" => Some(Step::Report),
            _ => None,
        }
    }

    pub(crate) async fn respond(
        self,
        front: &Front<Gateway>,
        request: Request<Incoming>,
    ) -> Response<Body> {
        let (run, body) = match front.admit_post(request).await {
            Ok(admitted) => admitted,
            Err(response) => return *response,
        };
        let gateway = front.handler();
        let body = str::from_utf8(&body).ok();
        let (status, answer) = match (self, body.and_then(|text| Json::strict(text).ok())) {
            (Step::Authorize, Some(body)) => gateway.authorize(&run, body).await,
            (Step::Report, Some(body)) => gateway.report(&run, body).await,
            (_, None) => {
                let problem = "The body must be JSON in UTF-8, with no key repeated.";
                gateway.unreadable(&run, problem).await
            }
        };
        let mut response = Response::new(Bytes::from(answer.to_string()).into());
        *response.status_mut() = status;
        let json = HeaderValue::from_static("application/json");
        response.headers_mut().insert(CONTENT_TYPE, json);
        response
    }
}

impl Gateway {
    async fn unreadable(&self, run: &Run, problem: &str) -> Answer {
        let subject = Subject {
            method: "(unreadable)",
            ..Subject::default()
        };
        let refusal = Refusal::new(Control::Access, "malformed", problem);
        self.refuse(run, &subject, None, refusal).await;
        error(StatusCode::BAD_REQUEST, problem)
    }
}

fn error(status: StatusCode, message: &str) -> Answer {
    (status, json!({ "error": { "message": message } }))
}
