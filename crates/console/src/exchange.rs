//! What the pages and the API share: routes, replies and problems.

use std::fmt::Display;

use bailiwick_authority::{Answer, Error, now};
use bailiwick_store::{Run, StoreError};
use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::request::Parts;
use http::{HeaderValue, Response, StatusCode};
use percent_encoding::percent_decode_str;

use crate::Console;

const MAX_REASON_CHARS: usize = 2000;
/// The most runs in one list.
pub(crate) const MAX_RUNS: usize = 200;

pub(crate) type Reply = Response<Bytes>;

/// A method, a path in which one segment may be `{a name}`, and what answers them.
pub(crate) type Route = (
    &'static str,
    &'static str,
    fn(&Visit<'_>) -> Result<Reply, Problem>,
);

/// A request that has shown the operator's credential.
pub(crate) struct Visit<'v> {
    pub(crate) console: &'v Console,
    pub(crate) head: &'v Parts,
    pub(crate) body: &'v [u8],
    /// What the route's path is under.
    pub(crate) base: &'v str,
    /// The segment that the route leaves open.
    pub(crate) subject: String,
}

/// Why a request did nothing.
#[derive(Debug)]
pub(crate) struct Problem {
    pub(crate) status: StatusCode,
    pub(crate) message: String,
}

impl Visit<'_> {
    pub(crate) fn follow(mut self, routes: &[Route]) -> Result<Reply, Problem> {
        let path = self
            .head
            .uri
            .path()
            .strip_prefix(self.base)
            .unwrap_or_default();
        let mut problem = Problem::new(StatusCode::NOT_FOUND, "there is nothing at this address");
        for (method, pattern, answer) in routes {
            let Some(subject) = subject_of(pattern, path) else {
                continue;
            };
            if self.head.method == *method {
                self.subject = percent_decode_str(subject).decode_utf8_lossy().into_owned();
                return answer(&self);
            }
            problem = Problem::new(
                StatusCode::METHOD_NOT_ALLOWED,
                format!("this address takes {method}"),
            );
        }
        Err(problem)
    }

    pub(crate) fn query(&self, name: &str) -> Option<String> {
        field(self.head.uri.query()?.as_bytes(), name)
    }

    /// The measures that the query asks for.
    pub(crate) fn measures(&self) -> Result<bailiwick_authority::Measures, Problem> {
        let since = self.query("since").filter(|since| !since.is_empty());
        let period = since.map(|since| since.parse()).transpose();
        let (period, workflow) = (
            period.map_err(Problem::bad_request)?,
            self.query("workflow"),
        );
        Ok(self.console.home().measures(workflow.as_deref(), period)?)
    }

    pub(crate) fn form(&self, name: &str) -> Option<String> {
        field(self.body, name)
    }
}

fn field(encoded: &[u8], name: &str) -> Option<String> {
    let (_, value) = url::form_urlencoded::parse(encoded).find(|(key, _)| key == name)?;
    Some(value.into_owned())
}

/// `None` if the path does not fit the pattern.
fn subject_of<'p>(pattern: &str, path: &'p str) -> Option<&'p str> {
    let (mut segments, mut subject) = (path.split('/'), "");
    for wanted in pattern.split('/') {
        match segments.next()? {
            segment if wanted.starts_with('{') && !segment.is_empty() => subject = segment,
            segment if segment == wanted => {}
            _ => return None,
        }
    }
    segments.next().is_none().then_some(subject)
}

pub(crate) fn answer_named(name: &str) -> Result<Answer, Problem> {
    match name {
        "approve" => Ok(Answer::Approve),
        "approve-for-run" => Ok(Answer::ApproveForRun),
        "deny" => Ok(Answer::Deny),
        "succeeded" => Ok(Answer::Settle { succeeded: true }),
        "failed" => Ok(Answer::Settle { succeeded: false }),
        _ => Err(Problem::bad_request(
            "an answer is approve, approve-for-run, deny, succeeded or failed",
        )),
    }
}

/// A reason as the record takes it. A blank one is none.
pub(crate) fn reason(given: Option<&str>) -> Result<Option<&str>, Problem> {
    match given.map(str::trim).filter(|text| !text.is_empty()) {
        Some(text) if text.chars().count() > MAX_REASON_CHARS => Err(Problem::bad_request(
            format!("a reason has at most {MAX_REASON_CHARS} characters"),
        )),
        reason => Ok(reason),
    }
}

/// `running`, `expired`, or why the run ended.
pub(crate) fn state_of(run: &Run) -> &str {
    match &run.ended {
        Some(ending) => &ending.reason,
        None if now() < run.expires => "running",
        None => "expired",
    }
}

pub(crate) fn reply(
    status: StatusCode,
    content_type: &'static str,
    body: impl Into<Bytes>,
) -> Reply {
    let mut reply = Response::new(body.into());
    *reply.status_mut() = status;
    reply
        .headers_mut()
        .insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    reply
}

impl Problem {
    pub(crate) fn new(status: StatusCode, message: impl Display) -> Problem {
        Problem {
            status,
            message: message.to_string(),
        }
    }

    pub(crate) fn bad_request(message: impl Display) -> Problem {
        Problem::new(StatusCode::BAD_REQUEST, message)
    }

    pub(crate) fn internal(cause: impl Display) -> Problem {
        Problem::new(StatusCode::INTERNAL_SERVER_ERROR, cause)
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Problem {
        let status = match &error {
            Error::Closed { .. }
            | Error::NoDestination(_)
            | Error::Store(StoreError::ApprovalMoved { .. }) => StatusCode::CONFLICT,
            Error::Store(StoreError::NotFound { .. }) => StatusCode::NOT_FOUND,
            Error::BadRequest(_)
            | Error::BadName
            | Error::UnknownName { .. }
            | Error::Store(StoreError::Ambiguous { .. }) => StatusCode::BAD_REQUEST,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Problem::new(status, error)
    }
}

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Problem {
        Error::from(error).into()
    }
}
