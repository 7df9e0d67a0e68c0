//! The operator's own proxy, as the gateway's environment gives it.

use std::io;
use std::net::IpAddr;
use std::sync::LazyLock;

use bailiwick_core::Site;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use http::header::{HOST, PROXY_AUTHORIZATION};
use http::{HeaderValue, Request, Uri};
use http_body_util::Empty;
use hyper_util::rt::TokioIo;
use percent_encoding::percent_decode_str;

use super::Stream;

pub(super) struct OnwardProxy {
    pub(super) site: Site,
    authorization: Option<HeaderValue>,
}

struct Settings {
    /// `Some(None)` is a proxy that cannot be used. It is not gone around.
    secure: Option<Option<OnwardProxy>>,
    plain: Option<Option<OnwardProxy>>,
    exempt: String,
}

static SETTINGS: LazyLock<Settings> = LazyLock::new(|| {
    let variable = |name: &str| {
        let spellings = [name.to_owned(), name.to_uppercase()].map(std::env::var);
        let mut values = spellings.into_iter().flatten();
        values.find(|value| !value.is_empty())
    };
    let proxy = |name| {
        let url = variable(name).or_else(|| variable("all_proxy"))?;
        Some(OnwardProxy::parse(url.trim()))
    };
    Settings {
        secure: proxy("https_proxy"),
        plain: proxy("http_proxy"),
        exempt: variable("no_proxy").unwrap_or_default().to_lowercase(),
    }
});

impl OnwardProxy {
    /// The proxy that requests for `site` go through, if any.
    pub(super) fn of(site: &Site) -> io::Result<Option<&'static OnwardProxy>> {
        let configured = match site.is_secure {
            true => &SETTINGS.secure,
            false => &SETTINGS.plain,
        };
        match configured {
            None => Ok(None),
            Some(_) if is_exempt(site, &SETTINGS.exempt) => Ok(None),
            Some(Some(proxy)) => Ok(Some(proxy)),
            Some(None) => Err(io::Error::other(
                "the gateway's own proxy variable is not an http:// or https:// URL",
            )),
        }
    }

    fn parse(url: &str) -> Option<OnwardProxy> {
        let (scheme, rest) = url.split_once("://").unwrap_or(("http", url));
        let rest = rest.trim_end_matches('/');
        let (user, authority) = rest.rsplit_once('@').unwrap_or(("", rest));
        let basic = STANDARD.encode(Vec::from_iter(percent_decode_str(user)));
        let mut authorization = HeaderValue::try_from(format!("Basic {basic}")).ok()?;
        authorization.set_sensitive(true);
        let site = Site::parse(scheme == "https", authority).ok();
        Some(OnwardProxy {
            site: site.filter(|site| site.scheme() == scheme)?,
            authorization: (!user.is_empty()).then_some(authorization),
        })
    }

    /// Readdresses a plain request to this proxy.
    pub(super) fn address<B>(&self, request: &mut Request<B>, site: &Site) -> io::Result<()> {
        let whole = Uri::try_from(format!("{site}{}", request.uri()));
        *request.uri_mut() = whole.map_err(io::Error::other)?;
        self.authorize(request);
        Ok(())
    }

    /// Turns a connection to this proxy into one that can carry requests for `site`.
    pub(super) async fn pass_to(
        &self,
        stream: Box<dyn Stream>,
        site: &Site,
    ) -> io::Result<Box<dyn Stream>> {
        if !site.is_secure {
            return Ok(stream);
        }
        let target = format!("{}:{}", site.host, site.port);
        let request = Request::connect(&target).header(HOST, &target);
        let request = request.body(Empty::<Bytes>::new());
        let mut request = request.map_err(io::Error::other)?;
        self.authorize(&mut request);
        let handshake = hyper::client::conn::http1::handshake(TokioIo::new(stream)).await;
        let (mut sender, driver) = handshake.map_err(io::Error::other)?;
        let driving = async { driver.with_upgrades().await.map_err(io::Error::other) };
        let opening = async {
            let response = sender.send_request(request).await;
            let response = response.map_err(io::Error::other)?;
            if !response.status().is_success() {
                let why = format!("the operator's proxy answered {}", response.status());
                return Err(io::Error::other(why));
            }
            hyper::upgrade::on(response).await.map_err(io::Error::other)
        };
        let ((), tunnel) = tokio::try_join!(driving, opening)?;
        Ok(Box::new(TokioIo::new(tunnel)))
    }

    fn authorize<B>(&self, request: &mut Request<B>) {
        let value = self.authorization.clone();
        let header = value.map(|value| (PROXY_AUTHORIZATION, value));
        request.headers_mut().extend(header);
    }
}

/// Loopback always is, since a proxy's loopback is another machine.
fn is_exempt(site: &Site, exempt: &str) -> bool {
    let (address, port) = (site.address(), format!(":{}", site.port));
    let matches = |entry: &str| {
        let entry = entry.strip_suffix(&port).unwrap_or(entry);
        let name = entry.trim_start_matches(['*', '.']);
        let rest = site.host.strip_suffix(name).filter(|_| !name.is_empty());
        match address {
            _ if entry == "*" => true,
            Some(address) => is_within(address, entry).unwrap_or(false),
            None => rest.is_some_and(|rest| rest.is_empty() || rest.ends_with('.')),
        }
    };
    site.host == "localhost"
        || address.is_some_and(|address| address.is_loopback())
        || exempt.split([',', ' ']).any(matches)
}

/// `None` unless `range` is an address or a CIDR range of the same family.
fn is_within(address: IpAddr, range: &str) -> Option<bool> {
    let (base, length) = range.split_once('/').unwrap_or((range, "128"));
    let same_bits = match (address, base.trim_matches(['[', ']']).parse().ok()?) {
        (IpAddr::V4(a), IpAddr::V4(b)) => (a.to_bits() ^ b.to_bits()).leading_zeros(),
        (IpAddr::V6(a), IpAddr::V6(b)) => (a.to_bits() ^ b.to_bits()).leading_zeros(),
        _ => return None,
    };
    let width = if address.is_ipv4() { 32 } else { 128 };
    Some(same_bits >= length.parse::<u32>().ok()?.min(width))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_proxy_matches_whole_labels_ports_and_ranges() {
        let list = ".a.test, b.test:8443,10.1.0.0/16,fd00::1,10.3.0.1";
        let exempt = |host| is_exempt(&Site::parse(true, host).unwrap(), list);
        for host in "a.test x.a.test b.test:8443 10.1.2.3 [fd00::1] 10.3.0.1 [::1]".split(' ') {
            assert!(exempt(host), "{host}");
        }
        for host in "xa.test b.test 10.2.0.1 [fd00::2] 10.3.0.2".split(' ') {
            assert!(!exempt(host), "{host}");
        }
    }
}
