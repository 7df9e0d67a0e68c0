//! Which addresses a permitted request may be sent to.

use std::net::{SocketAddr, UdpSocket};

use bailiwick_core::{AddressClass, Control, Site};
use foldhash::HashSet;
use parking_lot::RwLock;
use tokio::net::TcpListener;

use crate::refusal::Refusal;

/// The gateway's own listeners, each with whether it serves MCP.
#[derive(Default)]
pub(crate) struct Listeners(RwLock<HashSet<(SocketAddr, bool)>>);

impl Listeners {
    pub(crate) fn add_endpoint(&self, listener: &TcpListener) {
        self.0
            .write()
            .extend(listener.local_addr().map(|at| (at, true)));
    }

    pub(crate) fn add_other(&self, listener: &TcpListener) {
        self.0
            .write()
            .extend(listener.local_addr().map(|at| (at, false)));
    }

    /// Whether this is where a sandbox is told that the MCP endpoint is.
    pub(super) fn is_endpoint(&self, site: &Site) -> bool {
        let is_here = |&(at, serves_mcp): &(SocketAddr, bool)| serves_mcp && at.port() == site.port;
        !site.is_secure
            && matches!(&*site.host, "127.0.0.1" | "localhost")
            && self.0.read().iter().any(is_here)
    }

    fn includes(&self, address: SocketAddr) -> bool {
        let ip = address.ip().to_canonical();
        // Only an address of this machine can be bound.
        let is_local = || UdpSocket::bind((ip, 0)).is_ok();
        self.0.read().iter().any(|(at, _)| {
            at.port() == address.port()
                && (at.ip().to_canonical() == ip || (at.ip().is_unspecified() && is_local()))
        })
    }
}

/// What one request may dial.
#[derive(Clone, Copy)]
pub(super) struct Bounds<'a> {
    pub(super) private: bool,
    pub(super) own: &'a Listeners,
}

impl Bounds<'_> {
    /// One address out of bounds refuses them all. The refusal does not say which it was.
    pub(super) fn check(&self, site: &Site, addresses: &[SocketAddr]) -> Result<(), Refusal> {
        let fault = |address: &SocketAddr| match AddressClass::of(address.ip()) {
            _ if self.own.includes(*address) => Some("is the gateway itself. Go on without it."),
            AddressClass::Unusable => Some("is at an address that no grant can reach."),
            AddressClass::Internal if !self.private => Some(
                "is at an internal address, which takes a grant that names the address or has \
                 `private: true`. Go on without it, or ask the user for wider access.",
            ),
            AddressClass::Internal | AddressClass::Public => None,
        };
        addresses.iter().find_map(fault).map_or(Ok(()), |why| {
            let reason = format!("{site} {why}");
            Err(Refusal::new(Control::Reach, "address", reason))
        })
    }
}
