//! The one URL that a request is for. Its tunnel, its target and its `Host` must all agree.

use bailiwick_core::{Call, HttpRequest, Requester, Site};
use bailiwick_mcp::trace::TraceParent;
use http::header::HOST;
use http::{Method, Request};
use hyper::body::{Body, Incoming};

use super::headers;
use super::replies::malformed;
use crate::refusal::Refusal;

#[derive(Clone)]
pub(super) struct Target {
    pub(super) site: Site,
    pub(super) method: Method,
    pub(super) opens_websocket: bool,
    pub(super) url: String,
    pub(super) parent: Option<TraceParent>,
    has_body: bool,
    overrides: Vec<String>,
}

/// The site that a connection's requests named last. It spares parsing the same one again.
#[derive(Clone)]
pub(super) struct Known {
    site: Site,
    authority: String,
    /// No other site may be named.
    is_tunnel: bool,
}

impl Known {
    pub(super) fn tunnel(site: Site) -> Known {
        Known::new(site, true)
    }

    fn new(site: Site, is_tunnel: bool) -> Known {
        Known {
            authority: site.authority(),
            site,
            is_tunnel,
        }
    }

    fn is(&self, is_secure: bool, authority: &str) -> bool {
        self.site.is_secure == is_secure
            && (self.authority == authority
                || Site::parse(is_secure, authority).is_ok_and(|site| site == self.site))
    }
}

impl Target {
    pub(super) fn of(
        request: &Request<Incoming>,
        known: &mut Option<Known>,
    ) -> Result<Target, Refusal> {
        let uri = request.uri();
        if let Some(authority) = uri.authority() {
            let is_secure = match uri.scheme_str() {
                Some("https") => true,
                Some("http") => false,
                _ => return Err(malformed("only HTTP and HTTPS requests can leave")),
            };
            match known {
                Some(known) if known.is(is_secure, authority.as_str()) => {}
                Some(known) if known.is_tunnel => return Err(disagreement("URL", &known.site)),
                _ => {
                    let site = Site::parse(is_secure, authority.as_str()).map_err(malformed)?;
                    *known = Some(Known::new(site, false));
                }
            }
        }
        let is_named = |known: &&Known| known.is_tunnel || uri.authority().is_some();
        let known = known.as_ref().filter(is_named);
        let known = known.ok_or_else(|| malformed("this is a proxy, so it needs a whole URL"))?;
        let Known {
            site, authority, ..
        } = known;
        for host in request.headers().get_all(HOST) {
            if !known.is(site.is_secure, host.to_str().unwrap_or_default()) {
                return Err(disagreement("Host header", site));
            }
        }
        if !uri.path().starts_with('/') {
            return Err(malformed("its path must start with `/`"));
        }
        let query = uri.query().unwrap_or_default();
        Ok(Target {
            url: [site.scheme(), "://", authority, uri.path(), "?", query].concat(),
            site: site.clone(),
            method: request.method().clone(),
            opens_websocket: headers::upgrades_to_websocket(request.headers()),
            parent: TraceParent::of_headers(request.headers()),
            has_body: !request.body().is_end_stream(),
            overrides: headers::method_overrides(request.headers()),
        })
    }

    pub(super) fn lower<'a>(&'a self, by: Requester<'a>) -> Result<Call<'a>, Refusal> {
        let request = HttpRequest {
            method: self.method.as_str(),
            url: &self.url,
            carries_data: self.has_body || self.opens_websocket,
            overrides: &self.overrides,
            by,
        };
        Ok(request.lower()?)
    }
}

pub(super) fn disagreement(what: &str, site: &Site) -> Refusal {
    malformed(format!(
        "it is sent to {site}, but its {what} names another"
    ))
}
