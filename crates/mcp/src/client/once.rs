//! One request to an address that the operator configured, on a connection of its own.

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use http::header::{HOST, USER_AGENT};
use http::{Request, StatusCode};
use http_body_util::{BodyExt, Full, Limited};
use rustls::pki_types::ServerName;
use tokio::net::TcpStream;
use url::{Position, Url};

use super::{Connection, ReplyBody, tls};

/// Connects to the host of `url`, with TLS unless its scheme is `http`.
pub async fn connect(url: &Url) -> io::Result<Box<Connection<Full<Bytes>>>> {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let stream =
        TcpStream::connect((host, url.port_or_known_default().unwrap_or_default())).await?;
    if url.scheme() == "http" {
        return Connection::over(stream).await.map_err(io::Error::other);
    }
    let name = ServerName::try_from(host.to_owned()).map_err(io::Error::other)?;
    Connection::over(tls().await?.connect(name, stream).await?)
        .await
        .map_err(io::Error::other)
}

/// Posts `body` and reads a reply of at most `limit` bytes. Redirects are not followed.
pub async fn post(
    url: &Url,
    headers: &[(&str, &str)],
    body: String,
    limit: usize,
) -> io::Result<(StatusCode, Bytes)> {
    let mut request = Request::post(&url[Position::BeforePath..Position::AfterQuery])
        .header(HOST, url.authority())
        .header(USER_AGENT, "bailiwick");
    for (name, value) in headers {
        request = request.header(*name, *value);
    }
    let request = request.body(Full::from(body)).map_err(io::Error::other)?;
    let mut connection = connect(url).await?;
    let response = connection.send(Box::new(request)).await;
    let response = response.map_err(|(cause, _)| io::Error::other(cause))?;
    let status = response.status();
    let body = ReplyBody::new(response.into_body(), connection, Arc::default());
    let body = Limited::new(body, limit).collect().await;
    Ok((status, body.map_err(io::Error::other)?.to_bytes()))
}
