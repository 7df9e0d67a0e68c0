//! One console, and the way of a request through it.

use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bailiwick_authority::{Authority, Home};
use bytes::Bytes;
use http::request::Parts;
use http::{HeaderValue, Request, StatusCode};
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;

use crate::exchange::{Problem, Reply};
use crate::sessions::{Sessions, random_hex};
use crate::{Address, admission, api, metrics, pages};

const MAX_BODY_BYTES: usize = 32 << 10;
const BODY_PATIENCE: Duration = Duration::from_secs(10);

const ON_EVERY_REPLY: [(&str, &str); 7] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
         connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("x-frame-options", "DENY"),
    ("x-content-type-options", "nosniff"),
    // With `no-referrer`, a browser would send the console's own forms with `Origin: null`.
    ("referrer-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

/// The pages and API over one state directory. Making one touches no file.
pub struct Console {
    pub address: Address,
    pub(crate) sessions: Sessions,
    pub(crate) metrics: OnceLock<metrics::Source>,
    pub(crate) authority: Arc<Authority>,
}

impl Console {
    /// `public` is the origin of a TLS proxy in front of `listener`, if there is one.
    pub fn new(
        authority: Arc<Authority>,
        listener: SocketAddr,
        public: Option<String>,
    ) -> io::Result<Arc<Console>> {
        let address = Address {
            origin: public.unwrap_or_else(|| format!("http://{listener}")),
            instance: random_hex()?,
        };
        Ok(Arc::new(Console {
            address,
            sessions: Sessions::default(),
            metrics: OnceLock::new(),
            authority,
        }))
    }

    pub async fn respond(self: Arc<Self>, request: Request<Incoming>) -> Reply {
        let (head, body) = request.into_parts();
        let is_api = head.uri.path().starts_with(api::ROOT) || head.uri.path() == metrics::PATH;
        let mut reply = match self.answer(head, body, is_api).await {
            Ok(reply) => reply,
            Err(problem) if is_api => api::refusal(&problem),
            Err(problem) => pages::refusal(&problem),
        };
        for (name, value) in ON_EVERY_REPLY {
            reply
                .headers_mut()
                .insert(name, HeaderValue::from_static(value));
        }
        reply
    }

    pub(crate) fn home(&self) -> &Home {
        &self.authority.home
    }

    /// Ends a run in the operator's name. Gives its whole id, and whether it was still running.
    pub(crate) fn revoke(&self, prefix: &str) -> Result<(String, bool), Problem> {
        let home = self.home();
        let run = home.find_run(Some(prefix))?.id;
        let revoked = home.end_run(&run, &format!("revoked by {}", home.user))?;
        home.checkpoint()?;
        Ok((run, revoked))
    }

    async fn answer(
        self: Arc<Self>,
        head: Parts,
        body: Incoming,
        is_api: bool,
    ) -> Result<Reply, Problem> {
        admission::check_site(&head, &self.address.origin)?;
        let body = read(body).await?;
        // Listing requests hashes files, which must not hold up the gateway's calls.
        let answering = tokio::task::spawn_blocking(move || match is_api {
            true if head.uri.path() == metrics::PATH => metrics::answer(&self, &head),
            true => api::answer(&self, &head, &body),
            false => pages::answer(&self, &head, &body),
        });
        answering.await.map_err(Problem::internal)?
    }
}

async fn read(body: Incoming) -> Result<Bytes, Problem> {
    let reading = Limited::new(body, MAX_BODY_BYTES).collect();
    match tokio::time::timeout(BODY_PATIENCE, reading).await {
        Ok(Ok(body)) => Ok(body.to_bytes()),
        Ok(Err(_)) => Err(Problem::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            "the body is too large, or was cut off",
        )),
        Err(_) => Err(Problem::new(
            StatusCode::REQUEST_TIMEOUT,
            "the body did not arrive",
        )),
    }
}
