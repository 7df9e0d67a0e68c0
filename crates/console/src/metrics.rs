//! `GET /metrics`, and who may read it.

use bailiwick_authority::Error;
use http::request::Parts;
use http::{Method, StatusCode};

use crate::exchange::{Problem, Reply, reply};
use crate::{Console, admission};

pub(crate) const PATH: &str = "/metrics";
const TEXT: &str = "text/plain; version=0.0.4; charset=utf-8";

pub(crate) type Source = Box<dyn Fn() -> Result<String, Error> + Send + Sync>;

impl Console {
    /// Serves what `source` gives at `/metrics`. Only the first source counts.
    pub fn offer_metrics(
        &self,
        source: impl Fn() -> Result<String, Error> + Send + Sync + 'static,
    ) {
        self.metrics.get_or_init(|| Box::new(source));
    }
}

pub(crate) fn answer(console: &Console, head: &Parts) -> Result<Reply, Problem> {
    let (home, source) = (console.home(), console.metrics.get());
    let source = source
        .ok_or_else(|| Problem::new(StatusCode::NOT_FOUND, "only `bailiwick serve` has metrics"))?;
    let keys = [home.metrics_key()?, home.operator_key()?];
    if keys
        .iter()
        .all(|it| admission::check_key(head, it).is_err())
    {
        return Err(Problem::new(
            StatusCode::UNAUTHORIZED,
            "this takes the key that `bailiwick console --metrics-key` prints, as a bearer token",
        ));
    }
    match head.method {
        Method::GET => Ok(reply(StatusCode::OK, TEXT, source()?)),
        _ => Err(Problem::new(
            StatusCode::METHOD_NOT_ALLOWED,
            "this address takes GET",
        )),
    }
}
