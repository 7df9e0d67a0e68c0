//! Servers behind streamable HTTP, and finding out which era one speaks.

mod endpoint;
mod reply;
mod response;
mod session;
mod sse;
mod watch;

use std::pin::pin;
use std::sync::Arc;

use tokio::time::timeout;

pub use self::endpoint::{Bearer, EndpointError, HttpEndpoint};
pub(super) use self::session::Session;
pub(crate) use self::sse::Events;
use super::error::{Cause, Fault};
use super::link::{Channel, Link};
use super::message;
use super::peer::{self, Era, Peer};
use super::server::Server;

/// Every request is sent whole.
type Whole = http_body_util::Full<bytes::Bytes>;
type Outgoing = crate::client::Outgoing<Whole>;
type Opened = (Arc<Session>, Peer);

pub(super) async fn open(endpoint: &HttpEndpoint, server: &Arc<Server>) -> Result<Link, Fault> {
    let (session, peer) = negotiate(endpoint, server).await?;
    endpoint.era().set_legacy(peer.era == Era::Legacy);
    let channel = Channel::Http {
        _watcher: watch::start(&session, &peer).await,
        session,
    };
    Ok(Link { peer, channel })
}

async fn negotiate(endpoint: &HttpEndpoint, server: &Arc<Server>) -> Result<Opened, Fault> {
    let mut discovery = pin!(discover(endpoint, server));
    if !endpoint.era().is_legacy() {
        match timeout(server.probe_patience(), &mut discovery).await {
            Ok(Ok(modern)) => return Ok(modern),
            Ok(Err(fault)) if matches!(fault.cause, Cause::Unreachable(_)) => return Err(fault),
            Ok(Err(_)) => return initialize(endpoint, server).await,
            Err(_) => {}
        }
    }
    match initialize(endpoint, server).await {
        // The server may be modern after all: slow to answer, or upgraded since it was last seen.
        Err(fault) if matches!(fault.cause, Cause::Refused(_) | Cause::Status(_)) => {
            let discovered = timeout(server.timeout / 2, discovery).await;
            discovered.ok().and_then(Result::ok).ok_or(fault)
        }
        outcome => outcome,
    }
}

async fn discover(endpoint: &HttpEndpoint, server: &Arc<Server>) -> Result<Opened, Fault> {
    let session = Session::new(endpoint, server, Era::Modern);
    let reply = session.open_with(&peer::discover()).await?;
    let peer = Peer::discovered(&reply).ok_or(Cause::Protocol("it is not a modern server"))?;
    Ok((session, peer))
}

async fn initialize(endpoint: &HttpEndpoint, server: &Arc<Server>) -> Result<Opened, Fault> {
    let session = Session::new(endpoint, server, Era::Legacy);
    let peer = Peer::initialized(&session.open_with(&peer::initialize()).await?)?;
    session.agree_on(peer.revision);
    session.tell(message::INITIALIZED.to_vec()).await?;
    Ok((session, peer))
}
