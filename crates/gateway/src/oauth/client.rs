//! Requests to addresses that a server named, and so are not trusted. Redirects are not followed.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use bailiwick_core::AddressClass;
use bailiwick_core::text::quoted;
use bailiwick_mcp::client::{Connection, ReplyBody, tls};
use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE, HOST, USER_AGENT};
use http::{Method, Request, Response};
use http_body_util::{BodyExt, Full, Limited};
use rustls::pki_types::ServerName;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::net::{TcpStream, lookup_host};
use url::{Host, Position, Url};

use super::ensure;

/// Shorter than the wait for the token file's lock, which is held across a refresh.
const TIMEOUT: Duration = Duration::from_secs(8);
const LONGEST_REPLY: usize = 256 << 10;

/// Where the configured server is, which bounds where its metadata may lead.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Reach {
    Public,
    Internal,
    Loopback,
}

impl Reach {
    pub(super) async fn of(server: &Url) -> io::Result<Reach> {
        if is_loopback(server) {
            return Ok(Reach::Loopback);
        }
        let is_public = |at: &SocketAddr| AddressClass::of(at.ip()) == AddressClass::Public;
        Ok(match addresses(server).await?.iter().any(is_public) {
            true => Reach::Public,
            false => Reach::Internal,
        })
    }

    pub(super) fn check_url(self, url: &Url) -> io::Result<()> {
        let is_local = url.scheme() == "http" && self == Reach::Loopback && is_loopback(url);
        let why = format!("{} is not an https address", quoted(url.as_str()));
        ensure(url.scheme() == "https" || is_local, &why)
    }

    fn admits(self, address: IpAddr) -> bool {
        match AddressClass::of(address) {
            AddressClass::Public => true,
            AddressClass::Internal if address.to_canonical().is_loopback() => {
                self == Reach::Loopback
            }
            AddressClass::Internal => self != Reach::Public,
            AddressClass::Unusable => false,
        }
    }

    /// A `body`, with its media type, makes it a POST.
    pub(super) async fn send(
        self,
        url: &Url,
        body: Option<(&str, String)>,
    ) -> io::Result<Response<Bytes>> {
        self.check_url(url)?;
        let reply = tokio::time::timeout(TIMEOUT, self.exchange(url, body)).await;
        let reply = reply.unwrap_or_else(|_| Err(io::ErrorKind::TimedOut.into()));
        let origin = url.origin().ascii_serialization();
        reply.map_err(|cause| io::Error::other(format!("{origin}: {cause}")))
    }

    async fn exchange(
        self,
        url: &Url,
        body: Option<(&str, String)>,
    ) -> io::Result<Response<Bytes>> {
        let request = Request::get(&url[Position::BeforePath..Position::AfterQuery])
            .header(HOST, &url[Position::BeforeHost..Position::AfterPort])
            .header(ACCEPT, "application/json, text/event-stream")
            .header(USER_AGENT, "bailiwick");
        let request = match body {
            Some((kind, text)) => request
                .method(Method::POST)
                .header(CONTENT_TYPE, kind)
                .body(Full::from(text)),
            None => request.body(Full::default()),
        };
        let request = Box::new(request.map_err(io::Error::other)?);
        let mut connection = self.connect(url).await?;
        let response = connection.send(request).await;
        let response = response.map_err(|(cause, _)| io::Error::other(cause))?;
        let (head, body) = response.into_parts();
        let body = ReplyBody::new(body, connection, Arc::default());
        let body = Limited::new(body, LONGEST_REPLY).collect().await;
        let body = body.map_err(io::Error::other)?.to_bytes();
        Ok(Response::from_parts(head, body))
    }

    /// It dials the addresses that it checked, so a second look-up cannot change them.
    async fn connect(self, url: &Url) -> io::Result<Box<Connection<Full<Bytes>>>> {
        let addresses = addresses(url).await?;
        ensure(
            addresses.iter().all(|at| self.admits(at.ip())),
            "its address is more private than the server's own",
        )?;
        let stream = TcpStream::connect(addresses.as_slice()).await?;
        if url.scheme() == "http" {
            return Connection::over(stream).await.map_err(io::Error::other);
        }
        let name = ServerName::try_from(host(url).to_owned()).map_err(io::Error::other)?;
        let secured = tls().await?.connect(name, stream).await?;
        Connection::over(secured).await.map_err(io::Error::other)
    }
}

/// The JSON of a success. Of a failure only the error code is repeated, as the rest may be secret.
pub(super) fn parsed<T: DeserializeOwned>(reply: &Response<Bytes>, what: &str) -> io::Result<T> {
    if reply.status().is_success() {
        let malformed = |_| io::Error::other(format!("the answer to {what} is malformed"));
        return serde_json::from_slice(reply.body()).map_err(malformed);
    }
    let body: serde_json::Value = serde_json::from_slice(reply.body()).unwrap_or_default();
    let code = body.get("error").and_then(serde_json::Value::as_str);
    let why = code.map_or_else(|| format!("HTTP {}", reply.status()), quoted);
    Err(io::Error::other(format!("{what} was refused with {why}")))
}

fn host(url: &Url) -> &str {
    url.host_str().unwrap_or_default().trim_matches(['[', ']'])
}

async fn addresses(url: &Url) -> io::Result<Vec<SocketAddr>> {
    let port = url.port_or_known_default().unwrap_or_default();
    Ok(lookup_host((host(url), port)).await?.collect())
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        name => name == Some(Host::Domain("localhost")),
    }
}

#[cfg(test)]
mod tests {
    use super::Reach::{Internal, Loopback, Public};

    #[test]
    fn metadata_leads_nowhere_more_private_than_its_server() {
        for (address, admitted) in [
            ("11.0.0.1", [true, true, true]),
            ("10.0.0.1", [false, true, true]),
            ("::ffff:127.0.0.1", [false, false, true]),
            ("0.0.0.0", [false, false, false]),
        ] {
            let found = [Public, Internal, Loopback].map(|it| it.admits(address.parse().unwrap()));
            assert_eq!(found, admitted, "{address}");
        }
    }
}
