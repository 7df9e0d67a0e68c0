//! From a cleared request to a connection: one lookup, one check, then only what was checked.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use bailiwick_core::{Resource, Site};
use bailiwick_mcp::client::{Connection, Pool, tls};
use foldhash::HashMap;

use parking_lot::Mutex;
use rustls::pki_types::ServerName;
use tokio::io::BufReader;
use tokio::net::{TcpStream, lookup_host};
use tokio::time::timeout;

use super::address::{Bounds, Listeners};
use super::onward::OnwardProxy;
use super::replies::Failure;
use super::{Payload, Stream};
use crate::cleared::Cleared;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// How long one address gets while others remain to be tried.
const ADDRESS_PATIENCE: Duration = Duration::from_secs(2);
/// A machine behind a proxy may have no resolver that answers.
const LOOKUP_PATIENCE: Duration = Duration::from_secs(2);
/// TLS reads a few kilobytes at a time, which would make a download mostly system calls.
const TLS_READ_BYTES: usize = 64 << 10;
const MAX_SITES: usize = 256;

/// The resolver and the dialer.
trait Network: Sync {
    fn resolve(&self, site: &Site) -> impl Future<Output = io::Result<Vec<SocketAddr>>> + Send;
    fn dial(&self, to: SocketAddr) -> impl Future<Output = io::Result<Box<dyn Stream>>> + Send;
}

struct System;

impl Network for System {
    async fn resolve(&self, site: &Site) -> io::Result<Vec<SocketAddr>> {
        Ok(lookup_host((site.bare_host(), site.port)).await?.collect())
    }

    async fn dial(&self, to: SocketAddr) -> io::Result<Box<dyn Stream>> {
        let stream = TcpStream::connect(to).await?;
        stream.set_nodelay(true)?;
        Ok(Box::new(stream))
    }
}

/// Where a cleared request goes. Nothing else can be dialled.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Destination {
    site: Site,
    /// Part of a pool's key, so that a request cannot borrow another's leave.
    private: bool,
}

/// One run's idle connections.
#[derive(Default)]
pub(super) struct Pools(Mutex<HashMap<Destination, Arc<Pool<Payload>>>>);

impl Pools {
    pub(super) fn of(&self, destination: &Destination) -> Arc<Pool<Payload>> {
        let mut pools = self.0.lock();
        if let Some(pool) = pools.get(destination) {
            return Arc::clone(pool);
        }
        if pools.len() >= MAX_SITES {
            pools.clear();
        }
        Arc::clone(pools.entry(destination.clone()).or_default())
    }

    pub(super) fn close(&self) {
        self.0.lock().clear();
    }
}

impl Destination {
    /// Also gives the URL that was decided on.
    pub(super) fn of<'c>(cleared: &'c Cleared<'_>) -> io::Result<(Destination, &'c Resource)> {
        let (permit, no_url) = (cleared.permit(), io::ErrorKind::InvalidInput);
        let url = &permit.call().effects().first().ok_or(no_url)?.resource;
        let (site, private) = (url.site().ok_or(no_url)?, permit.terms().private);
        Ok((Destination { site, private }, url))
    }

    pub(super) fn site(&self) -> &Site {
        &self.site
    }

    pub(super) async fn connect(
        &self,
        own: &Listeners,
        via: Option<&OnwardProxy>,
    ) -> Result<Box<Connection<Payload>>, Failure> {
        let connecting = async {
            let stream = self.open(&System, own, via).await?;
            let connection = Connection::over(secure(stream, &self.site).await?).await;
            Ok(connection.map_err(io::Error::other)?)
        };
        let connected = timeout(CONNECT_TIMEOUT, connecting).await;
        connected.map_err(io::Error::from)?
    }

    async fn open(
        &self,
        network: &impl Network,
        own: &Listeners,
        via: Option<&OnwardProxy>,
    ) -> Result<Box<dyn Stream>, Failure> {
        let (site, private) = (&self.site, self.private);
        let bounds = Bounds { private, own };
        let Some(proxy) = via else {
            let addresses = addresses(network, site).await?;
            bounds.check(site, &addresses)?;
            return Ok(first_to_answer(network, &addresses).await?);
        };
        // The operator's proxy looks the name up itself, and may be the only one that can.
        if let Ok(Ok(addresses)) = timeout(LOOKUP_PATIENCE, addresses(network, site)).await {
            bounds.check(site, &addresses)?;
        }
        let stream = first_to_answer(network, &addresses(network, &proxy.site).await?).await?;
        let stream = secure(stream, &proxy.site).await?;
        Ok(proxy.pass_to(stream, site).await?)
    }
}

async fn addresses(network: &impl Network, site: &Site) -> io::Result<Vec<SocketAddr>> {
    let at = |address: IpAddr| SocketAddr::new(address, site.port);
    match site.address() {
        Some(address) => Ok(vec![at(address)]),
        // A grant on `localhost` opens internal addresses, so no resolver gets a say in it.
        None if site.host.rsplit('.').next() == Some("localhost") => Ok(vec![
            at(Ipv4Addr::LOCALHOST.into()),
            at(Ipv6Addr::LOCALHOST.into()),
        ]),
        None => network.resolve(site).await,
    }
}

async fn first_to_answer(
    network: &impl Network,
    addresses: &[SocketAddr],
) -> io::Result<Box<dyn Stream>> {
    let (last, others) = addresses.split_last().ok_or(io::ErrorKind::NotFound)?;
    for address in others {
        if let Ok(Ok(stream)) = timeout(ADDRESS_PATIENCE, network.dial(*address)).await {
            return Ok(stream);
        }
    }
    network.dial(*last).await
}

/// Adds TLS if the site has it, and verifies the server.
async fn secure(stream: Box<dyn Stream>, site: &Site) -> io::Result<Box<dyn Stream>> {
    if !site.is_secure {
        return Ok(stream);
    }
    let name = ServerName::try_from(site.bare_host().to_owned()).map_err(io::Error::other)?;
    let stream = BufReader::with_capacity(TLS_READ_BYTES, stream);
    Ok(Box::new(tls().await?.connect(name, stream).await?))
}

#[cfg(test)]
mod tests;
