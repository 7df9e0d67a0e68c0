//! Where a server is, and how to get a request to it.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::{self, HeaderMap, HeaderValue};
use http::{Method, StatusCode, Uri};
use http_body_util::Full;
use rustls::pki_types::ServerName;
use tokio::net::TcpStream;
use tokio::time::timeout;
use url::{Host, Position, Url};

use super::response::Response;
use super::{Outgoing, Whole};
use crate::client::{Connection, Pool, tls};
use crate::headers;
use crate::upstream::error::{Cause, Fault};
use crate::upstream::link::EraHint;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Room for the headers that a session adds.
const SESSION_HEADERS: usize = 4;

/// A server's address and credentials. Clones share idle connections and the server's known era.
///
/// Redirects are never followed, so the credentials go nowhere else.
#[derive(Clone)]
pub struct HttpEndpoint(Arc<Shared>, Option<Arc<Bearer>>);

/// An `Authorization` header that changes over time.
pub struct Bearer {
    pub header: Box<dyn Fn() -> PendingHeader + Send + Sync>,
    /// What to do when there is none, or the server refuses it.
    pub remedy: String,
}

type PendingHeader = Pin<Box<dyn Future<Output = io::Result<HeaderValue>> + Send>>;

struct Shared {
    host: String,
    port: u16,
    tls_name: Option<ServerName<'static>>,
    target: Uri,
    headers: HeaderMap,
    pool: Arc<Pool<Whole>>,
    era: EraHint,
}

/// Why a URL cannot be a server's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EndpointError {
    #[error("a server's URL must start with http:// or https://")]
    Scheme,
    #[error("a server's URL must not hold a user name or password; use a header")]
    Credentials,
    #[error("a server's URL must have a valid host and path")]
    Address,
}

impl HttpEndpoint {
    /// `headers` go on every request, except those that the protocol itself sets.
    pub fn new(url: Url, mut headers: HeaderMap) -> Result<Self, EndpointError> {
        use EndpointError::{Address, Credentials, Scheme};
        let host = match url.host() {
            Some(Host::Ipv6(address)) => address.to_string(),
            host => host.ok_or(Scheme)?.to_string(),
        };
        let tls_name = match url.scheme() {
            "http" => None,
            "https" => Some(ServerName::try_from(host.clone()).map_err(|_| Address)?),
            _ => return Err(Scheme),
        };
        if !url.username().is_empty() || url.password().is_some() {
            return Err(Credentials);
        }
        let authority = HeaderValue::from_str(&url[Position::BeforeHost..Position::AfterPort]);
        let authority = authority.map_err(|_| Address)?;
        headers.entry(header::HOST).or_insert(authority);
        complete(&mut headers);
        let target = url[Position::BeforePath..Position::AfterQuery].parse();
        Ok(HttpEndpoint(
            Arc::new(Shared {
                host,
                port: url.port_or_known_default().ok_or(Address)?,
                tls_name,
                target: target.map_err(|_| Address)?,
                headers,
                pool: Arc::default(),
                era: EraHint::default(),
            }),
            None,
        ))
    }

    pub fn with_bearer(self, bearer: Bearer) -> Self {
        HttpEndpoint(self.0, Some(Arc::new(bearer)))
    }

    pub(super) fn era(&self) -> &EraHint {
        &self.0.era
    }

    pub(super) fn request(&self, method: Method, body: Vec<u8>) -> Outgoing {
        let mut headers = HeaderMap::with_capacity(self.0.headers.len() + SESSION_HEADERS + 1);
        for (name, value) in &self.0.headers {
            headers.append(name, value.clone());
        }
        if method == Method::POST {
            let json = HeaderValue::from_static("application/json");
            headers.insert(header::CONTENT_TYPE, json);
        }
        let mut request = http::Request::new(Full::new(Bytes::from(body)));
        *request.method_mut() = method;
        *request.uri_mut() = self.0.target.clone();
        *request.headers_mut() = headers;
        Box::new(request)
    }

    pub(super) async fn send(&self, mut request: Outgoing) -> Result<Response, Fault> {
        let lacks = |why: &str, bearer: &Bearer| Cause::Login(format!("{why}; {}", bearer.remedy));
        if let Some(bearer) = &self.1 {
            let value = (bearer.header)().await;
            let value = value.map_err(|why| lacks(&why.to_string(), bearer).unsent())?;
            request.headers_mut().insert(header::AUTHORIZATION, value);
        }
        let response = self.deliver(request).await?;
        match &self.1 {
            Some(bearer) if response.status == StatusCode::UNAUTHORIZED => {
                Err(lacks("it refused the token", bearer).into())
            }
            _ => Ok(response),
        }
    }

    /// Moves on to another connection only while no byte of the request has been written.
    async fn deliver(&self, mut request: Outgoing) -> Result<Response, Fault> {
        loop {
            let (mut connection, fresh) = match self.0.pool.take() {
                Some(idle) => (idle, false),
                None => (Box::pin(self.connect()).await.map_err(Cause::unsent)?, true),
            };
            match connection.send(request).await {
                Ok(head) => return Ok(Response::new(head, connection, &self.0.pool)),
                Err((_, Some(unwritten))) if !fresh => request = unwritten,
                Err((error, Some(_))) => return Err(Cause::disconnected(&error).unsent()),
                Err((error, None)) => return Err(Cause::disconnected(&error).into()),
            }
        }
    }

    async fn connect(&self) -> Result<Box<Connection<Whole>>, Cause> {
        let shared = &*self.0;
        let connecting = async {
            let stream = TcpStream::connect((&*shared.host, shared.port)).await;
            let stream = stream.map_err(Cause::unreachable)?;
            stream.set_nodelay(true).map_err(Cause::unreachable)?;
            let Some(name) = shared.tls_name.clone() else {
                return Connection::over(stream).await.map_err(Cause::unreachable);
            };
            let connector = tls().await.map_err(Cause::unreachable)?;
            let secured = connector.connect(name, stream).await;
            let connection = Connection::over(secured.map_err(Cause::unreachable)?).await;
            connection.map_err(Cause::unreachable)
        };
        let connected = timeout(CONNECT_TIMEOUT, connecting).await;
        connected.map_err(|_| Cause::unreachable("connecting timed out"))?
    }
}

/// Gives the protocol the last word on the headers that it depends on.
fn complete(configured: &mut HeaderMap) {
    for name in [
        header::ACCEPT_ENCODING,
        header::CONTENT_LENGTH,
        header::TRANSFER_ENCODING,
        headers::PROTOCOL_VERSION,
        headers::SESSION_ID,
    ] {
        configured.remove(name);
    }
    let accept = HeaderValue::from_static("application/json, text/event-stream");
    configured.insert(header::ACCEPT, accept);
    let agent = HeaderValue::from_static(concat!("bailiwick/", env!("CARGO_PKG_VERSION")));
    configured.entry(header::USER_AGENT).or_insert(agent);
}
