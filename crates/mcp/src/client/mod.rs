//! The HTTP/1.1 client under both the MCP transport and the gateway's proxy.

mod connection;
mod once;
mod pool;
mod reply;
mod tls;

use bytes::Bytes;
use hyper::body::Body;

pub use self::connection::{Connection, Outgoing};
pub use self::once::{connect, post};
pub use self::pool::Pool;
pub use self::reply::ReplyBody;
pub use self::tls::tls;

/// What a request can carry.
pub trait RequestBody:
    Body<Data = Bytes, Error: Into<Box<dyn std::error::Error + Send + Sync>>> + Send + 'static
{
}

impl RequestBody for http_body_util::Full<Bytes> {}
impl<B: RequestBody> RequestBody for http_body_util::Either<B, http_body_util::Full<Bytes>> {}
